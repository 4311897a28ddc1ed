//! What the operator has a zone do.

use sightgrid_protocol::Announcement;

use super::Engine;
use crate::{EntityId, Order, Pose};

impl Engine {
    pub(super) fn obey(&mut self, order: Order) {
        self.hook(|_, zone| match order {
            Order::Kick { entity, reason } => _ = zone.kick(EntityId(entity), &reason),
            Order::Teleport { entity, position } => {
                let entity = EntityId(entity);
                zone.teleport(entity, Pose { position, ..zone.pose(entity).unwrap_or_default() });
            }
            Order::Announce(text) => zone.emit_to_all(Announcement { text }),
        });
    }
}
