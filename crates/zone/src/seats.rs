//! The players in a zone.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use sightgrid_protocol as protocol;
use sightgrid_protocol::{Correction, Done, ServerMessage, Typed, correction::Cause, server_message::Body};
use slab::Slab;

use super::{
    Component, Driver, LeaveCause, Note, Outbox, PlayerKey,
    first_view::FirstView,
    geometry::{self, Axes},
    movement::SpeedGuard,
    relay::Budgets,
    replication::Viewer,
    throttles::Throttles,
    timing::Timing,
};

pub(crate) struct Seat {
    pub(crate) player: PlayerKey,
    pub(crate) player_id: String,
    pub(crate) has_account: bool,
    pub(crate) saved_pose: Option<Axes>,
    pub(crate) epoch: u32,
    /// Of moves that were refused.
    pub(crate) corrections: u64,
    pub(crate) speed: SpeedGuard,
    pub(crate) timing: Timing,
    /// The client's time of the last move that was applied, and the pose that it led to.
    pub(crate) last_move: Option<(u32, Axes)>,
    pub(crate) viewer: Viewer,
    pub(crate) first_view: FirstView,
    pub(crate) budgets: Budgets,
    pub(crate) throttles: Throttles,
    /// The last event that had been sent when its latest connection ended.
    pub(crate) last_event_sent: u64,
    /// The events up to this one went to another device, and are not to be sent again.
    pub(crate) last_event_elsewhere: u64,
    /// They follow the tick's update, in the same write.
    pub(crate) replies: Vec<ServerMessage>,
    /// The requests that the rules have yet to answer.
    pub(crate) open_requests: Vec<OpenRequest>,
    /// What the client set elsewhere and may not have here. It is handed back on the way out.
    pub(crate) stowed: Vec<Component>,
    /// The session has ended, and only the rules keep the player here.
    pub(crate) quitting: Option<LeaveCause>,
    /// The version of the room that it was last sent, and when it may be sent the next that can wait.
    pub(crate) room_version: u64,
    pub(crate) room_due_ms: u64,
    /// It goes as soon as the running hook returns.
    pub(crate) is_expelled: bool,
}

pub(crate) struct OpenRequest {
    pub(crate) serial: u64,
    /// None once the connection that asked has ended.
    pub(crate) request_id: Option<u32>,
    pub(crate) deadline_ms: u64,
    pub(crate) reply: std::sync::Weak<()>,
}

impl Seat {
    pub(crate) fn avatar(&self) -> u32 {
        self.viewer.avatar
    }

    pub(crate) fn moves_itself(&self) -> bool {
        self.viewer.has_body && self.viewer.driver == Driver::Client
    }

    pub(crate) fn answer(&mut self, request_id: u32, outcome: Result<Option<Typed>, protocol::Error>) {
        match outcome {
            Ok(_) if request_id == 0 => {}
            Ok(result) => self.replies.push(ServerMessage::new(request_id, Body::Done(Done { result }))),
            Err(error) => self.replies.push(ServerMessage::new(request_id, Body::Error(error))),
        }
    }

    /// Without a connection there is nobody to tell, and the next `Joined` has the pose.
    pub(crate) fn correct(&mut self, request_id: u32, pose: Axes, cause: Cause, outbox: &mut Outbox) {
        let Some(link) = self.viewer.link else { return };
        self.epoch = self.epoch.wrapping_add(1);
        self.viewer.rebase(pose);
        let correction = Correction { pose: Some(geometry::to_wire(pose)), epoch: self.epoch, cause: cause.into() };
        let note = Note::Corrected { epoch: self.epoch };
        outbox.send(link, &ServerMessage::new(request_id, Body::Correction(correction)), Some(note));
    }
}

struct Spent {
    until_ms: u64,
    budgets: Budgets,
    speed: SpeedGuard,
}

#[derive(Default)]
pub(crate) struct Seats {
    pub(crate) all: Slab<Seat>,
    /// Those whose sight may reach beyond the usual circle around their own entity.
    pub(crate) farsighted: BTreeSet<usize>,
    /// By the id of each player who has just left, so that coming back refills nothing, even in a new session.
    spent: BTreeMap<String, Spent>,
    key_of: FxHashMap<PlayerKey, usize>,
}

impl Seats {
    pub(crate) fn find(&self, player: PlayerKey) -> Option<usize> {
        self.key_of.get(&player).copied()
    }

    pub(crate) fn insert(&mut self, mut seat: Seat) -> usize {
        if let Some(spent) = self.spent.remove(&seat.player_id) {
            seat.budgets = spent.budgets;
            seat.speed.inherit(&spent.speed);
        }
        let earlier = self.key_of.insert(seat.player, self.all.vacant_key());
        assert!(earlier.is_none(), "a player joins only from outside");
        if !seat.viewer.has_body {
            self.farsighted.insert(self.all.vacant_key());
        }
        self.all.insert(seat)
    }

    pub(crate) fn remove(&mut self, key: usize, now_ms: u64) -> Seat {
        let mut seat = self.all.remove(key);
        let until_ms = seat.speed.refilled_at_ms(now_ms).max(seat.budgets.forgotten_at_ms().unwrap_or(0));
        if until_ms > now_ms {
            let spent = Spent { until_ms, budgets: seat.budgets.clone(), speed: seat.speed.clone() };
            self.spent.insert(seat.player_id.clone(), spent);
        }
        self.key_of.remove(&seat.player);
        self.farsighted.remove(&key);
        seat
    }

    pub(crate) fn forget_what_has_refilled(&mut self, now_ms: u64) {
        self.spent.retain(|_, spent| spent.until_ms > now_ms);
    }
}
