//! A recording that can be played and sought in, on a thread of its own.

use std::{
    io,
    time::{Duration, Instant},
};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use serde::{Deserialize, Serialize};
use sightgrid_support::threads;
use tokio::sync::oneshot;

use super::{
    failure::{Failure, Outcome},
    subject::wait_for,
};
use crate::{
    replay::{Replay, ReplayError},
    runtime::Probe,
};

/// How long it runs ticks before it answers again.
const SLICE: Duration = Duration::from_millis(20);

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Steering {
    playing: Option<bool>,
    speed: Option<f64>,
    time_ms: Option<u64>,
    tick: Option<u64>,
}

#[derive(Clone, Serialize)]
pub(super) struct Position {
    file: String,
    tick: u64,
    time_ms: u64,
    duration_ms: u64,
    playing: bool,
    speed: f64,
    seeking: bool,
    verdict: String,
}

/// Something to do on the replay's thread, between two ticks.
type Call = Box<dyn FnOnce(&mut Player) + Send>;

pub(crate) struct Timeline {
    pub(super) zone_id: String,
    calls: Sender<Call>,
}

type Rewind = Box<dyn Fn() -> Result<Replay, ReplayError> + Send>;

impl Timeline {
    /// `stops` has the number and the time of each tick that can be shown, and is not empty.
    pub(crate) fn start(
        file: String,
        verdict: String,
        stops: Vec<(u64, u64)>,
        rewind: Rewind,
    ) -> Result<Self, ReplayError> {
        let (replay, (calls, called)) = (rewind()?, crossbeam_channel::bounded(256));
        let (zone_id, duration_ms) = (replay.zone_id().into(), stops.last().expect("there is a stop").1);
        let position =
            Position { file, tick: 0, time_ms: 0, duration_ms, playing: false, speed: 1.0, seeking: false, verdict };
        let player = Player { replay, rewind, stops, position, wanted: 1, clock: (Instant::now(), 0) };
        threads::spawn_vital("replay".into(), move || player.run(&called))?;
        Ok(Self { zone_id, calls })
    }

    pub(super) fn probe(&self, probe: Probe) {
        let _ = self.calls.try_send(Box::new(|player| player.replay.engine().map_or((), probe)));
    }

    pub(super) async fn steer(&self, steering: Steering) -> Outcome<Position> {
        if steering.speed.is_some_and(|speed| !(0.1..=100.0).contains(&speed)) {
            return Err(Failure::bad("the speed must be from 0.1 to 100"));
        }
        let (reply, answer) = oneshot::channel();
        let _ = self.calls.try_send(Box::new(|player| drop(reply.send(player.steer(steering)))));
        wait_for("the replay", answer).await
    }
}

struct Player {
    replay: Replay,
    rewind: Rewind,
    stops: Vec<(u64, u64)>,
    position: Position,
    /// How many ticks should have run.
    wanted: usize,
    /// An instant, and the recording's time at it.
    clock: (Instant, u64),
}

impl Player {
    fn run(mut self, calls: &Receiver<Call>) {
        loop {
            if let Err(error) = self.advance() {
                // The file has changed, or the rules do not do the same twice.
                self.position.verdict = format!("on another run, {error}");
                self.stops.truncate(self.replay.ticks_run().saturating_sub(1).max(1));
                self.wanted = self.replay.ticks_run();
                self.position.playing = false;
                self.position.seeking = false;
            }
            let call = match () {
                () if self.replay.ticks_run() < self.wanted => calls.recv_timeout(Duration::ZERO),
                () if self.position.playing => calls.recv_timeout(SLICE),
                () => calls.recv().map_err(Into::into),
            };
            match call {
                Ok(first) => {
                    for call in [first].into_iter().chain(calls.try_iter().take(calls.len())) {
                        call(&mut self);
                    }
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }

    fn advance(&mut self) -> Result<(), ReplayError> {
        if self.position.playing && !self.position.seeking {
            let time_ms = self.clock.1 + self.clock.0.elapsed().mul_f64(self.position.speed).as_millis() as u64;
            self.wanted = self.stops.partition_point(|&(_, at_ms)| at_ms <= time_ms).max(self.wanted);
        }
        if self.wanted < self.replay.ticks_run() {
            self.replay = (self.rewind)()?;
        }
        let deadline = Instant::now() + SLICE;
        while self.replay.ticks_run() < self.wanted && (self.replay.ticks_run() == 0 || Instant::now() < deadline) {
            if self.replay.step()?.is_some() {
                return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
            }
        }
        if self.position.seeking && self.replay.ticks_run() == self.wanted {
            self.position.seeking = false;
            self.clock = (Instant::now(), self.replay.time_ms());
        }
        self.position.playing &= self.position.seeking || self.replay.ticks_run() < self.stops.len();
        Ok(())
    }

    fn steer(&mut self, Steering { playing, speed, time_ms, tick }: Steering) -> Position {
        // Numbers skip while a zone sleeps, and a step forwards must get across that.
        let by_tick = tick.map(|tick| match tick > self.replay.tick() {
            true => self.stops.partition_point(|&(number, _)| number < tick) + 1,
            false => self.stops.partition_point(|&(number, _)| number <= tick),
        });
        let by_time = time_ms.map(|time_ms| self.stops.partition_point(|&(_, at_ms)| at_ms <= time_ms));
        if let Some(wanted) = by_tick.or(by_time) {
            self.wanted = wanted.clamp(1, self.stops.len());
            self.position.seeking = true;
        } else if (playing.is_some() || speed.is_some()) && !self.position.seeking {
            self.wanted = self.replay.ticks_run();
            self.clock = (Instant::now(), self.replay.time_ms());
        }
        self.position.playing = playing.unwrap_or(self.position.playing);
        self.position.speed = speed.unwrap_or(self.position.speed);
        Position { tick: self.replay.tick(), time_ms: self.replay.time_ms(), ..self.position.clone() }
    }
}
