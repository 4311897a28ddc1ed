//! Runs a zone's tick: inputs, then timers, then the rules, then an update for each viewer.

mod blueprint;
mod comings;
mod fingerprint;
mod goings;
mod inputs;
pub mod inspection;
mod orders;
mod publishing;
mod requests;
mod rooms;
mod saving;
mod winding_down;

use std::collections::VecDeque;

use rand::SeedableRng;
use rand_pcg::Pcg64;

pub use self::{
    blueprint::{Blueprint, Recipe},
    fingerprint::Fingerprinter,
};
use sightgrid_protocol::ZoneInfo;
use sightgrid_support::Bucket;

use self::{comings::WaitingJoin, publishing::Crew, winding_down::WindingDown};
use super::{
    EntityId, Input, JobError, LeaveCause, Outbox, PlayerKey, Report, Revision, Room, Rules, Tally, Zone,
    replication::{Pace, Replicator},
    rules::Permissions,
    seats::Seat,
    timers::Task,
    world::World,
};

/// Long enough for every viewer's sight to have been judged, and for a pause between moves.
const QUIET_BEFORE_SLEEP_MS: u64 = 1000;

/// When a zone needs its next tick, if no input comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wake {
    EveryTick,
    AtMs(u64),
    Never,
}

impl Wake {
    pub fn is_due(self, now_ms: u64) -> bool {
        match self {
            Self::EveryTick => true,
            Self::AtMs(due_ms) => due_ms <= now_ms,
            Self::Never => false,
        }
    }
}

/// What runs in place of the game in a zone whose saved state cannot be read.
struct Closed;

impl Rules for Closed {}

pub struct Engine {
    pub revision: Revision,
    zone: Zone,
    rules: Box<dyn Rules>,
    replicator: Replicator,
    crew: Crew,
    strain: u8,
    pace: Pace,
    waiting_joins: VecDeque<WaitingJoin>,
    /// Those who have left in this tick, and are owed a last update before their report.
    departing: Vec<(Seat, Report)>,
    /// For after the last updates.
    late_reports: Vec<Report>,
    /// Those who wait with leaving until their open requests are answered, and until when at most.
    lingering: Vec<(EntityId, LeaveCause, u64)>,
    requests_opened: u64,
    starts: Bucket,
    poses_due_ms: u64,
    winding_down: Option<WindingDown>,
    /// This tick ends with `on_stop`.
    is_stopping: bool,
    /// Why the zone is closed: a saved component of its own cannot be read, and play without it would do harm.
    unreadable_save: Option<String>,
    /// When anything last happened.
    active_at_ms: u64,
    /// How many ticks have ended since then.
    idle_ticks: u64,
    has_slept: bool,
    received: Tally,
    corrections: u64,
}

impl Engine {
    /// Entity ids count up from `first_id`. `seed` counts if the settings have none.
    pub fn new(blueprint: &Blueprint, lanes: usize, seed: u64, first_id: u64) -> Self {
        let settings = blueprint.settings.clone();
        let (replicator, pace) = (Replicator::new(&settings), Pace::new(&settings, 0));
        let mut zone = Zone {
            world: World::new(&settings.info, first_id),
            seats: Default::default(),
            events: Default::default(),
            timers: Default::default(),
            jobs: Default::default(),
            receipts: Default::default(),
            bookings: Default::default(),
            room: blueprint.room.clone().map(Room::new),
            permissions: Permissions::new(blueprint.catalog.clone(), settings.owned_types.clone()),
            random: Pcg64::seed_from_u64(settings.seed.unwrap_or(seed)),
            outbox: Outbox::new(lanes),
            expelled: Vec::new(),
            answered: Vec::new(),
            posts_in_tick: 0,
            is_resting: false,
            is_ending: false,
            tick: 0,
            now_ms: 0,
            previous_ms: 0,
            settings,
        };
        let unreadable_save = zone.restore_own(blueprint.saved.clone()).err();
        let rules = if unreadable_save.is_none() { (blueprint.new_rules)() } else { Box::new(Closed) };
        Self {
            revision: Revision::LATEST,
            zone,
            rules,
            replicator,
            crew: Crew::default(),
            strain: 0,
            pace,
            waiting_joins: VecDeque::new(),
            departing: Vec::new(),
            late_reports: Vec::new(),
            lingering: Vec::new(),
            requests_opened: 0,
            starts: Bucket::full(rooms::start_rate(), 0),
            poses_due_ms: 0,
            winding_down: None,
            is_stopping: false,
            unreadable_save,
            active_at_ms: 0,
            idle_ticks: 0,
            has_slept: false,
            received: Tally::default(),
            corrections: 0,
        }
    }

    pub fn outbox(&mut self) -> &mut Outbox {
        &mut self.zone.outbox
    }

    pub fn info(&self) -> &ZoneInfo {
        &self.zone.settings.info
    }

    pub fn entity_of(&self, player: PlayerKey) -> Option<EntityId> {
        self.zone.seats.find(player).map(|seat| self.entity_in(seat))
    }

    pub fn tick(&mut self, now_ms: u64, inputs: impl IntoIterator<Item = Input>) -> Wake {
        self.play(now_ms, inputs);
        self.end_tick(false)
    }

    /// The first half of a tick: all that the rules do.
    pub fn play(&mut self, now_ms: u64, inputs: impl IntoIterator<Item = Input>) {
        self.play_those(now_ms, inputs, |_, _| true);
    }

    /// As [`play`](Self::play), but asks of each input, when its turn comes, whether it is wanted.
    pub fn play_those(
        &mut self,
        now_ms: u64,
        inputs: impl IntoIterator<Item = Input>,
        is_wanted: impl Fn(&Self, &Input) -> bool,
    ) {
        let zone = &mut self.zone;
        let is_first = zone.tick == 0;
        // The ticks that it slept through count, so that clients can tell time by them.
        let slept =
            if self.has_slept { (now_ms - zone.now_ms) * u64::from(zone.settings.info.tick_rate) / 1000 } else { 0 };
        (zone.tick, zone.previous_ms, zone.now_ms) = (zone.tick + slept.max(1), zone.now_ms, now_ms);
        zone.posts_in_tick = 0;
        if self.has_slept {
            zone.previous_ms =
                zone.previous_ms.max(now_ms.saturating_sub(1000 / u64::from(zone.settings.info.tick_rate)));
        }
        if is_first {
            self.hook(|rules, zone| rules.on_start(zone));
        }
        for input in inputs {
            if is_wanted(self, &input) {
                self.apply(input);
            }
        }
        self.admit_waiting();
        self.fire_timers();
        self.let_lingerers_go();
        self.start_if_all_are_ready();
        self.zone.is_resting = false;
        if !self.zone.seats.all.is_empty() {
            self.hook(|rules, zone| rules.on_tick(zone));
        }
        self.wind_down();
        self.finish_stopping();
        self.report_room();
        self.report_snapshot(self.is_quiet());
    }

    /// The second half: all that the viewers are sent.
    pub fn end_tick(&mut self, is_timed: bool) -> Wake {
        let (is_quiet, is_behind) = (self.is_quiet(), self.publish(is_timed) || !self.lingering.is_empty());
        let has_work = !self.waiting_joins.is_empty() || self.winding_down.is_some();
        self.has_slept = !has_work && (self.zone.seats.all.is_empty() || (is_quiet && !is_behind));
        match self.has_slept {
            true => self.zone.timers.next_due_ms().map_or(Wake::Never, Wake::AtMs),
            false => Wake::EveryTick,
        }
    }

    /// Lets a test act as the rules would, between two ticks.
    pub fn meddle<T>(&mut self, action: impl FnOnce(&mut dyn Rules, &mut Zone) -> T) -> T {
        self.active_at_ms = self.zone.now_ms;
        self.hook(action)
    }

    fn is_quiet(&self) -> bool {
        self.winding_down.is_none()
            && self.zone.is_resting
            && self.active_at_ms + QUIET_BEFORE_SLEEP_MS <= self.zone.now_ms
    }

    /// Calls the rules, then does what they asked for that had to wait for their return.
    fn hook<T>(&mut self, call: impl FnOnce(&mut dyn Rules, &mut Zone) -> T) -> T {
        let result = self.bare_hook(call);
        while !self.zone.expelled.is_empty() || self.tell_rules_of_turn() {
            for (player, parting) in std::mem::take(&mut self.zone.expelled) {
                self.expel(player, parting);
            }
        }
        result
    }

    fn bare_hook<T>(&mut self, call: impl FnOnce(&mut dyn Rules, &mut Zone) -> T) -> T {
        let zone = &mut self.zone;
        zone.world.touched.clear();
        let result = call(&mut *self.rules, zone);
        if !zone.world.touched.is_empty() {
            self.active_at_ms = zone.now_ms;
        }
        while let Some(player) = zone.answered.pop() {
            if let Some(key) = zone.seat_key(player) {
                zone.seats.all[key].viewer.owe(&zone.world.touched);
            }
        }
        result
    }

    fn entity_in(&self, seat: usize) -> EntityId {
        self.zone.world.id(self.zone.seats.all[seat].avatar())
    }

    fn fire_timers(&mut self) {
        let now_ms = self.zone.now_ms;
        while let Some((id, task)) = self.zone.timers.take_due(now_ms) {
            self.active_at_ms = now_ms;
            match task {
                Task::Call { mut callback, every_ms } => {
                    self.hook(&mut callback);
                    if let Some(every_ms) = every_ms {
                        self.zone.timers.repeat(id, callback, every_ms, now_ms);
                    }
                }
                Task::Release(player) => self.release(player),
                Task::ExpireJob(job) => self.hook(|rules, zone| zone.complete_job(rules, job, Err(JobError::TimedOut))),
            }
        }
    }
}
