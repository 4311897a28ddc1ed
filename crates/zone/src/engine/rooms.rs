//! What members ask of their room, and what a room does by itself.

use sightgrid_protocol::{EditRoom, Error, KickMember, Left, error::Code, left::Cause};
use sightgrid_support::Rate;

use super::Engine;
use crate::{
    Arrival, Bulletin, EntityId, Parting, PlayerKey, Report, Room, RoomAction, RoomRequest, Zone,
    room::{self, Turn},
};

/// How often members may start play. Each start and finish sends everyone the whole room, past every cap.
pub(super) fn start_rate() -> Rate {
    Rate::new(2.0, 5.0)
}

impl Engine {
    pub(super) fn act_in_room(&mut self, seat: usize, request_id: u32, action: RoomAction) {
        let (player, entity) = (self.zone.seats.all[seat].player, self.entity_in(seat));
        let outcome = self.zone.check_right(player, &action).and_then(|()| match action {
            RoomAction::SetReady(ready) => self.set_ready(player, entity, ready),
            RoomAction::StartPlay => self.permit(entity, RoomRequest::StartPlay).and_then(|()| self.try_to_start()),
            RoomAction::FinishPlay => self.try_to_finish(entity),
            RoomAction::Edit(edit) => self.edit_room(entity, edit),
            RoomAction::Kick(kick) => self.kick_member(entity, kick),
        });
        // The request may have brought about its sender's departure.
        let departed = self.departing.iter_mut().rev().map(|(seat, _)| seat).find(|seat| seat.player == player);
        if let Some(seat) = self.zone.seat_mut(entity).or(departed) {
            seat.answer(request_id, outcome.map(|()| None));
        }
    }

    /// Returns whether there was anything to tell.
    pub(super) fn tell_rules_of_turn(&mut self) -> bool {
        let Some(turn) = self.zone.room.as_mut().and_then(|room| room.turns.pop_front()) else { return false };
        self.bare_hook(|rules, zone| match turn {
            Turn::PlayStarted => rules.on_play_started(zone),
            Turn::PlayFinished => rules.on_play_finished(zone),
        });
        true
    }

    pub(super) fn start_if_all_are_ready(&mut self) {
        if self.zone.room.as_ref().is_some_and(|room| room.would_start_by_itself(self.zone.is_instance())) {
            // Nobody has asked, so there is nobody to tell of a refusal.
            if self.try_to_start().is_ok() {
                self.zone.with_room(|room| room.follows_ready_flags = room.info.playing);
            }
        }
    }

    pub(super) fn report_room(&mut self) {
        if self.zone.is_ending {
            self.hook(|rules, zone| rules.on_close(zone));
            self.late_reports.push(Report::Closed);
        }
        if let Some(room) = self.zone.room.as_mut()
            && std::mem::take(&mut room.is_unreported)
        {
            self.zone.outbox.bulletins.push(Bulletin::Changed(Box::new(room.info.clone())));
        }
    }

    fn permit(&mut self, entity: EntityId, request: RoomRequest<'_>) -> Result<(), Error> {
        self.hook(|rules, zone| rules.permit(zone, entity, request))?;
        self.zone.contains(entity).then_some(()).ok_or_else(|| forbidden("the rules have sent the player away"))
    }

    fn try_to_start(&mut self) -> Result<(), Error> {
        if self.starts.fill(start_rate(), self.zone.now_ms) < 1.0 {
            return Err(Error::new(Code::Unavailable, "play has started too often: wait a second"));
        }
        self.hook(|rules, zone| rules.may_start(zone).map(|()| _ = zone.start_play()))?;
        self.starts.charge(1.0);
        Ok(())
    }

    fn try_to_finish(&mut self, entity: EntityId) -> Result<(), Error> {
        self.permit(entity, RoomRequest::FinishPlay).map(|()| _ = self.hook(|_, zone| zone.finish_play()))
    }

    fn set_ready(&mut self, player: PlayerKey, entity: EntityId, ready: bool) -> Result<(), Error> {
        self.permit(entity, RoomRequest::SetReady(ready))?;
        if self.zone.the_room().is_ready(entity) != ready {
            self.zone.the_room().set_ready(player, ready);
            self.hook(|rules, zone| rules.on_ready(zone, entity, ready));
        }
        if self.zone.the_room().would_finish_by_itself() {
            // The flag is cleared even if the rules keep play going.
            let _ = self.try_to_finish(entity);
        }
        Ok(())
    }

    fn edit_room(&mut self, entity: EntityId, mut edit: EditRoom) -> Result<(), Error> {
        let members = self.zone.the_room().members.len() as u32;
        room::check_edit(&edit, members, self.zone.settings.max_seats())?;
        let password = edit.password.clone();
        edit.password.iter_mut().filter(|text| !text.is_empty()).for_each(|text| *text = "*".into());
        self.permit(entity, RoomRequest::EditRoom(&edit))?;
        self.zone.the_room().edit(&edit);
        self.zone.outbox.bulletins.extend(password.map(Bulletin::Password));
        self.hook(|rules, zone| rules.on_room_edited(zone));
        Ok(())
    }

    fn kick_member(&mut self, owner: EntityId, KickMember { number, reason }: KickMember) -> Result<(), Error> {
        room::check_reason(&reason)?;
        let member = self.zone.the_room().members.iter().find(|member| member.number == number);
        let member = member.ok_or_else(|| Error::new(Code::NotFound, format!("there is no member {number}")))?;
        let (player, entity) = (member.player, member.entity);
        if entity == Some(owner) {
            return Err(Error::new(Code::InvalidArgument, "the owner cannot kick itself: send Leave"));
        }
        self.permit(owner, RoomRequest::KickMember { member: entity, reason: &reason })?;
        self.zone.outbox.bulletins.push(Bulletin::Barred(player));
        self.hook(|_, zone| match entity {
            Some(entity) => _ = zone.expel(entity, Parting::Dismissed(Left::new(Cause::Dismissed, reason))),
            None => zone.the_room().remove(player),
        });
        Ok(())
    }
}

impl Zone {
    pub(super) fn with_room(&mut self, change: impl FnOnce(&mut Room)) {
        self.room.as_mut().map(change);
    }

    /// What the space cannot judge, since it hears of changes a moment later.
    pub(super) fn check_door(&self, player: PlayerKey, arrival: &Arrival) -> Result<(), Error> {
        let Some(room) = &self.room else { return Ok(()) };
        match room.member(player) {
            _ if self.is_ending => Err(Error::new(Code::NotFound, "the room has closed")),
            Some(_) => Ok(()),
            None if arrival.has_reservation => Err(forbidden("the owner has kicked the player from this room")),
            None if room.members.len() >= room.size() => {
                Err(Error::new(Code::Full, format!("the room's {} seats are taken", room.size())))
            }
            None if room.info.playing && !room.info.join_during_play => Err(forbidden("play has begun")),
            None => Ok(()),
        }
    }

    fn check_right(&self, player: PlayerKey, action: &RoomAction) -> Result<(), Error> {
        let room = self.room.as_ref().ok_or_else(|| forbidden("this zone is not a room"))?;
        match action {
            RoomAction::SetReady(_) => Ok(()),
            _ if room.owner != Some(player) => Err(forbidden("only the room's owner may do that")),
            RoomAction::StartPlay if room.info.playing => Err(forbidden("play has begun already")),
            RoomAction::FinishPlay if !room.info.playing => Err(forbidden("play has not begun")),
            _ => Ok(()),
        }
    }

    fn the_room(&mut self) -> &mut Room {
        self.room.as_mut().expect("a room's requests are refused elsewhere")
    }
}

fn forbidden(detail: &str) -> Error {
    Error::new(Code::Forbidden, detail)
}
