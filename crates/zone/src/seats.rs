//! The players in a zone.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use slab::Slab;

use super::{
    Component, Driver, LeaveCause, Note, Outbox, PlayerKey,
    geometry::{self, Axes},
    movement::SpeedGuard,
    relay::Budgets,
    replication::Viewer,
    throttles::Throttles,
    timing::Timing,
};
use crate::protocol::{self, Correction, Done, ServerMessage, Typed, correction::Cause, server_message::Body};

pub(super) struct Seat {
    pub(super) player: PlayerKey,
    pub(super) player_id: String,
    pub(super) has_account: bool,
    pub(super) saved_pose: Option<Axes>,
    pub(super) epoch: u32,
    /// Of moves that were refused.
    pub(super) corrections: u64,
    pub(super) speed: SpeedGuard,
    pub(super) timing: Timing,
    pub(super) viewer: Viewer,
    pub(super) budgets: Budgets,
    pub(super) throttles: Throttles,
    /// The last event that had been sent when its latest connection ended.
    pub(super) last_event_sent: u64,
    /// The events up to this one went to another device, and are not to be sent again.
    pub(super) last_event_elsewhere: u64,
    /// They follow the tick's update, in the same write.
    pub(super) replies: Vec<ServerMessage>,
    /// The requests that the rules have yet to answer.
    pub(super) open_requests: Vec<OpenRequest>,
    /// What the client set elsewhere and may not have here. It is handed back on the way out.
    pub(super) stowed: Vec<Component>,
    /// The session has ended, and only the rules keep the player here.
    pub(super) quitting: Option<LeaveCause>,
    /// The version of the room that it was last sent, and when it may be sent the next that can wait.
    pub(super) room_version: u64,
    pub(super) room_due_ms: u64,
    /// It goes as soon as the running hook returns.
    pub(super) is_expelled: bool,
}

pub(super) struct OpenRequest {
    pub(super) serial: u64,
    /// None once the connection that asked has ended.
    pub(super) request_id: Option<u32>,
    pub(super) deadline_ms: u64,
    pub(super) reply: std::sync::Weak<()>,
}

impl Seat {
    pub(super) fn avatar(&self) -> u32 {
        self.viewer.avatar
    }

    pub(super) fn moves_itself(&self) -> bool {
        self.viewer.has_body && self.viewer.driver == Driver::Client
    }

    pub(super) fn answer(&mut self, request_id: u32, outcome: Result<Option<Typed>, protocol::Error>) {
        match outcome {
            Ok(_) if request_id == 0 => {}
            Ok(result) => self.replies.push(ServerMessage::new(request_id, Body::Done(Done { result }))),
            Err(error) => self.replies.push(ServerMessage::new(request_id, Body::Error(error))),
        }
    }

    /// Without a connection there is nobody to tell, and the next `Joined` has the pose.
    pub(super) fn correct(&mut self, request_id: u32, pose: Axes, cause: Cause, outbox: &mut Outbox) {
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
pub(super) struct Seats {
    pub(super) all: Slab<Seat>,
    /// Those whose sight may reach beyond the usual circle around their own entity.
    pub(super) farsighted: BTreeSet<usize>,
    /// By the id of each player who has just left, so that coming back refills nothing, even in a new session.
    spent: BTreeMap<String, Spent>,
    key_of: FxHashMap<PlayerKey, usize>,
}

impl Seats {
    pub(super) fn find(&self, player: PlayerKey) -> Option<usize> {
        self.key_of.get(&player).copied()
    }

    pub(super) fn insert(&mut self, mut seat: Seat) -> usize {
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

    pub(super) fn remove(&mut self, key: usize, now_ms: u64) -> Seat {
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

    pub(super) fn forget_what_has_refilled(&mut self, now_ms: u64) {
        self.spent.retain(|_, spent| spent.until_ms > now_ms);
    }
}
