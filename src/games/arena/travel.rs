//! Portals.

use serde::Deserialize;

use super::{Arena, Portal, Travel, wait_until};
use crate::{EntityId, Refusal, Vec3, Visibility, Zone};

const REACH: f32 = 4.0;

#[derive(Deserialize)]
pub(super) struct PortalSettings {
    /// x and z.
    at: [f32; 2],
    to: String,
}

impl Arena {
    pub(super) fn open_portals(&self, zone: &mut Zone) {
        for PortalSettings { at: [x, z], to } in &self.settings.portals {
            let portal = zone.spawn_named("portal", to, Vec3::new(*x, 0.0, *z));
            zone.set(portal, Portal { to: to.clone(), reach: REACH });
            zone.set_visibility(portal, Visibility::Everywhere);
        }
    }

    pub(super) fn travel(&mut self, zone: &mut Zone, from: EntityId, _: Travel) -> Result<(), Refusal> {
        let here = zone.position(from).ok_or(Refusal::NotFound)?;
        let portal = zone.in_circle(here, REACH).into_iter().find_map(|entity| zone.get::<Portal>(entity));
        let portal = portal.ok_or(Refusal::NotFound)?;
        wait_until(zone, self.fighter(from).fights_until)?;
        Ok(zone.transfer(from, &portal.to, None)?)
    }
}
