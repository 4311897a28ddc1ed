//! What becomes of the players of a zone that fails or closes.

use sightgrid_zone::PlayerKey;

use super::Service;
use crate::{
    protocol::{Error, Left, error::Code, left::Cause},
    space::{
        Answer,
        zones::{Run, ZoneKey},
    },
};

impl Service {
    /// A lasting zone restarts, and its players are sent back to it as its last snapshot had them.
    pub(super) fn evacuate(&mut self, run: Run, is_stuck: bool) {
        if self.zones.is_instance(run.zone) {
            self.zones.fail(run.zone, is_stuck);
            return self.free(run, "the room's rules failed");
        }
        let detaching = std::mem::take(self.zones.detaching(run.zone));
        self.zones.fail(run.zone, is_stuck);
        self.note_end_of_run(run);
        let inside = self.roster.players.iter().filter(|(_, player)| player.zone == Some(run.zone));
        for key in inside.map(|(&key, _)| key).collect::<Vec<_>>() {
            let Some(has_joined) = self.roster.players.get(&key).map(|player| player.has_joined) else { continue };
            if has_joined && self.gives_up_on_home(key) {
                let detail = format!("the rules of zone {:?} keep failing", self.zones.info(run.zone).id);
                self.turn_down_join(key, Error::new(Code::Unavailable, detail));
            } else if has_joined {
                self.tell(key, Answer::Restarted(self.zones.info(run.zone).clone()));
            }
            self.settle_outside(key);
        }
        detaching.into_iter().for_each(|key| self.confirm_detached(key));
        if !self.zones.exists(run.zone) {
            self.free(run, "");
        }
    }

    /// A zone has run its last tick. Whoever still has a seat in it was on the way in, unless it has failed.
    pub(super) fn free(&mut self, run: Run, why: &str) {
        let seats = self.lobby.remove(run.zone).map(|door| door.seats).unwrap_or_default();
        seats.into_iter().for_each(|key| self.turn_out(key, run.zone, why));
        let detaching = std::mem::take(self.zones.detaching(run.zone));
        let was_at_limit = self.zones.instances() >= self.room_limits.in_all;
        if !self.zones.is_instance(run.zone) && self.peers.is_some() {
            self.give_up_when_saved(self.zones.info(run.zone).id.clone());
        }
        self.note_end_of_run(run);
        self.zones.remove(run.zone);
        detaching.into_iter().for_each(|key| self.confirm_detached(key));
        if was_at_limit {
            self.lobby.queues.wishes().iter().for_each(|wish| self.make_matches(wish));
        }
    }

    fn note_end_of_run(&mut self, run: Run) {
        if let Some(shutdown) = &mut self.shutdown {
            shutdown.note_ended(run.zone, &self.zones);
        }
    }

    fn turn_out(&mut self, key: PlayerKey, zone: ZoneKey, why: &str) {
        if let Some(player) = self.roster.players.get_mut(&key).filter(|player| player.zone == Some(zone)) {
            if player.is_heading_home && player.has_joined {
                let detail = if why.is_empty() { "the room has closed" } else { why };
                self.turn_down_join(key, Error::new(Code::NotFound, detail));
            } else {
                player.itinerary.leave_instance();
                self.dismiss(key, Left::new(Cause::Closed, why));
            }
            self.settle_outside(key);
        } else {
            self.take_reservation(key);
        }
    }
}
