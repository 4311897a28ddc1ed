//! Whether another room may open, and which unused one makes way for it.

use super::Service;
use crate::{
    protocol::{Error, error::Code},
    space::{
        lobby::{Holder, RoomAccess},
        zones::{TemplateKey, ZoneKey},
    },
};

/// A room that has made way lasts until its next tick, so this many may exist beyond the limit `rooms`.
const MAX_CLOSING_ROOMS: usize = 1024;

impl Service {
    /// Returns the room that would have to close first, if any.
    pub(super) fn check_room(&self, template: TemplateKey, holder: &Holder) -> Result<Option<ZoneKey>, Error> {
        if self.zones.instances_keep_hanging(template) {
            let name = &self.zones.template(template).info.name;
            return Err(Error::new(Code::Unavailable, format!("zone {name:?} is closed: its rules keep hanging")));
        }
        let limit = self.room_limits.in_all;
        if self.zones.instances() >= limit + MAX_CLOSING_ROOMS {
            return Err(Error::new(Code::Unavailable, "too many rooms are closing: try again in a moment"));
        }
        if self.lobby.shares.allows(holder, limit) {
            return Ok(None);
        }
        let is_full = self.lobby.shares.free_for(holder, limit) == 0;
        if let Some(zone) = self.find_unused_room(holder, is_full) {
            return Ok(Some(zone));
        }
        let detail = if is_full {
            format!("the server has no room left for clients: its limit `rooms` is {limit}")
        } else {
            format!("the server is near its limit `rooms` of {limit}, and this address has its share")
        };
        Err(Error::new(Code::Full, detail))
    }

    /// As [`check_room`](Self::check_room), and closes that room.
    pub(super) fn make_room(&mut self, template: TemplateKey, holder: &Holder) -> Result<(), Error> {
        if let Some(zone) = self.check_room(template, holder)? {
            for key in self.lobby.doors[&zone].seats.clone() {
                self.release(key);
            }
            self.lobby.remove(zone);
            self.zones.end(zone);
        }
        Ok(())
    }

    /// An empty room goes first, and one of the greatest holder's. One with only reserved seats is a last resort.
    fn find_unused_room(&self, taker: &Holder, is_full: bool) -> Option<ZoneKey> {
        let shares = &self.lobby.shares;
        let is_unused = |zone: ZoneKey, door: &RoomAccess| {
            door.seats.is_empty() || (is_full && door.seats.iter().all(|&key| self.has_reserved(key, zone)))
        };
        let doors = self.lobby.doors.iter();
        let candidates = doors.filter(|&(&zone, door)| is_unused(zone, door) && shares.outranks(taker, &door.holder));
        let (&zone, _) = candidates.max_by_key(|(_, door)| (door.seats.is_empty(), shares.held_by(&door.holder)))?;
        Some(zone)
    }
}
