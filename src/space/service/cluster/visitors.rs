//! A login to a session that is in a zone on another node, which it must not leave.
//!
//! The holder treats the visitor as one more connection, whose answers go by message. That takes the session over as any
//! login would, and the visitor's first request then sends it to the holder. A session that is in no zone moves instead.

use std::{
    collections::HashMap,
    net::Ipv4Addr,
    time::{Duration, Instant},
};

use sightgrid_cluster::wire::{Farewell, Link, Reception, Takeover, node_message::Body, reception::Word};
use sightgrid_store::{NodeIncarnation, SessionChange};
use sightgrid_support::LinkId;
use sightgrid_zone::PlayerKey;

use super::arrivals::{Proof, Seeker};
use crate::{
    protocol::{Disconnect, LoggedIn, Transfer, disconnect::Reason},
    space::{Answer, GameVersion, Request, roster::Caller, service::Service, tokens},
};

/// After this the visitor counts as having dropped, in case its node has died or a message was lost.
const MAX_VISIT: Duration = Duration::from_secs(60);

/// No event loop has it.
const LANE_OF_VISITORS: u16 = u16::MAX;

/// A connection here, to a session elsewhere.
struct Visitor {
    holder: NodeIncarnation,
    logged_in: LoggedIn,
    is_websocket: bool,
}

/// A connection elsewhere, to a session here.
struct Visit {
    incarnation: NodeIncarnation,
    link: Link,
    player: String,
    until: Instant,
}

#[derive(Default)]
pub(super) struct Visits {
    visitors: HashMap<LinkId, Visitor>,
    visits: HashMap<LinkId, Visit>,
}

pub(super) fn is_visiting(caller: &Caller) -> bool {
    caller.link.lane == LANE_OF_VISITORS
}

fn pack(LinkId { lane, index, generation }: LinkId) -> Option<Link> {
    Some(Link { lane: lane.into(), index, generation })
}

/// On the visitor's node.
impl Service {
    pub(super) fn ask_for_takeover(&mut self, holder: NodeIncarnation, caller: Caller, seeker: &Seeker) {
        let takeover = Takeover {
            link: pack(caller.link),
            player: seeker.player.clone(),
            token: if let Proof::Token(token) = &seeker.proof { Some(token.clone()) } else { None },
            resumable: caller.resumable,
            game_version: caller.game_version.to_vec(),
            origin: caller.origin.to_string(),
            is_exempt: caller.is_exempt,
            attempt: caller.attempt,
        };
        self.send(Some(holder), Body::Takeover(takeover));
    }

    pub(super) fn receive_reception(&mut self, holder: NodeIncarnation, Reception { link, player, word }: Reception) {
        let Link { lane, index, generation } = link.unwrap_or_default();
        let (id, peers) = (LinkId { lane: lane as u16, index, generation }, self.peers_mut());
        let seeker = peers.arrivals.seekers.get_mut(&id).filter(|seeker| seeker.asked == Some(holder));
        let Some(word) = word else { return seeker.map_or((), |seeker| seeker.asked = None) };
        let caller = seeker.is_some().then(|| self.logins.withdraw(id)).flatten();
        match (word, caller) {
            (Word::LoggedIn(logged_in), Some(Caller { is_websocket, .. })) => {
                // A visitor's requests never reach a zone, so it needs no key.
                self.answer(id, Answer::LoggedIn(PlayerKey(0), logged_in.clone()));
                self.peers_mut().visits.visitors.insert(id, Visitor { holder, logged_in, is_websocket });
            }
            (Word::LoggedIn(_), None) => {
                self.send(Some(holder), Body::Farewell(Farewell { link, player, logged_out: false }));
            }
            (Word::Refused(error), Some(_)) => self.answer(id, Answer::Refused(error)),
            (Word::Refused(_), None) => {}
            (Word::Ended(end), caller) => {
                let was_visiting = self.peers_mut().visits.visitors.remove(&id).is_some();
                if self.logouts.remove(id) || caller.is_some() || was_visiting {
                    self.answer(id, Answer::End(end.reason(), end.detail));
                }
            }
        }
    }

    pub(in crate::space::service) fn is_visitor(&self, link: LinkId) -> bool {
        self.peers.as_ref().is_some_and(|peers| peers.visits.visitors.contains_key(&link))
    }

    pub(in crate::space::service) fn serve_visitor(&mut self, link: LinkId, request: Request) {
        let Some(Visitor { holder, logged_in, is_websocket }) = self.peers_mut().visits.visitors.remove(&link) else {
            return;
        };
        let LoggedIn { zone, token, player_id: player, .. } = logged_in;
        // If the holder has gone, the token claims the session here.
        let nodes = &self.peers().view.nodes;
        let address =
            nodes.get(&holder).or(nodes.get(&self.peers().incarnation)).and_then(|node| node.address(is_websocket));
        let (logged_out, only_connection) =
            (matches!(request, Request::Logout), !matches!(request, Request::Join { .. }));
        if logged_out && nodes.contains_key(&holder) {
            self.logouts.add(link, None, String::new(), Instant::now());
            return self.send(Some(holder), Body::Farewell(Farewell { link: pack(link), player, logged_out }));
        }
        let answer = match (request, address) {
            (Request::Logout | Request::Disconnected { .. }, _) => Answer::End(Reason::LoggedOut, "logged out".into()),
            (_, Some(address)) => {
                let transfer = Transfer { zone, address: address.into(), token, only_connection };
                return self.answer(link, Answer::Moved(Box::new(transfer)));
            }
            (_, None) => Answer::End(Reason::ShuttingDown, "the session's node cannot be reached: log in again".into()),
        };
        self.send(Some(holder), Body::Farewell(Farewell { link: pack(link), player, logged_out }));
        self.answer(link, answer);
    }
}

/// On the holder's.
impl Service {
    pub(super) fn receive_takeover(&mut self, incarnation: NodeIncarnation, takeover: Takeover) {
        let Takeover { link, player, token, resumable, game_version, origin, is_exempt, attempt } = takeover;
        // The store would refuse such text, and every save that it was merged with.
        if !tokens::is_player_id(player.as_bytes()) {
            return;
        }
        // Without the store, the visitor's new token would be good nowhere else, and this node may be about to go.
        let Some(key) = self.roster.find(&player).filter(|_| !self.is_lease_failing()) else {
            if self.roster.find(&player).is_none() && !self.peers().arrivals.claims.contains_key(&player) {
                self.change_session(&player, SessionChange::Abandon);
            }
            return self.send(Some(incarnation), Body::Reception(Reception { link, player, word: None }));
        };
        let (peers, until) = (self.peers_mut(), Instant::now() + MAX_VISIT);
        let call = peers.next_call();
        let id = LinkId { lane: LANE_OF_VISITORS, index: call as u32, generation: (call >> 32) as u32 };
        peers.visits.visits.insert(id, Visit { incarnation, link: link.unwrap_or_default(), player, until });
        let (origin, game_version) =
            (origin.parse().unwrap_or(Ipv4Addr::UNSPECIFIED.into()), GameVersion::from_bytes(&game_version));
        let caller = Caller {
            link: id,
            resumable,
            address: origin,
            origin,
            is_exempt,
            game_version,
            is_websocket: false,
            attempt,
        };
        match token {
            Some(token) => self.resume(caller, &token),
            None => self.take_over_anew(key, caller),
        }
    }

    pub(in crate::space::service) fn relay(&mut self, id: LinkId, answer: Answer) {
        let Some(visit) = self.peers().visits.visits.get(&id) else { return };
        let (incarnation, link, player) = (visit.incarnation, Some(visit.link), visit.player.clone());
        let word = match answer {
            Answer::LoggedIn(key, logged_in) => match self.roster.players.get(&key) {
                Some(it)
                    if it.zone.is_none() && it.successor.is_none() && it.caller.is_some_and(|it| it.link == id) =>
                {
                    self.park(key);
                    None
                }
                _ => Some(Word::LoggedIn(logged_in)),
            },
            Answer::Refused(error) => Some(Word::Refused(error)),
            Answer::End(reason, detail) => Some(Word::Ended(Disconnect::new(reason, detail))),
            // The session's next connection is told again.
            _ => return,
        };
        if !matches!(word, Some(Word::LoggedIn(_))) {
            self.end_visit(id);
        }
        self.send(Some(incarnation), Body::Reception(Reception { link, player, word }));
    }

    pub(super) fn receive_farewell(&mut self, incarnation: NodeIncarnation, farewell: &Farewell) {
        let Some(player) = self.roster.find(&farewell.player).map(|key| &self.roster.players[&key]) else { return };
        let is_theirs = |id: &LinkId| {
            self.peers()
                .visits
                .visits
                .get(id)
                .is_some_and(|it| it.incarnation == incarnation && Some(it.link) == farewell.link)
        };
        if let Some(id) = player.caller.into_iter().chain(player.successor).map(|caller| caller.link).find(is_theirs) {
            if farewell.logged_out {
                // The visit lasts until the answer has been relayed, which waits for the last save.
                self.handle(id, Request::Logout);
            } else {
                self.end_visit(id);
            }
        }
    }

    pub(super) fn end_visits(&mut self, now: Instant) {
        let peers = self.peers();
        let over = peers.visits.visits.iter().filter(|(_, it)| it.until <= now || peers.view.has_ended(it.incarnation));
        for id in over.map(|(&id, _)| id).collect::<Vec<_>>() {
            self.end_visit(id);
        }
    }

    fn end_visit(&mut self, id: LinkId) {
        self.peers_mut().visits.visits.remove(&id);
        self.handle(id, Request::Disconnected { last_request_id: None });
    }
}
