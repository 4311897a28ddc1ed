//! What this node knows of the others. On a server that is no node it is empty, and so finds nothing.

use std::collections::VecDeque;

use sightgrid_cluster::{
    Directory, NodeEntries, NodeStatus, View,
    wire::{Offer, node_message::Body},
};
use sightgrid_protocol::ZoneInfo;
use sightgrid_store::NodeIncarnation;
use sightgrid_support::Transport;

use crate::{Health, ZoneKey};

pub(crate) enum ZoneLocation<'a> {
    Here(ZoneKey),
    There(NodeIncarnation, &'a ZoneInfo),
    /// A lasting zone that is between hosts, or whose host has fallen quiet.
    Unsettled(&'a ZoneInfo),
    Nowhere,
}

#[derive(Default)]
pub(crate) struct Peers {
    pub(crate) is_member: bool,
    /// This node's latest. Whatever is saved goes under it, even once it has ended, so that the store refuses that.
    pub(crate) incarnation: NodeIncarnation,
    pub(crate) is_alive: bool,
    pub(crate) health: Health,
    /// The nodes and their zones, as PostgreSQL last had them.
    pub(crate) view: View,
    /// The nodes' loads, rooms and waiting players, as Redis last had them.
    pub(crate) directory: Directory,
    /// Messages wait here until the rooms that they speak of have been published.
    pub(crate) outgoing: VecDeque<(Option<NodeIncarnation>, Body)>,
    last_call: u64,
}

impl Peers {
    pub(crate) fn is_current(&self, incarnation: NodeIncarnation) -> bool {
        self.is_alive && incarnation == self.incarnation
    }

    pub(crate) fn is_lease_failing(&self) -> bool {
        self.is_member && (!self.is_alive || self.health.is_lease_failing)
    }

    /// Returns a number by which to know the answer to a message.
    pub(crate) fn next_call(&mut self) -> u64 {
        self.last_call += 1;
        self.last_call
    }

    /// The node may be this one.
    pub(crate) fn send(&mut self, to: NodeIncarnation, body: Body) {
        self.outgoing.push_back((Some(to), body));
    }

    /// Sends to all the other nodes.
    pub(crate) fn broadcast(&mut self, body: Body) {
        if self.is_member {
            self.outgoing.push_back((None, body));
        }
    }

    /// Returns the URL at which a client with this transport reaches the node.
    pub(crate) fn address(&self, node: NodeIncarnation, transport: Transport) -> Option<&str> {
        self.view.nodes.get(&node)?.address(transport)
    }

    /// Finds a zone that is not running on this node.
    pub(crate) fn locate(&self, id: &str) -> ZoneLocation<'_> {
        if let Some(&holder) = self.view.leases.get(id)
            && let Some(node) = self.view.nodes.get(&holder)
        {
            return match node.offer(id).and_then(|offer| offer.zone.as_ref()) {
                Some(info) if holder == self.incarnation || node.is_quiet => ZoneLocation::Unsettled(info),
                Some(info) => ZoneLocation::There(holder, info),
                None => ZoneLocation::Nowhere,
            };
        }
        if let Some((host, room)) = self.directory.room(id)
            && host != self.incarnation
            && let Some(info) = &room.zone
        {
            return ZoneLocation::There(host, info);
        }
        match self.view.heir(id).and_then(|(_, offer)| offer.zone.as_ref()) {
            Some(info) => ZoneLocation::Unsettled(info),
            None => ZoneLocation::Nowhere,
        }
    }

    pub(crate) fn other_nodes(&self) -> impl Iterator<Item = &NodeEntries> {
        self.directory.nodes().filter(|&(node, _)| node != self.incarnation).map(|(_, entries)| entries)
    }

    /// Finds a template by name, or without one the first that clients may create.
    pub(crate) fn room_template(&self, name: &str) -> Option<&Offer> {
        let mut offers = self.reachable().flat_map(|(_, node)| &node.card.offers);
        offers.find(|offer| offer.rooms && (name.is_empty() || offer.name() == name))
    }

    /// The one node that makes a template's matches and places its bookings, so that none is made twice.
    pub(crate) fn coordinator(&self, template: &str) -> Option<NodeIncarnation> {
        self.reachable().find(|(_, node)| node.offer(template).is_some()).map(|(incarnation, _)| incarnation)
    }

    /// Picks the host for a new room, among the nodes whose offer of the template suits. This node wins a tie, and one
    /// that is draining is a last resort.
    pub(crate) fn least_loaded(&self, template: &str, suits: fn(&Offer) -> bool) -> Option<NodeIncarnation> {
        let load = |node| self.directory.load(node).map_or(0, |load| load.players + load.rooms);
        let suitable = self.reachable().filter(|(_, status)| status.offer(template).is_some_and(suits));
        let best = suitable.min_by_key(|&(node, status)| (status.is_draining, load(node), node != self.incarnation));
        best.map(|(node, _)| node)
    }

    /// The nodes that a message would reach, this one among them. The oldest comes first.
    fn reachable(&self) -> impl Iterator<Item = (NodeIncarnation, &NodeStatus)> {
        let heard = self.directory.nodes().filter_map(|(node, _)| Some((node, self.view.nodes.get(&node)?)));
        heard.filter(|&(node, status)| node == self.incarnation || !(self.health.is_bus_down || status.is_quiet))
    }
}
