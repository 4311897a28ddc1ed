//! Lets a bot that does not watch skip its updates unread.

use std::mem;

use prost::Message;
use sightgrid_sim::protocol::{ComponentChange, ServerMessage, Update, framing, server_message::Body};
use sightgrid_sim::{Error, Notification, Session};

/// An update answers no request, so its message begins with the key of field 2.
const UPDATE_KEY: u8 = 0x12;
/// A session takes no larger message either.
pub const MAX_MESSAGE: usize = 8 << 20;

/// This is a `ServerMessage`, of which only an update's changes are decoded.
#[derive(Message)]
struct SkimmedMessage {
    #[prost(message, required, tag = "2")]
    update: SkimmedUpdate,
}

#[derive(Message)]
struct SkimmedUpdate {
    #[prost(message, repeated, tag = "6")]
    changes: Vec<ComponentChange>,
}

/// Stands between one connection and its session. It passes on every message but updates.
///
/// Of the first update in a zone it passes on the zone's own components, because the walls are among them.
#[derive(Default)]
pub struct Drain {
    /// This much of an update has yet to arrive.
    to_skip: usize,
    /// This is the start of a message that may have to be passed on.
    partial: Vec<u8>,
}

impl Drain {
    pub fn receive(
        &mut self,
        input: &[u8],
        session: &mut Session,
        mut notify: impl FnMut(Notification),
    ) -> Result<(), Error> {
        let mut joined = mem::take(&mut self.partial);
        let mut bytes = input;
        if !joined.is_empty() {
            joined.extend_from_slice(input);
            bytes = &joined;
        }
        loop {
            let skipped = self.to_skip.min(bytes.len());
            self.to_skip -= skipped;
            bytes = &bytes[skipped..];
            if let Some(length) = length_of_update(bytes)
                && session.view().is_none_or(|view| view.tick().is_some())
            {
                self.to_skip = length;
                continue;
            }
            let before = bytes;
            let Some(message) = framing::take(&mut bytes, MAX_MESSAGE).map_err(breach)? else { break };
            if message.first() == Some(&UPDATE_KEY) {
                session.receive(&only_zone_components(message)?, &mut notify)?;
            } else {
                session.receive(&before[..before.len() - bytes.len()], &mut notify)?;
            }
        }
        self.partial = bytes.to_vec();
        Ok(())
    }
}

/// If `bytes` begin with an update, this returns the length of its whole frame.
fn length_of_update(bytes: &[u8]) -> Option<usize> {
    let mut message = bytes;
    let length = prost::decode_length_delimiter(&mut message).ok()?;
    if !(1..=MAX_MESSAGE).contains(&length) || message.first() != Some(&UPDATE_KEY) {
        return None;
    }
    Some(bytes.len() - message.len() + length)
}

fn only_zone_components(message: &[u8]) -> Result<Vec<u8>, Error> {
    let mut changes = SkimmedMessage::decode(message).map_err(breach)?.update.changes;
    changes.retain(|change| change.of_zone);
    let update = Update { tick: 1, changes, ..Update::default() };
    Ok(ServerMessage { request_id: 0, body: Some(Body::Update(update)) }.encode_length_delimited_to_vec())
}

fn breach(cause: impl std::fmt::Display) -> Error {
    Error::Protocol(format!("the server broke the protocol: {cause}"))
}

#[cfg(test)]
mod tests {
    use sightgrid_sim::protocol::{Correction, Entity, Joined, Pose, Typed, ZoneInfo};

    use super::*;

    #[test]
    fn only_the_walls_and_other_messages_get_through_wherever_the_stream_is_cut() {
        let zone = Some(ZoneInfo { steps_per_metre: 1, steps_per_turn: 1, ..ZoneInfo::default() });
        let joined = Body::Joined(Joined { zone, avatar: Some(Entity::default()), ..Joined::default() });
        let update = |kind| {
            let component = Some(Typed { r#type: kind, payload: vec![UPDATE_KEY; 200] });
            let change = |of_zone| ComponentChange { of_zone, component: component.clone(), ..Default::default() };
            let enter_sight = vec![Entity { id: 7, slot: 1, ..Entity::default() }];
            Body::Update(Update { enter_sight, changes: vec![change(false), change(true)], ..Update::default() })
        };
        let pose = Some(Pose { x: 5, ..Pose::default() });
        let correction = Body::Correction(Correction { pose, ..Correction::default() });
        let mut stream = Vec::new();
        for body in [joined.clone(), update(1), update(2), joined, update(3), update(4), correction, update(5)] {
            ServerMessage { request_id: 0, body: Some(body) }.encode_length_delimited(&mut stream).unwrap();
        }
        for size in 1..stream.len() {
            let (mut drain, mut session, mut heard) = (Drain::default(), Session::new(), Vec::new());
            for piece in stream.chunks(size) {
                drain.receive(piece, &mut session, |notification| heard.push(notification)).unwrap();
            }
            assert!(matches!(heard[..], [Notification::Joined, Notification::Joined, Notification::Corrected { .. }]));
            let view = session.view().unwrap();
            let kinds: Vec<_> = view.zone_components().iter().map(|component| component.r#type).collect();
            assert_eq!((kinds, view.others().count(), session.pose()), (vec![3], 0, pose));
        }
    }
}
