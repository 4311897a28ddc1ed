//! The rules' bookings. Each goes by way of its template's coordinator, so that one key leads to one instance.

use std::{
    collections::{HashMap, VecDeque},
    time::Instant,
};

use sightgrid_cluster::wire::{
    self, Booked,
    booked::{Outcome, Refusal},
    node_message::Body,
};
use sightgrid_store::NodeIncarnation;
use sightgrid_zone::{Booking, Input, ZoneError};

use super::{CALL_TIMEOUT, directory, key_for};
use crate::{ZoneRun, node::Node};

struct AwaitedBooking {
    call: u64,
    run: ZoneRun,
    until: Instant,
    result: Option<Result<String, ZoneError>>,
}

#[derive(Default)]
pub(super) struct Bookings {
    /// Ordered by call, because a zone must get its answers in order.
    awaited: VecDeque<AwaitedBooking>,
    /// By template and key: where an instance was placed that the directory may not have yet.
    placed: HashMap<(String, String), (NodeIncarnation, Instant)>,
}

impl Bookings {
    pub(super) fn book(&mut self, node: &mut Node, run: ZoneRun, Booking { template, key, players }: Booking) {
        let players = players.into_iter().map(|key| node.lobby.invitee(key)).collect();
        let peers = &mut node.cx.peers;
        let call = peers.next_call();
        let result = match (peers.coordinator(&template), players) {
            (None, _) => Some(Err(ZoneError::NoSuchZone(template))),
            (_, None) => Some(Err(ZoneError::NoSuchPlayer)),
            (Some(coordinator), Some(players)) => {
                let booking =
                    wire::Booking { asker: peers.incarnation, call, template, key, players, is_placed: false };
                peers.send(coordinator, Body::Booking(booking));
                None
            }
        };
        self.awaited.push_back(AwaitedBooking { call, run, until: node.cx.now + CALL_TIMEOUT, result });
        self.poll(node);
    }

    pub(super) fn receive_booking(&mut self, node: &mut Node, booking: wire::Booking) {
        if !booking.is_placed {
            let host = self.place(node, &booking.template, &booking.key);
            return node.cx.peers.send(host, Body::Booking(wire::Booking { is_placed: true, ..booking }));
        }
        let players = booking.players.into_iter().map(|player| key_for(node, player)).collect();
        let outcome =
            match node.lobby.book(&mut node.cx, Booking { template: booking.template, key: booking.key, players }) {
                Ok(zone) => Outcome::Zone(zone),
                Err(ZoneError::Full) => Outcome::Refused(Refusal::Full.into()),
                Err(ZoneError::MixedVersions) => Outcome::Refused(Refusal::MixedVersions.into()),
                Err(_) => Outcome::Refused(Refusal::Busy.into()),
            };
        node.cx.peers.send(booking.asker, Body::Booked(Booked { call: booking.call, outcome: Some(outcome) }));
    }

    pub(super) fn receive_booked(&mut self, node: &mut Node, Booked { call, outcome }: Booked) {
        let Ok(position) = self.awaited.binary_search_by_key(&call, |it| it.call) else { return };
        self.awaited[position].result = Some(match outcome {
            Some(Outcome::Zone(zone)) => Ok(zone),
            Some(Outcome::Refused(why)) if why == Refusal::Full as i32 => Err(ZoneError::Full),
            Some(Outcome::Refused(why)) if why == Refusal::MixedVersions as i32 => Err(ZoneError::MixedVersions),
            _ => Err(ZoneError::Busy),
        });
        self.poll(node);
    }

    /// Gives zones the answers whose turn has come.
    pub(super) fn poll(&mut self, node: &mut Node) {
        let now = node.cx.now;
        self.placed.retain(|_, (_, until)| now < *until);
        while let Some(booking) = self.awaited.pop_front_if(|next| next.result.is_some() || next.until <= now) {
            let result = booking.result.unwrap_or(Err(ZoneError::Busy));
            node.cx.zones.submit_to_run(booking.run, Input::Booked(Box::new(result)));
        }
    }

    /// Returns the node that has the instance with this key, or is to open it.
    fn place(&mut self, node: &mut Node, template: &str, key: &str) -> NodeIncarnation {
        directory::publish_load(node);
        let peers = &mut node.cx.peers;
        let is_it = |room: &wire::RoomEntry| {
            room.key.as_deref() == Some(key) && room.zone.as_ref().is_some_and(|zone| zone.name == template)
        };
        if let Some((host, _)) = peers.directory.nodes().find(|(_, entries)| entries.rooms.values().any(is_it)) {
            return host;
        }
        let (host, _) = self.placed.entry((template.into(), key.into())).or_insert_with(|| {
            let host = peers.least_loaded(template, |_| true).unwrap_or(peers.incarnation);
            peers.directory.expect_room(host);
            (host, node.cx.now + CALL_TIMEOUT)
        });
        *host
    }
}
