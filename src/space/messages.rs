//! What passes between the event loops and the space.

use std::{net::IpAddr, sync::Arc};

use sightgrid_support::LinkId;
use sightgrid_zone::{Batch, LastEvents, PlayerKey};
use tokio::sync::oneshot;

use super::{Credential, GameVersion, LinkReport, LobbyRequest, ZonePort};
use crate::protocol::{
    self, Join, Left, LoggedIn, Reservation, Transfer, ZoneInfo, disconnect::Reason, server_message::Body,
};

/// Each but `Disconnected` gets one [`Answer`], or for a join the zone's own `Joined`.
/// A connection makes one at a time, which bounds the queue.
pub(crate) enum Request {
    Login {
        credential: Credential,
        resumable: bool,
        address: IpAddr,
        game_version: GameVersion,
        is_websocket: bool,
        attempt: u32,
    },
    Join {
        join: Join,
        request_id: u32,
        epoch: u32,
    },
    Leave,
    Logout,
    Lobby(LobbyRequest),
    /// After [`Answer::Halt`]: nothing more is read from the connection until this is answered.
    Halted {
        last_request_id: Option<u32>,
    },
    Disconnected {
        last_request_id: Option<u32>,
    },
}

/// Those from `Transferred` on can also come unasked.
#[derive(Debug)]
pub(crate) enum Answer {
    LoggedIn(PlayerKey, LoggedIn),
    Refused(protocol::Error),
    Left,
    Lobby(Box<Body>),
    /// To `Halted`: the session stays here after all.
    CarryOn,
    Transferred(ZoneInfo),
    /// The session has left for another node.
    Moved(Box<Transfer>),
    /// The session may be about to leave for another node, so the space wants [`Request::Halted`].
    Halt(Urgency),
    /// Why the player is about to be sent to another zone than it was meant for.
    Stranded(protocol::Error),
    Dismissed(Left),
    Matched(Box<Reservation>),
    LastEvents(Arc<LastEvents>),
    /// The player's zone has failed, with whatever it had yet to answer.
    Restarted(ZoneInfo),
    End(Reason, String),
}

#[derive(Debug)]
pub(crate) enum Urgency {
    /// It is in place of the answer to a `Join`, or takes the player out of its zone.
    Always,
    /// Only if the player is in no zone and awaits nothing.
    IfIdle,
}

/// What the space and its zones send to an event loop.
pub(crate) enum Mail {
    Answer(LinkId, Answer),
    Inspect(LinkId, oneshot::Sender<LinkReport>),
    /// To be given back with [`ZonePort::recycle`].
    Batch {
        port: Arc<ZonePort>,
        lane: usize,
        batch: Batch,
    },
}

/// Delivers mail to the event loop of each lane, in the order sent from whichever thread.
pub(crate) type Post = Arc<[Box<dyn Fn(Mail) + Send + Sync>]>;
