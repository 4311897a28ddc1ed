//! From a `Login` to a player. Each connection has one step under way at a time, and each account one load.

use std::{
    collections::HashMap,
    net::IpAddr,
    time::{Duration, Instant},
};

use sightgrid_store::{Account, NewAccount};
use sightgrid_support::{LinkId, clock};
use sightgrid_zone::{Name, PlayerKey};

use super::{Service, cluster::Proof};
use crate::{
    protocol::{Error, disconnect::Reason, error::Code},
    space::{
        Answer, Credential,
        identity::{Finding, LookAlikes, Throttle, name_taken},
        roster::Caller,
    },
};

/// A client that reconnects can overtake the news that its old connection closed, so a taken name gets a moment.
const WAIT_FOR_NEWS: Duration = Duration::from_millis(50);

/// A holder that is on its way out needs a tick of its zone, and those come at least once a second.
const WAIT_FOR_DEPARTURE: Duration = Duration::from_millis(1500);

const HASHES_FOR_AN_ADDRESS: usize = 8;

struct Attempt {
    caller: Caller,
    /// The address and the name's key, if it is trying a password.
    guess: Option<(IpAddr, String)>,
}

enum Wait {
    /// Since then, for a name to come free. Without an account to make, it is a guest.
    ForName {
        since: Instant,
        name: Name,
        /// The key of the name that is in its way: its own, or one that looks like it.
        blocked_by: String,
        account: Option<NewAccount>,
    },
    ForTurn {
        turn: Instant,
        name: Name,
        password: String,
        creates: bool,
    },
}

#[derive(Default)]
pub(super) struct Logins {
    attempts: HashMap<LinkId, Attempt>,
    /// Oldest first.
    waiting: Vec<(LinkId, Wait)>,
    /// By account: the connection that gets it once it is loaded.
    loading: HashMap<String, LinkId>,
    throttle: Throttle,
    look_alikes: LookAlikes,
}

impl Logins {
    pub(super) fn is_anyone_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// Its connection has ended. A guess counts as wrong then, or hanging up early would be a way round the delay.
    pub(super) fn abandon(&mut self, link: LinkId) {
        if let Some((origin, name_key)) = self.attempts.get_mut(&link).and_then(|attempt| attempt.guess.take()) {
            self.throttle.fail(origin, name_key, clock::now());
        }
        self.withdraw(link);
    }

    pub(super) fn caller(&self, link: LinkId) -> Option<Caller> {
        self.attempts.get(&link).map(|attempt| attempt.caller)
    }

    /// For a login that is known to be under way.
    fn caller_of(&self, link: LinkId) -> Caller {
        self.attempts[&link].caller
    }

    pub(super) fn withdraw(&mut self, link: LinkId) -> Option<Caller> {
        self.waiting.retain(|(waiter, _)| *waiter != link);
        self.attempts.remove(&link).map(|attempt| attempt.caller)
    }
}

impl Service {
    pub(super) fn login(&mut self, caller: Caller, credential: Credential) {
        let (link, origin, now, mut guess) = (caller.link, caller.origin, clock::now(), None);
        match credential {
            Credential::Token(token) if self.peers.is_some() => {
                self.logins.attempts.insert(link, Attempt { caller, guess });
                return self.seek_by_token(link, token);
            }
            Credential::Token(token) => return self.resume(caller, &token),
            _ if self.is_draining => {
                return self.refuse(link, Code::Unavailable, "the server is about to stop, and takes no logins".into());
            }
            Credential::Guest(name) => self.authenticator.check_guest(caller, name),
            Credential::Jwt { token, name } => self.authenticator.check_jwt(caller, token, name),
            Credential::Password { name, password, creates } => {
                // Hashing is dear, so one address gets only a share of the queue, and its sign-ups count as guesses.
                let under_way = self.logins.attempts.values().filter(|other| other.caller.origin == origin);
                let has_room =
                    caller.is_exempt || under_way.take(HASHES_FOR_AN_ADDRESS).count() < HASHES_FOR_AN_ADDRESS;
                let turn = if creates && caller.is_exempt {
                    Some(now)
                } else {
                    self.logins.throttle.turn(origin, &name.key, now)
                };
                let Some(turn) = turn.filter(|_| has_room) else {
                    return self.refuse(
                        link,
                        Code::Unavailable,
                        "too many attempts from this address: try again in a moment".into(),
                    );
                };
                if !creates {
                    guess = Some((origin, name.key.clone()));
                } else if !caller.is_exempt {
                    self.logins.throttle.fail(origin, name.key.clone(), now);
                }
                if turn > now {
                    self.logins.waiting.push((link, Wait::ForTurn { turn, name, password, creates }));
                } else {
                    self.authenticator.check_password(caller, name, password, creates);
                }
            }
        }
        self.logins.attempts.insert(link, Attempt { caller, guess });
    }

    pub(super) fn follow_login(&mut self, link: LinkId, finding: Finding) {
        if let Some((origin, name_key)) = self.logins.attempts.get_mut(&link).and_then(|attempt| attempt.guess.take()) {
            match &finding {
                Finding::Known(..) => self.logins.throttle.succeed(origin, name_key),
                Finding::Refused(error) if error.code() == Code::BadCredentials => {
                    self.logins.throttle.fail(origin, name_key, clock::now())
                }
                _ => {}
            }
        }
        match finding {
            Finding::Created(name_key, finding) => {
                self.roster.names.remove(&name_key);
                self.follow_login(link, *finding);
                self.offer_name(&name_key);
            }
            Finding::Loaded(id, account) => {
                let link = self.logins.loading.remove(&id).unwrap_or(link);
                self.admit_account(link, account);
            }
            Finding::Claimed(claim, outcome) => self.follow_claim(link, claim, outcome),
            _ if !self.logins.attempts.contains_key(&link) => {}
            Finding::Known(id, password_hash) | Finding::Made(Account { id, password_hash, .. })
                if self.peers.is_some() =>
            {
                self.seek(link, id, Proof::Account { password_hash })
            }
            Finding::Refused(error) => self.turn_away(link, error),
            Finding::Guest(name) => self.take_name(link, name, None),
            Finding::New(new) => {
                self.take_name(link, Name { shown: new.name.clone(), key: new.name_key.clone() }, Some(new))
            }
            Finding::Known(id, password_hash) => self.find_or_load(link, id, password_hash),
            // A password login can overtake the news that its account is made, and its load has the newer generation.
            Finding::Made(account) if self.logins.loading.contains_key(&account.id) => {
                self.find_or_load(link, account.id, account.password_hash)
            }
            Finding::Made(account) => self.admit_account(link, Ok(account)),
        }
    }

    /// Gives a name that has come free to whoever has waited longest.
    pub(super) fn offer_name(&mut self, name_key: &str) {
        self.logins.look_alikes.remove(name_key);
        let wants_it = |(_, wait): &mut (LinkId, Wait)| match wait {
            Wait::ForName { name, blocked_by, .. } => name.key == name_key || blocked_by == name_key,
            Wait::ForTurn { .. } => false,
        };
        let next = self.logins.waiting.extract_if(.., wants_it).next();
        match next {
            // An account may have been made under it meanwhile.
            Some((link, Wait::ForName { name, account: None, .. })) => {
                self.authenticator.check_guest(self.logins.caller_of(link), name)
            }
            Some((link, Wait::ForName { name, account, .. })) => self.take_name(link, name, account),
            _ => {}
        }
    }

    pub(super) fn end_login_waits(&mut self, now: Instant) {
        let is_over = |(_, wait): &mut (LinkId, Wait)| match wait {
            Wait::ForTurn { turn, .. } => *turn <= now,
            Wait::ForName { since, blocked_by, .. } => {
                *since + if self.roster.is_about_to_be_free(blocked_by) { WAIT_FOR_DEPARTURE } else { WAIT_FOR_NEWS }
                    <= now
            }
        };
        for (link, wait) in self.logins.waiting.extract_if(.., is_over).collect::<Vec<_>>() {
            match wait {
                Wait::ForTurn { name, password, creates, .. } => {
                    self.authenticator.check_password(self.logins.caller_of(link), name, password, creates)
                }
                Wait::ForName { name, .. } => self.turn_away(link, name_taken(&name.shown)),
            }
        }
    }

    fn take_name(&mut self, link: LinkId, name: Name, account: Option<NewAccount>) {
        let rival = if self.roster.names.contains_key(&name.key) {
            Some(&name.key)
        } else {
            self.logins.look_alikes.find(&name)
        };
        if let Some(blocked_by) = rival.cloned() {
            return self.logins.waiting.push((link, Wait::ForName { since: clock::now(), name, blocked_by, account }));
        }
        if let Some(account) = account {
            self.logins.look_alikes.insert(&name);
            self.roster.names.insert(name.key, None);
            self.authenticator.create(self.logins.caller_of(link), account);
            return;
        }
        let id = format!("guest-{:032x}", rand::random::<u128>());
        if self.peers.is_some() {
            self.seek(link, id, Proof::NewGuest(name));
        } else if let Some(caller) = self.logins.withdraw(link) {
            self.logins.look_alikes.insert(&name);
            let key = self.add_newcomer(self.guest(id, name), caller);
            self.welcome(key, false);
        }
    }

    /// For a login that has shown more than a token.
    pub(super) fn take_over_anew(&mut self, key: PlayerKey, caller: Caller) {
        self.tokens.revoke(key);
        self.cancel_match(key);
        self.change_device(key);
        self.take_over(key, caller);
    }

    fn find_or_load(&mut self, link: LinkId, id: String, password_hash: Option<String>) {
        if let Some(key) = self.roster.find(&id) {
            return self.logins.withdraw(link).map_or((), |caller| self.take_over_anew(key, caller));
        }
        match self.logins.loading.insert(id.clone(), link) {
            None => self.authenticator.load(self.logins.caller_of(link), id, password_hash),
            Some(earlier) => {
                self.logins.withdraw(earlier);
                self.answer(earlier, Answer::End(Reason::Replaced, "the player has logged in elsewhere".into()));
            }
        }
    }

    pub(super) fn turn_away(&mut self, link: LinkId, error: Error) {
        self.logins.withdraw(link);
        self.answer(link, Answer::Refused(error));
    }
}
