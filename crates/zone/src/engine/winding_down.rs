//! How a zone empties and ends its run, when the server stops or another node takes it over.

use super::{Engine, goings::MAX_LINGER_MS};
use crate::{EntityId, Parting, Report, Transfer, Zone};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cause {
    Stop,
    Vacate,
}

#[derive(Clone, Copy)]
pub(super) struct WindingDown {
    cause: Cause,
    /// Until when open requests and jobs are waited for.
    until_ms: u64,
}

impl Engine {
    pub(super) fn begin_winding_down(&mut self, cause: Cause) {
        self.winding_down.get_or_insert(WindingDown { cause, until_ms: self.zone.now_ms + MAX_LINGER_MS });
    }

    /// Each player goes once it has no open request, since one that is cut short would seem not to have happened.
    pub(super) fn wind_down(&mut self) {
        let Some(WindingDown { cause, until_ms }) = self.winding_down else { return };
        let is_overdue = self.zone.now_ms >= until_ms;
        self.hook(|_, zone| {
            for player in zone.players() {
                if is_overdue || zone.seat_mut(player).is_some_and(|seat| seat.open_requests.is_empty()) {
                    zone.expel(player, parting(zone, player, cause));
                }
            }
        });
        // A job that `on_leave` has started may be what tells the game's back end of a refund.
        let has_work = cause == Cause::Stop && self.zone.jobs.is_any_awaited() && !is_overdue;
        if has_work || !self.zone.seats.all.is_empty() || !self.waiting_joins.is_empty() {
            return;
        }
        self.winding_down = None;
        if cause == Cause::Vacate || self.zone.is_instance() {
            self.is_stopping = true;
        } else {
            self.late_reports.push(Report::ReadyToStop);
        }
    }

    /// At the end of the tick, so that no other hook follows but an instance's `on_close`.
    pub(super) fn finish_stopping(&mut self) {
        if !std::mem::take(&mut self.is_stopping) {
            return;
        }
        self.hook(|rules, zone| rules.on_stop(zone));
        if self.zone.is_instance() {
            self.zone.is_ending = true;
        } else {
            self.late_reports.push(Report::Closed);
        }
    }
}

fn parting(zone: &Zone, player: EntityId, cause: Cause) -> Parting {
    match cause {
        Cause::Stop => Parting::Stopped,
        Cause::Vacate => {
            let (id, position) = (zone.id().to_owned(), zone.position(player));
            Parting::Transferred(Transfer { from: id.clone(), to: id, position, origin: position })
        }
    }
}
