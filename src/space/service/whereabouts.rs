//! Which node has a zone.

use sightgrid_store::NodeIncarnation;

use super::Service;
use crate::{
    protocol::ZoneInfo,
    space::{roster::Player, zones::ZoneKey},
};

pub(super) enum Site<'a> {
    Here(ZoneKey),
    There(NodeIncarnation, &'a ZoneInfo),
    /// A lasting zone that is between hosts, or whose host has fallen quiet.
    Unsettled(&'a ZoneInfo),
    Nowhere,
}

impl Service {
    pub(super) fn locate(&self, id: &str) -> Site<'_> {
        let elsewhere = || self.peers.as_ref().and_then(|peers| peers.locate(id));
        self.zones.find(id).map(Site::Here).or_else(elsewhere).unwrap_or(Site::Nowhere)
    }

    pub(super) fn describe_zone(&self, id: &str) -> Option<&ZoneInfo> {
        match self.locate(id) {
            Site::Here(zone) => Some(self.zones.info(zone)),
            Site::There(_, info) | Site::Unsettled(info) => Some(info),
            Site::Nowhere => None,
        }
    }

    /// Where a `Join` without a zone would lead.
    pub(super) fn home_of(&self, player: &Player) -> &ZoneInfo {
        let (itinerary, first) = (&player.itinerary, self.zones.first());
        let mut candidates = [itinerary.home()].into_iter().chain(itinerary.fallbacks(&first.id));
        candidates.find_map(|id| self.describe_zone(id)).unwrap_or(first)
    }
}
