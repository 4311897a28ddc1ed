//! The first step of replication decides which entities are in a viewer's sight.
//!
//! An entity in sight is either *known*, because the client has been sent its enter, or *pending*. Which of the two it
//! is depends on bandwidth, so this module treats them alike. Sight changes in two ways:
//!
//! - A *judgement* measures the distance to everything near the viewer. That is dear, so viewers take turns.
//! - An entity that ends, jumps or is hidden is dropped in that very tick, by [`is_lost`].

use std::num::NonZero;

use rustc_hash::FxHashMap;

use super::{PendingEnter, Plan, Reason, Scene, ViewArea, Viewer, known::NO_ENTITY, view_area::Rank};
use crate::{Settings, World, distance_squared, ground, squared};

const JUDGEMENTS_PER_SECOND: u32 = 5;

/// Returns whether a change in this tick has taken the entity out of sight. The plan asks this about known entities,
/// since it has to look for their changes anyway.
pub(super) fn is_lost(world: &World, area: &ViewArea, entity: u32) -> bool {
    world.pose_history.has_non_pose_change(entity) && !area.keeps(world, entity)
}

/// This holds the buffers for judging one viewer after another.
#[derive(Default)]
pub(crate) struct Interest {
    /// A viewer's turn comes once in this many ticks.
    pub(crate) period_ticks: u64,
    /// The last judgement leaves each slot's band of distance here, if the send rates need it.
    pub(super) bands: Vec<u8>,
    max_in_view: usize,
    /// Judgements are numbered, so that `marks` need not be cleared between two viewers.
    judgement: u32,
    /// An entity is in the current viewer's sight already if its mark is the current judgement's number.
    marks: Vec<u32>,
    ranks: Vec<Rank>,
}

impl Interest {
    pub(super) fn new(settings: &Settings) -> Self {
        let period_ticks = (settings.info.tick_rate / JUDGEMENTS_PER_SECOND).max(1).into();
        let max_in_view = NonZero::new(settings.info.max_in_view as usize).map_or(usize::MAX, NonZero::get);
        Self { period_ticks, max_in_view, ..Self::default() }
    }

    /// Adds what has come into sight to the viewer's pending enters, and what has gone out of it to the plan's leaves.
    pub(super) fn update(&mut self, scene: &Scene<'_>, viewer: &mut Viewer, area: &ViewArea, plan: &mut Plan) {
        let world = scene.world;
        viewer.was_judged = false;
        let is_due = (scene.tick + u64::from(viewer.avatar)).is_multiple_of(self.period_ticks)
            || viewer.must_judge
            || world.is_all_dirty
            || distance_squared(viewer.last_centre, area.centre) > squared(world.view_margin)
            || world.grid.is_dirty(area.centre, area.radius);
        viewer.last_centre = area.centre;
        if !viewer.is_first_revision {
            viewer.pending.retain(|pending| !is_lost(world, area, pending.entity));
            if is_due {
                self.judge(scene, viewer, area, plan);
            }
        } else if is_due || (viewer.can_receive() && !viewer.pending.is_empty()) {
            // In the first revision a pending entity was not in sight yet, and had to be found afresh for its enter.
            let waited: FxHashMap<_, _> = viewer.pending.drain(..).map(|it| (it.entity, it.waited)).collect();
            self.judge(scene, viewer, area, plan);
            viewer.pending.iter_mut().for_each(|it| it.waited = waited.get(&it.entity).copied().unwrap_or(0));
        }
    }

    fn judge(&mut self, scene: &Scene<'_>, viewer: &mut Viewer, area: &ViewArea, plan: &mut Plan) {
        if self.judgement == u32::MAX {
            self.marks.clear();
            self.judgement = 0;
        }
        self.judgement += 1;
        self.marks.resize(scene.world.motions.len(), 0);
        self.drop_distant(scene, viewer, area, plan);

        self.find_entering(scene.world, area, &mut viewer.pending);
        self.apply_max_in_view(scene.world, viewer, area, plan);
        viewer.must_judge = false;
        viewer.was_judged = true;
    }

    /// Marks all that is in sight, and drops what has gone beyond the margin.
    fn drop_distant(&mut self, scene: &Scene<'_>, viewer: &mut Viewer, area: &ViewArea, plan: &mut Plan) {
        let (world, judgement, marks) = (scene.world, self.judgement, &mut self.marks[..]);
        let (motions, needs_bands) = (&world.motions[..], scene.send_rates.skips_ticks);
        marks[viewer.avatar as usize] = judgement;
        self.bands.resize(self.bands.len().max(viewer.known.slots.len()), 0);
        for (slot, (known, band)) in viewer.known.slots.iter_mut().zip(&mut self.bands).enumerate() {
            marks[known.entity as usize] = judgement;
            let distance = distance_squared(area.centre, ground(motions[known.entity as usize].pose));
            if needs_bands {
                *band = area.band(distance);
            }
            if ((distance > area.outer_squared) & (known.entity != NO_ENTITY))
                && !area.reason(world, known.entity, true).is_in_sight()
            {
                plan.leave(slot, known, area.sees_destroyed(world, known.entity));
            }
        }
        viewer.pending.retain_mut(|pending| {
            marks[pending.entity as usize] = judgement;
            let distance = area.distance_squared(world, pending.entity);
            pending.band = area.band(distance);
            distance <= area.outer_squared || area.keeps(world, pending.entity)
        });
    }

    /// Adds every entity that should be in sight and has no mark.
    fn find_entering(&mut self, world: &World, area: &ViewArea, pending: &mut Vec<PendingEnter>) {
        let (judgement, marks) = (self.judgement, &mut self.marks[..]);
        let reason = |entity| area.reason(world, entity, false);
        let mut add = |entity, band| pending.push(PendingEnter { entity, band, waited: 0, period: 1 });
        for entity in world.visibilities.distant_candidates(area.avatar) {
            let is_shown = reason(entity) == Reason::ShownByRules && !world.entity(entity).gone;
            if is_shown && marks[entity as usize] != judgement {
                marks[entity as usize] = judgement;
                add(entity, area.band(area.distance_squared(world, entity)));
            }
        }
        let radius_squared = squared(area.radius);
        world.grid.around(area.centre, area.radius, |occupants| {
            let (centre, marks) = (area.centre, &*marks);
            for occupant in occupants {
                let distance = distance_squared(centre, occupant.at);
                // Each half is a toss-up but together they are rare, so one branch is much faster than two.
                if ((distance <= radius_squared) & (marks[occupant.entity as usize] != judgement))
                    && reason(occupant.entity).is_in_sight()
                {
                    add(occupant.entity, area.band(distance));
                }
            }
        });
    }

    /// Keeps only the best ranks in sight.
    fn apply_max_in_view(&mut self, world: &World, viewer: &mut Viewer, area: &ViewArea, plan: &mut Plan) {
        viewer.first_crowded_out = None;
        if viewer.known.slots.len() - 1 + viewer.pending.len() <= self.max_in_view {
            return;
        }
        // An entity that is about to leave for another cause takes no place.
        let stays = |entity| entity != NO_ENTITY && area.keeps(world, entity);
        let pending_rank = |pending: &PendingEnter| area.rank(world, pending.entity, pending.waited > 0);
        self.ranks.clear();
        self.ranks.extend(viewer.known_entities().filter(|&it| stays(it)).map(|it| area.rank(world, it, true)));
        self.ranks.extend(viewer.pending.iter().map(pending_rank));
        if self.ranks.len() <= self.max_in_view {
            return;
        }
        let first_out = *self.ranks.select_nth_unstable(self.max_in_view).1;
        viewer.first_crowded_out = Some(first_out);
        viewer.pending.retain(|pending| pending_rank(pending) < first_out);
        for (slot, known) in viewer.known.slots.iter_mut().enumerate() {
            if stays(known.entity) && area.rank(world, known.entity, true) >= first_out {
                plan.leave(slot, known, false);
            }
        }
    }
}
