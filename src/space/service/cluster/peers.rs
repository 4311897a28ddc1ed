//! What this node knows of the cluster, and what it is waiting to hear from it.

use sightgrid_cluster::{
    Cluster, Directory, Node, NodeEntries, Notice, View,
    wire::{NodeMessage, Offer, node_message::Body},
};
use sightgrid_store::NodeIncarnation;

use super::{
    arrivals::Arrivals, bookings::Bookings, creations::Creations, departures::Departures, draining::Draining,
    matches::Matchmaking, visitors::Visits,
};
use crate::space::{Event, SpaceHandle, service::whereabouts::Site};

pub(in crate::space) struct Peers {
    pub(in crate::space) cluster: Cluster,
    pub(in crate::space) desk: SpaceHandle,
    /// This node's latest. Whatever is saved goes under it, even once it has ended, so that the store refuses that.
    pub(in crate::space) incarnation: NodeIncarnation,
    pub(super) is_alive: bool,
    pub(super) view: View,
    pub(super) directory: Directory,
    pub(super) arrivals: Arrivals,
    pub(super) departures: Departures,
    pub(super) visits: Visits,
    pub(super) creations: Creations,
    pub(super) matchmaking: Matchmaking,
    pub(super) bookings: Bookings,
    pub(super) draining: Draining,
    last_call: u64,
}

impl Peers {
    pub(in crate::space) fn new(cluster: Cluster, desk: SpaceHandle) -> Self {
        let (view, directory, arrivals, departures, visits, creations, matchmaking, bookings, draining) =
            Default::default();
        Self {
            cluster,
            desk,
            incarnation: 0,
            is_alive: false,
            view,
            directory,
            arrivals,
            departures,
            visits,
            creations,
            matchmaking,
            bookings,
            draining,
            last_call: 0,
        }
    }

    pub(super) fn is_current(&self, incarnation: NodeIncarnation) -> bool {
        self.is_alive && incarnation == self.incarnation
    }

    /// Logins that are under way go on, and so do visits to other nodes' sessions.
    pub(super) fn end_incarnation(&mut self) {
        self.is_alive = false;
        self.directory.retain(|incarnation| incarnation != self.incarnation);
        self.draining.vacated.clear();
        (self.departures, self.creations, self.matchmaking, self.bookings) = Default::default();
    }

    /// By which to know the answer to a message.
    pub(super) fn next_call(&mut self) -> u64 {
        self.last_call += 1;
        self.last_call
    }

    pub(super) fn send(&self, to: Option<NodeIncarnation>, body: Body) {
        match to.map(|incarnation| (incarnation, self.view.nodes.get(&incarnation))) {
            None => self.cluster.bus.send(None, body),
            Some((incarnation, _)) if incarnation == self.incarnation => {
                self.desk.tell(Event::Cluster(Notice::NodeMessage(Box::new(NodeMessage {
                    from: incarnation,
                    to,
                    body: Some(body),
                }))));
            }
            Some((incarnation, Some(node))) => self.cluster.bus.send(Some((incarnation, &node.card.name)), body),
            Some((_, None)) => {}
        }
    }

    /// For a zone that is not running here.
    pub(in crate::space::service) fn locate(&self, id: &str) -> Option<Site<'_>> {
        if let Some((&incarnation, node)) =
            self.view.leases.get(id).and_then(|incarnation| self.view.nodes.get_key_value(incarnation))
        {
            let info = node.offer(id)?.zone.as_ref()?;
            return Some(if incarnation == self.incarnation || node.is_quiet {
                Site::Unsettled(info)
            } else {
                Site::There(incarnation, info)
            });
        }
        if let Some((incarnation, room)) =
            self.directory.room(id).filter(|&(incarnation, _)| incarnation != self.incarnation)
        {
            return Some(Site::There(incarnation, room.zone.as_ref()?));
        }
        self.view.heir(id).and_then(|(_, offer)| offer.zone.as_ref()).map(Site::Unsettled)
    }

    pub(in crate::space) fn other_nodes(&self) -> impl Iterator<Item = &NodeEntries> {
        self.directory
            .nodes()
            .filter(|&(incarnation, _)| incarnation != self.incarnation)
            .map(|(_, node_entries)| node_entries)
    }

    /// By name, or without one the first that clients may create.
    pub(in crate::space) fn room_template(&self, name: &str) -> Option<&Offer> {
        let mut offers = self.reachable().flat_map(|(_, node)| &node.card.offers);
        offers.find(|offer| offer.rooms && (name.is_empty() || offer.name() == name))
    }

    /// The one node that makes a template's matches and places its bookings, so that none is made twice.
    pub(super) fn coordinator(&self, template: &str) -> Option<NodeIncarnation> {
        self.reachable().find(|(_, node)| node.offer(template).is_some()).map(|(incarnation, _)| incarnation)
    }

    /// This node wins a tie, and one that is draining is a last resort.
    pub(super) fn least_loaded(&self, suits: impl Fn(&Node) -> bool) -> Option<NodeIncarnation> {
        let load = |incarnation| self.directory.load(incarnation).map_or(0, |load| load.players + load.rooms);
        let suitable = self.reachable().filter(|(_, node)| suits(node));
        suitable
            .min_by_key(|&(incarnation, node)| (node.is_draining, load(incarnation), incarnation != self.incarnation))
            .map(|(incarnation, _)| incarnation)
    }

    /// The nodes that a message would reach, this one among them. Oldest first.
    fn reachable(&self) -> impl Iterator<Item = (NodeIncarnation, &Node)> {
        let is_up = self.cluster.bus.is_up();
        let heard = self
            .directory
            .nodes()
            .filter_map(|(incarnation, _)| Some((incarnation, self.view.nodes.get(&incarnation)?)));
        heard.filter(move |&(incarnation, node)| incarnation == self.incarnation || (is_up && !node.is_quiet))
    }
}
