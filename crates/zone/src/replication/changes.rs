//! Compares what a viewer holds with the world.

use super::{
    Eye, Replicator, Scene, Viewer,
    holds::{CAN_WAIT, Hold, PRESSING},
    item::{self, Item},
    rows::RowMaker,
    trails::LOUD,
};

impl Replicator {
    /// Finds what has changed of the entities that are held: a leave, a row that is due, or more than a row.
    /// Returns whether there are rows, due or not.
    #[inline]
    pub(super) fn compare(&mut self, scene: &Scene<'_>, viewer: &mut Viewer, eye: &Eye, maker: &RowMaker) -> bool {
        let (world, mut slots) = (scene.world, std::mem::take(&mut self.changed_slots));
        let (trails, beacons, mut marks) = (&world.trails, &world.trails.beacons[..], 0);
        let holds = viewer.holds.slots.iter().map(|&hold| (hold, beacons[hold.entity as usize]));
        let mut can_wait = false;
        if scene.pace.puts_off && viewer.owed.is_empty() {
            // In a crowd most changes are not due, and the later passes need not see those.
            slots.select(holds.map(|(hold, beacon)| {
                let need = hold.need(beacon, scene.tick);
                marks |= need;
                need & PRESSING != 0
            }));
            can_wait = marks & CAN_WAIT != 0;
        } else {
            slots.select(holds.map(|(hold, beacon)| {
                marks |= beacon | hold.version;
                beacon != hold.version
            }));
        }
        if marks & LOUD != 0 || !viewer.owed.is_empty() {
            slots.retain(|slot| {
                let hold = viewer.holds.slots[slot];
                let is_plain =
                    (beacons[hold.entity as usize] | hold.version) & LOUD == 0 && !viewer.is_owed(hold.entity);
                is_plain || !self.look_closely(scene, viewer, eye, slot)
            });
        }
        let has_moves = can_wait || slots.iter().next().is_some();
        if scene.pace.puts_off {
            slots.retain(|slot| {
                let hold = viewer.holds.slots[slot];
                let is_due = hold.is_due(scene.tick);
                if hold.is_at_end_of_trail(beacons[hold.entity as usize]) & !is_due {
                    viewer.holds.let_lag(slot, trails);
                }
                is_due
            });
        }
        // Captured by value, so that they stay in registers while rows are written.
        let (holds, held, steps, maker) = (&viewer.holds, &viewer.holds.slots[..], &trails.steps[..], *maker);
        self.draft.rows.extend(slots.iter().map(move |slot| {
            let (hold, entity) = (held[slot], held[slot].entity as usize);
            match hold.versions_behind(beacons[entity]) {
                1 => maker.reuse(slot, &steps[entity]),
                _ => maker.row(slot, &holds.sent(slot, trails).pose, &world.motions[entity]),
            }
        }));
        self.changed_slots = slots;
        has_moves
    }

    /// Returns `false` if a plain row is all that the slot needs after all.
    #[cold]
    fn look_closely(&mut self, scene: &Scene<'_>, viewer: &mut Viewer, eye: &Eye, slot: usize) -> bool {
        let (world, entity) = (scene.world, viewer.holds.slots[slot].entity);
        let sent = viewer.holds.sent(slot, &world.trails);
        // Entering afresh is the only way to catch up with removals that are no longer remembered.
        let is_too_far_behind = world.entity(entity).components.has_forgotten(item::unseen(world, entity, sent.news));
        if world.entity(entity).gone || !eye.keeps(world, entity) || is_too_far_behind {
            self.draft.leave(slot, eye.sees_destroyed(world, entity));
            viewer.holds.slots[slot] = Hold::default();
        } else if viewer.is_owed(entity) || item::has_news(world, viewer, slot, entity) {
            self.waiting.push(Item::Refresh { slot, entity });
        } else if sent.pose == world.pose(entity) {
            viewer.holds.catch_up([slot], &world.trails, scene.tick);
        } else {
            return false;
        }
        true
    }
}
