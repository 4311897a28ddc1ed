//! Dropped connections, and players who want to leave.
//!
//! A player *leaves* when its client asks to, and *quits* when its session has ended. Either way it first waits for its
//! open requests, and then the rules are asked. If they hold it, a leave is refused, while a quit is tried again later.

use std::time::Duration;

use sightgrid_protocol::{Error, error::Code, member::Status};

use super::Game;
use crate::{Departure, EntityId, LeaveCause, PlayerKey, Report, Revision, Task};

/// A player who is to go waits this long for the answers to its requests.
pub(super) const LEAVE_TIMEOUT_MS: u64 = 5000;

struct WaitingLeave {
    entity: EntityId,
    cause: LeaveCause,
    until_ms: u64,
}

/// These players wait for their open requests, since a purchase that is under way should end with its buyer still here.
#[derive(Default)]
pub(super) struct LeaveQueue(Vec<WaitingLeave>);

impl LeaveQueue {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The player's connection has ended. It stays in the world until its session ends too.
    pub(super) fn detach(&mut self, game: &mut Game, player: PlayerKey, key: Option<usize>) {
        game.late_reports.push(Report::Detached(player));
        let Some(key) = key.filter(|&key| game.zone.seats.all[key].viewer.link.is_some()) else { return };
        let (entity, seat) = (game.zone.entity_in(key), &mut game.zone.seats.all[key]);
        seat.viewer.detach();
        seat.viewer.last_event_sent = game.zone.events.last_published();
        seat.replies.clear();
        seat.open_requests.iter_mut().for_each(|open| open.request_id = None);
        game.zone.with_room(|room| room.set_status(player, Status::Away));
        // The space has forgotten a `Leave` that was still waiting.
        self.0.retain(|waiting| waiting.entity != entity || waiting.cause != LeaveCause::Left);
        game.hook(|rules, zone| rules.on_disconnect(zone, entity));
    }

    pub(super) fn ask(&mut self, game: &mut Game, key: usize, cause: LeaveCause) {
        let entity = game.zone.entity_in(key);
        self.0.retain(|waiting| waiting.entity != entity);
        if game.zone.seats.all[key].open_requests.is_empty() {
            try_to_go(game, key, cause);
        } else {
            self.0.push(WaitingLeave { entity, cause, until_ms: game.zone.now_ms + LEAVE_TIMEOUT_MS });
        }
    }

    pub(super) fn cancel(&mut self, game: &mut Game, key: usize) {
        self.0.retain(|waiting| waiting.entity != game.zone.entity_in(key));
        game.zone.seats.all[key].quitting = None;
    }

    /// Lets those go whose requests have been answered, or who have waited long enough.
    pub(super) fn release_due(&mut self, game: &mut Game) {
        for waiting in std::mem::take(&mut self.0) {
            let zone = &game.zone;
            let Some(key) = zone.seat_key(waiting.entity) else { continue };
            let seat = &zone.seats.all[key];
            let is_for_player = |serial| seat.open_requests.iter().any(|open| open.serial == serial);
            if !seat.open_requests.is_empty() && zone.now_ms < waiting.until_ms {
                self.0.push(waiting);
            } else if zone.revision >= Revision::SECOND && zone.jobs.awaited().flatten().any(is_for_player) {
                // The client can wait no longer, but what the job has paid for must find the player here.
                let error = Error::new(Code::Refused, "the player stays until a job for one of its requests has ended");
                game.late_reports.push(Report::Held(seat.player, error));
                if waiting.cause != LeaveCause::Left {
                    self.0.push(WaitingLeave { until_ms: u64::MAX, ..waiting });
                }
            } else {
                try_to_go(game, key, waiting.cause);
            }
        }
    }
}

fn try_to_go(game: &mut Game, key: usize, cause: LeaveCause) {
    let (entity, player) = (game.zone.entity_in(key), game.zone.seats.all[key].player);
    if cause == LeaveCause::Left {
        remove_unless_held(game, player, entity, cause);
    } else {
        game.zone.seats.all[key].quitting = Some(cause);
        game.zone.with_room(|room| room.set_status(player, Status::Away));
        retry_quit(game, entity);
    }
}

/// Lets a player whose session has ended go, or sets a timer to try again.
pub(super) fn retry_quit(game: &mut Game, entity: EntityId) {
    let Some((player, Some(cause))) = game.zone.seat(entity).map(|seat| (seat.player, seat.quitting)) else { return };
    if let Some(time) = remove_unless_held(game, player, entity, cause) {
        game.zone.timers.set(game.zone.due_in(time), Task::RetryQuit(entity));
    }
}

/// Returns for how long the rules hold the player, if they do.
fn remove_unless_held(game: &mut Game, player: PlayerKey, entity: EntityId, cause: LeaveCause) -> Option<Duration> {
    if let Departure::HoldFor(time) = game.hook(|rules, zone| rules.may_leave(zone, entity))
        && game.zone.contains(entity)
    {
        let error = Error::new(Code::Refused, format!("the rules hold the player here for {time:.1?} more"));
        game.late_reports.push(Report::Held(player, error));
        return Some(time);
    }
    game.remove_player(entity, cause);
    None
}
