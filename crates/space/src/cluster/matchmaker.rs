//! Quick match across nodes. A template's coordinator picks the players from the directory, the least loaded node opens
//! their room, and each player's own node tells it, if it still waits. A room that is short of a player is filled
//! by its own node. If two nodes pick one player, it declines the later seat, which is then filled again.

use std::{
    collections::{BTreeMap, HashMap},
    mem,
    time::{Duration, Instant},
};

use sightgrid_cluster::wire::{Match, Matched, Waiter, node_message::Body};
use sightgrid_store::NodeIncarnation;
use sightgrid_zone::PlayerKey;

use super::{directory, key_for};
use crate::{
    Answer, GameVersion, ZoneKey,
    lobby::{Lobby, MatchKey, RemoteSeat, Sponsor, Ticket},
    node::Node,
    session::Place,
};

/// One that still waits so long after it was picked has had a message go astray, and is picked again.
const PICK_TIMEOUT: Duration = Duration::from_secs(3);

/// The queues are looked at even without news, since the coordinator may have changed.
const REVIEW_INTERVAL: Duration = Duration::from_millis(500);

/// A ticket's number, and its player's id.
type TicketId = (u64, String);

#[derive(Default)]
pub(super) struct Matchmaker {
    pub(super) has_news: bool,
    reviewed_at: Option<Instant>,
    picked: HashMap<TicketId, Instant>,
}

impl Matchmaker {
    pub(super) fn poll(&mut self, node: &mut Node) {
        let now = node.cx.now;
        if !mem::take(&mut self.has_news) && self.reviewed_at.is_some_and(|at| now < at + REVIEW_INTERVAL) {
            return;
        }
        self.reviewed_at = Some(now);
        self.picked.retain(|_, at| now < *at + PICK_TIMEOUT);
        let may_fill = node.lobby.has_short_matches() && !node.is_draining;
        for (match_key, mut queue) in self.queues(node) {
            if may_fill {
                let zones = node.lobby.short_matches(&match_key);
                queue.retain(|waiter| !self.seat_substitute(node, waiter, &zones));
            }
            if node.cx.peers.coordinator(&match_key.template) == Some(node.cx.peers.incarnation) {
                for group in queue.chunks_exact(match_key.size.max(1) as usize) {
                    self.pick(node, &match_key.template, group.to_vec());
                }
            }
        }
    }

    /// Those on any node who have not been picked. Those who have waited longest come first.
    fn queues(&self, node: &Node) -> BTreeMap<MatchKey, Vec<Waiter>> {
        let mut queues = BTreeMap::<MatchKey, Vec<Waiter>>::new();
        for waiter in node.cx.peers.directory.nodes().flat_map(|(_, entries)| entries.waiters.values()) {
            if let Some(match_key) = match_key(waiter)
                && !self.picked.contains_key(&identify(waiter))
            {
                queues.entry(match_key).or_default().push(waiter.clone());
            }
        }
        for queue in queues.values_mut() {
            queue.sort_by_cached_key(identify);
            // One that is changing nodes can be listed by both.
            queue.dedup_by_key(|waiter| identify(waiter));
        }
        queues
    }

    fn pick(&mut self, node: &mut Node, template: &str, waiters: Vec<Waiter>) {
        directory::publish_load(node);
        let peers = &mut node.cx.peers;
        let Some(host) = peers.least_loaded(template, |offer| offer.rooms) else { return };
        self.picked.extend(waiters.iter().map(|waiter| (identify(waiter), node.cx.now)));
        if host == peers.incarnation {
            open_match(node, waiters);
        } else {
            peers.directory.expect_room(host);
            peers.send(host, Body::Match(Match { waiters }));
        }
    }

    /// Gives the waiter a seat in the first of `zones` that has one for it. Returns whether one had.
    fn seat_substitute(&mut self, node: &mut Node, waiter: &Waiter, zones: &[ZoneKey]) -> bool {
        if zones.is_empty() || has_stopped_waiting(node, waiter) {
            return false;
        }
        let key = key_for(node, waiter.player.clone().unwrap_or_default());
        let Some(&zone) = zones.iter().find(|&&zone| node.lobby.can_substitute(key, zone)) else { return false };
        self.picked.insert(identify(waiter), node.cx.now);
        let seat = Some(node.lobby.seat_in_match(&mut node.cx, zone, &[key]));
        node.cx.peers.broadcast(Body::Matched(Matched { waiters: vec![waiter.clone()], seat }));
        true
    }
}

pub(super) fn open_match(node: &mut Node, waiters: Vec<Waiter>) {
    let Some(match_key) = waiters.first().and_then(match_key) else { return };
    let Ok(template) = Lobby::find_template(&node.cx, &match_key.template) else { return };
    if waiters.iter().any(|waiter| has_stopped_waiting(node, waiter)) {
        return;
    }
    let sponsor = node.lobby.least_sponsor(waiters.iter().map(|waiter| Sponsor::client(waiter.origin.clone())));
    let players: Vec<_> =
        waiters.iter().map(|waiter| key_for(node, waiter.player.clone().unwrap_or_default())).collect();
    if let Ok(seat) = node.lobby.open_match(&mut node.cx, template, &match_key, &players, sponsor) {
        node.cx.peers.broadcast(Body::Matched(Matched { waiters, seat: Some(seat) }));
    }
}

pub(super) fn receive_matched(node: &mut Node, host: NodeIncarnation, Matched { waiters, seat }: Matched) {
    let reservation = seat.unwrap_or_default();
    for (number, id) in waiters.iter().map(identify) {
        let Some(key) = node.sessions.find(&id) else { continue };
        if still_waits(node, key, number) {
            node.lobby.cancel_match(&mut node.cx, key);
            let seat = RemoteSeat { host, reservation: reservation.clone(), is_match: true };
            node.lobby.keep_remote_seat(&mut node.cx, key, seat);
            node.tell(key, Answer::Matched(Box::new(reservation.clone())));
        } else {
            Lobby::decline(&mut node.cx, host, id, &reservation);
        }
    }
}

fn identify(waiter: &Waiter) -> TicketId {
    let number = waiter.ticket.as_ref().map_or(0, |ticket| ticket.number);
    (number, waiter.player.as_ref().map(|player| player.id.clone()).unwrap_or_default())
}

fn match_key(waiter: &Waiter) -> Option<MatchKey> {
    let game_version = GameVersion::from_bytes(&waiter.player.as_ref()?.game_version);
    Some(Ticket::unpack(waiter.ticket.clone()?, game_version).match_key)
}

/// Only a player's own node can tell.
fn has_stopped_waiting(node: &Node, waiter: &Waiter) -> bool {
    let (number, id) = identify(waiter);
    node.sessions.find(&id).is_some_and(|key| !still_waits(node, key, number))
}

fn still_waits(node: &Node, key: PlayerKey, number: u64) -> bool {
    let is_migrating = matches!(node.sessions[key].place, Place::Migrating(_));
    node.lobby.ticket(key).is_some_and(|ticket| ticket.number == number) && !is_migrating
}
