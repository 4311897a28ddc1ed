//! Gives zones up to better hosts, and empties a node that is draining.

use std::{collections::VecDeque, mem};

use sightgrid_support::Transport;
use sightgrid_zone::PlayerKey;

use super::claims;
use crate::{
    Answer, Effect, NodeCommand, Urgency,
    context::VISITORS_LANE,
    node::Node,
    peers::ZoneLocation,
    session::{Link, Place, Session},
};

#[derive(Default)]
pub(super) struct Drain {
    /// Zones that have closed here, each with the number of the save that must be committed before its lease goes.
    vacated: VecDeque<(u64, String)>,
    /// The node is draining, and has nothing more that it can move.
    pub(super) is_done: bool,
}

impl Drain {
    pub(super) fn note_vacated(&mut self, node: &mut Node) {
        for zone in mem::take(&mut node.vacated) {
            self.vacated.push_back((node.cx.flush_saves(), zone));
        }
    }

    /// Every save up to the one with this number is committed.
    pub(super) fn give_up_leases(&mut self, node: &mut Node, through: u64) {
        while let Some((_, zone)) = self.vacated.pop_front_if(|(number, _)| *number <= through) {
            node.cx.emit(Effect::Node(NodeCommand::GiveUpLease(node.cx.peers.incarnation, zone)));
        }
    }

    pub(super) fn poll(&mut self, node: &mut Node, is_claiming: bool) {
        self.is_done = false;
        if !node.is_draining {
            return;
        }
        let idle: Vec<_> = node.sessions.iter().map(|(key, _)| key).filter(|&key| should_move(node, key)).collect();
        for &key in &idle {
            match node.sessions[key].link() {
                Link::Connected(_) => node.tell(key, Answer::Halt(Urgency::IfIdle)),
                _ => claims::release(node, key),
            }
        }
        let (peers, zones) = (&node.cx.peers, &node.cx.zones);
        let is_known = peers.view.nodes.get(&peers.incarnation).is_some_and(|own| own.is_draining);
        let has_moving_zones =
            zones.is_any_vacating() || peers.view.zones_of(peers.incarnation).any(|id| zones.find(id).is_none());
        let is_migrating = node.sessions.iter().any(|(_, session)| matches!(session.place, Place::Migrating(_)));
        let has_moving_players = !idle.is_empty() || is_migrating || is_claiming;
        self.is_done = (is_known && !has_moving_zones && !has_moving_players) || peers.is_lease_failing();
    }
}

pub(super) fn vacate_for_better_hosts(node: &mut Node) {
    let (peers, zones) = (&node.cx.peers, &mut node.cx.zones);
    for id in peers.view.zones_of(peers.incarnation) {
        if let Some(zone) = zones.find(id)
            && peers.view.has_better_host(id, peers.incarnation)
        {
            log::info!("this node hands zone {id:?} over to another");
            zones.vacate(zone);
        }
    }
}

/// Whether the node is draining, and the session has nothing to stay for and somewhere to go.
pub(super) fn should_move(node: &Node, key: PlayerKey) -> bool {
    let session = &node.sessions[key];
    let is_idle = matches!(session.place, Place::Outside) && !node.lobby.has_reservation(key);
    let is_settled = match session.link() {
        Link::Connected(connection) => connection.link.lane != VISITORS_LANE,
        Link::Away { .. } => true,
        Link::Replacing { .. } | Link::Gone => false,
    };
    node.is_draining
        && is_idle
        && is_settled
        && session.unconfirmed_detaches == 0
        && !node.cx.peers.is_lease_failing()
        && matches!(destination(node, session), ZoneLocation::There(..) | ZoneLocation::Unsettled(_))
}

/// The node of the zone that the session would join, if that can take it.
pub(super) fn destination<'a>(node: &'a Node, session: &Session) -> ZoneLocation<'a> {
    let transport = session.link().current().map_or(Transport::Tcp, |connection| connection.transport);
    let nodes = &node.cx.peers.view.nodes;
    let takes_it = |host| nodes.get(&host).is_some_and(|it| it.takes_work() && it.address(transport).is_some());
    match node.cx.locate(session.bound_for.as_ref().unwrap_or(&node.home_of(session).id)) {
        ZoneLocation::There(host, _) if !takes_it(host) => ZoneLocation::Nowhere,
        location => location,
    }
}
