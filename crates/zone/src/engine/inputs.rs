//! Routes each input to the part of the engine that handles it.

use super::{Engine, winding_down::Cause};
use crate::{Action, Input, LeaveCause, PlayerKey, Revision, replication::Pace};

impl Engine {
    /// Whether a server could send this now. Any other input breaks an invariant.
    pub fn expects(&self, input: &Input) -> bool {
        match input {
            Input::Booked(_) => !self.zone.bookings.is_empty(),
            Input::JobDone(id, _) => self.zone.jobs.is_unfinished(*id),
            Input::Player { player, action: Action::Join(_), .. } => !self.has_or_awaits_seat(*player),
            _ => true,
        }
    }

    pub(super) fn apply(&mut self, input: Input) {
        // Strain comes of ticking, so a zone that stayed awake for it would never sleep.
        if !matches!(input, Input::OverloadLevel(_)) || self.revision < Revision::SECOND {
            self.active_at_ms = self.zone.now_ms;
        }
        match input {
            Input::Player { player, request_id, at_ms, action } => self.act(player, request_id, at_ms, action),
            Input::JobDone(id, result) => self.hook(|rules, zone| zone.finish_job(rules, id, result)),
            Input::Saved(receipt) => self.confirm_saved(receipt),
            Input::OverloadLevel(strain) => (self.strain, self.pace) = (strain, Pace::new(&self.zone.settings, strain)),
            Input::Checkpoint => self.poses_due_ms = 0,
            Input::Order(order) => self.obey(*order),
            Input::PrepareToStop => self.begin_winding_down(Cause::Stop),
            Input::Stop => self.is_stopping = true,
            Input::Vacate => self.begin_winding_down(Cause::Vacate),
            Input::End => _ = self.hook(|_, zone| zone.close("there is nobody to play with: ask for another match")),
            Input::Booked(result) => {
                let done = self.zone.bookings.pop_front().expect("only a booking is answered");
                self.hook(|rules, zone| done(rules, zone, *result));
            }
            Input::Post(_) if self.unreadable_save.is_some() => {}
            Input::Post(post) => {
                if let Some(handler) = self.zone.permissions.catalog.clone().post_handlers.get(&post.message.r#type) {
                    self.hook(|rules, zone| handler(rules, zone, &post));
                }
            }
        }
    }

    fn act(&mut self, player: PlayerKey, request_id: u32, at_ms: u64, action: Action) {
        match (action, self.zone.seats.find(player).or_else(|| self.admit_at_once(player))) {
            (Action::Join(arrival), _) => self.join_or_wait(player, request_id, arrival),
            (Action::Detach, seat) => self.detach(player, seat),
            (Action::Reserve(name), None) => self.zone.with_room(|room| room.reserve(player, &name)),
            (Action::Release, None) => self.zone.with_room(|room| room.remove(player)),
            (_, None) | (Action::Reserve(_) | Action::Release, _) => {}
            (Action::Room(action), Some(seat)) => self.act_in_room(seat, request_id, *action),
            (Action::Move { pose, epoch, client_time_ms }, Some(seat)) => {
                self.move_player(seat, request_id, pose, epoch, (client_time_ms, at_ms));
            }
            (Action::Emit(emit), Some(seat)) => self.emit(seat, request_id, *emit),
            (Action::SetComponent { component, removed }, Some(seat)) => {
                self.received.of(component.r#type).add(1, component.payload.len());
                let outcome = self.zone.set_for_client(seat, *component, removed);
                self.zone.seats.all[seat].answer(request_id, outcome.map(|()| None));
            }
            (Action::Resume(attachment), Some(seat)) => self.resume(seat, request_id, *attachment),
            (Action::Leave, Some(seat)) => self.ask_to_leave(seat, LeaveCause::Left),
            (Action::Stay, Some(seat)) => self.stay(seat),
            (Action::ChangeDevice, Some(seat)) => self.zone.change_device(seat),
            (Action::Quit { logged_out }, Some(seat)) => {
                self.ask_to_leave(seat, if logged_out { LeaveCause::LoggedOut } else { LeaveCause::Disconnected });
            }
            (Action::Congested(congested), Some(seat)) => self.zone.seats.all[seat].viewer.congested = congested,
        }
    }
}
