//! The end of a tick: an update for each viewer, then its replies.

use std::{
    array,
    sync::{Arc, OnceLock},
};

use parking_lot::Mutex;
use prost::{Message, encoding};
use rayon_core::ThreadPool;
use sightgrid_protocol::Error;

use super::Engine;
use crate::{
    LastEvents, Outbox, Report, Revision, Room, Zone,
    replication::{Laps, Replicator, Scene},
    seats::{OpenRequest, Seat},
};

/// A large room that keeps changing is sent less often, so that it costs a member about this much.
const ROOM_BYTES_PER_MS: u64 = 16;

/// Threads take viewers this many at a time.
const HANDFUL: usize = 32;

/// With more, neighbours are served one after another, so that what they all see is fetched from memory once.
const CHANGES_THAT_FIT_THE_CACHE: usize = 4096;

type Turns<'a> = Vec<(u64, &'a mut Seat)>;

/// Collecting in place keeps the allocation, and lets go of the borrow.
fn emptied<'a>(turns: Turns<'_>) -> Turns<'a> {
    turns.into_iter().map_while(|_| None).collect()
}

/// Threads that serve some of the viewers. What a viewer is sent does not depend on which of them serves it.
#[derive(Default)]
pub(super) struct Crew {
    pool: Option<Arc<ThreadPool>>,
    hands: Vec<Hand>,
    /// Always empty between ticks: only its memory is kept.
    turns: Turns<'static>,
}

/// Aligned, so that two threads do not write to one cache line.
#[repr(align(128))]
struct Hand {
    replicator: Replicator,
    outbox: Outbox,
    is_behind: bool,
}

/// What all the viewers of one tick are served from.
struct Round<'a> {
    scene: Scene<'a>,
    room: Option<&'a Room>,
    encoded_room: OnceLock<Vec<u8>>,
    /// The seats are not taken as they lie in memory.
    is_out_of_order: bool,
}

impl Engine {
    /// From the next tick on, these threads help with sight and encoding.
    pub fn lend(&mut self, pool: Option<Arc<ThreadPool>>) {
        self.crew.pool = pool;
    }

    /// Of the ticks that were timed since the last call.
    pub fn take_laps(&mut self) -> Laps {
        std::mem::take(&mut self.replicator.laps)
    }

    /// Returns whether anyone is still owed something.
    pub(super) fn publish(&mut self, is_timed: bool) -> bool {
        let Zone { world, events, seats, outbox, room, settings, tick, now_ms, .. } = &mut self.zone;
        world.trails.publish(&world.motions, settings.info.steps_per_turn);
        let scene =
            Scene { world, events, pace: &self.pace, tick: *tick, now_ms: *now_ms, is_timed, revision: self.revision };
        let is_out_of_order = world.trails.changes() > CHANGES_THAT_FIT_THE_CACHE;
        let round = Round { scene, room: room.as_ref(), encoded_room: OnceLock::new(), is_out_of_order };
        let (replicator, most_hands) = (&mut self.replicator, seats.all.len() / (2 * HANDFUL));
        let mut turns = emptied(std::mem::take(&mut self.crew.turns));
        let mut unsorted = seats.all.iter_mut().map(|(_, seat)| seat);
        if is_out_of_order {
            turns.extend(unsorted.by_ref().map(|seat| (seat.viewer.neighbourhood(&world.grid), seat)));
            turns.sort_unstable_by_key(|&(place, _)| place);
        }
        let queue = Mutex::new(turns.drain(..).map(|(_, seat)| seat).chain(unsorted));
        let mut is_behind = false;
        match self.crew.pool.as_ref().filter(|_| most_hands > 0) {
            None => is_behind = round.serve_from(&queue, replicator, outbox),
            Some(pool) => {
                let new = || Hand {
                    replicator: Replicator::new(settings),
                    outbox: Outbox::new(outbox.batches.len()),
                    is_behind,
                };
                self.crew.hands.resize_with(pool.current_num_threads().min(most_hands), new);
                pool.in_place_scope(|scope| {
                    for hand in &mut self.crew.hands {
                        hand.outbox.shadow(outbox);
                        scope.spawn(|_| {
                            hand.is_behind = round.serve_from(&queue, &mut hand.replicator, &mut hand.outbox)
                        });
                    }
                    is_behind = round.serve_from(&queue, replicator, outbox);
                });
                for hand in &mut self.crew.hands {
                    outbox.append(&mut hand.outbox);
                    replicator.absorb(&mut hand.replicator);
                    is_behind |= hand.is_behind;
                }
            }
        }
        drop(queue);
        self.crew.turns = emptied(turns);
        for (seat, _) in &mut self.departing {
            round.serve(seat, true, replicator, outbox);
            let events = seat.viewer.backlog.take().and_then(|backlog| LastEvents::new(&settings.info.id, *backlog));
            outbox.reports.extend(events.map(|events| Report::LastEvents(seat.player, events)));
        }
        outbox.reports.extend(self.departing.drain(..).map(|(_, report)| report));
        outbox.reports.append(&mut self.late_reports);
        seats.forget_what_has_refilled(*now_ms);
        world.end_tick(*now_ms);
        events.end_tick();
        self.idle_ticks = if self.active_at_ms == *now_ms { 0 } else { self.idle_ticks + 1 };
        is_behind || self.is_sight_unjudged()
    }

    /// Viewers take turns by the tick, so when ticks are slow, a quiet second may not have reached them all.
    fn is_sight_unjudged(&self) -> bool {
        self.revision >= Revision::SECOND && self.idle_ticks + 1 < self.replicator.ticks_to_judge_all()
    }
}

impl Round<'_> {
    fn serve_from<'a>(
        &self,
        queue: &Mutex<impl Iterator<Item = &'a mut Seat>>,
        replicator: &mut Replicator,
        outbox: &mut Outbox,
    ) -> bool {
        let mut is_behind = false;
        loop {
            let handful: [_; HANDFUL] = {
                let mut queue = queue.lock();
                array::from_fn(|_| queue.next())
            };
            if handful[0].is_none() {
                return is_behind;
            }
            if self.is_out_of_order {
                handful.iter().flatten().for_each(|seat| seat.viewer.fetch_ahead());
            }
            for seat in handful.into_iter().flatten() {
                is_behind |= self.serve(seat, seat.quitting.is_some(), replicator, outbox);
            }
        }
    }

    fn serve(&self, seat: &mut Seat, is_last: bool, replicator: &mut Replicator, outbox: &mut Outbox) -> bool {
        let (mut extra, mut is_behind) = (Vec::new(), false);
        if let Some(room) = self.room.filter(|room| room.version != seat.room_version && !is_last) {
            add_room(room, &self.encoded_room, seat, self.scene.now_ms, &mut extra);
            is_behind = seat.viewer.link.is_some();
        }
        is_behind |= replicator.update(&self.scene, &mut seat.viewer, &extra, outbox);
        // An input says when a stalled reader can take more, and that wakes the zone.
        if seat.viewer.congested && self.scene.revision >= Revision::SECOND {
            is_behind = false;
        }
        give_up_on_requests(seat, if is_last { u64::MAX } else { self.scene.now_ms });
        if let Some(link) = seat.viewer.link {
            if seat.first_view.advance(&seat.viewer, self.scene.tick) {
                outbox.complete_view(link);
            }
            seat.replies.iter().for_each(|reply| outbox.send(link, reply, None));
        }
        seat.replies.clear();
        if seat.quitting.is_some() {
            seat.viewer.detach(false);
        }
        is_behind || !seat.open_requests.is_empty()
    }
}

/// Writes the room as a field of `Update`, unless that can wait and should. `encoded` is shared by all the members.
fn add_room(room: &Room, encoded: &OnceLock<Vec<u8>>, seat: &mut Seat, now_ms: u64, fields: &mut Vec<u8>) {
    let cannot_wait = !seat.replies.is_empty() || room.turned_in > seat.room_version;
    if seat.viewer.link.is_some() && (cannot_wait || (!seat.viewer.congested && now_ms >= seat.room_due_ms)) {
        let mut own = encoded.get_or_init(|| room.to_wire().encode_to_vec()).clone();
        encoding::uint32::encode(4, &room.number_of(seat.player), &mut own);
        encoding::bytes::encode(9, &own, fields);
        (seat.room_version, seat.room_due_ms) = (room.version, now_ms + own.len() as u64 / ROOM_BYTES_PER_MS);
    }
}

fn give_up_on_requests(seat: &mut Seat, due_by_ms: u64) {
    let is_over = |open: &OpenRequest| open.deadline_ms <= due_by_ms || open.reply.strong_count() == 0;
    while let Some(position) = seat.open_requests.iter().position(is_over) {
        let open = seat.open_requests.remove(position);
        let detail = match open.reply.strong_count() {
            0 => "the rules dropped the request without an answer; they may have acted",
            _ => "the rules had not answered when time ran out or the player left; they may have acted",
        };
        if let Some(id) = open.request_id {
            seat.answer(id, Err(Error::in_doubt(detail)));
        }
    }
}
