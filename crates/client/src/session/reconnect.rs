//! Whether a session goes on when its connection ends, and where.

use std::{io::ErrorKind, time::Duration};

use sightgrid_protocol as protocol;
use sightgrid_protocol::{
    ClientMessage, Login, client_message::Body as Request, disconnect::Reason, error::Code, login::Credential,
};

use super::{Session, resume::Phase, route::Route};
use crate::{Error, Notification};

/// A `Join` is sent to a dead node until its lease runs out, and must not use up its hops before that.
const WAIT_PER_HOP: Duration = Duration::from_millis(200);

impl Session {
    /// The state of a connection to the first of `addresses`, which are nodes of one cluster.
    ///
    /// A `Login` with a request id tries each of them once, and a resume goes round them.
    pub fn with_addresses(addresses: impl IntoIterator<Item = impl ToString>) -> Self {
        Self { route: Route::new(addresses.into_iter().map(|address| address.to_string())), ..Self::default() }
    }

    /// Where the connection is, or after [`resume`](Self::resume) is to be made: one of the addresses that the
    /// session was given, or a URL from a `Transfer`.
    pub fn address(&self) -> Option<&str> {
        self.route.address()
    }

    /// How long to wait after [`resume`](Self::resume) before connecting. Add jitter.
    pub fn back_off(&self) -> Duration {
        self.route.wait
    }

    /// Whether the session would go on over a new connection: it has not ended for good, and is resumable, on its way
    /// to another node, or has another address for its first login.
    pub fn can_resume(&self) -> bool {
        let may_return = match &self.ended {
            None | Some(Error::Io(_) | Error::Refused(_) | Error::Moved(_)) => true,
            Some(Error::Disconnected(end)) if end.reason() == Reason::ShuttingDown => self.route.others() > 0,
            Some(Error::Disconnected(end)) => matches!(end.reason(), Reason::TimedOut | Reason::TooSlow),
            Some(_) => false,
        };
        let has_token = |login: &Login| login.credential.is_some() && (login.resumable || self.is_under_way());
        may_return
            && if self.is_logged_in { self.login.as_ref().is_some_and(has_token) } else { self.route.untried > 0 }
    }

    /// Whether the session is logging in or joining again on a new connection.
    pub fn is_reconnecting(&self) -> bool {
        self.phase != Phase::Live && self.ended.is_none()
    }

    /// Call when a connection has failed or ended. If this returns true, wait for [`back_off`](Self::back_off), connect
    /// to [`address`](Self::address), and write [`unsent`](Self::unsent) there.
    ///
    /// While it [is resuming](Self::is_reconnecting), requests are held back, and moves without an id are not sent.
    pub fn resume(&mut self, mut notify: impl FnMut(Notification)) -> bool {
        if !self.can_resume() {
            return false;
        }
        let cause = self.ended.take();
        (self.partial, self.unsent, self.joining.parked) = (Vec::new(), Vec::new(), None);
        let Some(login) = self.login.as_mut().filter(|_| self.is_logged_in) else {
            self.route.untried -= 1;
            self.route.step();
            self.ledger.replay().into_iter().for_each(|message| self.write(message));
            return true;
        };
        login.attempt += 1;
        let login = login.clone();
        if !matches!(cause, Some(Error::Moved(_))) {
            let was_silent = matches!(&cause, Some(Error::Io(error)) if error.kind() == ErrorKind::TimedOut);
            let is_closing = matches!(&cause, Some(Error::Disconnected(end)) if end.reason() == Reason::ShuttingDown);
            // After a mere drop, the session's own node is the best place to resume.
            self.route.fail(was_silent, is_closing || self.phase != Phase::Live);
            self.route.wait = self.route.wait.max(WAIT_PER_HOP * self.joining.hops);
            self.announce(&mut notify);
        }
        self.phase = Phase::LoggingIn;
        self.write(ClientMessage { request_id: 0, body: Some(Request::Login(login)) });
        true
    }

    /// Whether it has yet to reach a node, which it goes on trying even if it is not resumable.
    pub(crate) fn is_under_way(&self) -> bool {
        !self.is_logged_in || self.phase != Phase::Live || matches!(self.ended, Some(Error::Moved(_)))
    }

    pub(crate) fn other_addresses(&self) -> usize {
        self.route.others()
    }

    pub(crate) fn is_logged_in(&self) -> bool {
        self.is_logged_in
    }

    /// Whether the first login has been turned away, and can try another node.
    pub(super) fn should_try_elsewhere(&self, request_id: u32, refusal: &protocol::Error) -> bool {
        !self.is_logged_in && request_id != 0 && refusal.code() == Code::Unavailable && self.route.untried > 0
    }

    /// Notes what a later login must repeat of this one, which is not its secret.
    pub(super) fn note_login(&mut self, login: &Login) {
        if !self.is_logged_in {
            self.route.untried = self.route.others();
            self.login = Some(Login {
                protocol_version: login.protocol_version,
                game_version: login.game_version.clone(),
                resumable: login.resumable,
                ..Login::default()
            });
        }
    }

    pub(super) fn note_token(&mut self, logged_in: &protocol::LoggedIn) {
        self.is_logged_in = true;
        if let Some(login) = self.login.as_mut().filter(|_| !logged_in.token.is_empty()) {
            login.credential = Some(Credential::Token(logged_in.token.clone()));
        }
        if self.phase == Phase::Live {
            // After a takeover, ids must rise above those of the earlier client.
            self.last_request_id = self.last_request_id.max(logged_in.last_request_id);
        }
    }
}
