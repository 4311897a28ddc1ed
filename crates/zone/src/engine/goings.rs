//! Dropped connections, and every way out of a zone.

use std::time::Duration;

use sightgrid_protocol::{Error, error::Code, member::Status};

use super::Engine;
use crate::{
    Component, Departure, EntityId, LeaveCause, Parting, PlayerKey, Report, Revision, Zone, seats::Seat, timers::Task,
};

pub(super) const MAX_LINGER_MS: u64 = 5000;

impl Engine {
    pub(super) fn detach(&mut self, player: PlayerKey, seat: Option<usize>) {
        self.late_reports.push(Report::Detached(player));
        let Some(seat) = seat.map(|key| &mut self.zone.seats.all[key]).filter(|seat| seat.viewer.link.is_some()) else {
            return;
        };
        seat.viewer.detach(true);
        seat.last_event_sent = self.zone.events.last_published();
        seat.replies.clear();
        seat.open_requests.iter_mut().for_each(|open| open.request_id = None);
        let entity = self.zone.world.id(seat.avatar());
        self.zone.with_room(|room| room.set_status(player, Status::Away));
        // The space has forgotten a `Leave` that was still waiting.
        self.lingering.retain(|&(other, cause, _)| other != entity || cause != LeaveCause::Left);
        self.hook(|rules, zone| rules.on_disconnect(zone, entity));
    }

    /// A purchase that is under way should end with its buyer still here.
    pub(super) fn ask_to_leave(&mut self, seat: usize, cause: LeaveCause) {
        let entity = self.entity_in(seat);
        self.lingering.retain(|(other, ..)| *other != entity);
        if self.zone.seats.all[seat].open_requests.is_empty() {
            self.try_to_leave(entity, cause);
        } else {
            self.lingering.push((entity, cause, self.zone.now_ms + MAX_LINGER_MS));
        }
    }

    pub(super) fn let_lingerers_go(&mut self) {
        for (entity, cause, until_ms) in std::mem::take(&mut self.lingering) {
            let Some(seat) = self.zone.seat_key(entity).map(|key| &self.zone.seats.all[key]) else { continue };
            let (player, jobs) = (seat.player, &self.zone.jobs);
            if !seat.open_requests.is_empty() && self.zone.now_ms < until_ms {
                self.lingering.push((entity, cause, until_ms));
            } else if self.revision >= Revision::SECOND
                && seat.open_requests.iter().any(|open| jobs.is_working_on(open.serial))
            {
                // The client can wait no longer, but what the job has paid for must find the player here.
                let error = Error::new(Code::Refused, "the player stays until a job for one of its requests has ended");
                self.late_reports.push(Report::Held(player, error));
                if cause != LeaveCause::Left {
                    self.lingering.push((entity, cause, u64::MAX));
                }
            } else {
                self.try_to_leave(entity, cause);
            }
        }
    }

    pub(super) fn stay(&mut self, seat: usize) {
        let entity = self.entity_in(seat);
        self.lingering.retain(|(other, ..)| *other != entity);
        self.zone.seats.all[seat].quitting = None;
    }

    fn try_to_leave(&mut self, entity: EntityId, cause: LeaveCause) {
        let Some(seat) = self.zone.seat_mut(entity) else { return };
        let player = seat.player;
        if cause != LeaveCause::Left {
            seat.quitting = Some(cause);
            self.zone.with_room(|room| room.set_status(player, Status::Away));
            self.release(entity);
        } else if let Some(time) = self.depart_unless_held(entity, cause) {
            self.report_held(player, time);
        }
    }

    /// Lets a player whose session has ended go, or tries again later.
    pub(super) fn release(&mut self, entity: EntityId) {
        let Some((player, Some(cause))) = self.zone.seat_mut(entity).map(|seat| (seat.player, seat.quitting)) else {
            return;
        };
        if let Some(time) = self.depart_unless_held(entity, cause) {
            self.zone.timers.set(self.zone.due_in(time), Task::Release(entity));
            self.report_held(player, time);
        }
    }

    pub(super) fn expel(&mut self, entity: EntityId, parting: Parting) {
        let cause = match parting {
            Parting::Kicked(_) => LeaveCause::Kicked,
            Parting::Dismissed(_) => LeaveCause::Dismissed,
            Parting::Stopped => LeaveCause::Stopped,
            Parting::Transferred(_) | Parting::AsAsked => LeaveCause::Transferred,
        };
        self.depart(entity, cause, parting);
    }

    fn depart_unless_held(&mut self, entity: EntityId, cause: LeaveCause) -> Option<Duration> {
        match self.hook(|rules, zone| rules.may_leave(zone, entity)) {
            Departure::HoldFor(time) if self.zone.contains(entity) => return Some(time),
            _ => self.depart(entity, cause, Parting::AsAsked),
        }
        // Whoever `on_leave` has expelled goes now too.
        self.hook(|_, _| None)
    }

    fn report_held(&mut self, player: PlayerKey, time: Duration) {
        let error = Error::new(Code::Refused, format!("the rules hold the player here for {time:.1?} more"));
        self.late_reports.push(Report::Held(player, error));
    }

    fn depart(&mut self, entity: EntityId, cause: LeaveCause, parting: Parting) {
        let Some(key) = self.zone.seat_key(entity) else { return };
        self.zone.seats.all[key].is_expelled = true;
        self.bare_hook(|rules, zone| rules.on_leave(zone, entity, cause));
        let seat = self.zone.seats.remove(key, self.zone.now_ms);
        self.zone.with_room(|room| room.remove(seat.player));
        let luggage = self.zone.luggage(&seat, cause == LeaveCause::Transferred);
        self.zone.world.despawn(seat.avatar());
        let report = Report::Departed(seat.player, parting, luggage);
        self.departing.push((seat, report));
        if self.zone.seats.all.is_empty() {
            self.zone.finish_play();
            while self.tell_rules_of_turn() {}
            self.bare_hook(|rules, zone| rules.on_empty(zone));
        }
    }
}

impl Zone {
    pub(super) fn luggage(&self, seat: &Seat, takes_all: bool) -> Vec<Component> {
        let worn = &self.world.entity(seat.avatar()).components;
        let stowed = seat.stowed.iter().filter(|stowed| worn.get(stowed.value.r#type).is_none());
        worn.all().chain(stowed).filter(|component| takes_all || component.saved).cloned().collect()
    }
}
