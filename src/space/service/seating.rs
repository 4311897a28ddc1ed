//! An instance's seats, each counted once from its reservation to its player's departure.

use std::time::Instant;

use sightgrid_support::{Bucket, Rate, clock};
use sightgrid_zone::{Action, Booking, Bulletin, PlayerKey, RoomSpec};

use super::Service;
use crate::{
    ZoneError,
    protocol::{Error, error::Code},
    space::{
        lobby::{Deadline, Holder, Names},
        roster::Reserved,
        zones::ZoneKey,
    },
};

const FREE_GUESSES: f64 = 5.0;

impl Service {
    /// Takes the place of any other reservation that the player has.
    pub(super) fn reserve(&mut self, key: PlayerKey, zone: ZoneKey, is_match: bool) {
        let player = &self.roster.players[&key];
        if player.zone == Some(zone) {
            return;
        }
        if player.reservation.is_some_and(|seat| seat.zone == zone) {
            self.take_reservation(key);
        } else {
            self.zones.tell(zone, key, 0, Action::Reserve(player.name.as_str().into()));
            self.release(key);
        }
        let until = clock::now() + self.zones.template(self.zones.template_of(zone)).hosting.reservation_timeout;
        self.roster.players.entry(key).and_modify(|it| it.reservation = Some(Reserved { zone, until, is_match }));
        self.lobby.deadlines.insert((until, Deadline::Reservation(key)));
        self.seat(key, zone);
    }

    pub(super) fn release(&mut self, key: PlayerKey) {
        self.release_elsewhere(key);
        if let Some(zone) = self.take_reservation(key) {
            self.zones.tell(zone, key, 0, Action::Release);
            self.unseat(key, zone);
            self.lobby.revisit_short_matches();
        }
    }

    /// Ends the reservation and leaves the seat counted.
    pub(super) fn take_reservation(&mut self, key: PlayerKey) -> Option<ZoneKey> {
        let Reserved { zone, until, .. } = self.roster.players.get_mut(&key)?.reservation.take()?;
        self.lobby.deadlines.remove(&(until, Deadline::Reservation(key)));
        Some(zone)
    }

    pub(super) fn has_reserved(&self, key: PlayerKey, zone: ZoneKey) -> bool {
        self.roster.players.get(&key).and_then(|player| player.reservation).is_some_and(|seat| seat.zone == zone)
    }

    /// For a `Join`. Returns whether the seat was reserved. A lasting zone counts its own.
    pub(super) fn take_seat(&mut self, key: PlayerKey, zone: ZoneKey, password: &str) -> Result<bool, Error> {
        let (rate, now_ms) = (Rate::new(1.0, FREE_GUESSES), self.clock_ms(clock::now()));
        let (Some(door), Some(player)) = (self.lobby.doors.get(&zone), self.roster.players.get_mut(&key)) else {
            return Ok(false);
        };
        if player.reservation.is_some_and(|seat| seat.zone == zone) {
            self.take_reservation(key);
            self.review_match(zone);
            return Ok(true);
        }
        door.check(player, false)?;
        let guesses = player.guesses.get_or_insert(Bucket::full(rate, now_ms));
        if door.has_password() && guesses.fill(rate, now_ms) < 1.0 {
            return Err(Error::new(Code::Unavailable, "too many wrong passwords: try again in a second"));
        }
        if !door.opens_to(password) {
            guesses.charge(1.0);
            return Err(Error::new(Code::BadCredentials, "the room's password is wrong or missing"));
        }
        self.seat(key, zone);
        Ok(false)
    }

    /// Whether the player can be sent to the zone without a `Join` of its own choosing. If so, a seat waits there.
    pub(super) fn hold_seat(&mut self, key: PlayerKey, zone: ZoneKey, by_rules: bool) -> bool {
        let Some(door) = self.lobby.doors.get(&zone) else { return self.zones.exists(zone) };
        let may_come = door.seats.contains(&key)
            || (door.check(&self.roster.players[&key], by_rules).is_ok() && (by_rules || !door.is_shut_for_play()));
        may_come.then(|| self.reserve(key, zone, false)).is_some()
    }

    pub(super) fn unseat(&mut self, key: PlayerKey, zone: ZoneKey) {
        if self.lobby.edit(zone).is_some_and(|door| door.seats.remove(&key)) {
            self.linger_if_empty(zone);
            self.review_match(zone);
        }
    }

    pub(super) fn book(&mut self, Booking { template: name, key, players }: Booking) -> Result<String, ZoneError> {
        let template = self.zones.find_template(&name).ok_or_else(|| ZoneError::NoSuchZone(name.clone()))?;
        let existing = self.lobby.find(&name, &key);
        let door = existing.map(|zone| &self.lobby.doors[&zone]);
        let mut version = door.and_then(|door| door.game_version);
        for player in &players {
            let player = self.roster.players.get(player).ok_or(ZoneError::NoSuchPlayer)?;
            if *version.get_or_insert(player.game_version) != player.game_version {
                return Err(ZoneError::MixedVersions);
            }
        }
        let settings = self.zones.template(template);
        let needed = players.iter().filter(|player| !door.is_some_and(|door| door.seats.contains(player))).count();
        if needed > door.map_or(settings.max_seats() as usize, |door| door.free_seats()) {
            return Err(ZoneError::Full);
        }
        let zone = match existing {
            Some(zone) => zone,
            None => {
                let spec = RoomSpec { key: Some(key), ..RoomSpec::plain(settings) };
                self.make_room(template, &Holder::Rules).map_err(|_| ZoneError::Full)?;
                let (zone, door) = self.open_room(template, spec, Vec::new(), Holder::Rules);
                door.invited = Some(Names::default());
                zone
            }
        };
        players.into_iter().for_each(|player| self.reserve(player, zone, false));
        self.linger_if_empty(zone);
        Ok(self.zones.info(zone).id.clone())
    }

    pub(super) fn follow_bulletin(&mut self, zone: ZoneKey, bulletin: Bulletin) {
        let Some(door) = self.lobby.edit(zone) else { return };
        match bulletin {
            Bulletin::Changed(info) => {
                door.set_info(*info);
                self.review_match(zone);
            }
            Bulletin::Password(password) => door.set_password(&password),
            Bulletin::Barred(key) => {
                let Some(player) = self.roster.players.get(&key) else { return };
                door.barred.add(player.lasting_name());
                if player.reservation.is_some_and(|seat| seat.zone == zone) {
                    self.release(key);
                }
            }
        }
    }

    pub(super) fn meet_deadlines(&mut self, now: Instant) {
        while let Some(&(_, deadline)) = self.lobby.deadlines.first().filter(|(at, _)| *at <= now) {
            self.lobby.deadlines.pop_first();
            match deadline {
                // One that is away may never have heard of its match. Its seat waits for the resume, or for the grace's end.
                Deadline::Reservation(key) if self.roster.players[&key].has_missed_match() => {}
                Deadline::Reservation(key) => self.release(key),
                Deadline::Linger(zone) if !self.lobby.doors[&zone].seats.is_empty() => self.abandon_match(zone),
                Deadline::Linger(zone) => {
                    self.lobby.remove(zone);
                    self.zones.end(zone);
                }
                Deadline::Matches => {
                    self.lobby.matches_due = None;
                    for wish in self.lobby.queues.wishes() {
                        self.make_matches(&wish);
                    }
                }
            }
        }
    }

    fn seat(&mut self, key: PlayerKey, zone: ZoneKey) {
        let (door, player) = (self.lobby.edit(zone).expect("it is an instance"), &self.roster.players[&key]);
        door.seats.insert(key);
        door.game_version.get_or_insert(player.game_version);
        door.invited.iter_mut().for_each(|invited| invited.add(&player.id));
        self.lobby.set_closing(zone, None);
        self.review_match(zone);
    }

    fn linger_if_empty(&mut self, zone: ZoneKey) {
        if self.lobby.doors[&zone].seats.is_empty() {
            let linger = self.zones.template(self.zones.template_of(zone)).hosting.linger;
            self.lobby.set_closing(zone, Some(clock::now() + linger));
        }
    }
}
