//! Gives a zone its inputs and the time, sends on what it says, and contains a panic in its rules.

use std::{
    mem,
    panic::{self, AssertUnwindSafe},
    sync::Arc,
    time::{Duration, Instant},
};

use super::{Desk, Event, Mail, News, Post, ZonePort, jobs::JobPool, port::Waker, strain::Strain, zones::Run};
use crate::{
    support::{Nag, threads},
    zone::{Blueprint, Engine, Input, Report, Wake},
};

/// When a zone's next tick is due, if nothing wakes it sooner.
pub(super) enum Next {
    Soon,
    At(Instant),
    WhenWoken,
    /// This run of the zone is over.
    Over,
}

pub(super) struct Host {
    pub(super) port: Arc<ZonePort>,
    pub(super) period: Duration,
    blueprint: Blueprint,
    run: Run,
    first_id: u64,
    /// Made in the first tick, because the rules' constructor can panic or hang like any hook.
    engine: Option<Engine>,
    inputs: Vec<Input>,
    jobs: Option<JobPool>,
    post: Post,
    desk: Desk,
    slow: Nag,
    overloaded: Nag,
    strain: Strain,
    /// A running mean of how long its ticks take.
    usually_takes: Duration,
}

impl Host {
    pub(super) fn new(blueprint: Blueprint, run: Run, first_id: u64, post: Post, desk: Desk, wake: Waker) -> Self {
        let (port, period) =
            (Arc::new(ZonePort::new(post.len(), wake)), Duration::from_secs(1) / blueprint.settings.info.tick_rate);
        Self {
            port,
            period,
            blueprint,
            run,
            first_id,
            engine: None,
            inputs: Vec::new(),
            jobs: None,
            post,
            desk,
            slow: Nag::default(),
            overloaded: Nag::default(),
            strain: Strain::new(period),
            usually_takes: Duration::ZERO,
        }
    }

    /// What becomes of the zone if it fails.
    pub(super) fn fate(&self) -> &'static str {
        if self.blueprint.settings.is_instance() { "closes" } else { "restarts" }
    }

    pub(super) fn zone_id(&self) -> &str {
        &self.blueprint.settings.info.id
    }

    pub(super) fn tick(&mut self, due: Instant) -> Next {
        let Ok(wake) = panic::catch_unwind(AssertUnwindSafe(|| self.run_engine(due))) else {
            log::error!("the rules of zone {:?} panicked, so it {}", self.zone_id(), self.fate());
            self.desk.tell(Event::Zone(self.run, News::Failed { is_stuck: false }));
            return Next::Over;
        };
        let outbox = self.engine.as_mut().expect("it has just ticked").outbox();
        for bulletin in outbox.bulletins.drain(..) {
            self.desk.tell(Event::Zone(self.run, News::Bulletin(bulletin)));
        }
        let has_closed = matches!(outbox.reports.last(), Some(Report::Closed));
        for (lane, batch) in outbox.batches.iter_mut().enumerate() {
            if !batch.parcels().is_empty() {
                self.port.note_in_flight(lane);
                self.post[lane](Mail::Batch { port: self.port.clone(), lane, batch: mem::take(batch) });
            }
        }
        for report in outbox.reports.drain(..) {
            self.desk.tell(Event::Zone(self.run, News::Report(report)));
        }
        if !outbox.jobs.is_empty() {
            let pool = self.jobs.get_or_insert_with(|| JobPool::new(self.port.clone()));
            outbox.jobs.drain(..).for_each(|job| pool.run(job));
        }
        match wake {
            _ if has_closed => Next::Over,
            Wake::EveryTick => Next::Soon,
            _ if !self.port.fall_asleep() => Next::Soon,
            Wake::AtMs(time_ms) => self.port.instant(time_ms).map_or(Next::WhenWoken, Next::At),
            Wake::Never => Next::WhenWoken,
        }
    }

    fn run_engine(&mut self, due: Instant) -> Wake {
        let is_first = self.engine.is_none();
        let engine = self
            .engine
            .get_or_insert_with(|| Engine::new(&self.blueprint, self.post.len(), rand::random(), self.first_id));
        self.port.collect(&mut self.inputs, &mut engine.outbox().batches);
        let start = Instant::now();
        let is_late = start > due + self.period / 2 || engine.outbox().batches.iter().any(|batch| batch.congested);
        // Calling other threads costs more than it saves in a short tick.
        engine.lend((self.usually_takes > self.period / 8).then(threads::helpers).flatten());
        let wake = engine.tick(self.port.time_ms(start), self.inputs.drain(..));
        let (took, period, name) = (start.elapsed(), self.period, &self.blueprint.settings.info.id);
        if took > 2 * period && !is_first {
            self.slow.warn(format_args!("zone {name:?} is behind: a tick took {took:.0?}, and has {period:.0?}"));
        }
        self.usually_takes = (self.usually_takes * 7 + took) / 8;
        let was_strained = self.strain.degree > 0;
        if if wake == Wake::EveryTick { self.strain.note(took, is_late) } else { self.strain.relax() } {
            self.port.submit([Input::Strain(self.strain.degree)]);
            match self.strain.degree {
                0 => log::info!("zone {name:?} keeps up again, and sheds nothing"),
                _ if !was_strained => self.overloaded.warn(format_args!(
                    "zone {name:?} is overloaded: it slows far and crowded moves, and makes joins wait"
                )),
                degree => log::debug!("zone {name:?} sheds work to degree {degree}"),
            }
        }
        wake
    }
}
