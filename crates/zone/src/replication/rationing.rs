//! Fits an update into what a viewer's bandwidth allows.

use super::{
    Eye, Replicator, Scene, Viewer, draft,
    item::Item,
    rows::{self, SLOT},
};

impl Replicator {
    /// Keeps the rows, and moves to `going` the items, that the cap has room for.
    pub(super) fn ration(&mut self, scene: &Scene<'_>, viewer: &mut Viewer, eye: &Eye) {
        if self.draft.rows.is_empty() && self.waiting.is_empty() {
            return;
        }
        let (world, (allowance, at_its_largest)) = (scene.world, viewer.allowance(scene.now_ms));
        let its_largest = at_its_largest || allowance >= self.largest_update;
        let bytes = |items: &[Item]| items.iter().map(|item| item.bytes_at_most(world, viewer)).sum::<usize>();
        let spoken_for = draft::HEAD_BYTES + self.draft.leave_bytes_at_most() + bytes(&self.going);
        let budget = allowance.min(self.largest_update).saturating_sub(spoken_for);
        let (rows, item_bytes) = (&mut self.draft.rows, bytes(&self.waiting));
        let fits = |row_bytes: usize| rows.len() * row_bytes + item_bytes <= budget;
        let row_bytes = if fits(rows::MAX_LENGTH) { rows::MAX_LENGTH } else { rows::bytes_at_most(rows) };
        if fits(row_bytes) {
            return self.going.append(&mut self.waiting);
        }

        for slot in rows.iter().map(|row| row[SLOT] as usize) {
            self.triage.claim(
                eye.share_of_radius(world, viewer.holds.slots[slot].entity),
                viewer.holds.waited(slot),
                row_bytes,
            );
        }
        for item in &self.waiting {
            let is_own = matches!(item, Item::Zone | Item::Refresh { slot: 0, .. });
            let distance = if is_own { 0.0 } else { eye.share_of_radius(world, item.entity()) };
            self.triage.claim(distance, item.waited(viewer), item.bytes_at_most(world, viewer));
        }
        let mut granted = self.triage.decide(budget, its_largest).iter();
        rows.retain(|row| {
            let is_granted = granted.next() == Some(&true);
            if !is_granted {
                viewer.holds.put_off(row[SLOT] as usize, false, &world.trails);
            }
            is_granted
        });
        for (item, &granted) in self.waiting.drain(..).zip(granted) {
            if granted { self.going.push(item) } else { item.put_off(world, viewer) }
        }
    }
}
