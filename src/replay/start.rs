//! A recording's first frame: all that it takes to make the zone again.

use std::sync::Arc;

use sightgrid_zone::{Blueprint, Engine, PlayerKey, Recipe, Revision, RoomSpec};

use super::{
    inputs::{pack_component, unpack_component},
    wire,
};

/// These values tell one run of a zone from another.
#[derive(Clone, Copy)]
pub(crate) struct RunParameters {
    pub(crate) lanes: usize,
    pub(crate) seed: u64,
    pub(crate) first_id: u64,
    pub(crate) revision: Revision,
}

impl RunParameters {
    pub(crate) fn engine(self, blueprint: &Blueprint) -> Engine {
        Engine::new(blueprint, self.lanes, self.seed, self.first_id).with_revision(self.revision)
    }
}

pub(super) fn pack(blueprint: &Blueprint, recipe: &Recipe, parameters: RunParameters) -> wire::Start {
    let spec = blueprint.room.clone().filter(|_| blueprint.settings.is_instance());
    wire::Start {
        release: env!("CARGO_PKG_VERSION").into(),
        configuration: recipe.toml.clone(),
        zone_id: blueprint.settings.info.id.clone(),
        seed: parameters.seed,
        first_entity_id: parameters.first_id,
        lanes: parameters.lanes as u32,
        owned_types: blueprint.settings.owned_types.iter().copied().collect(),
        in_cluster: blueprint.settings.zone_names.in_cluster,
        saved: blueprint.saved.iter().map(pack_component).collect(),
        spec: spec.map(|RoomSpec { info, key, owner }| wire::RoomSpec {
            info: Some(info),
            key,
            owner: owner.map(|owner| owner.0),
        }),
    }
}

/// `template` is made from the recorded configuration.
pub(super) fn unpack(
    start: wire::Start,
    template: Blueprint,
    revision: Revision,
) -> Option<(Blueprint, RunParameters)> {
    let mut blueprint = match start.spec {
        None => template,
        Some(wire::RoomSpec { info, key, owner }) => {
            template.instance(start.zone_id, RoomSpec { info: info?, key, owner: owner.map(PlayerKey) })
        }
    };
    blueprint.saved = start.saved.into_iter().map(unpack_component).collect::<Option<_>>()?;
    blueprint.settings.owned_types = Arc::new(start.owned_types.into_iter().collect());
    Arc::make_mut(&mut blueprint.settings.zone_names).in_cluster = start.in_cluster;
    if revision < Revision::SECOND {
        blueprint.settings.max_climb_speed = Some(0.0);
    }
    let lanes = u16::try_from(start.lanes).ok()?.into();
    let first_id = Some(start.first_entity_id).filter(|id| (1..1 << 53).contains(id))?;
    Some((blueprint, RunParameters { lanes, seed: start.seed, first_id, revision }))
}
