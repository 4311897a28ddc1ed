//! Sends a session to another node: halts its connection, commits it with an offer, and only then gives out the token.

use std::{
    collections::{BTreeSet, HashMap, VecDeque},
    time::{Duration, Instant},
};

use sightgrid_store::{NodeIncarnation, SessionChange};
use sightgrid_support::LinkId;
use sightgrid_zone::PlayerKey;

use super::luggage;
use crate::{
    protocol::{Error, Join, Transfer, ZoneInfo, error::Code},
    space::{
        Answer, Urgency,
        service::{Service, whereabouts::Site},
        tokens,
    },
};

/// For a zone to find a host: longer than the usual lease, and less than a client's patience.
const WAIT_FOR_A_HOST: Duration = Duration::from_secs(7);
const WAIT_FOR_A_COMMIT: Duration = Duration::from_secs(4);

/// A zone that this node has not heard of may have been made a moment ago.
const WAIT_FOR_NEWS: Duration = Duration::from_millis(100);

const STORE_IS_FAILING: &str = "the server's store is not working, so nobody can move between nodes: try again later";

pub(in crate::space) enum Purpose {
    Join {
        id: String,
        join: Join,
        request_id: u32,
        epoch: u32,
    },
    /// The rules have sent it to its new home.
    Transfer,
    /// This node is draining, and the player is in no zone.
    Shift,
}

enum Step {
    Halting,
    Waiting,
    /// With the number of the save.
    Offered(u64, Transfer),
}

pub(in crate::space) struct Passage {
    purpose: Purpose,
    step: Step,
    since: Instant,
}

#[derive(Default)]
pub(super) struct Departures {
    /// Those who may have a passage.
    pub(super) under_way: BTreeSet<PlayerKey>,
    /// By the number of the save.
    offers: VecDeque<(u64, PlayerKey)>,
    /// Those who have gone, while the store may still have this node as their holder.
    pub(super) gone: HashMap<String, Instant>,
}

impl Service {
    pub(in crate::space::service) fn begin_passage(&mut self, key: PlayerKey, purpose: Purpose) {
        self.set_passage(key, purpose, Step::Halting);
        self.tell(key, Answer::Halt(Urgency::Always));
    }

    pub(in crate::space::service) fn follow_halt(
        &mut self,
        key: PlayerKey,
        link: LinkId,
        last_request_id: Option<u32>,
    ) {
        let should_shift = self.should_shift(&self.roster.players[&key]);
        let Some(player) = self.roster.players.get_mut(&key).filter(|player| player.successor.is_none()) else {
            return;
        };
        player.last_request_id = last_request_id.unwrap_or(player.last_request_id);
        match player.passage.take().map(|passage| passage.purpose).or(should_shift.then_some(Purpose::Shift)) {
            Some(purpose) => {
                self.set_passage(key, purpose, Step::Waiting);
                self.advance_passage(key, Instant::now());
            }
            None => self.answer(link, Answer::CarryOn),
        }
    }

    pub(super) fn advance_passages(&mut self, now: Instant) {
        for key in self.peers().departures.under_way.clone() {
            self.advance_passage(key, now);
        }
    }

    pub(super) fn complete_passages(&mut self, through: u64) {
        while let Some((number, key)) = self.peers_mut().departures.offers.pop_front_if(|offer| offer.0 <= through) {
            let Some(player) = self.roster.players.get_mut(&key) else { continue };
            let passage = player.passage.take_if(|passage| matches!(passage.step, Step::Offered(n, _) if n == number));
            if let Some(Step::Offered(_, transfer)) = passage.map(|passage| passage.step) {
                let id = player.id.clone();
                log::debug!("{:?} goes to {}", player.name, transfer.address);
                self.tell(key, Answer::Moved(Box::new(transfer)));
                self.peers_mut().departures.gone.insert(id, Instant::now());
                self.let_go(key);
            }
        }
    }

    fn set_passage(&mut self, key: PlayerKey, purpose: Purpose, step: Step) {
        let passage = Some(Box::new(Passage { purpose, step, since: Instant::now() }));
        self.roster.players.entry(key).and_modify(|player| player.passage = passage);
        self.peers_mut().departures.under_way.insert(key);
    }

    fn advance_passage(&mut self, key: PlayerKey, now: Instant) {
        let found = self.roster.players.get(&key).and_then(|it| Some((it, it.caller?, it.passage.as_deref()?)));
        let Some((player, caller, Passage { purpose, step, since })) = found else {
            self.peers_mut().departures.under_way.remove(&key);
            return;
        };
        let waited = now.saturating_duration_since(*since);
        let site = match (step, purpose) {
            (Step::Halting, _) => return,
            (Step::Offered(..), _) if waited < WAIT_FOR_A_COMMIT => return,
            (Step::Offered(..), _) => return self.fail_passage(key, STORE_IS_FAILING.into()),
            (Step::Waiting, Purpose::Join { id, .. }) => self.locate(id),
            (Step::Waiting, Purpose::Transfer) => self.locate(&self.home_of(player).id),
            (Step::Waiting, Purpose::Shift) => self.refuge(player, caller.is_websocket),
        };
        match site {
            Site::There(incarnation, zone) => self.offer(key, incarnation, zone.clone(), caller.is_websocket),
            Site::Unsettled(_) if waited < WAIT_FOR_A_HOST => {}
            Site::Unsettled(zone) => {
                let detail = format!("zone {:?} is between hosts: try again", zone.id);
                let is_joining = matches!(purpose, Purpose::Join { .. });
                if is_joining && self.gives_up_on_home(key) {
                    self.end_passage(key);
                    self.turn_down_join(key, Error::new(Code::Unavailable, detail));
                } else {
                    self.fail_passage(key, detail);
                }
            }
            Site::Nowhere if waited < WAIT_FOR_NEWS => self.peers().cluster.leases.nudge(),
            site @ (Site::Here(_) | Site::Nowhere) => {
                let is_here = matches!(site, Site::Here(_));
                match self.end_passage(key) {
                    Some(Purpose::Join { id, join, request_id, epoch }) if is_here => {
                        self.roster.players.entry(key).and_modify(|player| player.bound_for = Some(id));
                        self.join(key, join, request_id, epoch);
                    }
                    Some(Purpose::Join { join, .. }) => self.answer_for_missing(key, &join),
                    Some(Purpose::Transfer) => self.send_home(key),
                    _ => self.tell(key, Answer::CarryOn),
                }
            }
        }
    }

    fn offer(&mut self, key: PlayerKey, incarnation: NodeIncarnation, zone: ZoneInfo, is_websocket: bool) {
        let address =
            self.peers().view.nodes.get(&incarnation).and_then(|node| node.address(is_websocket)).map(String::from);
        let Some(address) = address else {
            return self
                .fail_passage(key, format!("the node that hosts zone {:?} has no port for this client", zone.id));
        };
        if self.is_lease_failing() || self.store.progress().failure.is_some() {
            return self.fail_passage(key, STORE_IS_FAILING.into());
        }
        let Some(purpose) = self.end_passage(key) else { return };
        // It waits on where it arrives.
        self.pause_waiting(key);
        let player = &self.roster.players[&key];
        let (token, only_connection) = (tokens::mint(&player.id), matches!(purpose, Purpose::Shift));
        let luggage = luggage::pack(player, matches!(purpose, Purpose::Join { .. }).then_some(&zone.id));
        let offer = SessionChange::Offer { tokens: self.tokens.of(key), offer: tokens::hash(&token), luggage };
        let number = self.commit_with(key, offer);
        self.peers_mut().departures.offers.push_back((number, key));
        let transfer = Transfer { zone: Some(zone), address, token, only_connection };
        self.set_passage(key, purpose, Step::Offered(number, transfer));
    }

    fn end_passage(&mut self, key: PlayerKey) -> Option<Purpose> {
        self.roster.players.get_mut(&key)?.passage.take().map(|passage| passage.purpose)
    }

    /// An offer that is committed after all does no harm, since nobody will ever have its token.
    fn fail_passage(&mut self, key: PlayerKey, detail: String) {
        let (error, purpose) = (Error::new(Code::Unavailable, detail), self.end_passage(key));
        self.roster.players[&key].ticket.iter().for_each(|ticket| self.lobby.queues.enter(key, ticket));
        match purpose {
            Some(Purpose::Join { .. }) => self.tell(key, Answer::Refused(error)),
            Some(Purpose::Transfer) => {
                self.tell(key, Answer::Stranded(error));
                self.fall_back(key);
                self.send_home(key);
            }
            _ => self.tell(key, Answer::CarryOn),
        }
    }
}
