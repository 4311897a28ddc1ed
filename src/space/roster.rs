//! Who is online, and which names are in use.

use std::{
    collections::{BTreeMap, HashMap},
    net::IpAddr,
    time::Instant,
};

use super::{
    GameVersion,
    lobby::Ticket,
    zones::{ZoneKey, Zones},
};
use crate::{
    protocol::Left,
    store::saved::Place,
    support::{Bucket, LinkId},
    zone::{Component, PlayerKey, Transfer},
};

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
    /// Its address, as `connections_per_address` counts it.
    pub(super) origin: IpAddr,
    pub(super) is_exempt: bool,
    pub(super) game_version: GameVersion,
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
    /// Where a `Join` without a zone leads. It may be an instance that has closed.
    pub(super) home: ZoneKey,
    /// The last lasting zone that it was in.
    pub(super) anchor: ZoneKey,
    /// The zone that it is in, or has asked to join.
    pub(super) zone: Option<ZoneKey>,
    /// Whether this connection has asked to join that zone. One that has just resumed has not.
    pub(super) has_joined: bool,
    pub(super) exit: Option<Exit>,
    /// As its zone last reported them.
    pub(super) components: Vec<Component>,
    pub(super) places: Vec<Place>,
    pub(super) transfer: Option<Transfer>,
    /// How it came to be outside, unless by a transfer, for a connection that has missed it.
    pub(super) left: Option<Left>,
    /// It was sent out between a resume's `LoggedIn` and its `Join`, which must not seat it elsewhere unawares.
    pub(super) is_owed_left: bool,
    /// That of its latest connection.
    pub(super) game_version: GameVersion,
    pub(super) reservation: Option<Reserved>,
    pub(super) ticket: Option<Ticket>,
    pub(super) lobby_allowance: Option<Bucket>,
    /// At rooms' passwords.
    pub(super) guesses: Option<Bucket>,
}

impl Player {
    pub(super) fn home_in(&self, zones: &Zones) -> ZoneKey {
        if zones.exists(self.home) { self.home } else { self.anchor }
    }

    pub(super) fn has_missed_match(&self) -> bool {
        self.caller.is_none() && self.reservation.is_some_and(|seat| seat.is_match)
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
    pub(super) by_account: HashMap<String, PlayerKey>,
    /// By key: guests' names, and with no player, those of accounts that are being made.
    pub(super) names: HashMap<String, Option<PlayerKey>>,
    last_key: u64,
}

impl Roster {
    pub(super) fn add(&mut self, player: Player) -> PlayerKey {
        self.last_key += 1;
        let key = PlayerKey(self.last_key);
        self.by_link.extend(player.caller.map(|caller| (caller.link, key)));
        match &player.guest_name_key {
            Some(name_key) => self.names.insert(name_key.clone(), Some(key)).flatten(),
            None => self.by_account.insert(player.id.clone(), key),
        };
        self.players.insert(key, player);
        key
    }

    /// Returns the key of the name that this frees, if it does.
    pub(super) fn remove(&mut self, key: PlayerKey) -> Option<String> {
        let player = self.players.remove(&key)?;
        self.by_account.remove(&player.id);
        player.guest_name_key.inspect(|name_key| _ = self.names.remove(name_key))
    }

    /// Whether the name's holder is on its way out, or is an account that is being made.
    pub(super) fn is_about_to_be_free(&self, name_key: &str) -> bool {
        let is_leaving =
            |key: PlayerKey| self.players.get(&key).is_some_and(|it| it.exit == Some(Exit::Quit { held: false }));
        self.names.get(name_key).is_some_and(|holder| holder.is_none_or(is_leaving))
    }
}
