//! The event loop that drives every bot.

use std::io::{self, ErrorKind};
use std::time::{Duration, Instant};

use mio::{Events, Poll};
use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;
use sightgrid_sim::protocol::ZoneInfo;

use super::options::{Codec, Options, Pattern};
use super::{bot::Bot, capture::Capture, dialler::Dialler, meter::Meter, visit::Visit};
use crate::problems::Problems;

/// Each bot acts this often.
pub const BEAT: Duration = Duration::from_millis(100);
/// Few enough that reads and beats take turns under load.
const EVENTS_IN_A_TURN: usize = 256;

/// What all bots have in common.
pub struct Shared {
    pub servers: Vec<String>,
    /// Where bots join. Portals can take them elsewhere.
    pub zone: ZoneInfo,
    /// Starts the name of every bot of this run, and of no other.
    pub prefix: String,
    pub speed: f64,
    pub codec: Codec,
    pub began: Instant,
    pub standing_still: bool,
    pub meter: Meter,
    pub failures: Problems,
    pub dialler: Dialler,
    pub capture: Option<Capture>,
    pub buffer: Vec<u8>,
}

impl Shared {
    /// With one server, a dropped connection must fail the run.
    pub fn resumes(&self) -> bool {
        self.servers.len() > 1
    }
}

pub struct Swarm {
    pub shared: Shared,
    pub bots: Vec<Bot>,
    poll: Poll,
    events: Events,
    /// Bots take their beats in turn, which spreads their moves evenly over time.
    next_bot: usize,
    next_beat: Instant,
}

impl Swarm {
    pub fn new(options: &Options, servers: Vec<String>, zone: ZoneInfo, prefix: String) -> io::Result<Self> {
        let (poll, began) = (Poll::new()?, Instant::now());
        let mut seeds = Pcg64Mcg::seed_from_u64(options.seed);
        let (players, watchers) = (options.players as usize, options.watching_bots());
        let new_bot = |index| {
            let watches = watchers.binary_search(&index).is_ok();
            Bot::new(index, options.pattern_of(index), watches, Pcg64Mcg::from_rng(&mut seeds))
        };
        let bots = (0..players).map(new_bot).collect();
        // The delays of a bot that stalls are its own doing.
        let timed: Vec<_> = watchers.into_iter().filter(|&bot| options.pattern_of(bot) != Pattern::Stall).collect();
        let shared = Shared {
            servers,
            zone,
            prefix,
            speed: options.speed,
            codec: options.codec,
            began,
            standing_still: false,
            meter: Meter::new(players, &timed, began),
            failures: Problems::default(),
            dialler: Dialler::new(poll.registry().try_clone()?),
            capture: None,
            buffer: vec![0; 64 << 10],
        };
        Ok(Self { shared, bots, poll, events: Events::with_capacity(EVENTS_IN_A_TURN), next_bot: 0, next_beat: began })
    }

    pub fn visits(&self) -> impl Iterator<Item = &Visit> {
        self.bots.iter().filter_map(Bot::visit)
    }

    /// Serves sockets and beats for about this long.
    pub fn run_for(&mut self, duration: Duration) -> io::Result<()> {
        let end = Instant::now() + duration;
        while Instant::now() < end {
            let patience = self.next_beat.min(end).saturating_duration_since(Instant::now());
            match self.poll.poll(&mut self.events, Some(patience)) {
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                outcome => outcome?,
            }
            for event in &self.events {
                self.bots[event.token().0].on_ready(event, &mut self.shared);
            }
            self.run_due_beats();
        }
        Ok(())
    }

    fn run_due_beats(&mut self) {
        let now = Instant::now();
        // Beats missed by more than a round are lost, not made up in a burst.
        self.next_beat = self.next_beat.max(now.checked_sub(BEAT).unwrap_or(now));
        for _ in 0..EVENTS_IN_A_TURN {
            if self.next_beat > now {
                break;
            }
            self.bots[self.next_bot].on_beat(&mut self.shared);
            self.shared.meter.traffic.beats += 1;
            self.next_bot = (self.next_bot + 1) % self.bots.len();
            if self.next_bot == 0 {
                self.shared.meter.survey(now);
            }
            self.next_beat += BEAT / self.bots.len() as u32;
        }
    }
}
