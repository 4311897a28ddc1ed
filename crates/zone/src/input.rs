//! All that a zone hears from outside.

use std::any::Any;

use glam::Vec3;
use sightgrid_protocol::{EditRoom, Emit, KickMember, Pose, Typed};
use sightgrid_support::LinkId;

use super::{Component, JobError, ZoneError};

/// Names one session, from its login through any number of connections to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PlayerKey(pub u64);

#[derive(Debug)]
pub enum Input {
    /// One from a player without a seat is ignored: whoever took the seat away answers for it.
    Player {
        player: PlayerKey,
        request_id: u32,
        /// When it reached the server, on the zone's clock.
        at_ms: u64,
        action: Action,
    },
    Post(Box<Post>),
    /// The snapshot with this receipt is on disk.
    Saved(u64),
    /// The server is stopping, so every player leaves. An instance then closes, and a lasting zone answers with
    /// [`Report::ReadyToStop`](super::Report::ReadyToStop).
    PrepareToStop,
    /// Every zone is ready, and their last posts have been delivered: this is the zone's last tick.
    Stop,
    /// Another node is to host the zone: every player is transferred to it, and then this run closes.
    Vacate,
    /// Every pose that has changed is to be in this tick's snapshot.
    Checkpoint,
    Order(Box<Order>),
    /// How much work the zone is to shed from now on, because its ticks are late. Zero is none.
    OverloadLevel(u8),
    /// The instance has stood empty for long enough, or is a match in which one player has waited alone.
    End,
    /// The answer to the oldest [`Booking`](super::Booking) that has had none.
    Booked(Box<Result<String, ZoneError>>),
    JobDone(u64, Result<Box<Product>, JobError>),
}

/// What a job gave.
#[derive(Debug)]
pub struct Product {
    /// Absent in a replay.
    pub value: Option<Box<dyn Any + Send>>,
    /// The same as CBOR, if the zone is recorded.
    pub encoded: Vec<u8>,
}

/// From the operator.
#[derive(Clone, Debug)]
pub enum Order {
    Kick { entity: u64, reason: String },
    Teleport { entity: u64, position: Vec3 },
    Announce(String),
}

#[derive(Debug)]
pub enum Action {
    Join(Box<Arrival>),
    /// Gives the seat to a new connection.
    Resume(Box<Attachment>),
    /// The rules may refuse it.
    Leave,
    /// The connection has ended. Always answered with [`Report::Detached`](super::Report::Detached).
    Detach,
    /// The session has ended, so the player goes as soon as the rules let it.
    Quit {
        logged_out: bool,
    },
    /// A new login has taken the session over before it was gone.
    Stay,
    /// That login showed a password or a JWT, so its client is not one that has had this session's events.
    ChangeDevice,
    Move {
        pose: Pose,
        epoch: u32,
        client_time_ms: u32,
    },
    Emit(Box<Emit>),
    SetComponent {
        component: Box<Typed>,
        removed: bool,
    },
    /// Whether earlier bytes still wait for the client to read.
    Congested(bool),
    /// The space keeps a seat in this room for the player, whose name this is.
    Reserve(Box<str>),
    /// It no longer does.
    Release,
    Room(Box<RoomAction>),
}

#[derive(Debug)]
pub enum RoomAction {
    SetReady(bool),
    StartPlay,
    FinishPlay,
    Edit(EditRoom),
    Kick(KickMember),
}

/// The connection through which a player is about to see the zone.
#[derive(Clone, Copy, Debug)]
pub struct Attachment {
    pub link: LinkId,
    /// One that the connection has not used yet.
    pub epoch: u32,
    pub resumable: bool,
    pub after_sequence: u64,
}

#[derive(Debug)]
pub struct Arrival {
    pub attachment: Attachment,
    pub name: String,
    pub player_id: String,
    pub pose: Option<Pose>,
    pub has_account: bool,
    /// Where it last stood in this zone.
    pub last_pose: Option<Pose>,
    pub components: Vec<Component>,
    /// Present if another zone's rules sent the player here, now or when it first came.
    pub transfer: Option<Transfer>,
    pub message: Option<Typed>,
    pub has_reservation: bool,
    /// By name: the milliseconds until each of its throttles has refilled.
    pub throttles: Vec<(String, u64)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Transfer {
    pub from: String,
    pub to: String,
    pub position: Option<Vec3>,
    /// Where it stood, should it have to come back.
    pub origin: Option<Vec3>,
}

/// A message from one zone's rules to another's.
#[derive(Clone, Debug)]
pub struct Post {
    pub from: String,
    pub message: Typed,
}
