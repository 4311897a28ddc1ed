//! Carries a session over to a new connection.
//!
//! A resume's own Login and Join have id 0. The server does not count those, so its `last_request_id` stays true
//! however often a resume is itself cut short.

use super::{Session, ledger, reconcile};
use crate::protocol::{self, ClientMessage, Login, client_message::Body as Request, server_message::Body};
use crate::protocol::{correction::Cause, disconnect::Reason, error::Code, login::Credential};
use crate::{Error, Notification};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Phase {
    #[default]
    Live,
    LoggingIn,
    Joining,
}

impl Session {
    /// Whether the player logged in with `resumable`, and the session has not ended for good.
    pub fn can_resume(&self) -> bool {
        let may_return = match &self.ended {
            None | Some(Error::Io(_) | Error::Refused(_)) => true,
            Some(Error::Disconnected(end)) => matches!(end.reason(), Reason::TimedOut | Reason::TooSlow),
            Some(_) => false,
        };
        may_return && self.login.as_ref().is_some_and(|login| login.credential.is_some())
    }

    /// Whether a resume has begun, and [`Notification::Resumed`] is yet to come.
    pub fn is_resuming(&self) -> bool {
        self.phase != Phase::Live && self.ended.is_none()
    }

    /// Call when a connection has failed or ended. If this returns true, write [`unsent`](Self::unsent) to a new one.
    ///
    /// Until [`Notification::Resumed`], requests are held back, and moves without an id are not sent.
    pub fn resume(&mut self, mut notify: impl FnMut(Notification)) -> bool {
        let Some(login) = self.login.clone().filter(|_| self.can_resume()) else { return false };
        if std::mem::replace(&mut self.phase, Phase::LoggingIn) == Phase::Live {
            notify(Notification::Reconnecting);
        }
        (self.ended, self.partial, self.unsent) = (None, Vec::new(), Vec::new());
        self.write(ClientMessage { request_id: 0, body: Some(Request::Login(login)) });
        true
    }

    /// Notes what a resume must repeat of a login, which is not its secret.
    pub(super) fn note_login(&mut self, login: &Login) {
        if !self.can_resume() {
            self.login = login.resumable.then(|| Login {
                protocol_version: login.protocol_version,
                game_version: login.game_version.clone(),
                resumable: true,
                ..Login::default()
            });
        }
    }

    pub(super) fn note_token(&mut self, logged_in: &protocol::LoggedIn) {
        if let Some(login) = self.login.as_mut().filter(|_| !logged_in.token.is_empty()) {
            login.credential = Some(Credential::Token(logged_in.token.clone()));
        }
        if self.phase == Phase::Live {
            // After a takeover, ids must rise above those of the earlier client.
            self.last_request_id = self.last_request_id.max(logged_in.last_request_id);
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
                notify(self.leave_zone(Notification::Left(shut_out(refusal))));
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
        let lost = self.ledger.take_lost(logged_in.last_request_id);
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
                let transfer = protocol::Transfer { zone: logged_in.zone.clone(), ..Default::default() };
                notify(self.leave_zone(Notification::Transferred(transfer)));
            }
        }
        lost.iter().for_each(|message| notify(Notification::ReplyLost { request_id: message.request_id }));
        if self.view.is_some() {
            self.phase = Phase::Joining;
            // Naming the zone would undo a transfer that happens just now.
            self.write(ClientMessage { request_id: 0, body: Some(Request::Join(protocol::Join::default())) });
        } else {
            // A zone keeps no events for a player who is out of it.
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
        let same_seat = old.as_ref().zip(self.view.as_ref()).filter(|(old, new)| {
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
        notify(Notification::Resumed { events_lost });
    }
}

/// The player did not ask to leave, so a zone that will not have it back counts as having sent it away.
fn shut_out(refusal: &protocol::Error) -> protocol::Left {
    use protocol::left::Cause;
    let cause = if refusal.code() == Code::NotFound { Cause::Closed } else { Cause::Dismissed };
    protocol::Left { cause: cause.into(), detail: refusal.detail.clone() }
}
