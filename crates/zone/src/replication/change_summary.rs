//! Sums up an entity's latest change of components once, so that its viewers need not each search its records.

use super::codec;
use crate::{Scope, World};

/// A summary describes the components that everyone may see, and that changed together in one tick.
///
/// A viewer that has not seen `stamp`, but has seen `older_stamp`, lacks exactly those. That holds however far behind
/// it is with an animation that changes in every tick.
#[derive(Clone, Copy, Default)]
pub(super) struct ChangeSummary {
    stamp: u32,
    older_stamp: u32,
    max_bytes: u32,
}

/// These are by entity index.
#[derive(Default)]
pub(crate) struct ChangeSummaries(Vec<ChangeSummary>);

impl ChangeSummaries {
    pub(crate) fn update(&mut self, world: &World) {
        self.0.resize(world.motions.len(), ChangeSummary::default());
        for &entity in &world.reconsidered {
            self.0[entity as usize] = ChangeSummary::default();
        }
        for &entity in &world.pose_history.changed {
            if world.pose_history.has_non_pose_change(entity) {
                self.0[entity as usize] = summarise(world, entity);
            }
        }
    }

    /// Returns a bound on the bytes of what a viewer lacks after the stamp `seen`, if that is just the latest change.
    #[inline]
    pub(super) fn max_bytes(&self, world: &World, entity: u32, seen: u32) -> Option<u32> {
        let (summary, unseen) = (self.0[entity as usize], world.unseen(entity, seen));
        (unseen.covers(summary.stamp) & !unseen.covers(summary.older_stamp)).then_some(summary.max_bytes)
    }
}

/// The default summary fits no viewer, so each takes the long way with an entity that has done more than change.
fn summarise(world: &World, index: u32) -> ChangeSummary {
    let (entity, stamp) = (world.entity(index), world.motions[index as usize].stamp);
    if world.reconsidered.binary_search(&index).is_ok() || !world.visibilities.is_shared(index) {
        return ChangeSummary::default();
    }
    let in_this_tick = world.unseen(index, world.pose_history.previous(index).stamp);
    let latest = || entity.components.changes(Scope::Everyone, in_this_tick).map(|(_, record)| record);
    let Some(newest) = latest().last() else { return ChangeSummary::default() };
    let public = entity.components.records.iter().filter(|record| record.component.scope == Scope::Everyone);
    let older = public.map(|record| record.stamp).filter(|&stamp| !in_this_tick.covers(stamp));
    let older = older.chain(entity.teleport_stamp).chain(entity.components.forgotten);
    ChangeSummary {
        stamp: newest.stamp,
        older_stamp: older.min_by_key(|&older| stamp.wrapping_sub(older)).unwrap_or(0),
        max_bytes: codec::max_component_bytes(latest().map(|record| &record.component.value)) as u32,
    }
}
