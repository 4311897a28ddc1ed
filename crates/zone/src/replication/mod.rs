//! Turns the difference between the world and what a viewer was last sent into an `Update`.
//!
//! There is no queue of pending changes, so putting one off (for distance, the cap or a slow reader) loses nothing.
//! Leaves are never put off: there can be no more of them than the viewer holds.

mod changes;
mod draft;
mod holds;
mod item;
mod pace;
mod rationing;
mod rows;
mod sight;
mod slot_list;
mod trails;
mod triage;
mod view_cap;
mod viewer;
mod why;

use std::time::{Duration, Instant};

use self::{
    draft::Draft,
    item::Item,
    rows::{RowMaker, SLOT},
    sight::Sight,
    slot_list::SlotList,
    triage::Triage,
};
pub use self::{pace::MAX_OVERLOAD, why::Reason};
pub(crate) use self::{
    pace::Pace,
    sight::Eye,
    trails::Trails,
    viewer::{Gaze, Viewer},
};
use super::{
    Outbox, Revision, Settings, Tally,
    events::Events,
    geometry::{distance_squared, ground},
    world::World,
};

/// What every viewer is compared with in one tick.
pub(crate) struct Scene<'a> {
    pub(crate) world: &'a World,
    pub(crate) events: &'a Events,
    pub(crate) pace: &'a Pace,
    pub(crate) tick: u64,
    pub(crate) now_ms: u64,
    /// Whether to fill in [`Laps`].
    pub(crate) is_timed: bool,
    pub(crate) revision: Revision,
}

/// How serving the viewers divides. It is only shown, and changes nothing that a zone says.
#[derive(Clone, Copy, Default)]
pub struct Laps {
    pub sight: Duration,
    pub encoding: Duration,
}

pub(crate) struct Replicator {
    pub(crate) laps: Laps,
    sight: Sight,
    triage: Triage,
    draft: Draft,
    changed_slots: SlotList,
    /// What may be put off, and what is to be sent now.
    waiting: Vec<Item>,
    going: Vec<Item>,
    heard: Vec<u32>,
    steps_per_turn: u32,
    largest_update: usize,
}

impl Replicator {
    pub(crate) fn new(settings: &Settings) -> Self {
        Self {
            laps: Laps::default(),
            sight: Sight::new(settings),
            triage: Triage::default(),
            draft: Draft::default(),
            changed_slots: SlotList::default(),
            waiting: Vec::new(),
            going: Vec::new(),
            heard: Vec::new(),
            steps_per_turn: settings.info.steps_per_turn,
            largest_update: settings.limits.largest_update(),
        }
    }

    /// `extra` holds more fields of the `Update`. Returns whether the viewer was behind the world.
    pub(crate) fn update(&mut self, scene: &Scene<'_>, viewer: &mut Viewer, extra: &[u8], outbox: &mut Outbox) -> bool {
        if viewer.link.is_none() && viewer.backlog.is_none() {
            viewer.owed.clear();
            return false;
        }
        let started = scene.is_timed.then(Instant::now);
        let (world, maker) = (scene.world, RowMaker::new(self.steps_per_turn, scene.now_ms));
        let eye = Eye::of(viewer, world, self.sight.margin);
        viewer.lane_was_behind = viewer.link.is_some_and(|link| outbox.is_congested(link));
        let can_send = !viewer.congested && !viewer.lane_was_behind;
        scene.events.near(viewer.holds.slots.iter().map(|hold| hold.entity), &mut self.heard);

        // Newcomers that were put off may have gone since, so they are always found afresh.
        if self.sight.is_due(world, viewer, &eye, scene.tick) || (can_send && !viewer.newcomers.is_empty()) {
            self.sight.judge(world, scene.pace, viewer, &eye, &mut self.draft);
            self.waiting.extend(viewer.newcomers.drain(..).map(Item::Enter));
        }
        viewer.eye_was = eye.at;
        let has_moves = self.compare(scene, viewer, &eye, &maker);
        Item::close_to_home(world, viewer, &mut self.waiting);
        let is_behind = has_moves || !self.waiting.is_empty() || !viewer.newcomers.is_empty();
        if self.draft.leave_bytes_at_most() > 0 {
            viewer.holds.trim();
        }

        let compared = scene.is_timed.then(Instant::now);
        let cannot_wait = |item: &mut Item| {
            viewer.is_owed(item.entity()) || (matches!(item, Item::Zone) && viewer.zone_news.is_none())
        };
        self.going.extend(self.waiting.extract_if(.., cannot_wait));
        if can_send {
            self.ration(scene, viewer, &eye);
        } else {
            self.draft.rows.drain(..).for_each(|row| _ = viewer.holds.let_lag(row[SLOT] as usize, &world.trails));
            self.waiting.drain(..).for_each(|item| item.put_off(world, viewer));
        }
        // A map of 4 MiB would otherwise use up a minute of `bandwidth`, in which the player would see nobody.
        let is_first_view = viewer.zone_news.is_none() && scene.revision >= Revision::SECOND;
        let uncapped_bytes = if is_first_view { Item::Zone.bytes_at_most(world, viewer) } else { 0 };
        self.commit(scene, viewer, &eye, &maker);
        self.add_events(scene, viewer, &eye);
        self.draft.events.extend_from_slice(extra);
        self.send(scene, viewer, uncapped_bytes, outbox);
        if let Some((started, compared)) = started.zip(compared) {
            self.laps.sight += compared - started;
            self.laps.encoding += compared.elapsed();
        }
        is_behind
    }

    pub(crate) fn ticks_to_judge_all(&self) -> u64 {
        self.sight.period_ticks
    }

    pub(crate) fn sent(&self) -> &Tally {
        &self.draft.sent
    }

    /// Takes over what another thread's has counted.
    pub(crate) fn absorb(&mut self, other: &mut Self) {
        self.draft.sent.absorb(&mut other.draft.sent);
        let Laps { sight, encoding } = std::mem::take(&mut other.laps);
        self.laps = Laps { sight: self.laps.sight + sight, encoding: self.laps.encoding + encoding };
    }

    /// Drafts the items, nearest first, and notes in the viewer all that it is about to be sent.
    fn commit(&mut self, scene: &Scene<'_>, viewer: &mut Viewer, eye: &Eye, maker: &RowMaker) {
        let world = scene.world;
        viewer.holds.catch_up(self.draft.rows.iter().map(|row| row[SLOT] as usize), &world.trails, scene.tick);
        self.going
            .sort_unstable_by_key(|item| (distance_squared(eye.at, ground(world.pose(item.entity()))), item.entity()));
        let entering = self.going.iter().filter(|item| matches!(item, Item::Enter(_)));
        scene.events.near(entering.map(|item| item.entity()), &mut self.heard);
        let mut last_entered = 0;
        for item in self.going.drain(..) {
            item.send(scene, viewer, maker, &mut self.draft, &mut last_entered);
        }
        if viewer.newcomers.is_empty() {
            viewer.newcomers.shrink_to(16);
        }
        viewer.owed.clear();
    }

    fn add_events(&mut self, scene: &Scene<'_>, viewer: &mut Viewer, eye: &Eye) {
        if let (Some(sequence), Some(backlog)) = (viewer.replay_after.take(), &viewer.backlog) {
            backlog.after(sequence).for_each(|event| self.draft.events.extend_from_slice(&event.bytes));
        }
        scene.events.addressed(viewer.avatar, eye.at, eye.radius, &mut self.heard);
        let heard = self.heard.drain(..).map(|position| &scene.events.encoded[position as usize]);
        for event in heard.filter(|event| event.sequence > viewer.joined_after) {
            self.draft.events.extend_from_slice(&event.bytes);
            self.draft
                .sent
                .of(event.kind)
                .add(viewer.link.is_some().into(), viewer.link.map_or(0, |_| event.bytes.len()));
            if let Some(backlog) = &mut viewer.backlog {
                backlog.keep(event, scene.now_ms);
            }
        }
    }

    fn send(&mut self, scene: &Scene<'_>, viewer: &mut Viewer, uncapped_bytes: usize, outbox: &mut Outbox) {
        let (has_state, event_bytes) = (self.draft.has_state(), self.draft.events.len());
        if let Some(link) = viewer.link.filter(|_| has_state || event_bytes > 0) {
            outbox.write(link, 0, None, |bytes| {
                let start = bytes.len();
                self.draft.write(scene.tick, scene.now_ms, bytes);
                let length = bytes.len() - start;
                if has_state {
                    let state_bytes = length + prost::length_delimiter_len(length) - event_bytes;
                    viewer.spend(state_bytes.saturating_sub(uncapped_bytes));
                }
            });
        }
        self.draft.clear();
    }
}
