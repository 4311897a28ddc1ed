//! The game's [`Service`]: keeps each connection's state, and sends each message where it belongs.

mod answers;
mod forwarder;
mod requests;
mod session;

use std::sync::Arc;

use prost::Message;

use self::{forwarder::Forwarder, session::Session};
use crate::{
    config::ServerSettings,
    net::{Fault, Limits, Link, LinkId, Links, Service},
    protocol::{ClientMessage, disconnect::Reason, framing::FrameError},
    space::{Desk, Mail, Request},
    support::Nag,
};

pub(crate) struct Dispatcher {
    settings: Arc<ServerSettings>,
    desk: Desk,
    forwarder: Forwarder,
    offenders: Nag,
}

impl Dispatcher {
    pub(crate) fn new(settings: Arc<ServerSettings>, limits: &Limits, desk: Desk) -> Self {
        Self { settings, desk, forwarder: Forwarder::new(limits), offenders: Nag::default() }
    }

    /// What the connection sent to its zone earlier must get there first.
    fn ask_space(&mut self, link: LinkId, request: Request) {
        self.forwarder.flush();
        self.desk.ask(link, request);
    }

    fn expel(&mut self, link: &mut Link<'_>, request_id: u32, reason: Reason, detail: String) {
        if !matches!(reason, Reason::ShuttingDown | Reason::TimedOut) {
            self.offenders.warn(format_args!("disconnected {}: {detail}", link.peer()));
        }
        session::disconnect(link, request_id, reason, detail);
    }
}

impl Service for Dispatcher {
    type Session = Session;
    type Mail = Mail;

    fn connected(&mut self, link: &mut Link<'_>) -> Session {
        link.expire_in(self.settings.login_timeout);
        Session::default()
    }

    fn message(&mut self, session: &mut Session, link: &mut Link<'_>, bytes: &[u8]) {
        session.restart_idle_timer(link, &self.settings);
        match ClientMessage::decode(bytes) {
            Ok(message) => self.route(session, link, message, bytes.len()),
            Err(error) => self.expel(link, 0, Reason::Malformed, error.to_string()),
        }
    }

    fn heartbeat(&mut self, session: &mut Session, link: &mut Link<'_>) {
        session.restart_idle_timer(link, &self.settings);
    }

    fn fault(&mut self, session: &mut Session, link: &mut Link<'_>, fault: Fault) {
        let reason = match fault {
            Fault::Framing(FrameError::TooLarge { .. }) => Reason::TooLarge,
            Fault::Framing(_) => Reason::Malformed,
            Fault::TooManyMessages(_) | Fault::TooManyBytes(_) => Reason::TooManyMessages,
            Fault::TooSlow(_) => Reason::TooSlow,
            Fault::TimedOut => Reason::TimedOut,
            Fault::ShuttingDown => Reason::ShuttingDown,
        };
        let detail = match (fault, session.silence_allowed(&self.settings)) {
            (Fault::TimedOut, Some(allowed)) => {
                format!("silent for {allowed:?}: send a Ping when there is nothing else")
            }
            (Fault::TimedOut, None) => format!("no login within {:?}", self.settings.login_timeout),
            _ => fault.to_string(),
        };
        self.expel(link, 0, reason, detail);
    }

    fn congestion(&mut self, session: &mut Session, link: &mut Link<'_>) {
        self.forwarder.report_congestion(session, link);
    }

    fn disconnected(&mut self, session: Session, link: LinkId) {
        if session.is_known_to_space() {
            self.ask_space(link, Request::Disconnected { last_request_id: session.last_request_id });
        }
    }

    fn mail(&mut self, mail: Mail, links: &mut Links<Session>) {
        match mail {
            Mail::Answer(id, answer) => drop(links.with(id, |session, link| self.relay_answer(session, link, answer))),
            Mail::Batch { port, lane, batch } => {
                self.relay_batch(&port, &batch, links);
                port.recycle(lane, batch);
            }
        }
    }

    fn round_ended(&mut self, links: &mut Links<Session>) {
        self.forwarder.flush();
        self.forwarder.resume_those_in_credit(links);
    }
}
