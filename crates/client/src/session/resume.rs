//! Carries a session over to a new connection.
//!
//! A resume's own Login and Join have id 0. The server does not count those, so its `last_request_id` stays true
//! however often a resume is itself cut short.

use sightgrid_protocol as protocol;
use sightgrid_protocol::{
    client_message::Body as Request, correction::Cause, disconnect::Reason, error::Code, server_message::Body,
};

use super::{Session, follow, ledger, reconcile};
use crate::{Error, Notification};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Phase {
    #[default]
    Live,
    LoggingIn,
    Joining,
}

/// From the end of one connection until the session is live on another.
#[derive(Default)]
pub(super) struct Trip {
    /// Set while a `Transfer` is followed.
    pub arrival: Option<follow::Arrival>,
    /// The caller has had `Reconnecting`. A `Transfer` that goes well needs none.
    is_announced: bool,
    /// The session's node has died.
    anew: bool,
}

impl Session {
    pub(super) fn announce(&mut self, notify: &mut impl FnMut(Notification)) {
        if !std::mem::replace(&mut self.trip.is_announced, true) {
            notify(Notification::Reconnecting);
        }
    }

    /// Returns false for a message that is not an answer to the resume.
    pub(super) fn advance(&mut self, body: &Body, notify: &mut impl FnMut(Notification)) -> Result<bool, Error> {
        let events_lost = match (self.phase, body) {
            (Phase::LoggingIn, Body::LoggedIn(logged_in)) => {
                self.logged_in_again(logged_in, notify);
                return Ok(true);
            }
            (Phase::LoggingIn, Body::Error(refusal)) => return Err(self.explain(refusal)),
            (Phase::Joining, Body::Joined(joined)) => self.joined_again(joined, notify)?,
            (Phase::Joining, Body::Error(refusal)) => {
                notify(self.shut_out(refusal));
                true
            }
            (Phase::Joining, Body::Left(left)) => {
                notify(self.leave_zone(Notification::Left(left.clone())));
                true
            }
            (Phase::Joining, Body::Transfer(transfer)) => {
                notify(self.leave_zone(Notification::Transferred(transfer.clone())));
                true
            }
            _ => return Ok(false),
        };
        self.finish(events_lost, notify);
        Ok(true)
    }

    fn explain(&self, refusal: &protocol::Error) -> Error {
        match refusal.code() {
            Code::Unavailable => Error::Refused(refusal.clone()),
            Code::BadCredentials if self.ledger.has_logout() => Error::Disconnected(protocol::Disconnect {
                reason: Reason::LoggedOut.into(),
                detail: "logged out".into(),
            }),
            _ => Error::NotResumed(Box::new(Error::Refused(refusal.clone()))),
        }
    }

    fn logged_in_again(&mut self, logged_in: &protocol::LoggedIn, notify: &mut impl FnMut(Notification)) {
        let was_in_zone = self.view.is_some();
        let arrival = self.trip.arrival.take();
        if self.route.others() > 0 && (was_in_zone || self.ledger.has_join()) {
            self.joining.retries_left = follow::JOIN_RETRIES;
        }
        if !logged_in.resumed {
            self.announce(notify);
            (self.trip.anew, self.last_sequence, self.matched_id) = (true, 0, None);
        }
        if let Some(arrival) = arrival {
            self.arrive(arrival, logged_in, notify);
            return self.finish(was_in_zone, notify);
        }
        let lost = self.ledger.take_lost(logged_in.resumed.then_some(logged_in.last_request_id));
        if let Some(left) = logged_in.left.as_ref().filter(|_| was_in_zone) {
            notify(self.leave_zone(Notification::Left(left.clone())));
        } else if was_in_zone && lost.iter().any(ledger::is_leave) {
            // The rules may have refused it, and then the next Join must not repeat events.
            let last_sequence = self.last_sequence;
            notify(self.leave_zone(Notification::Left(protocol::Left::default())));
            self.last_sequence = last_sequence;
        }
        if logged_in.zone.as_ref().is_some_and(|zone| zone.id != self.zone_id) {
            self.last_sequence = 0;
            if self.view.is_some() {
                notify(self.transferred(logged_in));
            }
        }
        for protocol::ClientMessage { request_id, .. } in lost {
            notify(match logged_in.resumed {
                true => Notification::ReplyLost { request_id },
                false => Notification::OutcomeUnknown { request_id },
            });
        }
        if self.view.is_some() {
            self.rejoin();
        } else {
            // Its last events come only from the node that it was on, so some may be lost.
            self.finish(was_in_zone, notify);
        }
    }

    /// Returns whether events were lost.
    fn joined_again(
        &mut self,
        joined: &protocol::Joined,
        notify: &mut impl FnMut(Notification),
    ) -> Result<bool, Error> {
        let (old, old_pose) = (self.view.take(), self.pose);
        self.start_view(joined)?;
        // A zone that has started again may give out the same ids.
        let same_seat = old.as_ref().filter(|_| !self.trip.anew).zip(self.view.as_ref()).filter(|(old, new)| {
            old.zone().id == new.zone().id && old.avatar().map(|it| it.id) == new.avatar().map(|it| it.id)
        });
        let Some((old, new)) = same_seat else {
            self.last_sequence = 0;
            self.unconfirmed.entities.clear();
            notify(Notification::Joined);
            return Ok(true);
        };
        self.unconfirmed.begin(old, joined.zone_time_ms);
        if let Some((old, new)) = old.avatar().zip(new.avatar()) {
            if old_pose != Some(new.pose) {
                notify(Notification::Corrected { pose: new.pose, cause: Cause::Unspecified });
            }
            reconcile::compare_components(old, new, notify);
        }
        if old.room() != new.room() {
            notify(Notification::RoomChanged);
        }
        Ok(joined.events_lost)
    }

    fn finish(&mut self, events_lost: bool, notify: &mut impl FnMut(Notification)) {
        self.phase = Phase::Live;
        for mut message in self.ledger.replay() {
            if let Some(Request::Move(step)) = &mut message.body {
                // Epochs start afresh with each connection.
                step.epoch = self.epoch;
            }
            self.write(message);
        }
        self.route.arrive();
        let Trip { is_announced, anew, .. } = std::mem::take(&mut self.trip);
        if is_announced {
            notify(Notification::Resumed { events_lost, anew });
        }
    }

    /// The player did not ask to leave, so a zone that will not have it back counts as having sent it away.
    pub(super) fn shut_out(&mut self, refusal: &protocol::Error) -> Notification {
        use protocol::left::Cause;
        let cause = if refusal.code() == Code::NotFound { Cause::Closed } else { Cause::Dismissed };
        self.leave_zone(Notification::Left(protocol::Left { cause: cause.into(), detail: refusal.detail.clone() }))
    }
}
