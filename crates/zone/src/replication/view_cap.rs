//! Keeps a viewer to its `max_in_view` nearest entities.

use std::num::NonZero;

use super::{draft::Draft, holds::Hold, sight::Eye, viewer::Viewer};
use crate::{
    Settings, Visibility,
    geometry::{distance_squared, ground},
    world::{NOBODY, World},
};

/// What is held counts as nearer by this share and then by this far, so that two at much the same distance do not
/// keep changing places.
const HELD_SHARE: f32 = 0.8;
const HELD_METRES: f32 = 0.5;

/// The lowest is let in first.
pub(super) type Rank = (i64, u32);

pub(super) struct ViewCap {
    most: usize,
    pub(super) ranking: Ranking,
    ranks: Vec<Rank>,
}

pub(super) struct Ranking {
    held_steps: f32,
}

impl Ranking {
    pub(super) fn of(&self, world: &World, eye: &Eye, entity: u32, is_held: bool) -> Rank {
        let distance = (distance_squared(eye.at, ground(world.pose(entity))) as f32).sqrt();
        let distance = if is_held { distance * HELD_SHARE - self.held_steps } else { distance };
        let is_shown_by_rules = world.visibilities.of(entity, eye.avatar) == Visibility::Everywhere;
        (distance as i64 - if is_shown_by_rules { 1 << 40 } else { 0 }, entity)
    }
}

impl ViewCap {
    pub(super) fn new(settings: &Settings) -> Self {
        let held_steps = HELD_METRES * settings.info.steps_per_metre as f32;
        let most = NonZero::new(settings.info.max_in_view as usize).map_or(usize::MAX, NonZero::get);
        Self { most, ranking: Ranking { held_steps }, ranks: Vec::new() }
    }

    pub(super) fn apply(&mut self, world: &World, viewer: &mut Viewer, eye: &Eye, draft: &mut Draft) {
        viewer.first_out = None;
        if viewer.holds.slots.len() - 1 + viewer.newcomers.len() <= self.most {
            return;
        }
        let rank = |entity, is_held| self.ranking.of(world, eye, entity, is_held);
        // One that is about to leave for another cause takes no place.
        let stays =
            |hold: &Hold| hold.entity != NOBODY && !world.entity(hold.entity).gone && eye.keeps(world, hold.entity);
        self.ranks.clear();
        self.ranks.extend(viewer.holds.slots.iter().filter(|hold| stays(hold)).map(|hold| rank(hold.entity, true)));
        self.ranks.extend(viewer.newcomers.iter().map(|newcomer| rank(newcomer.entity, false)));
        if self.ranks.len() <= self.most {
            return;
        }
        let first_out = *self.ranks.select_nth_unstable(self.most).1;
        viewer.first_out = Some(first_out);
        viewer.newcomers.retain(|newcomer| rank(newcomer.entity, false) < first_out);
        for (slot, hold) in viewer.holds.slots.iter_mut().enumerate() {
            if stays(hold) && rank(hold.entity, true) >= first_out {
                draft.leave(slot, false);
                *hold = Hold::default();
            }
        }
    }
}
