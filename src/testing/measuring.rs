use std::time::Duration;

use sightgrid_support::threads;
use sightgrid_zone::{Input, MAX_OVERLOAD};

use super::{Harness, Player};

/// What a player has been sent, from [`Harness::traffic`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// Updates, replies and the rest.
    pub messages: u64,
    /// Without the transport's framing.
    pub bytes: u64,
}

/// # Load
impl Harness {
    /// The real time that the zones' ticks have taken so far, without the fake players' own: for benchmarks.
    pub fn time_in_ticks(&self) -> Duration {
        self.time_in_ticks
    }

    /// All that the player has been sent so far.
    pub fn traffic(&self, player: Player) -> Traffic {
        self.clients[player.0].traffic
    }

    /// The player no longer decodes its updates, which leaves what it knows as it is and makes a crowd cheap.
    pub fn blindfold(&mut self, player: Player) {
        self.clients[player.0].is_blindfolded = true;
    }

    /// The zones that exist split their sight and encoding over this many threads, as a busy one does on a server.
    /// It changes nothing that any player is sent.
    pub fn set_threads(&mut self, threads: usize) {
        let pool = threads::pool(threads.saturating_sub(1));
        self.zones.iter_mut().for_each(|zone| zone.engine.lend(pool.clone()));
    }

    /// From the next tick on, the zones that exist shed work as overloaded ones do: from 0 for none to 7.
    pub fn set_overload(&mut self, degree: u8) {
        self.zones.iter_mut().for_each(|zone| zone.inputs.push(Input::OverloadLevel(degree.min(MAX_OVERLOAD))));
    }
}
