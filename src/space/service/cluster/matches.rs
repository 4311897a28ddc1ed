//! Quick match across nodes. A template's coordinator picks the players from the directory, the least loaded node opens
//! their room, and each player's own node tells it, if it still waits. A room that is short of a player is filled
//! by its own node. If two nodes pick one player, it declines the later seat, which is then filled again.

use std::{
    collections::HashMap,
    mem,
    time::{Duration, Instant},
};

use sightgrid_cluster::wire::{Match, Matched, Waiter, node_message::Body};
use sightgrid_store::NodeIncarnation;

use crate::space::{
    Answer, GameVersion,
    lobby::{Holder, MatchKey, Ticket},
    roster::{Player, SeatElsewhere},
    service::Service,
    zones::ZoneKey,
};

/// One that still waits so long after it was picked has had a message go astray, and is picked again.
const PICKED_FOR: Duration = Duration::from_secs(3);

/// Even without news, since the coordinator may have changed.
const LOOK_EVERY: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(super) struct Matchmaking {
    pub(super) has_news: bool,
    looked_at: Option<Instant>,
    /// By the ticket's number and its player.
    picked: HashMap<(u64, String), Instant>,
}

fn identify(waiter: &Waiter) -> (u64, String) {
    let number = waiter.ticket.as_ref().map_or(0, |ticket| ticket.number);
    (number, waiter.player.as_ref().map(|player| player.id.clone()).unwrap_or_default())
}

fn wish(waiter: &Waiter) -> Option<MatchKey> {
    let game_version = GameVersion::from_bytes(&waiter.player.as_ref()?.game_version);
    Some(Ticket::unpack(waiter.ticket.clone()?, game_version).wish)
}

fn still_waits(player: &Player, number: u64) -> bool {
    player.ticket.as_ref().is_some_and(|ticket| ticket.number == number) && player.passage.is_none()
}

impl Service {
    pub(super) fn make_cluster_matches(&mut self, now: Instant) {
        let state = &mut self.peers_mut().matchmaking;
        if !mem::take(&mut state.has_news) && state.looked_at.is_some_and(|at| now < at + LOOK_EVERY) {
            return;
        }
        state.looked_at = Some(now);
        state.picked.retain(|_, at| now < *at + PICKED_FOR);
        self.fill_short_matches(now);
        for (template, waiters) in self.pick_matches() {
            self.publish_load();
            let peers = self.peers_mut();
            let Some(host) = peers.least_loaded(|node| node.offer(&template).is_some_and(|it| it.rooms)) else {
                continue;
            };
            peers.matchmaking.picked.extend(waiters.iter().map(|waiter| (identify(waiter), now)));
            if host == peers.incarnation {
                self.receive_match(waiters);
            } else {
                peers.directory.expect_room(host);
                self.send(Some(host), Body::Match(Match { waiters }));
            }
        }
    }

    pub(super) fn receive_match(&mut self, waiters: Vec<Waiter>) {
        let Some(wish) = waiters.first().and_then(wish) else { return };
        let Ok(template) = self.find_room_template(&wish.template) else { return };
        let holder = self.least_holder(waiters.iter().map(|waiter| Holder::client(waiter.origin.clone())));
        if waiters.iter().any(|waiter| self.has_stopped_waiting(waiter)) || self.make_room(template, &holder).is_err() {
            return;
        }
        let players: Vec<_> =
            waiters.iter().map(|waiter| self.expect(waiter.player.clone().unwrap_or_default())).collect();
        let seat = Some(self.open_match(template, &wish, &players, holder));
        self.send(None, Body::Matched(Matched { waiters, seat }));
    }

    pub(super) fn receive_matched(&mut self, host: NodeIncarnation, Matched { waiters, seat }: Matched) {
        let seat = seat.unwrap_or_default();
        for (number, id) in waiters.iter().map(identify) {
            match self.roster.find(&id) {
                Some(key) if still_waits(&self.roster.players[&key], number) => {
                    self.cancel_match(key);
                    self.keep_seat_elsewhere(
                        key,
                        SeatElsewhere { incarnation: host, seat: seat.clone(), is_match: true },
                    );
                    self.tell(key, Answer::Matched(Box::new(seat.clone())));
                }
                Some(_) => self.decline(host, id, &seat),
                None => {}
            }
        }
    }

    /// Only a player's own node can tell.
    fn has_stopped_waiting(&self, waiter: &Waiter) -> bool {
        let (number, id) = identify(waiter);
        self.roster.find(&id).is_some_and(|key| !still_waits(&self.roster.players[&key], number))
    }

    fn fill_short_matches(&mut self, now: Instant) {
        if self.lobby.short_matches.is_empty() || self.is_draining {
            return;
        }
        let mut offers = Vec::new();
        for (wish, queue) in self.cluster_queues() {
            let zones = self.short_matches(&wish);
            if !zones.is_empty() {
                offers.push((zones, queue.into_iter().cloned().collect::<Vec<_>>()));
            }
        }
        for (zones, queue) in offers {
            for waiter in queue {
                self.seat_substitute(waiter, &zones, now);
            }
        }
    }

    /// Gives the waiter a seat in the first of `zones` that has one for it.
    fn seat_substitute(&mut self, waiter: Waiter, zones: &[ZoneKey], now: Instant) {
        if self.has_stopped_waiting(&waiter) {
            return;
        }
        let key = self.expect(waiter.player.clone().unwrap_or_default());
        let Some(&zone) = zones.iter().find(|&&zone| self.can_substitute(key, zone)) else { return };
        self.peers_mut().matchmaking.picked.insert(identify(&waiter), now);
        let seat = Some(self.seat_in_match(zone, &[key]));
        self.send(None, Body::Matched(Matched { waiters: vec![waiter], seat }));
    }

    /// Those on any node who have not been picked. Those who have waited longest go first.
    fn cluster_queues(&self) -> HashMap<MatchKey, Vec<&Waiter>> {
        let (peers, mut queues) = (self.peers(), HashMap::<MatchKey, Vec<&Waiter>>::new());
        for waiter in peers.directory.nodes().flat_map(|(_, node_entries)| node_entries.waiters.values()) {
            if let Some(wish) = wish(waiter).filter(|_| !peers.matchmaking.picked.contains_key(&identify(waiter))) {
                queues.entry(wish).or_default().push(waiter);
            }
        }
        for queue in queues.values_mut() {
            queue.sort_by_cached_key(|waiter| identify(waiter));
            // One that is changing nodes can be listed by both.
            queue.dedup_by_key(|waiter| identify(waiter));
        }
        queues
    }

    /// Each with its template.
    fn pick_matches(&self) -> Vec<(String, Vec<Waiter>)> {
        let peers = self.peers();
        let mut matches = Vec::new();
        for (wish, queue) in self.cluster_queues() {
            if peers.coordinator(&wish.template) != Some(peers.incarnation) {
                continue;
            }
            let groups = queue.chunks_exact(wish.size.max(1) as usize);
            matches.extend(groups.map(|group| (wish.template.clone(), group.iter().copied().cloned().collect())));
        }
        matches
    }
}
