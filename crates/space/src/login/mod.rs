//! From a `Login` to a verified player.
//!
//! Hashing and the store are slow, so each step is a [`Query`] whose answer comes back as an event:
//!
//! 1. The credential is checked. A password guess may first have to wait for its turn.
//! 2. A guest or a new account takes its name, and may have to wait for that to come free. A new account is then made.
//! 3. The [`Topology`] finds the player's session or begins one, and `Node::welcome` answers `LoggedIn`.
//!
//! A token needs no check here, and goes straight to the third step.

mod throttle;

use std::{
    collections::HashMap,
    mem,
    time::{Duration, Instant},
};

use rand::RngExt;
use sightgrid_protocol::{Error, error::Code};
use sightgrid_store::{Account, Claim, NewAccount};
use sightgrid_support::LinkId;
use sightgrid_zone::Name;

use self::throttle::GuessThrottle;
use crate::{Connection, Effect, Event, node::Node, topology::Topology};

/// A client that reconnects can overtake the news that its old connection closed, so a taken name gets a moment.
const TAKEN_NAME_TIMEOUT: Duration = Duration::from_millis(50);

/// A holder that is on its way out needs a tick of its zone, and those come at least once a second.
const LEAVING_NAME_TIMEOUT: Duration = Duration::from_millis(1500);

/// Hashing is dear, so one address gets only a share of the queue.
const MAX_HASHES_PER_ORIGIN: usize = 8;

/// It has no `Debug`, so that no secret can reach a log.
pub enum Credential {
    Guest(Name),
    Password {
        name: Name,
        password: String,
        creates: bool,
    },
    /// The name is checked only if the account is new.
    Jwt {
        token: String,
        name: String,
    },
    Token(Vec<u8>),
    /// The driver vouches for this player, as the harness does for its own.
    Trusted {
        player_id: String,
        proof: Proof,
    },
}

pub enum Query {
    /// Whether guests are let in, and no account has this name or one that looks like it.
    CheckGuest(Name),
    CheckPassword {
        name: Name,
        password: String,
        creates: bool,
    },
    CheckJwt {
        token: String,
        name: String,
    },
    Create(NewAccount),
    /// Reads the account with this id and raises its generation, which fences off the saves of earlier sessions.
    Load(String),
    /// In a cluster: makes this node the holder of a session.
    Claim(Box<Claim>),
}

/// What a valid credential has turned out to be.
pub enum Checked {
    Guest(Name),
    Account { id: String, password_hash: Option<String> },
    NewAccount(NewAccount),
}

pub enum Proof {
    /// A password or a JWT was checked, and the account then had this hash.
    Account {
        password_hash: Option<String>,
    },
    Guest(Name),
}

pub(crate) struct VerifiedLogin {
    pub(crate) connection: Connection,
    pub(crate) player_id: String,
    pub(crate) proof: Proof,
}

struct Attempt {
    connection: Connection,
    /// The key of the name whose password it is trying.
    guessing: Option<String>,
}

enum Wait {
    /// It is a guest unless it has an account to make. The rival is the key of the name that is in its way.
    ForName {
        since: Instant,
        name: Name,
        rival: String,
        account: Option<NewAccount>,
    },
    ForTurn {
        turn: Instant,
        query: Query,
    },
}

#[derive(Default)]
pub(crate) struct Logins {
    attempts: HashMap<LinkId, Attempt>,
    /// The oldest comes first.
    waiting: Vec<(Connection, Wait)>,
    throttle: GuessThrottle,
}

impl Logins {
    pub(crate) fn is_anyone_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub(crate) fn begin(
        &mut self,
        node: &mut Node,
        topology: &mut dyn Topology,
        connection: Connection,
        credential: Credential,
    ) {
        let query = match credential {
            Credential::Token(token) => return topology.resume(node, connection, token),
            _ if node.is_draining => {
                let error = Error::new(Code::Unavailable, "the server is about to stop, and takes no logins");
                return node.cx.refuse(connection.link, error);
            }
            Credential::Trusted { player_id, proof } => {
                return topology.log_in(node, VerifiedLogin { connection, player_id, proof });
            }
            Credential::Password { name, password, creates } => {
                return self.begin_with_password(node, connection, name, password, creates);
            }
            Credential::Guest(name) => Query::CheckGuest(name),
            Credential::Jwt { token, name } => Query::CheckJwt { token, name },
        };
        self.attempts.insert(connection.link, Attempt { connection, guessing: None });
        node.cx.emit(Effect::Query(connection, query));
    }

    pub(crate) fn follow_check(
        &mut self,
        node: &mut Node,
        topology: &mut dyn Topology,
        link: LinkId,
        result: Result<Checked, Error>,
    ) {
        let Some(Attempt { connection, guessing }) = self.attempts.remove(&link) else { return };
        match (guessing, &result) {
            (Some(name_key), Ok(_)) => self.throttle.succeed(connection.origin, name_key),
            (Some(name_key), Err(error)) if error.code() == Code::BadCredentials => {
                self.throttle.fail(connection.origin, name_key, node.cx.now);
            }
            _ => {}
        }
        let (player_id, proof) = match result {
            Err(error) => return node.cx.refuse(link, error),
            Ok(Checked::Account { id, password_hash }) => (id, Proof::Account { password_hash }),
            Ok(Checked::NewAccount(account)) => return self.create(node, connection, account),
            Ok(Checked::Guest(name)) => match node.sessions.names.find_rival(&name) {
                Some(rival) => {
                    return self.wait(connection, Wait::ForName { since: node.cx.now, name, rival, account: None });
                }
                None => (format!("guest-{:032x}", node.cx.random.random::<u128>()), Proof::Guest(name)),
            },
        };
        topology.log_in(node, VerifiedLogin { connection, player_id, proof });
    }

    /// The connection has ended. A guess counts as wrong then, or hanging up early would be a way round the delay.
    pub(crate) fn abandon(&mut self, link: LinkId, now: Instant) {
        self.waiting.retain(|(connection, _)| connection.link != link);
        if let Some(Attempt { connection, guessing: Some(name_key) }) = self.attempts.remove(&link) {
            self.throttle.fail(connection.origin, name_key, now);
        }
    }

    /// Gives each name that has come free to whoever has waited longest.
    pub(crate) fn offer_freed_names(&mut self, node: &mut Node) {
        for freed in mem::take(&mut node.sessions.names.freed) {
            let wants_it = |(_, wait): &mut (Connection, Wait)| matches!(wait, Wait::ForName { name, rival, .. } if name.key == freed || *rival == freed);
            let next = self.waiting.extract_if(.., wants_it).next();
            match next {
                Some((connection, Wait::ForName { account: Some(account), .. })) => {
                    self.create(node, connection, account)
                }
                // It is checked again, since an account may have been made under it meanwhile.
                Some((connection, Wait::ForName { name, .. })) => {
                    node.cx.emit(Effect::Query(connection, Query::CheckGuest(name)))
                }
                _ => {}
            }
        }
    }

    pub(crate) fn end_waits(&mut self, node: &mut Node) {
        let is_over = |(_, wait): &mut (Connection, Wait)| match wait {
            Wait::ForTurn { turn, .. } => *turn <= node.cx.now,
            Wait::ForName { rival, .. } if node.sessions.names.freed.contains(rival) => false,
            Wait::ForName { since, rival, .. } => {
                let is_leaving = node.sessions.is_name_about_to_be_free(rival);
                *since + if is_leaving { LEAVING_NAME_TIMEOUT } else { TAKEN_NAME_TIMEOUT } <= node.cx.now
            }
        };
        for (connection, wait) in self.waiting.extract_if(.., is_over).collect::<Vec<_>>() {
            match wait {
                Wait::ForTurn { query, .. } => node.cx.emit(Effect::Query(connection, query)),
                Wait::ForName { name, .. } => {
                    self.attempts.remove(&connection.link);
                    node.cx.refuse(connection.link, name_taken(&name.shown));
                }
            }
        }
    }

    fn begin_with_password(
        &mut self,
        node: &mut Node,
        connection: Connection,
        name: Name,
        password: String,
        creates: bool,
    ) {
        let (origin, now) = (connection.origin, node.cx.now);
        let under_way = self.attempts.values().filter(|other| other.connection.origin == origin);
        let has_room = connection.is_exempt || under_way.take(MAX_HASHES_PER_ORIGIN).count() < MAX_HASHES_PER_ORIGIN;
        let turn = if creates && connection.is_exempt { Some(now) } else { self.throttle.turn(origin, &name.key, now) };
        let Some(turn) = turn.filter(|_| has_room) else {
            let error = Error::new(Code::Unavailable, "too many attempts from this address: try again in a moment");
            return node.cx.refuse(connection.link, error);
        };
        // A sign-up costs as much as a guess, so it is slowed like a wrong one.
        if creates && !connection.is_exempt {
            self.throttle.fail(origin, name.key.clone(), now);
        }
        let guessing = if creates { None } else { Some(name.key.clone()) };
        self.attempts.insert(connection.link, Attempt { connection, guessing });
        let query = Query::CheckPassword { name, password, creates };
        if turn > now {
            self.waiting.push((connection, Wait::ForTurn { turn, query }));
        } else {
            node.cx.emit(Effect::Query(connection, query));
        }
    }

    /// The name is held until the store has answered, so that no guest can take it meanwhile.
    fn create(&mut self, node: &mut Node, connection: Connection, account: NewAccount) {
        let name = Name { shown: account.name.clone(), key: account.name_key.clone() };
        if let Some(rival) = node.sessions.names.find_rival(&name) {
            return self.wait(connection, Wait::ForName { since: node.cx.now, name, rival, account: Some(account) });
        }
        node.sessions.names.hold(&name.shown, &name.key, None);
        self.attempts.insert(connection.link, Attempt { connection, guessing: None });
        node.cx.emit(Effect::Query(connection, Query::Create(account)));
    }

    fn wait(&mut self, connection: Connection, wait: Wait) {
        self.attempts.insert(connection.link, Attempt { connection, guessing: None });
        self.waiting.push((connection, wait));
    }
}

impl Query {
    /// The event that answers a query which could not be run.
    pub fn failure(self, link: LinkId, error: Error) -> Event {
        match self {
            Self::Create(account) => Event::Created { link, name_key: account.name_key, result: Box::new(Err(error)) },
            Self::Load(id) => Event::Loaded(id, Box::new(Err(error))),
            Self::Claim(claim) => Event::Claimed(link, claim, Err(error)),
            _ => Event::Checked(link, Box::new(Err(error))),
        }
    }
}

/// An operator may have changed the account since its password was checked.
pub(crate) fn if_unchanged(account: Account, password_hash: Option<&str>) -> Result<Account, Error> {
    if account.password_hash.as_deref() == password_hash { unless_banned(account) } else { Err(bad_credentials()) }
}

pub fn unless_banned(account: Account) -> Result<Account, Error> {
    if account.is_banned { Err(Error::new(Code::Forbidden, "the account is banned")) } else { Ok(account) }
}

pub fn bad_credentials() -> Error {
    Error::new(Code::BadCredentials, "the name or the password is wrong")
}

pub(crate) fn dead_token() -> Error {
    Error::new(Code::BadCredentials, "the token is not one of a live session: log in again")
}

pub fn name_taken(name: &str) -> Error {
    let detail = format!("an account, or someone who is online, has the name {name:?} or one that looks like it");
    Error::new(Code::NameTaken, detail)
}
