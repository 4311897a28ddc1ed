//! Rooms that clients create on other nodes, and their seats there.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use sightgrid_cluster::wire::{Created, Creation, Release, created::Outcome, node_message::Body};
use sightgrid_store::NodeIncarnation;
use sightgrid_support::LinkId;
use sightgrid_zone::PlayerKey;

use super::luggage::invitee;
use crate::{
    protocol::{CreateRoom, Error, Reservation, error::Code, server_message},
    space::{Answer, roster::SeatElsewhere, service::Service},
};

/// For the answer to a message.
pub(super) const TIMEOUT: Duration = Duration::from_secs(2);

pub(super) struct Asked {
    link: LinkId,
    request: CreateRoom,
    until: Instant,
}

/// By call, and so by deadline.
pub(super) type Creations = BTreeMap<u64, Asked>;

impl Service {
    /// Returns `false` if the room is for this node to open, or to refuse.
    pub(in crate::space::service) fn create_elsewhere(&mut self, key: PlayerKey, request: &CreateRoom) -> bool {
        let Some(peers) = &self.peers else { return false };
        let own = self.find_room_template(&request.template).map(|template| &*self.zones.template(template).info.name);
        let Some(template) = own.ok().or_else(|| Some(peers.room_template(&request.template)?.name())) else {
            return false;
        };
        let request = CreateRoom { template: template.into(), ..request.clone() };
        self.publish_load();
        let host = self.peers().least_loaded(|node| node.offer(&request.template).is_some_and(|offer| offer.rooms));
        let player = &self.roster.players[&key];
        let Some((host, caller)) =
            host.filter(|&incarnation| incarnation != self.peers().incarnation).zip(player.caller)
        else {
            return false;
        };
        let (maker, origin, peers) = (Some(invitee(player)), self.origin_of(key), self.peers_mut());
        let call = peers.next_call();
        peers.directory.expect_room(host);
        peers
            .creations
            .insert(call, Asked { link: caller.link, request: request.clone(), until: Instant::now() + TIMEOUT });
        self.send(Some(host), Body::Creation(Creation { call, request: Some(request), maker, origin }));
        true
    }

    pub(super) fn receive_creation(
        &mut self,
        from: NodeIncarnation,
        Creation { call, request, maker, origin }: Creation,
    ) {
        let key = self.expect(maker.unwrap_or_default());
        let outcome =
            self.create_room(key, &request.unwrap_or_default(), origin).map_or_else(Outcome::Refused, Outcome::Seat);
        self.publish_load();
        self.send(Some(from), Body::Created(Created { call, outcome: Some(outcome) }));
    }

    pub(super) fn receive_created(&mut self, from: NodeIncarnation, Created { call, outcome }: Created) {
        let Some((Asked { link, .. }, outcome)) = self.peers_mut().creations.remove(&call).zip(outcome) else { return };
        match (outcome, self.roster.by_link.get(&link)) {
            (Outcome::Seat(seat), Some(&key)) => {
                self.keep_seat_elsewhere(key, SeatElsewhere { incarnation: from, seat: seat.clone(), is_match: false });
                self.answer_creation(link, Ok(seat));
            }
            (Outcome::Refused(error), Some(_)) => self.answer_creation(link, Err(error)),
            (_, None) => {}
        }
    }

    /// A room that the other node has opened all the same closes when nobody comes.
    pub(super) fn give_up_on_creations(&mut self, now: Instant) {
        while let Some(entry) = self.peers_mut().creations.first_entry().filter(|entry| entry.get().until <= now) {
            let Asked { link, request, .. } = entry.remove();
            let Some(&key) = self.roster.by_link.get(&link) else { continue };
            let outcome = match self.find_room_template(&request.template) {
                Ok(_) => self.create_room(key, &request, self.origin_of(key)),
                Err(_) => Err(Error::new(Code::Unavailable, "the node that has this template does not answer")),
            };
            self.answer_creation(link, outcome);
        }
    }

    pub(super) fn keep_seat_elsewhere(&mut self, key: PlayerKey, seat: SeatElsewhere) {
        self.release(key);
        self.roster.players.entry(key).and_modify(|player| player.seat_elsewhere = Some(Box::new(seat)));
    }

    pub(in crate::space::service) fn release_elsewhere(&mut self, key: PlayerKey) {
        let Some(player) = self.roster.players.get_mut(&key) else { return };
        if let Some(elsewhere) = player.seat_elsewhere.take() {
            let player = player.id.clone();
            self.decline(elsewhere.incarnation, player, &elsewhere.seat);
        }
    }

    pub(super) fn decline(&mut self, host: NodeIncarnation, player: String, seat: &Reservation) {
        let room = seat.zone.as_ref().map(|zone| zone.id.clone()).unwrap_or_default();
        self.send(Some(host), Body::Release(Release { player, room }));
    }

    pub(super) fn receive_release(&mut self, Release { player, room }: &Release) {
        let (Some(&key), zone) = (self.roster.stand_ins.get(player), self.zones.find(room)) else { return };
        if self.roster.players[&key].reservation.is_some_and(|seat| Some(seat.zone) == zone) {
            self.release(key);
        }
    }

    fn answer_creation(&self, link: LinkId, outcome: Result<Reservation, Error>) {
        let created = |seat| Answer::Lobby(Box::new(server_message::Body::RoomCreated(seat)));
        self.answer(link, outcome.map_or_else(Answer::Refused, created));
    }
}
