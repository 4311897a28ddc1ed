//! Letting go of a session, so that any node may claim it.

use std::time::{Duration, Instant};

use sightgrid_store::{Changes, SessionChange};
use sightgrid_zone::PlayerKey;

use super::{luggage, visitors::is_visiting};
use crate::space::{roster::Player, service::Service};

/// Nearly every traveller is claimed sooner, and releasing it then would only be in that claim's way.
const RELEASE_AFTER: Duration = Duration::from_secs(1);

impl Service {
    /// Leaves the session in the store, for whichever node it comes to next.
    pub(super) fn park(&mut self, key: PlayerKey) {
        let luggage = luggage::pack(&self.roster.players[&key], None);
        self.commit_with(key, SessionChange::Release { tokens: self.tokens.of(key), luggage });
        self.let_go(key);
    }

    pub(super) fn release_departed(&mut self, now: Instant) {
        let is_due = |_: &String, since: &mut Instant| *since + RELEASE_AFTER <= now;
        let due = self.peers_mut().departures.gone.extract_if(is_due).map(|(id, _)| (id, SessionChange::Abandon));
        let changes = Changes { sessions: due.collect(), ..Changes::default() };
        if !changes.is_empty() {
            self.commit(changes);
        }
    }

    /// Before this node claims it again.
    pub(super) fn release_if_departed(&mut self, player_id: &str) {
        if self.peers_mut().departures.gone.remove(player_id).is_some() {
            self.change_session(player_id, SessionChange::Abandon);
        }
    }

    fn release_all_departed(&mut self) {
        self.release_departed(Instant::now() + RELEASE_AFTER);
    }

    /// The player's state and its session's go into one transaction.
    pub(super) fn commit_with(&self, key: PlayerKey, change: SessionChange) -> u64 {
        let mut changes = Changes::default();
        self.add_player(key, &mut changes);
        changes.sessions.insert(self.roster.players[&key].id.clone(), change);
        self.commit(changes)
    }

    /// Nothing more is written of it from here. A seat that it has on this node waits for it.
    pub(super) fn let_go(&mut self, key: PlayerKey) {
        self.tokens.revoke(key);
        self.end_absence(key);
        self.pause_waiting(key);
        let Some(player) = self.strike_off(key) else { return };
        player.caller.map(|caller| self.roster.by_link.remove(&caller.link));
        if let reservation @ Some(_) = player.reservation {
            self.roster.add_stand_in(Some(key), Player { reservation, ..luggage::stand_in(luggage::invitee(&player)) });
        }
    }

    /// When the node stops, so that the tokens of those who are left are good on the others.
    pub(in crate::space::service) fn leave_sessions_behind(&mut self) {
        self.release_all_departed();
        let left = self.roster.players.iter().filter(|(_, player)| !player.is_stand_in);
        // Every connection to this node has ended, so a player that still has one is a visitor's.
        let has_quit = |it: &Player| it.away.is_none() && !it.caller.iter().chain(&it.successor).any(is_visiting);
        for (key, has_quit) in left.map(|(&key, it)| (key, has_quit(it))).collect::<Vec<_>>() {
            if has_quit {
                self.roster.players[&key].log_end("the node stops");
                self.change_session(&self.roster.players[&key].id, SessionChange::End);
            } else {
                self.park(key);
            }
        }
    }
}
