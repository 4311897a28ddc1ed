//! One `Update`, written by hand into buffers that are reused.

use prost::encoding::{self, WireType, encode_key, encode_varint};
use sightgrid_protocol::Typed;

use super::rows::{self, Row};
use crate::{Tally, components::Scope, geometry, world::World};

/// The most that an update takes besides its items: framing, tick, time and column heads.
pub(super) const HEAD_BYTES: usize = 40;

/// The most that an enter takes besides the entity's identity and components.
const ENTER_BYTES: usize = 52;

/// The most that a component takes besides its payload, in an enter or a change.
const COMPONENT_BYTES: usize = 24;

#[derive(Default)]
pub(super) struct Draft {
    pub(super) rows: Vec<Row>,
    pub(super) snapped: Vec<u32>,
    pub(super) events: Vec<u8>,
    pub(super) sent: Tally,
    leaves: Vec<u32>,
    destroyed: Vec<u32>,
    enters: Vec<u8>,
    changes: Vec<u8>,
    nested: Vec<u8>,
    body: Vec<u8>,
}

pub(super) fn component_bytes_at_most<'a>(components: impl Iterator<Item = &'a Typed>) -> usize {
    components.map(|component| component.payload.len() + COMPONENT_BYTES).sum()
}

pub(super) fn enter_bytes_at_most(world: &World, entity: u32) -> usize {
    let entity = world.entity(entity);
    entity.identity.len() + ENTER_BYTES + component_bytes_at_most(entity.components.shown_to(Scope::Everyone))
}

impl Draft {
    /// Whether it holds anything that counts against the cap.
    pub(super) fn has_state(&self) -> bool {
        !(self.rows.is_empty() && self.leaves.is_empty() && self.enters.is_empty() && self.changes.is_empty())
    }

    pub(super) fn leave(&mut self, slot: usize, destroyed: bool) {
        self.sent.entities.add(1, encoding::encoded_len_varint(slot as u64));
        self.leaves.push(slot as u32);
        self.destroyed.extend(destroyed.then_some(slot as u32));
    }

    pub(super) fn leave_bytes_at_most(&self) -> usize {
        3 * (self.leaves.len() + self.destroyed.len())
    }

    pub(super) fn enter(&mut self, world: &World, index: u32, slot: usize, now_ms: u64) {
        let (entity, motion, fields) = (world.entity(index), &world.motions[index as usize], &mut self.nested);
        fields.extend_from_slice(&entity.identity);
        encoding::uint32::encode(2, &(slot as u32), fields);
        encoding::message::encode(5, &geometry::to_wire(motion.pose), fields);
        entity.components.shown_to(Scope::Everyone).for_each(|value| encoding::message::encode(6, value, fields));
        encoding::uint32::encode(7, &(now_ms as u32).wrapping_sub(motion.true_at_ms), fields);
        self.sent.entities.add(1, fields.len());
        nest(4, fields, &mut self.enters);
    }

    /// Without a slot, the component is the zone's.
    pub(super) fn change(&mut self, slot: Option<usize>, component: &Typed, removed: bool) {
        let fields = &mut self.nested;
        match slot {
            Some(slot) => encoding::uint32::encode(1, &(slot as u32), fields),
            None => encoding::bool::encode(4, &true, fields),
        }
        encoding::message::encode(2, component, fields);
        if removed {
            encoding::bool::encode(3, &true, fields);
        }
        self.sent.of(component.r#type).add(1, fields.len());
        nest(6, fields, &mut self.changes);
    }

    /// Appends the whole `ServerMessage`.
    pub(super) fn write(&mut self, tick: u64, now_ms: u64, message: &mut Vec<u8>) {
        let body = &mut self.body;
        encoding::uint64::encode(1, &tick, body);
        encoding::uint64::encode(2, &now_ms, body);
        encoding::uint32::encode_packed(3, &self.leaves, body);
        body.extend_from_slice(&self.enters);
        if !self.rows.is_empty() {
            rows::encode(&mut self.rows, &mut self.nested);
            encoding::uint32::encode_packed(9, &self.snapped, &mut self.nested);
            self.sent.moves.add(self.rows.len(), self.nested.len());
            nest(5, &mut self.nested, body);
        }
        body.extend_from_slice(&self.changes);
        body.extend_from_slice(&self.events);
        encoding::uint32::encode_packed(8, &self.destroyed, body);
        nest(2, body, message);
    }

    pub(super) fn clear(&mut self) {
        self.rows.clear();
        [&mut self.snapped, &mut self.leaves, &mut self.destroyed].into_iter().for_each(Vec::clear);
        [&mut self.enters, &mut self.changes, &mut self.events].into_iter().for_each(Vec::clear);
    }
}

/// Moves a message's encoded fields into `outer`, as its field number `field`.
fn nest(field: u32, fields: &mut Vec<u8>, outer: &mut Vec<u8>) {
    encode_key(field, WireType::LengthDelimited, outer);
    encode_varint(fields.len() as u64, outer);
    outer.append(fields);
}
