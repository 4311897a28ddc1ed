//! The third step of replication writes a plan as a protobuf `Update`.
//!
//! It writes the fields by hand into buffers that are reused, since building prost's structs would allocate for every
//! viewer. The numbers below are the fields' in `sightgrid.proto`.

use prost::encoding::{self, WireType, encode_key, encode_varint};
use sightgrid_protocol::Typed;
use sightgrid_support::LinkId;

use super::{Plan, Scene, Viewer, rows};
use crate::{Entity, Outbox, Scope, Tally, geometry};

/// An update takes at most this much for its framing, tick, time and column heads.
const MAX_HEAD_BYTES: usize = 40;

/// An enter takes at most this much besides the entity's identity and components.
const MAX_ENTER_BYTES: usize = 52;

/// A component takes at most this much besides its payload, in an enter or a change.
const MAX_COMPONENT_BYTES: usize = 24;

/// Returns a bound on the part of an update that is never deferred: its head and its leaves.
pub(super) fn max_fixed_bytes(plan: &Plan) -> usize {
    MAX_HEAD_BYTES + 3 * (plan.leaves.len() + plan.destroyed.len())
}

pub(super) fn max_component_bytes<'a>(components: impl Iterator<Item = &'a Typed>) -> usize {
    components.map(|component| component.payload.len() + MAX_COMPONENT_BYTES).sum()
}

pub(super) fn max_enter_bytes(entity: &Entity) -> usize {
    entity.identity.len() + MAX_ENTER_BYTES + max_component_bytes(entity.components.shown_to(Scope::Everyone))
}

#[derive(Default)]
pub(crate) struct Encoder {
    /// This counts all that has been encoded.
    pub(crate) sent: Tally,
    /// A message's length comes before its fields, so the update's are gathered here, and a part's in `nested`.
    update: Vec<u8>,
    nested: Vec<u8>,
}

impl Encoder {
    /// Encodes the plan for [`send`](Self::send). Returns the bytes that count against the
    /// bandwidth cap, which are all but the events and `extra`.
    pub(super) fn encode(&mut self, scene: &Scene<'_>, plan: &mut Plan, viewer: &Viewer, extra: &[u8]) -> usize {
        let resend = viewer.backlog.as_deref().zip(plan.resend_after);
        let mut resent = resend.into_iter().flat_map(|(backlog, sequence)| backlog.after(sequence)).peekable();
        if !plan.has_state() && plan.events.is_empty() && extra.is_empty() && resent.peek().is_none() {
            return 0;
        }
        encoding::uint64::encode(1, &scene.tick, &mut self.update);
        encoding::uint64::encode(2, &scene.now_ms, &mut self.update);
        self.encode_state(scene, plan);

        let events_start = self.update.len();
        resent.for_each(|event| self.update.extend_from_slice(&event.bytes));
        for &position in &plan.events {
            let event = &scene.events.encoded[position as usize];
            self.update.extend_from_slice(&event.bytes);
            self.sent.of(event.kind).add(1, event.bytes.len());
        }
        self.update.extend_from_slice(extra);
        let event_bytes = self.update.len() - events_start;

        encoding::uint32::encode_packed(8, &plan.destroyed, &mut self.update);
        let message_bytes = encoding::bytes::encoded_len(2, &self.update);
        let frame_bytes = prost::length_delimiter_len(message_bytes) + message_bytes;
        if plan.has_state() { frame_bytes - event_bytes } else { 0 }
    }

    fn encode_state(&mut self, scene: &Scene<'_>, plan: &mut Plan) {
        let (world, Self { update, nested: fields, sent }) = (scene.world, self);
        encoding::uint32::encode_packed(3, &plan.leaves, update);
        for &slot in &plan.leaves {
            sent.entities.add(1, encoding::encoded_len_varint(slot.into()));
        }
        for &(slot, index) in &plan.enters {
            let (entity, motion) = (world.entity(index), &world.motions[index as usize]);
            fields.extend_from_slice(&entity.identity);
            encoding::uint32::encode(2, &slot, fields);
            encoding::message::encode(5, &geometry::to_wire(motion.pose), fields);
            entity.components.shown_to(Scope::Everyone).for_each(|value| encoding::message::encode(6, value, fields));
            encoding::uint32::encode(7, &(scene.now_ms as u32).wrapping_sub(motion.true_at_ms), fields);
            sent.entities.add(1, fields.len());
            nest(4, fields, update);
        }
        if !plan.rows.is_empty() {
            rows::encode(&mut plan.rows, fields);
            encoding::uint32::encode_packed(9, &plan.snapped, fields);
            sent.moves.add(plan.rows.len(), fields.len());
            nest(5, fields, update);
        }
        for change in &plan.components {
            let record = &world.entity(change.entity).components.records[change.record];
            match change.slot {
                Some(slot) => encoding::uint32::encode(1, &(slot as u32), fields),
                None => encoding::bool::encode(4, &true, fields),
            }
            encoding::message::encode(2, &record.component.value, fields);
            if record.removed {
                encoding::bool::encode(3, &true, fields);
            }
            sent.of(record.component.value.r#type).add(1, fields.len());
            nest(6, fields, update);
        }
    }

    /// Sends what was encoded, if anything was, as a `ServerMessage`.
    pub(super) fn send(&mut self, link: LinkId, outbox: &mut Outbox) {
        if !self.update.is_empty() {
            outbox.write(link, 0, None, |message| nest(2, &mut self.update, message));
        }
    }
}

/// Moves a message's encoded fields into `outer`, as its field number `field`.
fn nest(field: u32, fields: &mut Vec<u8>, outer: &mut Vec<u8>) {
    encode_key(field, WireType::LengthDelimited, outer);
    encode_varint(fields.len() as u64, outer);
    outer.append(fields);
}
