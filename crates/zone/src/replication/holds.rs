//! The entities that one viewer holds, by slot, and how far behind it is with each.

use super::trails::{KEPT, LOUD, Trails, VERSION};
use crate::{geometry::Axes, world::NOBODY};

/// In place of a version: what was last sent is in `Holds::lagging`. No beacon equals it, so the slot is looked at
/// in every tick. With [`LOUD`], more than a move has been put off.
pub(super) const LAGS: u8 = 0x80;

/// The bits of [`Hold::need`], with [`LOUD`].
pub(super) const CAN_WAIT: u8 = 1;
pub(super) const PRESSING: u8 = 2;

/// By the versions behind with [`LAGS`] and [`LOUD`], then by whether a row is due. A crowd has millions of holds.
static NEEDS: [[u8; 2]; 256] = {
    let (mut needs, mut gap) = ([[0; 2]; 256], u8::MAX);
    while gap > 0 {
        let is_pressing = gap & LOUD != 0 || gap == KEPT - 1;
        let pressing = PRESSING | (gap & LOUD);
        needs[gap as usize] = [if is_pressing { pressing } else { CAN_WAIT }, pressing];
        gap -= 1;
    }
    needs
};

#[derive(Clone, Copy, Default)]
pub(super) struct Hold {
    pub(super) entity: u32,
    pub(super) version: u8,
    /// The fewest ticks from one row to the next.
    pub(super) period: u8,
    /// The tick of the last row, wrapping.
    pub(super) tick: u16,
}

impl Hold {
    #[inline]
    pub(super) fn versions_behind(self, beacon: u8) -> u8 {
        (beacon.wrapping_sub(self.version) & VERSION) | (self.version & LAGS)
    }

    #[inline]
    pub(super) fn is_due(self, tick: u64) -> bool {
        (tick as u16).wrapping_sub(self.tick) >= self.period.into()
    }

    /// Zero if nothing has changed. A change is pressing if it is due, loud or at the end of the trail.
    #[inline]
    pub(super) fn need(self, beacon: u8, tick: u64) -> u8 {
        let gap = (beacon.wrapping_sub(self.version) & VERSION) | ((beacon | self.version) & !VERSION);
        NEEDS[usize::from(gap)][usize::from(self.is_due(tick))]
    }

    /// Whether the next version would push the one that was sent out of the trail.
    #[inline]
    pub(super) fn is_at_end_of_trail(self, beacon: u8) -> bool {
        self.versions_behind(beacon) == KEPT - 1
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Sent {
    pub(super) pose: Axes,
    pub(super) news: u32,
    /// For how many ticks the cap has put the next change off.
    pub(super) waited: u16,
}

pub(super) struct Holds {
    /// Slot 0 is the viewer's own: [`NOBODY`] here, as in a free slot, so that no loop over these finds it.
    pub(super) slots: Vec<Hold>,
    /// By slot, as far as any has lagged.
    lagging: Vec<Sent>,
}

impl Holds {
    pub(super) fn new() -> Self {
        Self { slots: vec![Hold::default()], lagging: Vec::new() }
    }

    #[inline]
    pub(super) fn sent(&self, slot: usize, trails: &Trails) -> Sent {
        let hold = self.slots[slot];
        if hold.version & LAGS != 0 {
            return self.lagging[slot];
        }
        let state = trails.state(hold.entity, hold.version);
        Sent { pose: state.pose, news: state.news, waited: 0 }
    }

    pub(super) fn waited(&self, slot: usize) -> u16 {
        if self.slots[slot].version & LAGS == 0 { 0 } else { self.lagging[slot].waited }
    }

    /// Takes a copy of what was last sent, so that the slot can wait for any length of time.
    pub(super) fn let_lag(&mut self, slot: usize, trails: &Trails) -> &mut Sent {
        if self.slots[slot].version & LAGS == 0 {
            if slot >= self.lagging.len() {
                self.lagging.reserve_exact(self.slots.capacity() - self.lagging.len());
                self.lagging.resize(self.slots.len(), Sent::default());
            }
            (self.lagging[slot], self.slots[slot].version) = (self.sent(slot, trails), LAGS);
        }
        &mut self.lagging[slot]
    }

    pub(super) fn put_off(&mut self, slot: usize, is_loud: bool, trails: &Trails) {
        let waited = &mut self.let_lag(slot, trails).waited;
        *waited = waited.saturating_add(1);
        self.slots[slot].version |= if is_loud { LOUD } else { 0 };
    }

    /// Notes that the client has been sent these slots' entities as they are now.
    #[inline]
    pub(super) fn catch_up(&mut self, slots: impl IntoIterator<Item = usize>, trails: &Trails, tick: u64) {
        let (holds, beacons) = (&mut self.slots[..], &trails.beacons[..]);
        for slot in slots {
            let hold = &mut holds[slot];
            (hold.version, hold.tick) = (beacons[hold.entity as usize] & VERSION, tick as u16);
        }
    }

    /// Gives `entity` the lowest free slot from `lowest` on.
    pub(super) fn add(&mut self, entity: u32, period: u8, lowest: usize, trails: &Trails, tick: u64) -> usize {
        let free = self.slots[lowest..].iter().position(|hold| hold.entity == NOBODY);
        let slot = free.map_or(self.slots.len(), |offset| lowest + offset);
        if free.is_none() {
            self.slots.push(Hold::default());
        }
        self.slots[slot] = Hold { entity, period, ..Hold::default() };
        self.catch_up([slot], trails, tick);
        slot
    }

    /// Gives back what a crowd that has gone made the tables grow to.
    pub(super) fn trim(&mut self) {
        let len = self.slots.iter().rposition(|hold| hold.entity != NOBODY).unwrap_or(0) + 1;
        self.slots.truncate(len);
        self.lagging.truncate(len);
        if self.slots.capacity() > 4 * len.max(32) {
            self.slots.shrink_to(2 * len);
            self.lagging.shrink_to(2 * len);
        }
    }
}
