//! Decides which entities a viewer should hold.

use super::{
    Reason,
    draft::Draft,
    holds::Hold,
    pace::{self, Pace},
    view_cap::ViewCap,
    viewer::{Gaze, Newcomer, Viewer},
};
use crate::{
    Settings, Visibility,
    geometry::{Ground, distance_squared, ground, squared},
    world::{NOBODY, World},
};

const JUDGEMENTS_PER_SECOND: u32 = 5;

/// A viewer's place and reach in this tick.
#[derive(Clone, Copy)]
pub(crate) struct Eye {
    pub(crate) at: Ground,
    pub(super) radius: u32,
    pub(super) avatar: u32,
    keeps_within_squared: i64,
    per_radius_squared: f32,
}

impl Eye {
    pub(crate) fn of(viewer: &Viewer, world: &World, margin: u32) -> Self {
        let at = match viewer.gaze {
            Gaze::Own => ground(world.pose(viewer.avatar)),
            Gaze::Follows(entity) => {
                let is_shown = |&index: &u32| world.visibilities.of(index, viewer.avatar) != Visibility::Hidden;
                world.find(entity).filter(is_shown).map_or(viewer.eye_was, |index| ground(world.pose(index)))
            }
            Gaze::From(at) => at,
        };
        let per_radius_squared = (viewer.radius.max(1) as f32).powi(2).recip();
        let keeps_within_squared = squared(viewer.radius.saturating_add(margin));
        Self { at, radius: viewer.radius, avatar: viewer.avatar, keeps_within_squared, per_radius_squared }
    }

    /// The one decision on who sees whom, by distance and the rules.
    pub(super) fn reason(&self, world: &World, entity: u32, is_held: bool) -> Reason {
        match world.visibilities.of(entity, self.avatar) {
            Visibility::Hidden => Reason::HiddenByRules,
            Visibility::Everywhere => Reason::ShownByRules,
            Visibility::Near => match distance_squared(self.at, ground(world.pose(entity))) {
                distance if distance <= squared(self.radius) => Reason::InRange,
                distance if is_held && distance <= self.keeps_within_squared => Reason::HeldByMargin,
                _ => Reason::TooFar,
            },
        }
    }

    /// Whether an entity that is held stays so.
    pub(crate) fn keeps(&self, world: &World, entity: u32) -> bool {
        self.reason(world, entity, true).is_in_sight()
    }

    /// The end of an entity that is hidden is hidden too.
    pub(super) fn sees_destroyed(&self, world: &World, entity: u32) -> bool {
        world.entity(entity).gone && world.visibilities.of(entity, self.avatar) != Visibility::Hidden
    }

    /// The entity's distance, where the edge of sight is 1.
    pub(super) fn share_of_radius(&self, world: &World, entity: u32) -> f32 {
        (distance_squared(self.at, ground(world.pose(entity))) as f32 * self.per_radius_squared).sqrt()
    }

    fn band(&self, distance_squared: i64) -> u8 {
        pace::band(distance_squared as f32 * self.per_radius_squared)
    }
}

pub(super) struct Sight {
    pub(super) margin: u32,
    pub(super) period_ticks: u64,
    /// By entity: the judgement in which its viewer held it. Numbering them saves clearing between viewers.
    held_in: Vec<u32>,
    judgement: u32,
    /// By entity: how long this viewer's enter of it has been put off. Zero between judgements.
    waited: Vec<u16>,
    earlier: Vec<Newcomer>,
    pub(super) cap: ViewCap,
}

impl Sight {
    pub(super) fn new(settings: &Settings) -> Self {
        let info = &settings.info;
        Self {
            margin: info.view_margin,
            period_ticks: (info.tick_rate / JUDGEMENTS_PER_SECOND).max(1).into(),
            held_in: Vec::new(),
            judgement: 0,
            waited: Vec::new(),
            earlier: Vec::new(),
            cap: ViewCap::new(settings),
        }
    }

    /// Viewers take turns, so that every tick judges an equal share of them, unless something cannot wait.
    pub(super) fn is_due(&self, world: &World, viewer: &Viewer, eye: &Eye, tick: u64) -> bool {
        (tick + u64::from(viewer.avatar)).is_multiple_of(self.period_ticks)
            || viewer.must_look
            || world.all_stirred
            || distance_squared(viewer.eye_was, eye.at) > squared(self.margin)
            || world.grid.is_stirred(eye.at, eye.radius)
    }

    /// Lets go of what is too far, paces the rest, and lists in `viewer.newcomers` what has come into sight.
    pub(super) fn judge(&mut self, world: &World, pace: &Pace, viewer: &mut Viewer, eye: &Eye, draft: &mut Draft) {
        self.begin(world);
        self.review_holds(world, pace, viewer, eye, draft);
        self.earlier.clear();
        self.earlier.append(&mut viewer.newcomers);
        for newcomer in &self.earlier {
            self.waited[newcomer.entity as usize] = newcomer.waited;
        }
        self.find_newcomers(world, eye, &mut viewer.newcomers);
        for newcomer in &self.earlier {
            self.waited[newcomer.entity as usize] = 0;
        }
        self.cap.apply(world, viewer, eye, draft);
        viewer.must_look = false;
        if pace.puts_off {
            let held = || viewer.holds.slots.iter().filter(|hold| hold.entity != NOBODY).map(|hold| hold.period);
            let crowded = pace.is_crowd(viewer.holds.slots.len()).then(|| pace.in_crowd(held()));
            let periods = crowded.as_ref().unwrap_or(&pace.periods);
            let held = viewer.holds.slots.iter_mut().map(|hold| &mut hold.period);
            let all = held.chain(viewer.newcomers.iter_mut().map(|newcomer| &mut newcomer.period));
            all.for_each(|band| *band = periods[usize::from(*band)]);
        } else {
            viewer.newcomers.iter_mut().for_each(|newcomer| newcomer.period = 1);
        }
    }

    /// Where periods count, leaves each hold's band in its `period`.
    fn review_holds(&mut self, world: &World, pace: &Pace, viewer: &mut Viewer, eye: &Eye, draft: &mut Draft) {
        let (judgement, held_in, motions) = (self.judgement, &mut self.held_in[..], &world.motions[..]);
        held_in[viewer.avatar as usize] = judgement;
        for (slot, hold) in viewer.holds.slots.iter_mut().enumerate() {
            held_in[hold.entity as usize] = judgement;
            let distance = distance_squared(eye.at, ground(motions[hold.entity as usize].pose));
            if pace.puts_off {
                hold.period = eye.band(distance);
            }
            if ((distance > eye.keeps_within_squared) & (hold.entity != NOBODY)) && !eye.keeps(world, hold.entity) {
                draft.leave(slot, eye.sees_destroyed(world, hold.entity));
                *hold = Hold::default();
            }
        }
    }

    /// Leaves each newcomer's band in its `period`.
    fn find_newcomers(&mut self, world: &World, eye: &Eye, newcomers: &mut Vec<Newcomer>) {
        let (judgement, held_in) = (self.judgement, &mut self.held_in[..]);
        let reason = |entity| eye.reason(world, entity, false);
        let mut welcome = |entity: u32, distance: i64| {
            newcomers.push(Newcomer { entity, waited: self.waited[entity as usize], period: eye.band(distance) });
        };
        for entity in world.visibilities.distant_candidates(eye.avatar) {
            let is_shown = reason(entity) == Reason::ShownByRules && !world.entity(entity).gone;
            if is_shown && std::mem::replace(&mut held_in[entity as usize], judgement) != judgement {
                welcome(entity, distance_squared(eye.at, ground(world.pose(entity))));
            }
        }
        let radius_squared = squared(eye.radius);
        world.grid.around(eye.at, eye.radius, |members| {
            let (at, held_in) = (eye.at, &*held_in);
            for member in members {
                let distance = distance_squared(at, member.at);
                // Each half is a toss-up but together they are rare, so one branch is much faster than two.
                if ((distance <= radius_squared) & (held_in[member.entity as usize] != judgement))
                    && reason(member.entity).is_in_sight()
                {
                    welcome(member.entity, distance);
                }
            }
        });
    }

    fn begin(&mut self, world: &World) {
        if self.judgement == u32::MAX {
            self.held_in.clear();
            self.judgement = 0;
        }
        self.judgement += 1;
        self.held_in.resize(world.motions.len(), 0);
        self.waited.resize(world.motions.len(), 0);
    }
}
