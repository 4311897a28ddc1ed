//! Gives zones up to better hosts, and empties a node that is draining.

use std::{collections::VecDeque, time::Instant};

use crossbeam_channel::Sender;
use sightgrid_store::Changes;

use crate::space::{
    Answer, Urgency,
    roster::Player,
    service::{Service, whereabouts::Site},
};

#[derive(Default)]
pub(super) struct Draining {
    /// Zones that have closed here, each with the number of the save that must be committed before its lease goes.
    pub(super) vacated: VecDeque<(u64, String)>,
    /// The node is to stop, and this is told once there is no more to move.
    done: Option<Sender<()>>,
}

impl Service {
    pub(in crate::space::service) fn set_draining(&mut self, is_draining: bool) {
        self.is_draining = is_draining;
        self.peers.iter().for_each(|peers| peers.cluster.leases.set_draining(is_draining));
    }

    pub(in crate::space::service) fn begin_hand_over(&mut self, done: Sender<()>) {
        self.set_draining(true);
        self.peers_mut().draining.done = Some(done);
    }

    pub(super) fn follow_view(&mut self) {
        let peers = self.peers();
        let unwanted =
            peers.view.zones_of(peers.incarnation).filter(|zone| peers.view.has_better_host(zone, peers.incarnation));
        for zone in unwanted.filter_map(|id| self.zones.find(id)).collect::<Vec<_>>() {
            log::info!("this node hands zone {:?} over to another", self.zones.info(zone).id);
            self.zones.vacate(zone);
        }
        self.advance_passages(Instant::now());
    }

    pub(in crate::space::service) fn give_up_when_saved(&mut self, zone: String) {
        let number = self.commit(Changes::default());
        self.peers_mut().draining.vacated.push_back((number, zone));
    }

    pub(super) fn give_up_vacated(&mut self, through: u64) {
        let peers = self.peers_mut();
        while let Some((_, zone)) = peers.draining.vacated.pop_front_if(|(number, _)| *number <= through) {
            peers.cluster.leases.give_up(peers.incarnation, zone);
        }
    }

    pub(super) fn drain(&mut self) {
        if !self.is_draining {
            return;
        }
        let idle = self.roster.players.iter().filter(|(_, player)| self.should_shift(player));
        let idle: Vec<_> = idle.map(|(&key, player)| (key, player.caller.is_some())).collect();
        for &(key, is_connected) in &idle {
            if is_connected { self.tell(key, Answer::Halt(Urgency::IfIdle)) } else { self.park(key) }
        }
        let peers = self.peers();
        let is_known = peers.view.nodes.get(&peers.incarnation).is_some_and(|node| node.is_draining);
        let is_moving = self.zones.is_any_vacating()
            || peers.view.zones_of(peers.incarnation).any(|zone| self.zones.find(zone).is_none())
            || !(idle.is_empty() && peers.departures.under_way.is_empty() && peers.arrivals.claims.is_empty());
        if (is_known && !is_moving) || self.is_lease_failing() {
            self.peers_mut().draining.done.take().map(|done| done.send(()));
        }
    }

    /// Whether the player has nothing to stay for, and somewhere to go.
    pub(super) fn should_shift(&self, player: &Player) -> bool {
        let is_idle = player.zone.is_none() && player.passage.is_none() && player.reservation.is_none();
        let is_settled = player.successor.is_none() && player.detaching == 0 && !player.is_stand_in;
        let is_websocket = player.caller.is_some_and(|caller| caller.is_websocket);
        self.is_draining
            && is_idle
            && is_settled
            && player.caller.is_none_or(|caller| caller.link.lane() < self.post.len())
            && matches!(self.refuge(player, is_websocket), Site::There(..) | Site::Unsettled(_))
            && !self.is_lease_failing()
    }

    /// The node of the zone that it would join, if that can take it.
    pub(super) fn refuge(&self, player: &Player, is_websocket: bool) -> Site<'_> {
        let site = self.locate(player.bound_for.as_ref().unwrap_or(&self.home_of(player).id));
        let takes_it = |incarnation| {
            self.peers()
                .view
                .nodes
                .get(&incarnation)
                .is_some_and(|node| node.takes_work() && node.address(is_websocket).is_some())
        };
        match site {
            Site::There(incarnation, _) if !takes_it(incarnation) => Site::Nowhere,
            site => site,
        }
    }
}
