//! The usual change of components, which a crowd may make in every tick.
//!
//! Each entity's latest change is summed up once, so that its viewers need not search its records to learn what they
//! lack and how large that is. Under the bandwidth cap, most of them only find that it has to wait.

use super::{Item, Plan, Scene, ViewArea, Viewer, codec, priority::Claim, rows::MAX_ROW_BYTES, slot_list::SlotList};
use crate::{Scope, World};

/// A summary describes the components that everyone may see, and that changed together in one tick.
///
/// A viewer that has not seen `stamp`, but has seen `older_stamp`, lacks exactly those. That holds however far behind
/// it is with an animation that changes in every tick.
#[derive(Clone, Copy, Default)]
struct ChangeSummary {
    stamp: u32,
    older_stamp: u32,
    max_bytes: u32,
}

/// These are by entity index.
#[derive(Default)]
pub(crate) struct ChangeSummaries {
    latest: Vec<ChangeSummary>,
    /// These are bounds on each entity's enter, which a crowd asks for very often.
    pub(super) enter_bytes: Vec<u32>,
}

impl ChangeSummaries {
    pub(crate) fn update(&mut self, world: &World) {
        self.latest.resize(world.motions.len(), ChangeSummary::default());
        self.enter_bytes.resize(world.motions.len(), 0);
        for &entity in &world.pose_history.changed {
            if world.pose_history.has_non_pose_change(entity) || world.reconsidered.binary_search(&entity).is_ok() {
                self.latest[entity as usize] = summarise(world, entity);
                self.enter_bytes[entity as usize] = codec::max_enter_bytes(world.entity(entity)) as u32;
            }
        }
    }

    /// Returns a bound on the bytes of what a viewer lacks after the stamp `seen`, if that is just the latest change.
    #[inline]
    fn max_bytes(&self, world: &World, entity: u32, seen: u32) -> Option<u32> {
        let (summary, unseen) = (self.latest[entity as usize], world.unseen(entity, seen));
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

/// These are one viewer's slots that lack only their entity's latest change, and perhaps a move.
#[derive(Default)]
pub(super) struct PlainChanges {
    slots: Vec<u32>,
    /// There is one for each slot, until some are deferred.
    pub(super) claims: Vec<Claim>,
    selected: SlotList,
}

impl PlainChanges {
    pub(super) fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    /// Takes such slots out of `changed`, unless they cannot wait or may have gone out of sight.
    pub(super) fn take_from(&mut self, changed: &mut SlotList, scene: &Scene<'_>, viewer: &Viewer, area: &ViewArea) {
        let world = scene.world;
        changed.retain(|slot| {
            let entity = viewer.known.slots[slot].entity;
            let baseline = viewer.known.baseline(slot, &world.pose_history);
            let Some(bytes) = scene.summaries.max_bytes(world, entity, baseline.stamp) else { return true };
            let distance = area.distance_squared(world, entity);
            if distance > area.outer_squared || viewer.is_required(entity) {
                return true;
            }
            let waited = baseline.waited.max(viewer.known.slots[slot].ticks_deferred(scene.tick));
            let bytes = bytes + MAX_ROW_BYTES as u32;
            self.claims.push(Claim { remoteness: area.remoteness(distance), waited, bytes });
            self.slots.push(slot as u32);
            false
        });
    }

    /// Takes one answer from `granted` for each slot, and defers those that are refused.
    pub(super) fn keep_granted<'a>(
        &mut self,
        granted: &mut (impl Iterator<Item = &'a bool> + Clone),
        scene: &Scene<'_>,
        viewer: &mut Viewer,
    ) {
        let mut refusals = granted.clone();
        self.selected.set(&self.slots);
        self.selected.retain(|_| refusals.next() != Some(&true));
        self.selected
            .iter()
            .for_each(|slot| viewer.known.defer_plain_change(slot, &scene.world.pose_history, scene.tick));
        self.selected.set(&self.slots);
        self.selected.retain(|_| granted.next() == Some(&true));
        self.slots.clear();
        self.slots.extend(self.selected.iter().map(|slot| slot as u32));
    }

    pub(super) fn commit(&mut self, scene: &Scene<'_>, viewer: &mut Viewer, plan: &mut Plan) {
        self.claims.clear();
        for slot in self.slots.drain(..).map(|slot| slot as usize) {
            Item::Refresh { slot, entity: viewer.known.slots[slot].entity }.commit(scene, viewer, plan);
        }
    }
}
