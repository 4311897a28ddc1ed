//! Making quick matches, and mending those that have lost a player.
//!
//! Until play first begins, a seat that is given up goes to the next in the queue. A player who stays alone is sent
//! `Left`, since all who might have come may be alone in rooms of their own.

use std::time::Duration;

use sightgrid_support::clock;
use sightgrid_zone::{Input, PlayerKey, RoomSpec};

use super::Service;
use crate::{
    protocol::Reservation,
    space::{
        Answer,
        lobby::{Holder, MatchKey, Names},
        zones::{TemplateKey, ZoneKey},
    },
};

/// A player is left alone in a match for `reservation_timeout` divided by this: 30 seconds by default.
const LONE_WAIT_DIVISOR: u32 = 4;

/// For players who could be matched if there were a room for them.
const RETRY_INTERVAL: Duration = Duration::from_millis(250);

impl Service {
    /// Makes all the matches that there are players and rooms for. A cluster's are made from its directory.
    pub(super) fn make_matches(&mut self, wish: &MatchKey) {
        let Some(template) = self.zones.find_template(&wish.template).filter(|_| self.peers.is_none()) else { return };
        for zone in self.short_matches(wish) {
            while let Some(key) = self.find_substitute(wish, zone) {
                self.seat_in_match(zone, &[key]);
            }
        }
        while let Some(mut players) = self.lobby.queues.next_match(wish) {
            let mut holder = self.least_holder(players.iter().map(|&key| self.holder_of(key)));
            if self.check_room(template, &holder).is_err() {
                // Those who have had their share of rooms must not hold up the rest of the queue.
                let rest = self.lobby.queues.waiting(wish).skip(players.len());
                if let Some(key) = rest.min_by_key(|&key| self.lobby.shares.held_by(&self.holder_of(key))) {
                    players.pop();
                    players.push(key);
                    holder = self.holder_of(key);
                }
            }
            if self.make_room(template, &holder).is_err() {
                return self.lobby.schedule_matches(clock::now() + RETRY_INTERVAL);
            }
            self.open_match(template, wish, &players, holder);
        }
    }

    pub(super) fn open_match(
        &mut self,
        template: TemplateKey,
        wish: &MatchKey,
        players: &[PlayerKey],
        holder: Holder,
    ) -> Reservation {
        let mut spec = RoomSpec::plain(self.zones.template(template));
        (spec.info.map, spec.info.size) = (wish.map.clone(), wish.size);
        let makers = players.last().map(|&key| self.makers(key, self.origin_of(key))).unwrap_or_default();
        let (zone, door) = self.open_room(template, spec, makers, holder);
        door.invited = Some(Names::default());
        door.is_match = true;
        door.wish = Some(wish.clone());
        self.seat_in_match(zone, players)
    }

    /// A match counts against whichever of its players' addresses holds the fewest rooms.
    pub(super) fn least_holder(&self, holders: impl Iterator<Item = Holder>) -> Holder {
        holders.min_by_key(|holder| self.lobby.shares.held_by(holder)).unwrap_or(Holder::Exempt)
    }

    pub(super) fn seat_in_match(&mut self, zone: ZoneKey, players: &[PlayerKey]) -> Reservation {
        for &key in players {
            self.cancel_match(key);
            self.reserve(key, zone, true);
        }
        let seat = self.describe(zone);
        for &key in players {
            self.tell(key, Answer::Matched(Box::new(seat.clone())));
        }
        seat
    }

    /// The matches that want another player with this wish, oldest first.
    pub(super) fn short_matches(&self, wish: &MatchKey) -> Vec<ZoneKey> {
        let zones = self.lobby.short_matches.get(wish).into_iter().flatten().copied();
        zones.filter(|&zone| self.is_anyone_staying(zone)).collect()
    }

    pub(super) fn can_substitute(&self, key: PlayerKey, zone: ZoneKey) -> bool {
        let door = &self.lobby.doors[&zone];
        !door.seats.contains(&key) && door.check(&self.roster.players[&key], true).is_ok()
    }

    /// Follows any change to a match's seats or play.
    pub(super) fn review_match(&mut self, zone: ZoneKey) {
        let Some(door) = self.lobby.doors.get(&zone).filter(|door| door.is_match) else { return };
        if let Some(&first) = door.seats.first() {
            let is_alone = door.seats.len() == 1 && door.free_seats() > 0 && !self.has_reserved(first, zone);
            if !is_alone || door.is_playing() {
                self.lobby.set_closing(zone, None);
            } else if !door.is_closing() {
                let timeout = self.zones.template(self.zones.template_of(zone)).hosting.reservation_timeout;
                self.lobby.set_closing(zone, Some(clock::now() + timeout / LONE_WAIT_DIVISOR));
            }
        }
        // The seat is filled in a step of its own, because its last holder may be in the middle of one.
        if self.lobby.index_match(zone) {
            self.lobby.schedule_matches(clock::now());
        }
    }

    /// The room stays known until its last tick, as when its rules close it, because a player is inside.
    pub(super) fn abandon_match(&mut self, zone: ZoneKey) {
        self.lobby.stop_filling(zone);
        for port in self.zones.ports(Some(&self.zones.info(zone).id)) {
            port.submit([Input::End]);
        }
    }

    fn find_substitute(&self, wish: &MatchKey, zone: ZoneKey) -> Option<PlayerKey> {
        self.lobby.queues.waiting(wish).find(|&key| self.can_substitute(key, zone))
    }

    /// Two who were each alone, and have asked again, must not merely swap rooms.
    fn is_anyone_staying(&self, zone: ZoneKey) -> bool {
        let mut players = self.lobby.doors[&zone].seats.iter().filter_map(|key| self.roster.players.get(key));
        players.any(|player| {
            let has_other_seat =
                player.reservation.is_some_and(|seat| seat.zone != zone) || player.seat_elsewhere.is_some();
            player.ticket.is_none() && !has_other_seat
        })
    }
}
