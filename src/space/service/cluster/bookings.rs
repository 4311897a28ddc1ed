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
use sightgrid_zone::{Booking, Input};

use super::{creations::TIMEOUT, luggage::invitee};
use crate::{
    ZoneError,
    space::{service::Service, zones::Run},
};

struct Awaited {
    call: u64,
    run: Run,
    until: Instant,
    result: Option<Result<String, ZoneError>>,
}

#[derive(Default)]
pub(super) struct Bookings {
    /// By call. A zone must get its answers in order.
    awaited: VecDeque<Awaited>,
    /// By template and key: where an instance was placed that the directory may not have yet.
    placed: HashMap<(String, String), (NodeIncarnation, Instant)>,
}

impl Service {
    pub(in crate::space::service) fn book_in_cluster(&mut self, run: Run, Booking { template, key, players }: Booking) {
        let players: Option<_> = players.iter().map(|key| self.roster.players.get(key).map(invitee)).collect();
        let (now, peers) = (Instant::now(), self.peers_mut());
        let (call, asker) = (peers.next_call(), peers.incarnation);
        let result = match (peers.coordinator(&template), players) {
            (None, _) => Some(Err(ZoneError::NoSuchZone(template))),
            (_, None) => Some(Err(ZoneError::NoSuchPlayer)),
            (coordinator, Some(players)) => {
                self.send(
                    coordinator,
                    Body::Booking(wire::Booking { asker, call, template, key, players, is_placed: false }),
                );
                None
            }
        };
        self.peers_mut().bookings.awaited.push_back(Awaited { call, run, until: now + TIMEOUT, result });
        self.answer_bookings(now);
    }

    pub(super) fn receive_booking(&mut self, booking: wire::Booking) {
        if !booking.is_placed {
            let host = self.place(&booking.template, &booking.key);
            return self.send(Some(host), Body::Booking(wire::Booking { is_placed: true, ..booking }));
        }
        let players = booking.players.into_iter().map(|player| self.expect(player)).collect();
        let outcome = match self.book(Booking { template: booking.template, key: booking.key, players }) {
            Ok(zone) => Outcome::Zone(zone),
            Err(ZoneError::Full) => Outcome::Refused(Refusal::Full.into()),
            Err(ZoneError::MixedVersions) => Outcome::Refused(Refusal::MixedVersions.into()),
            Err(_) => Outcome::Refused(Refusal::Busy.into()),
        };
        self.send(Some(booking.asker), Body::Booked(Booked { call: booking.call, outcome: Some(outcome) }));
    }

    pub(super) fn receive_booked(&mut self, Booked { call, outcome }: Booked) {
        let awaited = &mut self.peers_mut().bookings.awaited;
        let Ok(place) = awaited.binary_search_by_key(&call, |it| it.call) else { return };
        awaited[place].result = Some(match outcome {
            Some(Outcome::Zone(zone)) => Ok(zone),
            Some(Outcome::Refused(why)) if why == Refusal::Full as i32 => Err(ZoneError::Full),
            Some(Outcome::Refused(why)) if why == Refusal::MixedVersions as i32 => Err(ZoneError::MixedVersions),
            _ => Err(ZoneError::Busy),
        });
        self.answer_bookings(Instant::now());
    }

    pub(super) fn answer_bookings(&mut self, now: Instant) {
        self.peers_mut().bookings.placed.retain(|_, (_, until)| now < *until);
        let is_ready = |next: &mut Awaited| next.result.is_some() || next.until <= now;
        while let Some(Awaited { run, result, .. }) = self.peers_mut().bookings.awaited.pop_front_if(is_ready) {
            self.zones.submit_to_run(run, Input::Booked(Box::new(result.unwrap_or(Err(ZoneError::Busy)))));
        }
    }

    fn place(&mut self, template: &str, key: &str) -> NodeIncarnation {
        self.publish_load();
        let (peers, name) = (self.peers_mut(), (template.to_owned(), key.to_owned()));
        let is_it = |room: &wire::RoomEntry| {
            room.key.as_deref() == Some(key) && room.zone.as_ref().is_some_and(|zone| zone.name == template)
        };
        let listed = peers
            .directory
            .nodes()
            .find(|(_, node_entries)| node_entries.rooms.values().any(is_it))
            .map(|(incarnation, _)| incarnation);
        listed.or(peers.bookings.placed.get(&name).map(|&(incarnation, _)| incarnation)).unwrap_or_else(|| {
            let host = peers.least_loaded(|node| node.offer(template).is_some()).unwrap_or(peers.incarnation);
            peers.directory.expect_room(host);
            peers.bookings.placed.insert(name, (host, Instant::now() + TIMEOUT));
            host
        })
    }
}
