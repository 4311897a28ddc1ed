//! Who is online, and which names are in use.

use std::{
    collections::{BTreeMap, HashMap},
    net::IpAddr,
    sync::Arc,
    time::Instant,
};

use sightgrid_store::{
    NodeIncarnation,
    saved::{SavedPlayer, Throttle},
};
use sightgrid_support::{Bucket, LinkId};
use sightgrid_zone::{Component, LastEvents, PlayerKey};

use super::{GameVersion, Itinerary, lobby::Ticket, saved, service::Passage, zones::ZoneKey};
use crate::protocol::{Left, Reservation};

/// What a player has asked its zone for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Exit {
    Leave,
    /// The session is over; `held` once the rules have said that the player stays a while.
    Quit {
        held: bool,
    },
}

/// A connection that has logged in, or is about to.
#[derive(Clone, Copy)]
pub(super) struct Caller {
    pub(super) link: LinkId,
    pub(super) resumable: bool,
    pub(super) address: IpAddr,
    /// Its address, as `connections_per_address` counts it.
    pub(super) origin: IpAddr,
    pub(super) is_exempt: bool,
    pub(super) game_version: GameVersion,
    pub(super) is_websocket: bool,
    /// Its `Login.attempt`.
    pub(super) attempt: u32,
}

/// A seat in a room on another node.
pub(super) struct SeatElsewhere {
    pub(super) incarnation: NodeIncarnation,
    pub(super) seat: Reservation,
    pub(super) is_match: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Reserved {
    pub(super) zone: ZoneKey,
    pub(super) until: Instant,
    pub(super) is_match: bool,
}

#[derive(Default)]
pub(super) struct Player {
    pub(super) name: String,
    pub(super) id: String,
    /// A guest's name is its own only while it is online. An account's is kept by the store.
    pub(super) guest_name_key: Option<String>,
    /// With which an account may be saved.
    pub(super) generation: Option<i64>,
    pub(super) caller: Option<Caller>,
    /// A resume or a takeover, which is answered once all that the earlier connection asked for has been settled.
    pub(super) successor: Option<Caller>,
    /// How many a `Detach` zones have yet to confirm.
    pub(super) detaching: u32,
    /// When its grace ends, and the origin that it counts against.
    pub(super) away: Option<(Instant, IpAddr)>,
    pub(super) last_request_id: u32,
    pub(super) itinerary: Itinerary,
    /// Its `Join` named no zone, and its home has yet to admit it.
    pub(super) is_heading_home: bool,
    /// It has come from another node to join this zone, which stands in for its home until then, but is never saved.
    pub(super) bound_for: Option<String>,
    pub(super) passage: Option<Box<Passage>>,
    /// Its session is on another node, and this only keeps its seat.
    pub(super) is_stand_in: bool,
    /// One that the store knows of already, for its next `LoggedIn`.
    pub(super) next_token: Option<Vec<u8>>,
    /// The zone that it is in, or has asked to join.
    pub(super) zone: Option<ZoneKey>,
    /// Whether this connection has asked to join that zone. One that has just resumed has not.
    pub(super) has_joined: bool,
    pub(super) exit: Option<Exit>,
    /// As its zone last reported them.
    pub(super) components: Vec<Component>,
    pub(super) throttles: Vec<Throttle>,
    /// How it came to be outside, unless by a transfer, for a connection that has missed it.
    pub(super) left: Option<Left>,
    /// Of the zone that it has left, until it joins another.
    pub(super) last_events: Option<Arc<LastEvents>>,
    /// It was sent out between a resume's `LoggedIn` and its `Join`, which must not seat it elsewhere unawares.
    pub(super) is_owed_left: bool,
    /// That of its latest connection, as is the next.
    pub(super) address: Option<IpAddr>,
    pub(super) game_version: GameVersion,
    pub(super) reservation: Option<Reserved>,
    pub(super) seat_elsewhere: Option<Box<SeatElsewhere>>,
    pub(super) ticket: Option<Ticket>,
    pub(super) lobby_allowance: Option<Bucket>,
    /// At rooms' passwords.
    pub(super) guesses: Option<Bucket>,
}

impl Player {
    pub(super) fn has_missed_match(&self) -> bool {
        self.caller.is_none() && !self.is_stand_in && self.reservation.is_some_and(|seat| seat.is_match)
    }

    /// Whether the client has given up on this login, and come back over another connection.
    pub(super) fn has_later_attempt(&self, than: Caller) -> bool {
        than.attempt != 0 && self.successor.or(self.caller).is_some_and(|holder| holder.attempt > than.attempt)
    }

    pub(super) fn to_saved(&self) -> SavedPlayer {
        let (components, throttles) = (saved::pack(&self.components), self.throttles.clone());
        SavedPlayer { components, throttles, ..self.itinerary.save() }
    }

    pub(super) fn log_start(&self, has_resumed: bool) {
        let verb = if has_resumed { "has resumed" } else { "has logged in" };
        log::info!("{:?} ({}) {verb} from {}", self.name, self.id, self.shown_address());
    }

    pub(super) fn log_end(&self, cause: &str) {
        log::info!("{:?} ({}) from {} has logged out: {cause}", self.name, self.id, self.shown_address());
    }

    fn shown_address(&self) -> String {
        self.address.map_or("another node".into(), |address| address.to_string())
    }

    /// What stays the same if it logs in again.
    pub(super) fn lasting_name(&self) -> &str {
        self.guest_name_key.as_ref().unwrap_or(&self.id)
    }
}

#[derive(Default)]
pub(super) struct Roster {
    pub(super) players: BTreeMap<PlayerKey, Player>,
    /// Callers and successors.
    pub(super) by_link: HashMap<LinkId, PlayerKey>,
    by_id: HashMap<String, PlayerKey>,
    pub(super) stand_ins: HashMap<String, PlayerKey>,
    pub(super) accounts: usize,
    /// By key: guests' names, and with no player, those of accounts that are being made.
    pub(super) names: HashMap<String, Option<PlayerKey>>,
    last_key: u64,
}

impl Roster {
    pub(super) fn find(&self, id: &str) -> Option<PlayerKey> {
        self.by_id.get(id).copied()
    }

    /// It takes the key and the seat of its stand-in, if it has one.
    pub(super) fn add(&mut self, mut player: Player) -> PlayerKey {
        let key = self.stand_ins.remove(&player.id).unwrap_or_else(|| self.new_key());
        player.reservation = self.players.remove(&key).and_then(|stand_in| stand_in.reservation);
        self.by_link.extend(player.caller.map(|caller| (caller.link, key)));
        self.by_id.insert(player.id.clone(), key);
        match &player.guest_name_key {
            Some(name_key) => _ = self.names.insert(name_key.clone(), Some(key)),
            None => self.accounts += 1,
        }
        self.players.insert(key, player);
        key
    }

    pub(super) fn add_stand_in(&mut self, key: Option<PlayerKey>, player: Player) -> PlayerKey {
        let key = key.unwrap_or_else(|| self.new_key());
        self.stand_ins.insert(player.id.clone(), key);
        self.players.insert(key, Player { is_stand_in: true, ..player });
        key
    }

    pub(super) fn remove(&mut self, key: PlayerKey) -> Option<Player> {
        let player = self.players.remove(&key)?;
        self.by_id.remove(&player.id);
        match &player.guest_name_key {
            Some(name_key) => _ = self.names.remove(name_key),
            None => self.accounts -= 1,
        }
        Some(player)
    }

    pub(super) fn drop_seatless_stand_ins(&mut self) {
        let is_seatless = |_: &String, key: &mut PlayerKey| self.players[key].reservation.is_none();
        for (_, key) in self.stand_ins.extract_if(is_seatless).collect::<Vec<_>>() {
            self.players.remove(&key);
        }
    }

    /// Keys are not reused, since zones that have been dropped may still speak of theirs.
    pub(super) fn clear(&mut self) {
        *self = Self { last_key: self.last_key, ..Self::default() };
    }

    fn new_key(&mut self) -> PlayerKey {
        self.last_key += 1;
        PlayerKey(self.last_key)
    }

    /// Whether the name's holder is on its way out, or is an account that is being made.
    pub(super) fn is_about_to_be_free(&self, name_key: &str) -> bool {
        let is_leaving =
            |key: PlayerKey| self.players.get(&key).is_some_and(|it| it.exit == Some(Exit::Quit { held: false }));
        self.names.get(name_key).is_some_and(|holder| holder.is_none_or(is_leaving))
    }
}
