//! What each message from the server does to a session.

use prost::Message;
use sightgrid_protocol as protocol;
use sightgrid_protocol::{
    ServerMessage, framing,
    server_message::Body,
    view::{Change, View},
};

use super::Session;
use crate::{Error, Notification};

/// Far above the largest update of a crowded zone, and all that a broken server can make a client buffer.
const MAX_MESSAGE: usize = 8 << 20;

impl Session {
    pub(super) fn handle_whole_messages(
        &mut self,
        input: &[u8],
        notify: &mut impl FnMut(Notification),
    ) -> Result<usize, Error> {
        let mut rest = input;
        while let Some(frame) = framing::take(&mut rest, MAX_MESSAGE).map_err(Error::breach)? {
            let message = ServerMessage::decode(frame).map_err(Error::breach)?;
            // A body from a newer server decodes as none.
            if let Some(body) = message.body {
                self.handle(message.request_id, body, notify)?;
            }
        }
        Ok(input.len() - rest.len())
    }

    fn handle(&mut self, request_id: u32, body: Body, notify: &mut impl FnMut(Notification)) -> Result<(), Error> {
        match &body {
            Body::LoggedIn(logged_in) => self.note_token(logged_in),
            Body::Pong(pong) if !self.is_reconnecting() => self.unconfirmed.expire(pong.zone_time_ms, notify),
            Body::Transfer(transfer) if !transfer.address.is_empty() => {
                return Err(self.follow(request_id, transfer, notify));
            }
            Body::Error(refusal) if self.should_try_elsewhere(request_id, refusal) => {
                return Err(Error::Refused(refusal.clone()));
            }
            _ => {}
        }
        if self.mind_join(request_id, &body) {
            return Ok(());
        }
        if request_id != 0 {
            self.ledger.forget(request_id);
        } else if self.advance(&body, notify)? {
            return Ok(());
        }
        let notification = match body {
            Body::Update(update) => return self.apply(update, notify),
            Body::LastEvents(last) => {
                if self.view.is_some() && last.zone_id == self.zone_id {
                    let heard = self.last_sequence;
                    self.hear(last.events.into_iter().filter(|event| event.sequence > heard), notify);
                }
                return Ok(());
            }
            Body::Disconnect(disconnect) => return Err(Error::Disconnected(disconnect)),
            Body::Joined(ref joined) => Some(self.enter_zone(joined)?),
            Body::Correction(ref correction) => Some(self.correct(correction)?),
            Body::Left(ref left) => Some(self.leave_zone(Notification::Left(left.clone()))),
            Body::Matched(seat) => {
                self.note_match(seat, notify);
                return Ok(());
            }
            Body::Transfer(ref transfer) => Some(self.leave_zone(Notification::Transferred(transfer.clone()))),
            _ => None,
        };
        let is_reply = request_id != 0 || notification.is_none();
        notification.into_iter().for_each(&mut *notify);
        if is_reply {
            let result = if let Body::Error(refusal) = body { Err(refusal) } else { Ok(Box::new(body)) };
            notify(Notification::Reply { request_id, result });
        }
        Ok(())
    }

    fn note_match(&mut self, seat: protocol::Reservation, notify: &mut impl FnMut(Notification)) {
        let id = seat.zone.as_ref().map(|zone| zone.id.clone()).unwrap_or_default();
        if self.matched_id.as_ref() != Some(&id) {
            self.matched_id = Some(id);
            notify(Notification::Matched(Box::new(seat)));
        }
    }

    fn enter_zone(&mut self, joined: &protocol::Joined) -> Result<Notification, Error> {
        if joined.zone.as_ref().is_some_and(|zone| zone.id != self.zone_id) {
            self.last_sequence = 0;
        }
        self.unconfirmed.entities.clear();
        self.start_view(joined).map(|()| Notification::Joined)
    }

    pub(super) fn start_view(&mut self, joined: &protocol::Joined) -> Result<(), Error> {
        let view = View::new(joined);
        let zone = view.zone();
        if zone.steps_per_metre == 0 || zone.steps_per_turn == 0 || zone.min_x > zone.max_x || zone.min_z > zone.max_z {
            return Err(Error::breach("a Joined whose zone has no steps or no bounds"));
        }
        self.pose = view.avatar().map(|avatar| avatar.pose);
        self.epoch = joined.epoch;
        self.zone_id.clone_from(&zone.id);
        self.view = Some(view);
        Ok(())
    }

    pub(super) fn leave_zone(&mut self, notification: Notification) -> Notification {
        (self.view, self.pose, self.last_sequence) = (None, None, 0);
        self.unconfirmed.entities.clear();
        notification
    }

    fn correct(&mut self, correction: &protocol::Correction) -> Result<Notification, Error> {
        let view = self.view.as_mut().ok_or_else(|| Error::breach("a Correction outside a zone"))?;
        let pose = correction.pose.unwrap_or_default();
        view.correct(pose);
        self.pose = view.avatar().map(|avatar| avatar.pose);
        self.epoch = correction.epoch;
        Ok(Notification::Corrected { pose, cause: correction.cause() })
    }

    fn apply(&mut self, update: protocol::Update, notify: &mut impl FnMut(Notification)) -> Result<(), Error> {
        let view = self.view.as_mut().ok_or_else(|| Error::breach("an Update outside a zone"))?;
        let own_id = view.avatar().map(|avatar| avatar.id);
        view.apply(&update, |change, seen| {
            if Some(seen.id) == own_id && matches!(change, Change::Moved | Change::Snapped) {
                self.pose = Some(seen.pose);
            }
            match change {
                Change::Entered => self.unconfirmed.enter(seen, update.zone_time_ms, notify),
                _ => notify(Notification::sight(change, seen)),
            }
        })
        .map_err(|breach| Error::Protocol(breach.to_string()))?;
        self.unconfirmed.expire(update.zone_time_ms, notify);
        if update.room.is_some() {
            notify(Notification::RoomChanged);
        }
        self.hear(update.events, notify);
        Ok(())
    }

    fn hear(&mut self, events: impl IntoIterator<Item = protocol::Event>, notify: &mut impl FnMut(Notification)) {
        for event in events {
            self.last_sequence = event.sequence;
            notify(Notification::Event(event));
        }
    }
}
