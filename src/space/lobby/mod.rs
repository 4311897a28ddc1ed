//! The instances that can be joined, with their seats and deadlines.

mod door;
mod listing;
mod queues;
mod shares;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    time::{Instant, SystemTime},
};

use sightgrid_support::crypto::sha256;

pub(super) use self::{
    door::{Names, RoomAccess},
    listing::{Listed, list},
    queues::{MatchKey, Queues, Ticket},
    shares::{Holder, Shares},
};
use sightgrid_support::clock;
use sightgrid_zone::PlayerKey;

use super::zones::ZoneKey;
use crate::protocol::{CreateRoom, ListRooms, QuickMatch, RoomInfo};

pub(crate) enum LobbyRequest {
    Create(Box<CreateRoom>),
    List(ListRooms),
    Match(QuickMatch),
    CancelMatch,
}

/// The keys of `[limits]` that concern rooms.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RoomLimits {
    pub(crate) in_all: usize,
    pub(crate) per_player: usize,
}

/// Hashed, since it is only compared and a client may send any length.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct GameVersion([u8; 16]);

impl GameVersion {
    pub(crate) fn new(text: &str) -> Self {
        Self(*sha256(text).first_chunk().expect("a hash has 32 bytes"))
    }

    pub(super) fn from_bytes(bytes: &[u8]) -> Self {
        Self(bytes.try_into().unwrap_or_default())
    }

    pub(super) fn to_vec(self) -> Vec<u8> {
        self.0.into()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Deadline {
    Reservation(PlayerKey),
    Linger(ZoneKey),
    Matches,
}

#[derive(Default)]
pub(super) struct Lobby {
    /// Oldest first.
    pub(super) doors: BTreeMap<ZoneKey, RoomAccess>,
    pub(super) queues: Queues,
    pub(super) deadlines: BTreeSet<(Instant, Deadline)>,
    pub(super) shares: Shares,
    /// The matches that have a player and a seat to fill, oldest first.
    pub(super) short_matches: HashMap<MatchKey, BTreeSet<ZoneKey>>,
    /// When the queues are next looked at, even if nobody enters one.
    pub(super) matches_due: Option<Instant>,
    /// By template and key.
    keyed: HashMap<(String, String), ZoneKey>,
    /// By player id, and by address.
    made_by: HashMap<String, BTreeSet<ZoneKey>>,
    /// The ids of the rooms whose listing may have changed, since the cluster was last told.
    pub(super) changed: BTreeSet<String>,
    last_number: u64,
}

impl Lobby {
    /// For a room or a ticket. It is the time, so that those of several nodes fall into one order.
    pub(super) fn next_number(&mut self) -> u64 {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64;
        self.last_number = now.max(self.last_number + 1);
        self.last_number
    }

    /// For any change that shows in the list.
    pub(super) fn edit(&mut self, zone: ZoneKey) -> Option<&mut RoomAccess> {
        self.doors.get_mut(&zone).inspect(|door| _ = self.changed.insert(door.info.id.clone()))
    }

    pub(super) fn add(
        &mut self,
        zone: ZoneKey,
        info: RoomInfo,
        key: Option<String>,
        makers: Vec<String>,
        holder: Holder,
    ) -> &mut RoomAccess {
        self.shares.add(&holder);
        self.keyed.extend(key.clone().map(|key| ((info.template.clone(), key), zone)));
        makers.iter().for_each(|maker| _ = self.made_by.entry(maker.clone()).or_default().insert(zone));
        self.changed.insert(info.id.clone());
        let (number, door) = (self.next_number(), self.doors.entry(zone).or_default());
        door.set_info(info);
        door.holder = holder;
        (door.number, door.key, door.makers) = (number, key, makers);
        door
    }

    pub(super) fn remove(&mut self, zone: ZoneKey) -> Option<RoomAccess> {
        self.set_closing(zone, None);
        self.stop_filling(zone);
        let mut door = self.doors.remove(&zone)?;
        self.shares.remove(&door.holder);
        self.changed.insert(door.info.id.clone());
        door.key.take().map(|key| self.keyed.remove(&(door.info.template.clone(), key)));
        for maker in &door.makers {
            if self.made_by.get_mut(maker).is_some_and(|made| made.remove(&zone) && made.is_empty()) {
                self.made_by.remove(maker);
            }
        }
        Some(door)
    }

    pub(super) fn find(&self, template: &str, key: &str) -> Option<ZoneKey> {
        self.keyed.get(&(template.into(), key.into())).copied()
    }

    /// A room that others carry on in no longer counts against its maker.
    pub(super) fn charged_to(&self, maker: &str, player: PlayerKey) -> usize {
        let doors = self.made_by.get(maker).into_iter().flatten().map(|zone| &self.doors[zone]);
        doors.filter(|door| door.seats.is_empty() || door.seats.contains(&player)).count()
    }

    /// Keeps `short_matches` true of this room. Returns whether it is among them.
    pub(super) fn index_match(&mut self, zone: ZoneKey) -> bool {
        let door = &self.doors[&zone];
        let Some(wish) = door.wish.clone() else { return false };
        if door.is_playing() {
            self.stop_filling(zone);
            return false;
        }
        if door.seats.is_empty() || door.free_seats() == 0 {
            self.unindex_match(zone, &wish);
            return false;
        }
        self.short_matches.entry(wish).or_default().insert(zone);
        true
    }

    pub(super) fn stop_filling(&mut self, zone: ZoneKey) {
        if let Some(wish) = self.doors.get_mut(&zone).and_then(|door| door.wish.take()) {
            self.unindex_match(zone, &wish);
        }
    }

    fn unindex_match(&mut self, zone: ZoneKey, wish: &MatchKey) {
        let Some(zones) = self.short_matches.get_mut(wish) else { return };
        zones.remove(&zone);
        if zones.is_empty() {
            self.short_matches.remove(wish);
        }
    }

    /// For a player who no longer waits, or has no seat elsewhere, and so may be staying in one of them.
    pub(super) fn revisit_short_matches(&mut self) {
        if !self.short_matches.is_empty() {
            self.schedule_matches(clock::now());
        }
    }

    pub(super) fn schedule_matches(&mut self, at: Instant) {
        if self.matches_due.is_some_and(|due| due <= at) {
            return;
        }
        if let Some(later) = self.matches_due.replace(at) {
            self.deadlines.remove(&(later, Deadline::Matches));
        }
        self.deadlines.insert((at, Deadline::Matches));
    }

    pub(super) fn set_closing(&mut self, zone: ZoneKey, at: Option<Instant>) {
        let Some(door) = self.doors.get_mut(&zone) else { return };
        if let Some(earlier) = std::mem::replace(&mut door.closes_at, at) {
            self.deadlines.remove(&(earlier, Deadline::Linger(zone)));
        }
        self.deadlines.extend(at.map(|at| (at, Deadline::Linger(zone))));
    }
}
