//! A list of slots that is filled and filtered without branches, because whether an entity has moved, or is due,
//! is a toss-up that a processor cannot predict.

#[derive(Default)]
pub(super) struct SlotList {
    slots: Vec<u32>,
    len: usize,
}

impl SlotList {
    /// Fills the list with the positions at which `wanted` is true.
    #[inline]
    pub(super) fn select(&mut self, wanted: impl ExactSizeIterator<Item = bool>) {
        self.slots.resize(self.slots.len().max(wanted.len()), 0);
        let (slots, mut len) = (&mut self.slots[..], 0);
        for (slot, is_wanted) in wanted.enumerate() {
            slots[len] = slot as u32;
            len += usize::from(is_wanted);
        }
        self.len = len;
    }

    pub(super) fn set(&mut self, slots: &[u32]) {
        self.slots.clear();
        self.slots.extend(slots);
        self.len = slots.len();
    }

    #[inline]
    pub(super) fn retain(&mut self, mut keep: impl FnMut(usize) -> bool) {
        let (slots, mut len) = (&mut self.slots[..self.len], 0);
        for position in 0..slots.len() {
            let slot = slots[position];
            slots[len] = slot;
            len += usize::from(keep(slot as usize));
        }
        self.len = len;
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = usize> {
        self.slots[..self.len].iter().map(|&slot| slot as usize)
    }
}
