//! This node's part of the directory, and the operator's view of all of it.

use serde::Serialize;
use sightgrid_cluster::wire::{Entry, Load, entry::Body};
use sightgrid_support::Transport;

use crate::{Effect, NodeCommand, node::Node, peers::Peers};

#[derive(Serialize)]
pub struct NodeReport {
    name: String,
    is_this: bool,
    tcp: String,
    web: Option<String>,
    admin: Option<String>,
    draining: bool,
    /// These three are from the directory.
    players: Option<u32>,
    clients: Option<u32>,
    rooms: Option<u32>,
    zones: Vec<String>,
    standing_by: Vec<String>,
}

/// Returns whether anybody has entered or left a queue.
pub(super) fn publish_changes(node: &mut Node) -> bool {
    let changes = node.lobby.take_changes();
    for id in changes.rooms {
        let room = node.lobby.room_entry(&node.cx, &id);
        publish(node, id, room.map(Body::Room));
    }
    for &key in &changes.waiters {
        publish(node, format!("waiter:{}", key.0), node.lobby.waiter_entry(key).map(Body::Waiter));
    }
    !changes.waiters.is_empty()
}

pub(super) fn publish_load(node: &mut Node) {
    let load = Load {
        players: node.lobby.members() as u32,
        clients: node.sessions.connections(),
        rooms: node.cx.zones.instances() as u32,
    };
    if node.cx.peers.directory.load(node.cx.peers.incarnation) != Some(load) {
        publish(node, ":load".into(), Some(Body::Load(load)));
    }
}

fn publish(node: &mut Node, key: String, body: Option<Body>) {
    let peers = &mut node.cx.peers;
    if peers.is_alive {
        let entry = Entry { incarnation: peers.incarnation, key, body };
        peers.directory.set(entry.clone());
        node.cx.emit(Effect::Node(NodeCommand::Publish(Box::new(entry))));
    }
}

pub(crate) fn report_nodes(peers: &Peers) -> Vec<NodeReport> {
    let mut reports = Vec::new();
    for (&incarnation, node) in &peers.view.nodes {
        let (card, load) = (&node.card, peers.directory.load(incarnation));
        let unhosted =
            card.offers.iter().filter(|it| it.lasting && peers.view.leases.get(it.name()) != Some(&incarnation));
        reports.push(NodeReport {
            name: card.name.clone(),
            is_this: incarnation == peers.incarnation,
            tcp: card.tcp.clone(),
            web: node.address(Transport::WebSocket).map(Into::into),
            admin: Some(card.admin.clone()).filter(|address| !address.is_empty()),
            draining: node.is_draining,
            players: load.map(|load| load.players),
            clients: load.map(|load| load.clients),
            rooms: load.map(|load| load.rooms),
            zones: peers.view.zones_of(incarnation).map(Into::into).collect(),
            standing_by: unhosted.map(|offer| offer.name().into()).collect(),
        });
    }
    reports.sort_by(|a, b| a.name.cmp(&b.name));
    reports
}
