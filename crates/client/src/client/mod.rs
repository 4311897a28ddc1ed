//! A blocking client over TCP or TLS.

mod connect;
mod game;
mod link;
mod lobby;
mod login;
mod pump;

use std::{
    fmt,
    net::SocketAddr,
    time::{Duration, Instant},
};

use sightgrid_protocol as protocol;
use sightgrid_protocol::{
    Pose,
    client_message::Body as Request,
    disconnect::Reason,
    server_message::Body as Reply,
    view::{Seen, View},
};

use self::{
    link::{Dialler, Link},
    pump::Outage,
};
use crate::{Error, Notification, Session, inbox::Inbox};

pub use game::Audience;

const TIMEOUT: Duration = Duration::from_secs(10);
const RESUME_TIMEOUT: Duration = Duration::from_secs(30);
/// How long dropping a client waits for its logout.
const FAREWELL: Duration = Duration::from_millis(500);

/// One player's blocking connection to a server, which follows the player from node to node in a cluster.
///
/// It reads, pings and resumes after a dropped connection only inside [`poll`](Self::poll) and while it waits for a
/// reply. Calls that take no timeout wait for 10 seconds. Dropping it logs out, if that can be done in half a second.
pub struct Client {
    dialler: Dialler,
    server: SocketAddr,
    link: Option<Link>,
    outage: Option<Outage>,
    session: Session,
    inbox: Inbox,
    /// The latest `QuickMatch` or `CancelMatch`. Once it takes effect, a match from before it is void.
    match_request_id: Option<u32>,
    game_version: String,
    resume_timeout: Duration,
    connected_at: Instant,
    pinged_at: Instant,
    /// When the first ping since the server was last heard went out.
    unheard_since: Option<Instant>,
}

impl Client {
    /// What the player has in sight, while it is in a zone. It can be ahead of notifications not yet polled.
    pub fn view(&self) -> Option<&View> {
        self.session.view()
    }

    /// Entities that were in sight before a resume, and are not back in the view yet. Keep showing them.
    pub fn unconfirmed(&self) -> impl Iterator<Item = &Seen> {
        self.session.unconfirmed()
    }

    /// Where the player is: its latest move, or where the server has put it since. A spectator has no pose.
    pub fn pose(&self) -> Option<Pose> {
        self.session.pose()
    }

    /// Joins a zone. An empty id means the zone of the latest login, transfer or join.
    pub fn join(&mut self, zone_id: &str) -> Result<protocol::Joined, Error> {
        self.join_with(protocol::Join { zone_id: zone_id.into(), ..Default::default() })
    }

    /// As [`join`](Self::join), with a room's password, a message for the rules, or a pose.
    pub fn join_with(&mut self, join: protocol::Join) -> Result<protocol::Joined, Error> {
        match self.request(Request::Join(join), TIMEOUT)? {
            Reply::Joined(joined) => Ok(joined),
            _ => Err(self.wrong_reply("Join")),
        }
    }

    /// Moves the player without waiting. If the server refuses, a [`Notification::Corrected`] follows.
    /// One also follows a resume, if moves were lost or made while the connection was down.
    pub fn move_to(&mut self, pose: Pose) -> Result<(), Error> {
        // The protocol's clock wraps.
        let movement = self.session.movement(pose, self.clock_ms() as u32)?;
        self.session.send(movement)?;
        self.flush(&mut None);
        self.session.check_open()
    }

    /// Measures a round trip.
    pub fn ping(&mut self) -> Result<Duration, Error> {
        let asked_at = Instant::now();
        match self.request(self.ping_request(), TIMEOUT)? {
            Reply::Pong(_) => Ok(asked_at.elapsed()),
            _ => Err(self.wrong_reply("Ping")),
        }
    }

    /// Leaves the zone, and stays logged in.
    pub fn leave(&mut self) -> Result<(), Error> {
        self.request(Request::Leave(protocol::Leave {}), TIMEOUT).map(drop)
    }

    /// Logs out, which ends the connection. Last notifications can still be polled.
    pub fn logout(&mut self) -> Result<(), Error> {
        match self.request(Request::Logout(protocol::Logout {}), TIMEOUT) {
            Err(Error::Disconnected(disconnect)) if disconnect.reason() == Reason::LoggedOut => Ok(()),
            Err(error) => Err(error),
            Ok(_) => Err(self.wrong_reply("Logout")),
        }
    }

    /// Sends any message and waits for its reply. Notifications that come meanwhile are kept for `poll`.
    pub fn request(&mut self, request: Request, timeout: Duration) -> Result<Reply, Error> {
        let asked_at = Instant::now();
        let is_about_a_match = matches!(request, Request::QuickMatch(_) | Request::CancelMatch(_));
        let request_id = self.session.request(request)?;
        if is_about_a_match {
            self.match_request_id = Some(request_id);
        }
        let mut awaited = Some((request_id, None));
        loop {
            self.pump(timeout.saturating_sub(asked_at.elapsed()), &mut awaited);
            if let Some((_, Some(reply))) = awaited {
                return reply;
            }
            self.session.check_open()?;
            if asked_at.elapsed() >= timeout {
                return Err(Error::TimedOut);
            }
        }
    }

    /// The next notification, or `None` if there is none within `timeout`, which may be zero.
    ///
    /// When the connection has ended, the notifications before the end come first, then the error.
    pub fn poll(&mut self, timeout: Duration) -> Result<Option<Notification>, Error> {
        let began = Instant::now();
        loop {
            if self.inbox.is_empty() {
                self.pump(timeout.saturating_sub(began.elapsed()), &mut None);
            } else {
                self.flush(&mut None);
            }
            if let Some(notification) = self.inbox.pop() {
                return Ok(Some(notification));
            }
            self.session.check_open()?;
            if began.elapsed() >= timeout {
                return Ok(None);
            }
        }
    }

    fn ping_request(&self) -> Request {
        Request::Ping(protocol::Ping { client_time_ms: self.clock_ms() })
    }

    /// Starts at 1, because a move's time of zero means that it has none.
    fn clock_ms(&self) -> u64 {
        self.connected_at.elapsed().as_millis() as u64 + 1
    }

    fn wrong_reply(&mut self, request: &str) -> Error {
        self.session.end(Error::breach(format_args!("the wrong kind of reply to a {request}")))
    }
}

impl Drop for Client {
    /// Closing the socket would leave a resumable player standing in the world.
    fn drop(&mut self) {
        if self.session.is_logged_in() && self.session.can_resume() {
            let _ = self.request(Request::Logout(protocol::Logout {}), FAREWELL);
        }
    }
}

/// By hand, because replies in the inbox can hold tokens.
impl fmt::Debug for Client {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Client")
            .field("server", &self.server())
            .field("session", &self.session)
            .finish_non_exhaustive()
    }
}
