//! One instance as seen from outside: who has its seats, and who may take one.

use std::{
    collections::{BTreeSet, VecDeque},
    time::Instant,
};

use sightgrid_cluster::wire::RoomEntry;
use sightgrid_support::{crypto::sha256, text};
use sightgrid_zone::PlayerKey;

use super::{GameVersion, Holder, MatchKey};
use crate::{
    protocol::{Error, RoomInfo, ZoneInfo, error::Code},
    space::roster::Player,
};

const NAMES_REMEMBERED: usize = 1024;

/// The latest of those who were invited, or kicked.
#[derive(Default)]
pub(in crate::space) struct Names(VecDeque<String>);

impl Names {
    pub(in crate::space) fn add(&mut self, name: &str) {
        if !self.has(name) {
            self.0.truncate(NAMES_REMEMBERED - 1);
            self.0.push_front(name.into());
        }
    }

    fn has(&self, name: &str) -> bool {
        self.0.iter().any(|known| known == name)
    }
}

#[derive(Default)]
pub(in crate::space) struct RoomAccess {
    /// Its `seats_taken` is not kept up: see [`Self::listing`].
    pub(super) info: RoomInfo,
    pub(super) lowercase_title: String,
    /// Its place in the list.
    pub(super) number: u64,
    /// That of the first to get a seat.
    pub(in crate::space) game_version: Option<GameVersion>,
    /// Reserved, asked for, taken or kept for a resume.
    pub(in crate::space) seats: BTreeSet<PlayerKey>,
    /// By player id. Without a list, anyone may come.
    pub(in crate::space) invited: Option<Names>,
    pub(in crate::space) barred: Names,
    /// Hashed, so that the time of a comparison gives nothing away.
    password: Option<[u8; 32]>,
    pub(in crate::space) holder: Holder,
    pub(in crate::space) is_match: bool,
    /// What a match was made for, as long as its free seats are filled from the queue.
    pub(in crate::space) wish: Option<MatchKey>,
    /// While it stands empty, or is a match in which one player waits alone.
    pub(super) closes_at: Option<Instant>,
    /// What the lobby's indexes have it under.
    pub(super) key: Option<String>,
    pub(super) makers: Vec<String>,
}

impl RoomAccess {
    pub(in crate::space) fn set_info(&mut self, info: RoomInfo) {
        (self.lowercase_title, self.info) = (info.title.to_lowercase(), info);
    }

    pub(in crate::space) fn set_password(&mut self, password: &str) {
        self.password = (!password.is_empty()).then(|| hash(password));
    }

    pub(in crate::space) fn listing(&self) -> RoomInfo {
        RoomInfo { seats_taken: self.seats.len() as u32, ..self.info.clone() }
    }

    pub(in crate::space) fn entry(&self, zone: &ZoneInfo) -> RoomEntry {
        RoomEntry {
            info: Some(self.listing()),
            lowercase_title: self.lowercase_title.clone(),
            number: self.number,
            game_version: self.game_version.map(GameVersion::to_vec).unwrap_or_default(),
            key: self.key.clone(),
            zone: Some(zone.clone()),
        }
    }

    pub(in crate::space) fn has_password(&self) -> bool {
        self.password.is_some()
    }

    pub(in crate::space) fn opens_to(&self, password: &str) -> bool {
        self.password.is_none_or(|own| own == hash(password))
    }

    pub(in crate::space) fn free_seats(&self) -> usize {
        (self.info.size as usize).saturating_sub(self.seats.len())
    }

    pub(in crate::space) fn is_playing(&self) -> bool {
        self.info.playing
    }

    pub(in crate::space) fn is_closing(&self) -> bool {
        self.closes_at.is_some()
    }

    pub(in crate::space) fn is_shut_for_play(&self) -> bool {
        self.info.playing && !self.info.join_during_play
    }

    /// Whether the player may have a seat, leaving aside the password and play. The rules' word `invites` it.
    pub(in crate::space) fn check(&self, player: &Player, invites: bool) -> Result<(), Error> {
        let forbid = |detail| Err(Error::new(Code::Forbidden, detail));
        match () {
            () if self.game_version.is_some_and(|version| version != player.game_version) => {
                forbid("the room is for another game version")
            }
            () if self.barred.has(player.lasting_name()) => forbid("the owner has kicked the player from this room"),
            () if !invites && self.invited.as_ref().is_some_and(|invited| !invited.has(&player.id)) => {
                forbid("the room is only for those who were given a seat")
            }
            () if self.free_seats() == 0 => {
                Err(Error::new(Code::Full, format!("the room's {} seats are taken", self.info.size)))
            }
            () => Ok(()),
        }
    }
}

fn hash(password: &str) -> [u8; 32] {
    sha256(text::nfc(password))
}
