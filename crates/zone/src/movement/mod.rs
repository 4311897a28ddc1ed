//! A client's moves of its own entity: how they are checked, dated and corrected.
//!
//! The client moves first and tells the server afterwards. A move must stay within the bounds, keep to the
//! [speed limit](speed), cross no wall, and pass [`Rules::on_move`]. If it fails, the client gets a `Correction` with
//! the pose that the server has.
//!
//! More moves from the wrong place are on their way by then. So each correction starts a new *epoch*, each move names
//! the epoch that its client knew, and a move from an earlier epoch is ignored.

mod client_clock;
mod speed;

use sightgrid_protocol::{
    Correction, Error, Move, ServerMessage, correction::Cause, error::Code, server_message::Body,
};

pub(crate) use self::{client_clock::ClientClock, speed::SpeedGuard};
use crate::{Axes, Note, Outbox, Rules, Seat, Settings, Verdict, Zone, geometry, ground};

/// This is what the zone remembers of one player's moves.
pub(crate) struct Movement {
    pub(crate) epoch: u32,
    /// This many of its moves were refused.
    pub(crate) corrections: u64,
    pub(crate) speed: SpeedGuard,
    pub(crate) clock: ClientClock,
    /// This is the client's time of the last move that was applied, and the pose that it led to.
    pub(crate) last_move: Option<(u32, Axes)>,
}

impl Movement {
    pub(crate) fn new(settings: &Settings, pose: Axes, now_ms: u64) -> Self {
        let speed = SpeedGuard::new(settings, pose, now_ms);
        Self { epoch: 0, corrections: 0, speed, clock: ClientClock::default(), last_move: None }
    }
}

impl Zone {
    /// Applies or corrects a move that reached the server at `at_ms`.
    pub(crate) fn handle_move(&mut self, rules: &mut dyn Rules, key: usize, request_id: u32, sent: Move, at_ms: u64) {
        let seat = &mut self.seats.all[key];
        if sent.epoch != seat.movement.epoch {
            return seat.answer(request_id, Ok(None));
        }
        if !seat.moves_itself() {
            return seat.answer(request_id, Err(Error::new(Code::Forbidden, "only the rules move this player")));
        }
        let (avatar, to) = (seat.avatar(), self.settings.axes(sent.pose.unwrap_or_default()));
        let refusal = if !self.settings.contains(to) {
            Some(Cause::OutOfBounds)
        } else if !seat.movement.speed.allows(to, at_ms) {
            Some(Cause::TooFast)
        } else if !self.settings.map.allows(ground(self.world.pose(avatar)), ground(to)) {
            Some(Cause::Blocked)
        } else {
            let (entity, wanted) = (self.world.id(avatar), self.settings.metres(to));
            if rules.on_move(self, entity, wanted) == Verdict::Allow { None } else { Some(Cause::Blocked) }
        };

        let seat = &mut self.seats.all[key];
        if sent.epoch != seat.movement.epoch {
            // The rules have put the player elsewhere, which has made this move stale.
            seat.answer(request_id, Ok(None));
        } else if let Some(cause) = refusal {
            self.corrections += 1;
            seat.movement.corrections += 1;
            seat.correct(request_id, self.world.pose(avatar), cause, &mut self.outbox);
        } else {
            seat.movement.speed.charge(to);
            seat.movement.last_move = Some((sent.client_time_ms, to));
            self.world.place(avatar, to, None, seat.movement.clock.true_at(sent.client_time_ms, at_ms), false);
            seat.answer(request_id, Ok(None));
        }
    }
}

impl Seat {
    pub(crate) fn moves_itself(&self) -> bool {
        self.viewer.has_body && !self.viewer.is_server_driven
    }

    /// Tells the client its pose, in a new epoch. Without a connection, the next `Joined` does that.
    pub(crate) fn correct(&mut self, request_id: u32, pose: Axes, cause: Cause, outbox: &mut Outbox) {
        let Some(link) = self.viewer.link else { return };
        let epoch = self.movement.epoch.wrapping_add(1);
        self.movement.epoch = epoch;
        self.viewer.own.pose = pose;
        let correction = Correction { pose: Some(geometry::to_wire(pose)), epoch, cause: cause.into() };
        let message = ServerMessage::new(request_id, Body::Correction(correction));
        outbox.send(link, &message, Some(Note::Corrected { epoch }));
    }
}
