//! Why a viewer holds an entity or does not: the decision that sight makes, then what the last tick made of it.

use serde::Serialize;

use super::{Eye, Replicator, Viewer};
use crate::world::World;

/// `docs/admin-api.md` explains each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    InRange,
    HeldByMargin,
    ShownByRules,
    OwnEntity,
    TooFar,
    HiddenByRules,
    WaitingForBandwidth,
    CrowdedOut,
    Spectator,
    Disconnected,
    ReaderStalled,
    ServerBehind,
    NotJudgedYet,
}

impl Reason {
    pub(super) fn is_in_sight(self) -> bool {
        matches!(self, Self::InRange | Self::HeldByMargin | Self::ShownByRules)
    }
}

impl Replicator {
    /// Also returns whether the viewer's client holds the entity.
    pub(crate) fn why(&self, world: &World, viewer: &Viewer, eye: &Eye, entity: u32) -> (bool, Reason) {
        let is_held = viewer.holds(entity);
        let by_sight = eye.reason(world, entity, is_held);
        let is_crowded_out = |first_out| self.sight.cap.ranking.of(world, eye, entity, false) >= first_out;
        let reason = match () {
            () if viewer.link.is_none() => return (false, Reason::Disconnected),
            () if !world.entity(entity).has_body => Reason::Spectator,
            () if entity == viewer.avatar => return (true, Reason::OwnEntity),
            () if !by_sight.is_in_sight() && is_held => Reason::NotJudgedYet,
            () if !by_sight.is_in_sight() => by_sight,
            () if !is_held && viewer.first_out.is_some_and(is_crowded_out) => Reason::CrowdedOut,
            () if viewer.congested => Reason::ReaderStalled,
            () if viewer.lane_was_behind => Reason::ServerBehind,
            () if is_held => by_sight,
            () if viewer.awaited().any(|awaited| awaited == entity) => Reason::WaitingForBandwidth,
            () => Reason::NotJudgedYet,
        };
        (is_held, reason)
    }
}
