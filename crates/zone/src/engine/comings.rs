//! Joins and resumes.

use std::time::Duration;

use sightgrid_protocol as protocol;
use sightgrid_protocol::{Error, Joined, ServerMessage, error::Code, member::Status, server_message::Body};

use super::Engine;
use crate::{
    Admission, Applicant, Arrival, Attachment, Note, PlayerKey, Refusal, Rejection, Report, Settings, Zone,
    components::Scope,
    first_view::FirstView,
    geometry::{self, Axes, ground},
    movement::SpeedGuard,
    relay::Budgets,
    replication::Viewer,
    rules::Permissions,
    seats::Seat,
    throttles::Throttles,
    timing::Timing,
};

/// Under strain, so many join in a tick, and any that have waited so long: less than a client's patience.
const STRAINED_JOINS: usize = 16;
const MAX_WAIT_MS: u64 = 5000;

/// A real fall to the bottom of the bounds takes longer. One who is there again sooner is only lifted to a spawn's
/// height, or falling would be a way to teleport.
const RESCUE_INTERVAL: Duration = Duration::from_secs(30);

pub(super) struct WaitingJoin {
    player: PlayerKey,
    request_id: u32,
    arrival: Box<Arrival>,
    since_ms: u64,
}

impl Engine {
    pub(super) fn join_or_wait(&mut self, player: PlayerKey, request_id: u32, arrival: Box<Arrival>) {
        match self.strain == 0 && self.waiting_joins.is_empty() {
            true => self.join(player, request_id, *arrival),
            false => {
                self.waiting_joins.push_back(WaitingJoin { player, request_id, arrival, since_ms: self.zone.now_ms })
            }
        }
    }

    pub(super) fn has_or_awaits_seat(&self, player: PlayerKey) -> bool {
        self.zone.seats.find(player).is_some() || self.waiting_joins.iter().any(|waiting| waiting.player == player)
    }

    pub(super) fn admit_waiting(&mut self) {
        let (most, now_ms) = (if self.strain == 0 { usize::MAX } else { STRAINED_JOINS }, self.zone.now_ms);
        let mut admitted = 0;
        while let Some(next) =
            self.waiting_joins.pop_front_if(|next| admitted < most || next.since_ms + MAX_WAIT_MS <= now_ms)
        {
            self.join(next.player, next.request_id, *next.arrival);
            admitted += 1;
        }
    }

    /// If the player waits, what has come for it now must not overtake its join. Returns its seat.
    pub(super) fn admit_at_once(&mut self, player: PlayerKey) -> Option<usize> {
        let waiting = self.waiting_joins.remove(self.waiting_joins.iter().position(|it| it.player == player)?)?;
        self.join(player, waiting.request_id, *waiting.arrival);
        self.zone.seats.find(player)
    }

    fn join(&mut self, player: PlayerKey, request_id: u32, mut arrival: Arrival) {
        let (start, admission) = match self.admit(player, &mut arrival) {
            Ok(admitted) => admitted,
            Err(rejection) => {
                self.zone.with_room(|room| room.remove(player));
                return self.zone.outbox.report(Report::NotAdmitted(player, rejection));
            }
        };
        let mut throttles = Throttles::new(std::mem::take(&mut arrival.throttles), self.zone.now_ms);
        let pose = start.unwrap_or_else(|| self.zone.usual_start(&arrival, &mut throttles));
        let attachment = arrival.attachment;
        let seat = self.zone.seat_newcomer(player, arrival, throttles, pose, admission == Admission::Player);
        let entity = self.entity_in(seat);
        self.hook(|rules, zone| {
            rules.on_join(zone, entity);
            zone.seats.all[seat].speed.settle();
            zone.attach(seat, request_id, Attachment { after_sequence: 0, ..attachment });
        });
    }

    pub(super) fn resume(&mut self, seat: usize, request_id: u32, attachment: Attachment) {
        let entity = self.entity_in(seat);
        self.hook(|rules, zone| {
            let player = zone.seats.all[seat].player;
            zone.with_room(|room| room.set_status(player, Status::Present));
            rules.on_resume(zone, entity);
            zone.attach(seat, request_id, attachment);
        });
    }

    /// Returns where the player starts, if its transfer or its `Join` says.
    fn admit(&mut self, player: PlayerKey, arrival: &mut Arrival) -> Result<(Option<Axes>, Admission), Rejection> {
        if let Some(problem) = &self.unreadable_save {
            return Err(Rejection::ByZone(Error::new(Code::Unavailable, problem)));
        }
        self.zone.check_door(player, arrival).map_err(Rejection::ByZone)?;
        let settings = &self.zone.settings;
        let start = given_start(settings, arrival).map_err(Rejection::OfPlayer)?;
        if self.zone.seats.all.len() >= settings.max_players {
            let detail = format!("zone {:?} holds {} players at most", settings.info.id, settings.max_players);
            return Err(Rejection::ByZone(Error::new(Code::Full, detail)));
        }
        if let Err(problem) = settings.declared_anywhere.migrate(&mut arrival.components) {
            log::warn!(
                "zone {:?} refuses {:?} ({}), whose {problem}",
                settings.info.id,
                arrival.name,
                arrival.player_id
            );
            return Err(Rejection::OfPlayer(Error::new(Code::Unavailable, format!("the player's {problem}"))));
        }
        let permissions = Permissions::new(self.zone.permissions.catalog.clone(), Default::default());
        match self.hook(|rules, zone| rules.admit(zone, &Applicant { arrival, permissions: &permissions })) {
            Err(refusal @ Refusal::Invalid(_)) if arrival.message.is_some() => Err(Rejection::OfPlayer(refusal.into())),
            Err(refusal) => Err(Rejection::ByZone(refusal.into())),
            Ok(_) if self.zone.is_ending => Err(Rejection::ByZone(Error::new(Code::NotFound, "the room has closed"))),
            Ok(admission) => Ok((start, admission)),
        }
    }
}

/// The transfer's position, or else the `Join`'s pose where that is honoured.
fn given_start(settings: &Settings, arrival: &Arrival) -> Result<Option<Axes>, Error> {
    let position = arrival.transfer.as_ref().and_then(|transfer| transfer.position);
    if let Some((pose, _)) = position.and_then(|position| settings.confine(position.into())) {
        return Ok(Some(pose));
    }
    match arrival.pose.filter(|_| settings.free_spawn).map(|pose| settings.axes(pose)) {
        Some(pose) if !settings.contains(pose) => Err(Error::new(Code::InvalidArgument, settings.explain_bounds())),
        Some(pose) if !settings.map.is_floor(ground(pose)) => {
            Err(Error::new(Code::InvalidArgument, "the pose is inside a wall"))
        }
        asked => Ok(asked),
    }
}

impl Zone {
    /// Where the player last stood, or else a spawn.
    fn usual_start(&mut self, arrival: &Arrival, throttles: &mut Throttles) -> Axes {
        let settings = &self.settings;
        // The zone's bounds or walls may have changed since.
        let is_valid = |&pose: &Axes| settings.contains(pose) && settings.map.is_floor(ground(pose));
        let Some(mut last) = arrival.last_pose.map(|pose| settings.axes(pose)).filter(is_valid) else {
            return self.spawn_place();
        };
        if !settings.is_at_bottom(last) {
            return last;
        }
        let spawn = self.spawn_place();
        if throttles.spend("sightgrid.fall", RESCUE_INTERVAL, Duration::ZERO, self.now_ms).is_ok() {
            return spawn;
        }
        last[1] = spawn[1];
        last
    }

    /// The events that earlier connections were sent are not for the next one.
    pub(super) fn change_device(&mut self, seat: usize) {
        let seat = &mut self.seats.all[seat];
        let is_connected = seat.viewer.link.is_some();
        seat.last_event_elsewhere = if is_connected { self.events.last_published() } else { seat.last_event_sent };
    }

    /// The seat has no connection yet, so the rules can place the player without a `Correction`.
    fn seat_newcomer(
        &mut self,
        player: PlayerKey,
        arrival: Arrival,
        throttles: Throttles,
        pose: Axes,
        has_body: bool,
    ) -> usize {
        let now_ms = self.now_ms;
        let avatar =
            self.world.spawn(if has_body { "player" } else { "spectator" }, &arrival.name, pose, has_body, now_ms);
        let entity = self.world.id(avatar);
        self.with_room(|room| room.seat(player, &arrival.name, entity, has_body));
        let mut stowed = Vec::new();
        for component in arrival.components {
            let (kind, permissions) = (component.value.r#type, &self.permissions);
            if component.set_by_client
                && (permissions.for_client(kind).is_none() || permissions.check_payload(&component.value).is_err())
            {
                stowed.push(component);
            } else {
                self.restore(avatar, component);
            }
        }
        let settings = &self.settings;
        let seat = self.seats.insert(Seat {
            player,
            player_id: arrival.player_id,
            has_account: arrival.has_account,
            saved_pose: None,
            epoch: 0,
            corrections: 0,
            speed: SpeedGuard::new(settings, pose, now_ms),
            timing: Timing::default(),
            last_move: None,
            first_view: FirstView::Complete,
            viewer: Viewer::new(avatar, has_body, self.events.last_sequence, settings, now_ms),
            budgets: Budgets::new(&settings.limits, now_ms),
            throttles,
            last_event_sent: 0,
            last_event_elsewhere: 0,
            replies: Vec::new(),
            open_requests: Vec::new(),
            stowed,
            quitting: None,
            room_version: 0,
            room_due_ms: 0,
            is_expelled: false,
        });
        self.world.entities[avatar as usize].seat = Some(seat);
        // The space learns from this tick's snapshot that the player has been admitted.
        self.world.unsaved.push(avatar);
        seat
    }

    /// Sends `Joined`, after which the connection gets a whole view.
    fn attach(&mut self, seat: usize, request_id: u32, attachment: Attachment) {
        let seat = &mut self.seats.all[seat];
        (seat.epoch, seat.timing) = (attachment.epoch, Timing::default());
        // A client that names its last event knows better what it has had.
        if let Some(backlog) = seat.viewer.backlog.as_mut().filter(|_| attachment.after_sequence == 0) {
            backlog.discard_through(seat.last_event_elsewhere);
        }
        let events_lost = seat.viewer.attach(&attachment, &self.world, &self.settings);
        seat.first_view = FirstView::Due;
        let last_move = seat.last_move.filter(|&(_, pose)| pose == self.world.pose(seat.avatar()));
        let entity = self.world.entity(seat.avatar());
        let avatar = entity.has_body.then(|| protocol::Entity {
            id: entity.id,
            kind: entity.kind.to_string(),
            name: entity.name.to_string(),
            pose: Some(geometry::to_wire(self.world.pose(seat.avatar()))),
            components: entity.components.shown_to(Scope::Owner).cloned().collect(),
            ..Default::default()
        });
        let (zone, epoch) = (Some(self.settings.info.clone()), seat.epoch);
        let room = self.room.as_ref().map(|room| {
            seat.room_version = room.version;
            protocol::Room { own_number: room.number_of(seat.player), ..room.to_wire() }
        });
        let joined = Joined { zone, avatar, epoch, zone_time_ms: self.now_ms, events_lost, room, ..Joined::default() };
        self.outbox.send(
            attachment.link,
            &ServerMessage::new(request_id, Body::Joined(joined)),
            Some(Note::Seated { epoch, last_move_time_ms: last_move.map(|(time_ms, _)| time_ms) }),
        );
    }
}
