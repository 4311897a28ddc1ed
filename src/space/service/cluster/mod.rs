//! What the space does besides, as one node of a cluster. Nothing here waits for PostgreSQL or Redis.

mod arrivals;
mod bookings;
mod creations;
mod departures;
mod draining;
mod luggage;
mod matches;
mod peers;
mod publishing;
mod releases;
mod visitors;

use std::time::Instant;

pub(super) use self::{arrivals::Proof, departures::Purpose};
pub(in crate::space) use self::{departures::Passage, peers::Peers};
use sightgrid_cluster::{
    Notice,
    wire::{self, NodeMessage, node_message::Body},
};
use sightgrid_store::NodeIncarnation;
use sightgrid_zone::Post;

use super::{Service, whereabouts::Site};
use crate::{
    protocol::disconnect::Reason,
    space::{Answer, lobby::Lobby, saved},
};

impl Service {
    pub(super) fn peers(&self) -> &Peers {
        self.peers.as_ref().expect("only a node does this")
    }

    fn peers_mut(&mut self) -> &mut Peers {
        self.peers.as_mut().expect("only a node does this")
    }

    pub(super) fn is_lease_failing(&self) -> bool {
        self.peers.as_ref().is_some_and(|peers| !peers.is_alive || peers.cluster.leases.is_failing())
    }

    pub(super) fn follow_cluster(&mut self, notice: Notice) {
        let (is_stopping, peers) = (self.shutdown.is_some(), self.peers_mut());
        match notice {
            Notice::Began(incarnation) => {
                (peers.incarnation, peers.is_alive) = (incarnation, true);
                self.store.begin_incarnation(incarnation);
                self.zones.skip_id_blocks();
                self.publish_load();
            }
            Notice::Ended(incarnation) => self.lose_incarnation(incarnation),
            Notice::View(view) => {
                peers.directory.retain(|incarnation| !view.has_ended(incarnation));
                peers.view = view;
                self.follow_view();
            }
            Notice::Granted(incarnation, zone, state) if peers.is_current(incarnation) && !is_stopping => {
                log::info!("this node hosts zone {zone:?}");
                self.zones.open(&zone, saved::unpack(state.components));
                self.follow_view();
            }
            Notice::Granted(..) => {}
            Notice::NodeMessage(node_message) => self.read(*node_message),
            Notice::DirectoryLost => peers.directory.retain(|incarnation| incarnation == peers.incarnation),
        }
    }

    pub(super) fn do_cluster_chores(&mut self, now: Instant) {
        if self.peers.is_some() {
            self.retry_logins(now);
            self.advance_passages(now);
            self.release_departed(now);
            self.end_visits(now);
            self.give_up_on_creations(now);
            self.answer_bookings(now);
            self.make_cluster_matches(now);
            self.drain();
            self.roster.drop_seatless_stand_ins();
            self.publish_load();
        }
    }

    /// Every save up to the one with this number is committed.
    pub(super) fn follow_commits(&mut self, through: u64) {
        if self.peers.is_some() {
            self.give_up_vacated(through);
            self.complete_passages(through);
        }
    }

    pub(super) fn send_post(&mut self, to: Option<String>, post: Post) {
        self.zones.deliver(to.as_deref(), &post);
        let host = match to.as_deref().map(|id| self.locate(id)) {
            None if self.peers.is_some() => None,
            Some(Site::There(incarnation, _)) => Some(incarnation),
            _ => return,
        };
        self.send(host, Body::Post(wire::Post { from: post.from, to, message: Some(post.message) }));
    }

    /// All that this incarnation held may be other nodes' by now, so nothing of it is kept, and nothing more is saved.
    pub(super) fn lose_incarnation(&mut self, incarnation: NodeIncarnation) {
        if !self.peers().is_current(incarnation) {
            return;
        }
        let (players, zones) = (self.roster.players.len(), self.zones.len());
        log::error!("the cluster has given up on this node, so it drops its {players} players and {zones} zones");
        for link in self.logouts.take_all().into_iter().chain(self.roster.by_link.keys().copied()) {
            let detail = "this node has lost its place in the cluster: log in again".into();
            self.answer(link, Answer::End(Reason::ShuttingDown, detail));
        }
        self.zones.drop_all();
        self.roster.clear();
        (self.lobby, self.tokens, self.away, self.away_by_origin, self.receipts) =
            (Lobby::default(), Default::default(), Default::default(), Default::default(), Default::default());
        if let Some(shutdown) = &mut self.shutdown {
            shutdown.abandon();
        }
        self.peers_mut().end_incarnation();
    }

    /// To all the other nodes, or to one, which may be this.
    fn send(&mut self, to: Option<NodeIncarnation>, body: Body) {
        // Whoever reads the message must be able to find the rooms that it speaks of.
        self.publish_changes();
        self.peers().send(to, body);
    }

    fn read(&mut self, NodeMessage { from, to, body }: NodeMessage) {
        let peers = self.peers_mut();
        let is_for_this = to.map_or(from != peers.incarnation, |to| to == peers.incarnation);
        // A message from a later release may have a body that this one does not know.
        let Some(body) = body.filter(|_| is_for_this) else { return };
        match body {
            Body::Nudge(_) => peers.cluster.leases.nudge(),
            Body::Ended(incarnation) => {
                peers.cluster.leases.nudge();
                // While the lease holds it cannot be true, and PostgreSQL has the last word anyway.
                if peers.is_current(incarnation) && peers.cluster.leases.has_lapsed() {
                    peers.cluster.leases.retire(incarnation);
                    self.lose_incarnation(incarnation);
                }
            }
            _ if peers.view.has_ended(from) => {}
            Body::Entries(entries) => {
                peers.matchmaking.has_news |= !entries.entries.is_empty();
                peers.directory.hear(from, entries);
            }
            _ if !peers.is_alive => {}
            Body::Post(wire::Post { from, to, message }) => {
                self.zones.deliver(to.as_deref(), &Post { from, message: message.unwrap_or_default() });
            }
            Body::Takeover(takeover) => self.receive_takeover(from, takeover),
            Body::Reception(reception) => self.receive_reception(from, reception),
            Body::Farewell(farewell) => self.receive_farewell(from, &farewell),
            // A room that opened now would never be asked for its last snapshot.
            _ if self.shutdown.is_some() => {}
            Body::Creation(creation) => self.receive_creation(from, creation),
            Body::Created(created) => self.receive_created(from, created),
            Body::Match(found) => self.receive_match(found.waiters),
            Body::Matched(matched) => self.receive_matched(from, matched),
            Body::Booking(booking) => self.receive_booking(booking),
            Body::Booked(booked) => self.receive_booked(booked),
            Body::Release(release) => self.receive_release(&release),
        }
    }
}
