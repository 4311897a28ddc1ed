//! Stands in for Redis in a build without it. No URL parses, so nothing else can be reached.

use crate::{Bus, JoinError, Notify};

pub enum RedisUrl {}

impl RedisUrl {
    pub fn parse(_url: &str) -> Result<Self, String> {
        Err(sightgrid_support::needs_feature("cluster"))
    }

    pub(crate) fn carry(self, _bus: &Bus, _cluster_id: &str, _node: &str, _notify: Notify) -> Result<(), JoinError> {
        match self {}
    }
}
