//! The last step of every login to a node: claiming the session in the store, wherever it was before.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use prost::Message;
use sightgrid_cluster::wire::SessionSnapshot;
use sightgrid_store::{Claim, Claimed, Ground, Holder, NodeIncarnation, SessionChange};
use sightgrid_support::LinkId;
use sightgrid_zone::Name;

use super::luggage;
use crate::{
    protocol::{Error, error::Code},
    space::{
        identity::{bad_credentials, if_unchanged, name_taken, unless_banned},
        roster::{Caller, Player},
        service::{Service, sessions::DEAD_TOKEN},
        tokens,
    },
};

/// Longer than the usual lease, so that a login outlasts a holder that has died, and less than a client's patience.
const TIMEOUT: Duration = Duration::from_secs(6);

/// A logout on another node is committed a moment after its client has heard of it.
const WAIT_FOR_A_NAME: Duration = Duration::from_millis(200);

const MAX_PAUSE: Duration = Duration::from_millis(400);

pub(in crate::space::service) enum Proof {
    /// A password or a JWT was checked, and the account then had this hash.
    Account {
        password_hash: Option<String>,
    },
    Token(Vec<u8>),
    NewGuest(Name),
}

pub(super) struct Seeker {
    pub(super) player: String,
    pub(super) proof: Proof,
    since: Instant,
    /// None while its claim is under way.
    retry_at: Option<Instant>,
    /// The holder that has been asked to let it take over.
    pub(super) asked: Option<NodeIncarnation>,
}

#[derive(Default)]
pub(super) struct Arrivals {
    pub(super) seekers: HashMap<LinkId, Seeker>,
    /// By player, since each has one claim at a time: the token that it gets if that succeeds.
    pub(super) claims: HashMap<String, Vec<u8>>,
}

fn dead_token() -> Error {
    Error::new(Code::BadCredentials, DEAD_TOKEN)
}

impl Service {
    pub(in crate::space::service) fn seek_by_token(&mut self, link: LinkId, token: Vec<u8>) {
        match tokens::player_id(&token).map(String::from) {
            Some(player) => self.seek(link, player, Proof::Token(token)),
            None => self.turn_away(link, dead_token()),
        }
    }

    pub(in crate::space::service) fn seek(&mut self, link: LinkId, player: String, proof: Proof) {
        self.try_login(link, Seeker { player, proof, since: Instant::now(), retry_at: None, asked: None });
    }

    pub(super) fn retry_logins(&mut self, now: Instant) {
        let is_due = |_: &LinkId, seeker: &mut Seeker| seeker.retry_at.is_some_and(|at| at <= now);
        for (link, seeker) in self.peers_mut().arrivals.seekers.extract_if(is_due).collect::<Vec<_>>() {
            self.try_login(link, Seeker { retry_at: None, ..seeker });
        }
    }

    pub(in crate::space::service) fn follow_claim(
        &mut self,
        link: LinkId,
        claim: Claim,
        outcome: Result<Claimed, Error>,
    ) {
        let (caller, peers) = (self.logins.caller(link), self.peers_mut());
        let next_token = peers.arrivals.claims.remove(&claim.player);
        let seeker = peers.arrivals.seekers.remove(&link).zip(caller);
        let is_current = peers.is_current(claim.incarnation);
        // A claim that seems to have failed may have been committed all the same.
        let mut is_held_in_vain = is_current && matches!(outcome, Ok(Claimed::Got(..)) | Err(_));
        match (seeker, outcome) {
            (None, _) => {}
            (Some((seeker, _)), _) if !is_current => self.retry_later(link, seeker),
            (Some((seeker, caller)), Ok(Claimed::Got(holder, luggage))) => match self.check_holder(&seeker, holder) {
                Ok(player) => {
                    is_held_in_vain = false;
                    self.admit(caller, &seeker.proof, Player { next_token, ..player }, luggage);
                }
                Err(error) => self.turn_away(link, error),
            },
            (Some((mut seeker, caller)), Ok(Claimed::HeldBy(incarnation))) => {
                if seeker.asked != Some(incarnation)
                    && self.peers().view.nodes.get(&incarnation).is_some_and(|node| !node.is_quiet)
                {
                    seeker.asked = Some(incarnation);
                    self.ask_for_takeover(incarnation, caller, &seeker);
                }
                self.retry_later(link, seeker);
            }
            (Some((seeker, _)), Ok(Claimed::NameTaken | Claimed::Nothing)) => match &seeker.proof {
                Proof::NewGuest(_) if seeker.since.elapsed() < WAIT_FOR_A_NAME => self.retry_later(link, seeker),
                Proof::NewGuest(name) => self.turn_away(link, name_taken(&name.shown)),
                Proof::Token(_) => self.turn_away(link, dead_token()),
                Proof::Account { .. } => self.turn_away(link, bad_credentials()),
            },
            (Some(_), Err(error)) => self.turn_away(link, error),
        }
        if is_held_in_vain {
            let is_new = matches!(claim.ground, Ground::NewGuest { .. });
            self.change_session(&claim.player, if is_new { SessionChange::End } else { SessionChange::Abandon });
        }
    }

    fn try_login(&mut self, link: LinkId, seeker: Seeker) {
        let Some(caller) = self.logins.caller(link) else { return };
        if let Some(key) = self.roster.find(&seeker.player) {
            self.logins.withdraw(link);
            return match &seeker.proof {
                Proof::Token(token) => self.resume(caller, token),
                _ => self.take_over_anew(key, caller),
            };
        }
        if !self.peers().is_alive || self.peers().arrivals.claims.contains_key(&seeker.player) {
            return self.retry_later(link, seeker);
        }
        let ground = match &seeker.proof {
            Proof::Account { .. } => Ground::Account,
            Proof::Token(token) => Ground::Token(tokens::hash(token)),
            Proof::NewGuest(name) => Ground::NewGuest { name: name.shown.clone(), name_key: name.key.clone() },
        };
        self.release_if_departed(&seeker.player);
        let (player, token, peers) = (seeker.player.clone(), tokens::mint(&seeker.player), self.peers_mut());
        let (incarnation, kept_for) = (peers.incarnation, peers.cluster.sessions_kept_for);
        let claim = Claim { incarnation, player: player.clone(), ground, next_token: tokens::hash(&token), kept_for };
        peers.arrivals.claims.insert(player, token);
        peers.arrivals.seekers.insert(link, seeker);
        self.authenticator.claim(caller, claim);
    }

    fn retry_later(&mut self, link: LinkId, seeker: Seeker) {
        let waited = seeker.since.elapsed();
        if waited > TIMEOUT {
            let detail = "the session is with a node that does not answer: try again in a moment";
            return self.turn_away(link, Error::new(Code::Unavailable, detail));
        }
        let retry_at = Some(Instant::now() + waited.min(MAX_PAUSE));
        self.peers_mut().arrivals.seekers.insert(link, Seeker { retry_at, ..seeker });
    }

    fn check_holder(&self, seeker: &Seeker, holder: Holder) -> Result<Player, Error> {
        let account = match (holder, &seeker.proof) {
            (Holder::Guest { name, name_key }, _) => {
                return Ok(self.guest(seeker.player.clone(), Name { shown: name, key: name_key }));
            }
            (Holder::Account(account), Proof::Account { password_hash }) => {
                if_unchanged(*account, password_hash.as_deref())
            }
            (Holder::Account(account), _) => unless_banned(*account),
        };
        account.map(|account| self.as_saved(account))
    }

    fn admit(&mut self, caller: Caller, proof: &Proof, mut player: Player, luggage: Option<Vec<u8>>) {
        self.logins.withdraw(caller.link);
        let luggage = luggage.and_then(|bytes| SessionSnapshot::decode(&bytes[..]).ok());
        let is_resumed = luggage.is_some();
        if let Some(luggage) = luggage {
            player = luggage::unpack(luggage, caller.game_version, player);
        }
        if !matches!(proof, Proof::Token(_)) {
            (player.ticket, player.bound_for) = (None, None);
        }
        let key = self.add_newcomer(player, caller);
        if let Proof::Token(token) = proof {
            self.tokens.add(key, token);
        }
        self.welcome(key, is_resumed);
        self.roster.players[&key].ticket.iter().for_each(|ticket| self.lobby.queues.enter(key, ticket));
    }
}
