//! This node's part of the directory, and the operator's view of all of it.

use std::mem;

use sightgrid_cluster::wire::{Entry, Load, Waiter, entry::Body};

use super::luggage::invitee;
use crate::space::{NodeReport, service::Service};

impl Service {
    pub(in crate::space::service) fn publish_changes(&mut self) {
        let (rooms, waiters) = (mem::take(&mut self.lobby.changed), mem::take(&mut self.lobby.queues.changed));
        if self.peers.is_none() {
            return;
        }
        for id in rooms {
            let room =
                self.zones.find(&id).and_then(|zone| Some(self.lobby.doors.get(&zone)?.entry(self.zones.info(zone))));
            self.publish(id, room.map(Body::Room));
        }
        for key in waiters {
            let waiter = self.roster.players.get(&key).and_then(|player| {
                let ticket = player.ticket.as_ref().filter(|ticket| self.lobby.queues.has(key, ticket))?;
                Some(Waiter { player: Some(invitee(player)), ticket: Some(ticket.pack()), origin: self.origin_of(key) })
            });
            self.peers_mut().matchmaking.has_news = true;
            self.publish(format!("waiter:{}", key.0), waiter.map(Body::Waiter));
        }
    }

    pub(super) fn publish_load(&mut self) {
        let (players, rooms) = (self.roster.players.len() as u32, self.zones.instances() as u32);
        let load = Load { players, clients: self.roster.by_link.len() as u32, rooms };
        if self.peers().directory.load(self.peers().incarnation) != Some(load) {
            self.publish(":load".into(), Some(Body::Load(load)));
        }
    }

    fn publish(&mut self, key: String, body: Option<Body>) {
        let peers = self.peers_mut();
        if peers.is_alive {
            let entry = Entry { incarnation: peers.incarnation, key, body };
            peers.directory.set(entry.clone());
            peers.cluster.bus.set(entry);
        }
    }

    pub(in crate::space::service) fn report_nodes(&self) -> Vec<NodeReport> {
        let Some(peers) = &self.peers else { return Vec::new() };
        let mut reports = Vec::new();
        for (&incarnation, node) in &peers.view.nodes {
            let (card, load) = (&node.card, peers.directory.load(incarnation));
            let unhosted =
                card.offers.iter().filter(|it| it.lasting && peers.view.leases.get(it.name()) != Some(&incarnation));
            reports.push(NodeReport {
                name: card.name.clone(),
                is_this: incarnation == peers.incarnation,
                tcp: card.tcp.clone(),
                web: node.address(true).map(Into::into),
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
}
