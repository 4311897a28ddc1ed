use std::time::Duration;

use sightgrid_protocol::{Left, left::Cause};

use crate::{Booking, Call, EntityId, ExitReason, Report, Room, Rules, Zone, ZoneError};

const MAX_BOOKINGS: usize = 1024;

/// # Rooms
impl Zone {
    /// Returns the room, if the zone is an instance or has `rooms = true`.
    pub fn room(&self) -> Option<&Room> {
        self.room.as_ref()
    }

    /// Returns whether the zone was made on demand, and so will close.
    pub fn is_instance(&self) -> bool {
        self.settings.is_instance()
    }

    /// Returns the zone's `name` in the configuration. An instance's [`id`](Self::id) is another.
    pub fn template(&self) -> &str {
        &self.settings.info.name
    }

    /// Returns how long the room has been playing, if it is.
    pub fn play_time(&self) -> Option<Duration> {
        self.play_time_ms().map(Duration::from_millis)
    }

    /// Starts play, without asking [`Rules::may_start`]. Returns `false` if it has begun, or if this is no room.
    pub fn start_play(&mut self) -> bool {
        self.room.as_mut().is_some_and(|room| room.set_playing(true, self.now_ms))
    }

    /// Finishes play and clears every ready flag. Returns `false` if there is none to finish.
    pub fn finish_play(&mut self) -> bool {
        self.room.as_mut().is_some_and(|room| room.set_playing(false, self.now_ms))
    }

    /// Sends a player out of the zone with `reason`, once the running hook returns. Unlike after
    /// [`kick`](Self::kick) it stays logged in, and only [`Rules::admit`] keeps it from joining again.
    pub fn dismiss(&mut self, player: EntityId, reason: &str) -> bool {
        self.expel(player, ExitReason::Dismissed(Left::new(Cause::Dismissed, reason)))
    }

    /// Sends everyone out of an instance with `reason`, and frees it at the end of this tick.
    /// Returns `false` in a lasting zone, which cannot close.
    pub fn close(&mut self, reason: &str) -> bool {
        if self.is_instance() {
            self.is_ending = true;
            for player in self.players() {
                self.expel(player, ExitReason::Dismissed(Left::new(Cause::Closed, reason)));
            }
        }
        self.is_instance()
    }

    /// Finds the instance of `template` that has this `key`, or makes it, and keeps a seat there for all of
    /// `players` or for none. `done` gets its id in a later tick, to [`transfer`](Self::transfer) them to.
    ///
    /// Only those who were given a seat can join it, then or later.
    pub fn reserve<R: Rules>(
        &mut self,
        template: &str,
        key: &str,
        players: &[EntityId],
        done: impl FnOnce(&mut R, &mut Zone, Result<String, ZoneError>) + Send + 'static,
    ) {
        match self.booking(template, key, players) {
            Ok(booking) => {
                self.bookings.open(Call::new(self, done));
                self.outbox.report(Report::Booking(booking));
            }
            Err(error) => _ = self.after(Duration::ZERO, |rules, zone| done(rules, zone, Err(error))),
        }
    }

    pub(crate) fn play_time_ms(&self) -> Option<u64> {
        self.room.as_ref().filter(|room| room.info.playing).map(|room| self.now_ms - room.started_at_ms)
    }

    fn booking(&self, template: &str, key: &str, players: &[EntityId]) -> Result<Booking, ZoneError> {
        if !self.settings.zone_names.has_template(template) {
            return Err(self.no_such_zone(template));
        }
        if self.bookings.count() >= MAX_BOOKINGS {
            return Err(ZoneError::Busy);
        }
        let mut keys = Vec::new();
        for &player in players {
            let player = self.seat(player).ok_or(ZoneError::NoSuchPlayer)?.player;
            if !keys.contains(&player) {
                keys.push(player);
            }
        }
        Ok(Booking { template: template.into(), key: key.into(), players: keys })
    }
}
