//! The changes that take more than a row of moves.

use super::{
    PendingEnter, Plan, Scene, Viewer, codec, known::Baseline, plan::ComponentChange, pose_history::NON_POSE_CHANGE,
    rows,
};
use crate::{Scope, World, ZONE_INDEX, components::Record};

/// An item is sent whole or deferred whole.
#[derive(Clone, Copy)]
pub(super) enum Item {
    /// The zone's own components have changed, or have never been sent.
    Zone,
    /// A known entity has new components, has teleported or is required. In slot 0 it is the viewer's own.
    Refresh {
        slot: usize,
        entity: u32,
    },
    Enter(PendingEnter),
}

impl Item {
    pub(super) fn entity(self) -> u32 {
        match self {
            Self::Zone => ZONE_INDEX,
            Self::Refresh { entity, .. } | Self::Enter(PendingEnter { entity, .. }) => entity,
        }
    }

    /// Adds what has changed of the viewer's own entity and of the zone, which are not among its known entities.
    pub(super) fn find_own_and_zone(world: &World, viewer: &mut Viewer, items: &mut Vec<Self>) {
        let (entity, motion) = (viewer.avatar, &world.motions[viewer.avatar as usize]);
        let has_changed = motion.stamp != viewer.own.stamp && needs_refresh(world, viewer, 0, entity);
        if has_changed || (is_sent_moves(viewer, 0) && motion.pose != viewer.own.pose) {
            items.push(Self::Refresh { slot: 0, entity });
        } else {
            viewer.own.stamp = motion.stamp;
        }
        if viewer.zone_stamp != Some(world.motions[ZONE_INDEX as usize].stamp) {
            items.push(Self::Zone);
        }
    }

    /// Returns whether it is sent even past the bandwidth cap, and to a stalled reader.
    pub(super) fn cannot_wait(self, world: &World, viewer: &Viewer) -> bool {
        match self {
            _ if viewer.is_required(self.entity()) => true,
            Self::Zone => viewer.zone_stamp.is_none(),
            // A client's removals are refused while too many are unsent, which must not depend on bandwidth.
            Self::Refresh { slot: 0, entity } if !viewer.is_first_revision => {
                changes(world, entity, Scope::Server, viewer.own.stamp).any(|(_, record)| record.is_clients_removal())
            }
            _ => false,
        }
    }

    pub(super) fn waited(self, viewer: &Viewer) -> u16 {
        match self {
            Self::Zone | Self::Refresh { slot: 0, .. } => viewer.own.waited,
            Self::Refresh { slot, .. } => viewer.known.waited(slot),
            Self::Enter(pending) => pending.waited,
        }
    }

    pub(super) fn defer(self, world: &World, viewer: &mut Viewer) {
        let waited = self.waited(viewer).saturating_add(1);
        match self {
            Self::Zone | Self::Refresh { slot: 0, .. } => viewer.own.waited = waited,
            Self::Refresh { slot, .. } => {
                viewer.known.defer(slot, &world.pose_history);
                viewer.known.slots[slot].version |= NON_POSE_CHANGE;
            }
            Self::Enter(pending) => viewer.pending.push(PendingEnter { waited, ..pending }),
        }
    }

    pub(super) fn max_bytes(self, world: &World, viewer: &Viewer) -> usize {
        let bytes_since = |reader, seen| {
            let records = changes(world, self.entity(), reader, seen);
            codec::max_component_bytes(records.map(|(_, record)| &record.component.value))
        };
        match self {
            Self::Zone => bytes_since(Scope::Everyone, viewer.zone_stamp.unwrap_or(0)),
            Self::Refresh { slot, .. } => {
                rows::MAX_ROW_BYTES + bytes_since(reader(slot), baseline(world, viewer, slot).stamp)
            }
            Self::Enter(pending) => codec::max_enter_bytes(world.entity(pending.entity)),
        }
    }

    /// Adds it to the plan, and notes in the viewer that it has been sent.
    #[inline]
    pub(super) fn commit(self, scene: &Scene<'_>, viewer: &mut Viewer, plan: &mut Plan) {
        let (world, entity) = (scene.world, self.entity());
        let motion = &world.motions[entity as usize];
        let takes_patches = viewer.stream.is_some() && !plan.is_in_crowd;
        let mut add = |slot, entity, position: usize, seen: Option<u32>| {
            let record = &world.entity(entity).components.records[position];
            let may_patch = takes_patches && seen.is_some_and(|seen| record.follows(world.unseen(entity, seen)));
            let kind = record.component.value.r#type;
            plan.components.push(ComponentChange { slot, entity, record: position, kind, may_patch });
        };
        match self {
            Self::Zone => {
                if let Some(seen) = viewer.zone_stamp {
                    for (record, _) in changes(world, entity, Scope::Everyone, seen) {
                        add(None, entity, record, Some(seen));
                    }
                } else {
                    let of_scope = |entity, scope| world.entity(entity).components.positions_of(scope);
                    of_scope(entity, Scope::Everyone).for_each(|record| add(None, entity, record, None));
                    if !viewer.has_body {
                        of_scope(viewer.avatar, Scope::Owner).for_each(|record| add(None, viewer.avatar, record, None));
                    }
                }
                viewer.zone_stamp = Some(motion.stamp);
                viewer.own.waited = 0;
            }
            Self::Refresh { slot, .. } => {
                let mut baseline = baseline(world, viewer, slot);
                for (position, record) in changes(world, entity, reader(slot), baseline.stamp) {
                    if slot != 0 || viewer.has_body {
                        add(Some(slot as u32), entity, position, Some(baseline.stamp));
                    } else if record.component.scope == Scope::Owner {
                        // A spectator has no slot. It is sent as the zone's only what cannot be the zone's too.
                        add(None, entity, position, None);
                    }
                }
                let has_teleported = is_sent_moves(viewer, slot) && world.has_teleported(entity, baseline.stamp);
                if has_teleported {
                    plan.snapped.push(slot as u32);
                }
                let may_differ = baseline.pose != motion.pose || (plan.is_in_crowd && slot != 0);
                if has_teleported || (is_sent_moves(viewer, slot) && may_differ) {
                    plan.rows.push(scene.row_maker.row(slot, &baseline.pose, motion));
                    baseline.pose = motion.pose;
                }
                if slot == 0 {
                    viewer.own = Baseline { pose: baseline.pose, stamp: motion.stamp, waited: 0 };
                } else {
                    viewer.known.mark_sent([slot], &world.pose_history, scene.tick);
                }
            }
            Self::Enter(pending) => {
                // Each search for a free slot goes on from the last, so a whole crowd enters in one pass.
                let last_slot = plan.enters.last().map_or(0, |&(slot, _)| slot as usize);
                let slot = viewer.known.add(entity, pending.period, last_slot + 1);
                viewer.known.mark_sent([slot], &world.pose_history, scene.tick);
                if let Some(watchlist) = &mut viewer.watchlist {
                    watchlist.note_enter(slot, entity);
                }
                plan.enters.push((slot as u32, entity));
                // The client may have it from the crowd, and would glide to the pose of the enter.
                let history = &world.pose_history;
                if plan.is_in_crowd
                    && history.has_non_pose_change(entity)
                    && world.has_teleported(entity, history.previous(entity).stamp)
                {
                    plan.snapped.push(slot as u32);
                    plan.rows.push(scene.row_maker.row(slot, &motion.pose, motion));
                }
            }
        }
    }
}

/// Returns whether the viewer has yet to be sent a teleport, or a component that it may know.
pub(super) fn needs_refresh(world: &World, viewer: &Viewer, slot: usize, entity: u32) -> bool {
    let seen = baseline(world, viewer, slot).stamp;
    changes(world, entity, reader(slot), seen).next().is_some()
        || (is_sent_moves(viewer, slot) && world.has_teleported(entity, seen))
}

fn changes(world: &World, entity: u32, reader: Scope, seen: u32) -> impl Iterator<Item = (usize, &Record)> {
    world.entity(entity).components.changes(reader, world.unseen(entity, seen))
}

#[inline]
fn baseline(world: &World, viewer: &Viewer, slot: usize) -> Baseline {
    if slot == 0 { viewer.own } else { viewer.known.baseline(slot, &world.pose_history) }
}

/// A client is sent its own moves only while the rules make them.
fn is_sent_moves(viewer: &Viewer, slot: usize) -> bool {
    slot != 0 || (viewer.is_server_driven && viewer.has_body)
}

fn reader(slot: usize) -> Scope {
    if slot == 0 { Scope::Owner } else { Scope::Everyone }
}
