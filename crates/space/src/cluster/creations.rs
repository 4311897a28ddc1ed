//! Rooms that clients create on other nodes.

use std::{collections::BTreeMap, time::Instant};

use sightgrid_cluster::wire::{Created, Creation, created::Outcome, node_message::Body};
use sightgrid_protocol::{CreateRoom, Error, Reservation, error::Code, server_message};
use sightgrid_store::NodeIncarnation;
use sightgrid_support::LinkId;
use sightgrid_zone::PlayerKey;

use super::{CALL_TIMEOUT, directory, key_for};
use crate::{
    Answer,
    lobby::{Lobby, RemoteSeat},
    node::Node,
};

struct Asked {
    link: LinkId,
    request: CreateRoom,
    until: Instant,
}

/// They are ordered by call, and so by deadline.
#[derive(Default)]
pub(super) struct Creations(BTreeMap<u64, Asked>);

impl Creations {
    /// Returns `false` if the room is for this node to open, or to refuse.
    pub(super) fn ask_elsewhere(&mut self, node: &mut Node, key: PlayerKey, request: &CreateRoom) -> bool {
        directory::publish_load(node);
        let Ok((template, _)) = Lobby::find_template_anywhere(&node.cx, &request.template) else { return false };
        let peers = &mut node.cx.peers;
        let host = peers.least_loaded(&template, |offer| offer.rooms).filter(|&host| host != peers.incarnation);
        let (Some(host), Some(connection)) = (host, node.sessions[key].link().current()) else { return false };
        let (call, request) = (peers.next_call(), CreateRoom { template, ..request.clone() });
        self.0
            .insert(call, Asked { link: connection.link, request: request.clone(), until: node.cx.now + CALL_TIMEOUT });
        let creation = Creation {
            call,
            request: Some(request),
            maker: node.lobby.invitee(key),
            origin: node.lobby.origin_of(key),
        };
        peers.directory.expect_room(host);
        peers.send(host, Body::Creation(creation));
        true
    }

    pub(super) fn receive_created(
        &mut self,
        node: &mut Node,
        host: NodeIncarnation,
        Created { call, outcome }: Created,
    ) {
        let (Some(Asked { link, .. }), Some(outcome)) = (self.0.remove(&call), outcome) else { return };
        let Some(key) = node.sessions.find_by_link(link) else { return };
        match outcome {
            Outcome::Seat(reservation) => {
                let seat = RemoteSeat { host, reservation: reservation.clone(), is_match: false };
                node.lobby.keep_remote_seat(&mut node.cx, key, seat);
                answer(node, link, Ok(reservation));
            }
            Outcome::Refused(error) => answer(node, link, Err(error)),
        }
    }

    /// If the other node does not answer, this one opens the room. One that opens there too closes when nobody comes.
    pub(super) fn poll(&mut self, node: &mut Node) {
        while let Some(entry) = self.0.first_entry().filter(|entry| entry.get().until <= node.cx.now) {
            let Asked { link, request, .. } = entry.remove();
            let Some(key) = node.sessions.find_by_link(link) else { continue };
            let outcome = match Lobby::find_template(&node.cx, &request.template) {
                Ok(_) => node.lobby.create_room(&mut node.cx, key, &request, node.lobby.origin_of(key)),
                Err(_) => Err(Error::new(Code::Unavailable, "the node that has this template does not answer")),
            };
            answer(node, link, outcome);
        }
    }
}

pub(super) fn receive_creation(
    node: &mut Node,
    from: NodeIncarnation,
    Creation { call, request, maker, origin }: Creation,
) {
    let key = key_for(node, maker.unwrap_or_default());
    let created = node.lobby.create_room(&mut node.cx, key, &request.unwrap_or_default(), origin);
    let outcome = Some(created.map_or_else(Outcome::Refused, Outcome::Seat));
    directory::publish_load(node);
    node.cx.peers.send(from, Body::Created(Created { call, outcome }));
}

fn answer(node: &mut Node, link: LinkId, outcome: Result<Reservation, Error>) {
    let created = |reservation| Answer::Lobby(Box::new(server_message::Body::RoomCreated(reservation)));
    node.cx.answer(link, outcome.map_or_else(Answer::Refused, created));
}
