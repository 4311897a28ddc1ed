//! A seated player's moves and messages.

use std::sync::Arc;

use sightgrid_protocol as protocol;
use sightgrid_protocol::{Emit, Error, correction::Cause, emit::Audience, error::Code};

use super::Engine;
use crate::{Reply, Verdict, geometry::ground, seats::OpenRequest};

const MAX_OPEN_REQUESTS: usize = 64;
const REPLY_TIMEOUT_MS: u64 = 30_000;

impl Engine {
    /// `times` are when the client sampled the pose, on its own clock, and when it arrived, on the zone's.
    pub(super) fn move_player(
        &mut self,
        key: usize,
        request_id: u32,
        pose: protocol::Pose,
        epoch: u32,
        times: (u32, u64),
    ) {
        let (zone, (client_time_ms, at_ms)) = (&mut self.zone, times);
        let (seat, settings) = (&mut zone.seats.all[key], &zone.settings);
        self.received.moves.add(1, 0);
        if epoch != seat.epoch {
            return seat.answer(request_id, Ok(None));
        }
        if !seat.moves_itself() {
            return seat.answer(request_id, Err(Error::new(Code::Forbidden, "only the rules move this player")));
        }
        let (avatar, to) = (seat.avatar(), settings.axes(pose));
        let mut refusal = match () {
            () if !settings.contains(to) => Some(Cause::OutOfBounds),
            () if !seat.speed.allows(to, at_ms) => Some(Cause::TooFast),
            () if !settings.map.allows(ground(zone.world.pose(avatar)), ground(to)) => Some(Cause::Blocked),
            () => None,
        };
        let (entity, wanted) = (zone.world.id(avatar), settings.metres(if refusal.is_none() { to } else { [0; 6] }));
        let is_corrected = self.hook(|rules, zone| {
            if refusal.is_none() && rules.on_move(zone, entity, wanted) != Verdict::Allow {
                refusal = Some(Cause::Blocked);
            }
            let seat = &mut zone.seats.all[key];
            match refusal {
                // The rules have put the player elsewhere, which has made this move stale.
                _ if seat.epoch != epoch => {}
                Some(cause) => {
                    seat.corrections += 1;
                    seat.correct(request_id, zone.world.pose(avatar), cause, &mut zone.outbox);
                    return true;
                }
                None => {
                    seat.speed.charge(to);
                    seat.last_move = Some((client_time_ms, to));
                    zone.world.place(avatar, to, None, seat.timing.true_at(client_time_ms, at_ms), false);
                }
            }
            seat.answer(request_id, Ok(None));
            false
        });
        self.corrections += u64::from(is_corrected);
    }

    pub(super) fn emit(&mut self, key: usize, request_id: u32, mut emit: Emit) {
        let (zone, message) = (&mut self.zone, emit.message.take().unwrap_or_default());
        self.received.of(message.r#type).add(1, message.payload.len());
        let catalog = &zone.permissions.catalog;
        let is_for_all = catalog.relays_to_all && !catalog.handlers.contains_key(&message.r#type);
        if emit.audience != Audience::Unspecified as i32 || is_for_all {
            let outcome = zone.relay(key, &emit, message);
            return zone.seats.all[key].answer(request_id, outcome.map(|()| None));
        }
        let (catalog, seat) = (zone.permissions.catalog.clone(), &mut zone.seats.all[key]);
        let Some(handler) = catalog.handlers.get(&message.r#type) else {
            let detail = format!("this zone's rules have no handler for {}", zone.permissions.describe(message.r#type));
            return seat.answer(request_id, Err(Error::new(Code::UnknownMessage, detail)));
        };
        if handler.is_deferred && seat.open_requests.len() >= MAX_OPEN_REQUESTS {
            let detail = format!("{MAX_OPEN_REQUESTS} of this player's requests are still waiting for their answers");
            return seat.answer(request_id, Err(Error::new(Code::Unavailable, detail)));
        }
        self.requests_opened += 1;
        let reply = Reply { player: zone.world.id(seat.avatar()), serial: self.requests_opened, _token: Arc::new(()) };
        seat.open_requests.push(OpenRequest {
            serial: reply.serial,
            request_id: Some(request_id),
            deadline_ms: zone.now_ms + REPLY_TIMEOUT_MS,
            reply: Arc::downgrade(&reply._token),
        });
        self.hook(|rules, zone| {
            zone.jobs.current_request = Some(reply.serial);
            (handler.call)(rules, zone, &message, reply);
            zone.jobs.current_request = None;
        });
    }
}
