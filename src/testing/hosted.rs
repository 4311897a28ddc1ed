//! One zone of the harness, on its own clock.

use sightgrid_zone::{Blueprint, Component, Engine, Hosting, Input, Rules, Wake, Zone};

use super::Player;

pub(super) struct Hosted {
    pub(super) id: String,
    pub(super) engine: Engine,
    pub(super) inputs: Vec<Input>,
    wake: Wake,
    /// The time of the latest tick, if the zone slept through it.
    skipped_ms: Option<u64>,
    pub(super) hosting: Hosting,
    /// For an instance: how many seats it was made with, and the key that the rules gave it.
    pub(super) instance: Option<(usize, Option<String>)>,
    /// For a match or a booking: all who have been given a seat, since nobody else may join.
    pub(super) invited: Option<Vec<Player>>,
    pub(super) saved: Vec<Component>,
    pub(super) closes_at_ms: Option<u64>,
    pub(super) is_guarded: bool,
    pub(super) is_ready_to_stop: bool,
    pub(super) has_closed: bool,
    born_ms: u64,
    tick_rate: u64,
    ticks: u64,
}

impl Hosted {
    pub(super) fn new(blueprint: &Blueprint, number: u64, now_ms: u64) -> Self {
        let (settings, room) = (&blueprint.settings, blueprint.room.as_ref());
        Self {
            id: settings.info.id.clone(),
            engine: Engine::new(blueprint, 1, number, (number << 32) + 1),
            inputs: Vec::new(),
            wake: Wake::EveryTick,
            skipped_ms: None,
            hosting: settings.hosting,
            instance: room.filter(|_| settings.is_instance()).map(|room| (room.info.size as usize, room.key.clone())),
            invited: None,
            saved: blueprint.saved.clone(),
            closes_at_ms: None,
            is_guarded: settings.is_guarded(),
            is_ready_to_stop: false,
            has_closed: false,
            born_ms: now_ms,
            tick_rate: settings.info.tick_rate.into(),
            ticks: 0,
        }
    }

    pub(super) fn due_ms(&self) -> u64 {
        self.born_ms + self.ticks * 1000 / self.tick_rate
    }

    /// The zone's own clock, at a time on the harness's.
    pub(super) fn time_ms(&self, now_ms: u64) -> u64 {
        now_ms - self.born_ms
    }

    pub(super) fn is_asleep(&self) -> bool {
        self.wake != Wake::EveryTick
    }

    pub(super) fn meddle<T>(&mut self, action: impl FnOnce(&mut dyn Rules, &mut Zone) -> T) -> T {
        if let Some(time_ms) = self.skipped_ms.take() {
            self.engine.tick(time_ms, []);
        }
        self.wake = Wake::EveryTick;
        self.engine.meddle(action)
    }

    /// It sleeps as on a server, so rules that rest when they should not are found out.
    pub(super) fn tick(&mut self) {
        let time_ms = self.time_ms(self.due_ms());
        self.ticks += 1;
        self.skipped_ms = (!self.wake.is_due(time_ms) && self.inputs.is_empty()).then_some(time_ms);
        if self.skipped_ms.is_none() {
            self.wake = self.engine.tick(time_ms, self.inputs.drain(..));
        }
    }
}
