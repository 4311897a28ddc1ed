//! The space's thread: answers logins, joins and leaves, and follows what the zones report.

mod capacity;
mod cluster;
mod endings;
mod joins;
mod lobby;
mod logins;
mod logouts;
mod matches;
mod newcomers;
mod saving;
mod seating;
mod sessions;
mod shutdown;
mod travel;
mod whereabouts;

use std::{
    collections::{BTreeSet, HashMap, VecDeque},
    net::IpAddr,
    time::{Duration, Instant},
};

use crossbeam_channel::{Receiver, RecvTimeoutError};

pub(super) use self::cluster::{Passage, Peers};
use sightgrid_net as net;
use sightgrid_net::Limits;
use sightgrid_store::Store;
use sightgrid_support::{LinkId, clock};
use sightgrid_zone::PlayerKey;

use self::{logins::Logins, logouts::Logouts, shutdown::Shutdown};
use super::{
    AdminRequest, Answer, Event, Mail, Post, Request, RoomLimits, Status,
    identity::Authenticator,
    lobby::Lobby,
    roster::{Caller, Roster},
    tokens::Tokens,
    zones::{Run, Zones},
};
use crate::protocol::{self, error::Code};

const CHORES_EVERY: Duration = Duration::from_millis(25);

pub(super) struct Service {
    roster: Roster,
    logins: Logins,
    authenticator: Authenticator,
    tokens: Tokens,
    /// Players without a connection, by when their grace ends.
    away: BTreeSet<(Instant, PlayerKey)>,
    away_by_origin: HashMap<IpAddr, u32>,
    resume_grace: Duration,
    limits: Limits,
    room_limits: RoomLimits,
    zones: Zones,
    lobby: Lobby,
    started: Instant,
    chores_due: Instant,
    store: Store,
    /// Each save's number in the store, with the zone that waits for it and the zone's own number for it.
    receipts: VecDeque<(u64, Run, u64)>,
    logouts: Logouts,
    shutdown: Option<Shutdown>,
    is_draining: bool,
    post: Post,
    /// In a cluster.
    peers: Option<Box<Peers>>,
}

impl Service {
    pub(super) fn new(
        zones: Zones,
        post: Post,
        authenticator: Authenticator,
        store: Store,
        (resume_grace, limits, room_limits): (Duration, Limits, RoomLimits),
        peers: Option<Peers>,
    ) -> Self {
        let (roster, logins, tokens, away, away_by_origin, receipts) = Default::default();
        Self {
            roster,
            logins,
            authenticator,
            tokens,
            away,
            away_by_origin,
            resume_grace,
            limits,
            room_limits,
            zones,
            lobby: Lobby::default(),
            started: clock::now(),
            chores_due: clock::now(),
            store,
            receipts,
            logouts: Logouts::default(),
            shutdown: None,
            is_draining: false,
            post,
            peers: peers.map(Box::new),
        }
    }

    pub(super) fn run(mut self, events: &Receiver<Event>) {
        while !self.shutdown.as_ref().is_some_and(Shutdown::is_complete) {
            let event = match self.next_deadline() {
                Some(deadline) => events.recv_deadline(deadline),
                None => events.recv().map_err(RecvTimeoutError::from),
            };
            if matches!(event, Err(RecvTimeoutError::Disconnected)) {
                return;
            }
            self.step(event.ok());
        }
        if self.peers.is_some() {
            self.leave_sessions_behind();
        } else {
            self.roster.players.values().for_each(|player| player.log_end("the server stops"));
        }
    }

    /// When it needs a step, if no event comes first.
    pub(super) fn next_deadline(&self) -> Option<Instant> {
        let deadlines = [
            self.away.first().map(|&(end, _)| end),
            self.lobby.deadlines.first().map(|&(at, _)| at),
            self.logouts.next_deadline(),
        ];
        let is_busy = self.logins.is_anyone_waiting() || self.peers.is_some();
        is_busy.then_some(self.chores_due).or(deadlines.into_iter().flatten().min().map(|at| at.max(self.chores_due)))
    }

    pub(super) fn step(&mut self, event: Option<Event>) {
        match event {
            Some(Event::Request(link, request)) => self.handle(link, request),
            Some(Event::Login(link, finding)) => self.follow_login(link, *finding),
            Some(Event::Zone(run, news)) => self.follow(run, news),
            Some(Event::Store(notice)) => self.follow_store(notice),
            Some(Event::Cluster(notice)) => self.follow_cluster(notice),
            Some(Event::Relay(link, answer)) => self.relay(link, answer),
            Some(Event::AdminRequest(request)) => self.run_request(request),
            Some(Event::Stop) => self.shutdown = Some(Shutdown::begin(&self.zones)),
            None => {}
        }
        let now = clock::now();
        if now >= self.chores_due {
            self.chores_due = now + CHORES_EVERY;
            self.end_login_waits(now);
            self.end_graces(now);
            for (link, answer) in self.logouts.take_overdue(now) {
                self.answer(link, answer);
            }
            self.meet_deadlines(now);
            self.do_cluster_chores(now);
        }
        self.publish_changes();
    }

    fn handle(&mut self, link: LinkId, request: Request) {
        let player = self.roster.by_link.get(&link).copied();
        match (request, player) {
            (Request::Login { credential, resumable, address, game_version, is_websocket, attempt }, _) => {
                let (origin, is_exempt) = (net::origin(address), self.limits.is_exempt(address));
                self.login(
                    Caller { link, resumable, address, origin, is_exempt, game_version, is_websocket, attempt },
                    credential,
                );
            }
            (Request::Disconnected { last_request_id }, Some(key)) => self.disconnect(key, link, last_request_id),
            (request, None) if self.is_visitor(link) => self.serve_visitor(link, request),
            (Request::Disconnected { .. }, None) => self.logins.abandon(link),
            // The connection has been told that it is over, and this crossed that on the way.
            (_, None) => {}
            (Request::Join { join, request_id, epoch }, Some(key)) => self.join(key, join, request_id, epoch),
            (Request::Halted { last_request_id }, Some(key)) => self.follow_halt(key, link, last_request_id),
            (Request::Leave, Some(key)) => self.leave(key),
            (Request::Lobby(request), Some(key)) => self.serve_lobby(key, request),
            // It has crossed a takeover, and the session is no longer this connection's to end.
            (Request::Logout, Some(key)) if self.roster.players[&key].successor.is_some() => {}
            (Request::Logout, Some(key)) => self.quit(key, true),
        }
    }

    fn run_request(&mut self, request: AdminRequest) {
        match request {
            AdminRequest::Status(reply) => drop(reply.send(self.status())),
            AdminRequest::Nodes(reply) => drop(reply.send(self.report_nodes())),
            AdminRequest::Ports(only, reply) => drop(reply.send(self.zones.ports(only.as_deref()))),
            AdminRequest::Drain(is_draining) => self.set_draining(is_draining),
            AdminRequest::HandOver(done) => self.begin_hand_over(done),
        }
    }

    fn status(&self) -> Status {
        let cluster = self.peers.as_ref().map(|peers| &peers.cluster);
        Status {
            players: self.roster.players.len() - self.roster.stand_ins.len(),
            zones: self.zones.len(),
            is_draining: self.is_draining,
            store: self.store.progress(),
            node: cluster.map(|cluster| cluster.name.clone()),
            is_lease_failing: self.is_lease_failing(),
            is_directory_failing: cluster.is_some_and(|cluster| !cluster.bus.is_up()),
        }
    }

    fn clock_ms(&self, at: Instant) -> u64 {
        at.duration_since(self.started).as_millis() as u64
    }

    fn refuse(&self, link: LinkId, code: Code, detail: String) {
        self.answer(link, Answer::Refused(protocol::Error::new(code, detail)));
    }

    fn answer(&self, link: LinkId, answer: Answer) {
        match self.post.get(link.lane()) {
            Some(post) => post(Mail::Answer(link, answer)),
            None => self.peers().desk.tell(Event::Relay(link, answer)),
        }
    }

    /// Does nothing for a player without a connection.
    fn tell(&self, key: PlayerKey, answer: Answer) {
        if let Some(caller) = self.roster.players.get(&key).and_then(|player| player.caller) {
            self.answer(caller.link, answer);
        }
    }
}
