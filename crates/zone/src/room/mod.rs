//! A room's members, owner and play. The space decides who gets a seat; what happens inside is decided here.

mod spec;

use std::collections::VecDeque;

pub use self::spec::{MAX_SEATS, RoomSpec, check_password};
pub(crate) use self::spec::{check_edit, check_reason};
use sightgrid_protocol::{self as protocol, EditRoom, GameMessage, RoomInfo, member::Status};

use crate::{EntityId, PlayerKey};

pub(crate) struct Member {
    pub(crate) player: PlayerKey,
    pub(crate) number: u32,
    name: String,
    status: Status,
    ready: bool,
    pub(crate) entity: Option<EntityId>,
    has_body: bool,
}

/// The rules are told of a start or a finish once the running hook returns.
pub(crate) enum PlayChange {
    Started,
    Finished,
}

/// This is a zone's room, from [`Zone::room`](crate::Zone::room).
pub struct Room {
    pub(crate) info: RoomInfo,
    key: Option<String>,
    /// Those who have been present longest come first, and those who have yet to join come last.
    pub(crate) members: Vec<Member>,
    last_number: u32,
    /// While nobody is connected, a room that has an owner may lack one.
    is_owned: bool,
    pub(crate) owner: Option<PlayerKey>,
    pub(crate) started_at_ms: u64,
    /// Play began because everyone was ready, so it ends when nobody is.
    pub(crate) follows_ready_flags: bool,
    /// This rises with any change that the members can see.
    pub(crate) version: u64,
    /// This is the version in which play last started or finished.
    pub(crate) play_changed_in: u64,
    pub(crate) play_changes: VecDeque<PlayChange>,
    /// The space has yet to hear of a change to `info`.
    pub(crate) is_unreported: bool,
}

impl Room {
    /// Returns what its creator called it.
    pub fn title(&self) -> &str {
        &self.info.title
    }

    /// Returns the level or mode that was asked for. A client can ask for any.
    pub fn map(&self) -> &str {
        &self.info.map
    }

    /// Returns how many seats it has.
    pub fn size(&self) -> usize {
        self.info.size as usize
    }

    /// Returns the message that its owner has given it, if that is an `M`.
    pub fn message<M: GameMessage>(&self) -> Option<M> {
        self.info.message.as_ref()?.unpack().ok()
    }

    /// Returns the key with which [`Zone::reserve`](crate::Zone::reserve) made it.
    pub fn key(&self) -> Option<&str> {
        self.key.as_deref()
    }

    /// Returns its owner, if it has one who has joined.
    pub fn owner(&self) -> Option<EntityId> {
        self.member(self.owner?)?.entity
    }

    /// Returns whether the player has said that it is ready.
    pub fn is_ready(&self, player: EntityId) -> bool {
        self.members.iter().any(|member| member.entity == Some(player) && member.ready)
    }

    /// Returns how many have a seat and have yet to join.
    pub fn reserved_seats(&self) -> usize {
        self.members.iter().filter(|member| member.status == Status::Reserved).count()
    }

    pub(crate) fn new(RoomSpec { info, key, owner }: RoomSpec) -> Self {
        Self {
            info,
            key,
            members: Vec::new(),
            last_number: 0,
            is_owned: owner.is_some(),
            owner,
            started_at_ms: 0,
            follows_ready_flags: false,
            version: 0,
            play_changed_in: 0,
            play_changes: VecDeque::new(),
            is_unreported: false,
        }
    }

    pub(crate) fn member(&self, player: PlayerKey) -> Option<&Member> {
        self.members.iter().find(|member| member.player == player)
    }

    pub(crate) fn reserve(&mut self, player: PlayerKey, name: &str) {
        if self.member(player).is_none() {
            self.last_number += 1;
            self.version += 1;
            let (number, name, status) = (self.last_number, name.into(), Status::Reserved);
            self.members.push(Member { player, number, name, status, ready: false, entity: None, has_body: false });
        }
    }

    pub(crate) fn seat(&mut self, player: PlayerKey, name: &str, entity: EntityId, has_body: bool) {
        self.reserve(player, name);
        self.change(player, |member| {
            member.entity = Some(entity);
            member.has_body = has_body;
        });
        self.members.sort_by_key(|member| (member.entity.is_none(), member.player == player));
        self.set_status(player, Status::Present);
    }

    pub(crate) fn set_status(&mut self, player: PlayerKey, status: Status) {
        self.change(player, |member| member.status = status);
        self.fill_vacancy();
    }

    pub(crate) fn set_ready(&mut self, player: PlayerKey, ready: bool) {
        self.change(player, |member| member.ready = ready);
    }

    pub(crate) fn remove(&mut self, player: PlayerKey) {
        self.version += self.members.extract_if(.., |member| member.player == player).count() as u64;
        self.owner.take_if(|owner| *owner == player);
        self.fill_vacancy();
    }

    pub(crate) fn edit(&mut self, edit: &EditRoom) {
        spec::apply_edit(edit, &mut self.info);
        self.version += 1;
        self.is_unreported = true;
    }

    /// Returns whether that is a change.
    pub(crate) fn set_playing(&mut self, playing: bool, now_ms: u64) -> bool {
        if std::mem::replace(&mut self.info.playing, playing) == playing {
            return false;
        }
        self.members.iter_mut().for_each(|member| member.ready &= playing);
        self.play_changes.push_back(if playing { PlayChange::Started } else { PlayChange::Finished });
        self.started_at_ms = if playing { now_ms } else { 0 };
        self.follows_ready_flags = false;
        self.version += 1;
        self.play_changed_in = self.version;
        self.is_unreported = true;
        true
    }

    pub(crate) fn would_start_by_itself(&self, is_instance: bool) -> bool {
        let is_ready = |member: &Member| member.ready && member.status == Status::Present;
        // A player whose opponents never came has not got the match that it asked for.
        let fewest = if is_instance && self.key.is_none() { self.size().min(2) } else { 1 };
        !self.is_owned && !self.info.playing && self.members.len() >= fewest && self.members.iter().all(is_ready)
    }

    pub(crate) fn would_finish_by_itself(&self) -> bool {
        self.follows_ready_flags && !self.members.iter().any(|member| member.ready)
    }

    /// Fills in all but `own_number`, which is each receiver's own.
    pub(crate) fn to_wire(&self) -> protocol::Room {
        let to_wire = |member: &Member| protocol::Member {
            number: member.number,
            name: member.name.clone(),
            status: member.status.into(),
            ready: member.ready,
            entity: member.entity.filter(|_| member.has_body).map_or(0, u64::from),
        };
        protocol::Room {
            info: Some(RoomInfo { seats_taken: self.members.len() as u32, ..self.info.clone() }),
            members: self.members.iter().map(to_wire).collect(),
            owner: self.owner.map_or(0, |owner| self.number_of(owner)),
            own_number: 0,
            started_at_ms: self.started_at_ms,
        }
    }

    pub(crate) fn number_of(&self, player: PlayerKey) -> u32 {
        self.member(player).map_or(0, |member| member.number)
    }

    fn change(&mut self, player: PlayerKey, change: impl FnOnce(&mut Member)) {
        if let Some(member) = self.members.iter_mut().find(|member| member.player == player) {
            change(member);
            self.version += 1;
        }
    }

    fn fill_vacancy(&mut self) {
        if self.is_owned && self.owner.is_none() {
            self.owner = self.members.iter().find(|member| member.status == Status::Present).map(|it| it.player);
        }
    }
}
