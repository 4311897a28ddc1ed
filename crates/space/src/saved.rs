//! Between what zones hold and what the store keeps.

use std::time::Duration;

use glam::Vec3;
use sightgrid_store::saved::{self, Place, SavedComponent, Throttle, saved_component::Audience};
use sightgrid_zone::{Component, Scope, Transfer};

use sightgrid_protocol::{Pose, Typed, ZoneInfo};

pub(crate) fn pack(components: &[Component]) -> Vec<SavedComponent> {
    pack_those(components, true)
}

pub fn unpack(components: Vec<SavedComponent>) -> Vec<Component> {
    unpack_as(components, true)
}

pub(crate) fn pack_those(components: &[Component], saved: bool) -> Vec<SavedComponent> {
    let pack = |component: &Component| {
        let audience = match component.scope {
            Scope::Everyone => Audience::Everyone,
            Scope::Owner => Audience::Owner,
            Scope::Server => Audience::Server,
        };
        let Typed { r#type, payload } = component.value.clone();
        SavedComponent { r#type, payload, audience: audience.into(), set_by_client: component.set_by_client }
    };
    components.iter().filter(|component| component.saved == saved).map(pack).collect()
}

pub(crate) fn unpack_as(components: Vec<SavedComponent>, saved: bool) -> Vec<Component> {
    let unpack = |SavedComponent { r#type, payload, audience, set_by_client }| {
        let scope = match Audience::try_from(audience) {
            Ok(Audience::Everyone) => Scope::Everyone,
            Ok(Audience::Owner) => Scope::Owner,
            Ok(Audience::Server) | Err(_) => Scope::Server,
        };
        Component { value: Typed { r#type, payload }, scope, saved, set_by_client }
    };
    components.into_iter().map(unpack).collect()
}

pub(crate) fn pack_transfer(Transfer { from, to, position, origin }: &Transfer) -> saved::Transfer {
    let point = |point: &Option<Vec3>| point.iter().flat_map(Vec3::to_array).collect();
    saved::Transfer { from: from.clone(), to: to.clone(), position: point(position), origin: point(origin) }
}

pub(crate) fn unpack_transfer(saved::Transfer { from, to, position, origin }: &saved::Transfer) -> Transfer {
    let point = |point: &[f32]| point.try_into().ok().map(Vec3::from_array);
    Transfer { from: from.clone(), to: to.clone(), position: point(position), origin: point(origin) }
}

/// Outside a zone, a throttle refills by the calendar, so that it goes on through a logout and on another node.
pub(crate) fn pack_throttles(remaining: Vec<(String, u64)>, unix_time: Duration) -> Vec<Throttle> {
    let now_ms = unix_time.as_millis() as u64;
    remaining.into_iter().map(|(name, ms)| Throttle { name, refilled_at_ms: now_ms.saturating_add(ms) }).collect()
}

pub(crate) fn unpack_throttles(throttles: &[Throttle], unix_time: Duration) -> Vec<(String, u64)> {
    let now_ms = unix_time.as_millis() as u64;
    throttles.iter().map(|throttle| (throttle.name.clone(), throttle.refilled_at_ms.saturating_sub(now_ms))).collect()
}

pub(crate) fn place(zone: &ZoneInfo, pose: Pose) -> Place {
    let [x, y, z] = [pose.x, pose.y, pose.z].map(|steps| f64::from(steps) / f64::from(zone.steps_per_metre));
    let [yaw, pitch, roll] =
        [pose.yaw, pose.pitch, pose.roll].map(|steps| f64::from(steps) / f64::from(zone.steps_per_turn));
    Place { zone: zone.id.clone(), x, y, z, yaw, pitch, roll, in_instance: zone.is_instance() }
}

pub(crate) fn pose(zone: &ZoneInfo, place: &Place) -> Pose {
    let [x, y, z] = [place.x, place.y, place.z].map(|metres| (metres * f64::from(zone.steps_per_metre)).round() as i32);
    let [yaw, pitch, roll] =
        [place.yaw, place.pitch, place.roll].map(|turns| (turns * f64::from(zone.steps_per_turn)).round() as u32);
    Pose { x, y, z, yaw, pitch, roll }
}
