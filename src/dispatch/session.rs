//! One connection's state.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use prost::Message;
use sightgrid_net::Link;
use sightgrid_zone::PlayerKey;

use super::forwarder::Credit;
use crate::{
    config::ServerSettings,
    protocol::{ServerMessage, server_message::Body},
    space::ZonePort,
};

/// Outside a zone a client may be loading a scene, and gets this many times the usual silence.
const LOADING_FACTOR: u32 = 4;

#[derive(Default)]
pub(super) enum Stage {
    #[default]
    Anonymous,
    Outside(PlayerKey),
    InZone(PlayerKey, Arc<ZonePort>),
    /// The session has left for another node.
    Moved,
}

#[derive(Default)]
pub(crate) struct Session {
    pub(super) stage: Stage,
    /// The request that the space has yet to answer. Decoding pauses meanwhile, which keeps requests in order.
    pub(super) awaited: Option<u32>,
    /// The requests that the zone has yet to answer. If the player is taken out of it, they are answered here.
    pub(super) with_zone: VecDeque<u32>,
    /// The last that took effect, for a resume.
    pub(super) last_request_id: Option<u32>,
    /// It was taken out of its zone unasked, so moves that were on their way are no mistake of the client's.
    pub(super) was_evicted: bool,
    /// The space wants a halt as soon as it has answered what is awaited.
    pub(super) owes_halt: bool,
    pub(super) next_epoch: u32,
    pub(super) credit: Credit,
    pub(super) bytes_in: u64,
    pub(super) bytes_out: u64,
}

impl Session {
    pub(super) fn is_known_to_space(&self) -> bool {
        self.awaited.is_some() || self.player().is_some()
    }

    pub(super) fn player(&self) -> Option<PlayerKey> {
        match self.stage {
            Stage::Anonymous | Stage::Moved => None,
            Stage::Outside(player) | Stage::InZone(player, _) => Some(player),
        }
    }

    pub(super) fn is_in(&self, zone: &Arc<ZonePort>) -> bool {
        matches!(&self.stage, Stage::InZone(_, port) if Arc::ptr_eq(port, zone))
    }

    /// Before a login only `login_timeout` counts, and no message extends it.
    pub(super) fn silence_allowed(&self, settings: &ServerSettings) -> Option<Duration> {
        match self.stage {
            Stage::Anonymous | Stage::Moved => None,
            Stage::Outside(_) => Some(settings.idle_timeout * LOADING_FACTOR),
            Stage::InZone(..) => Some(settings.idle_timeout),
        }
    }

    pub(super) fn restart_idle_timer(&self, link: &mut Link<'_>, settings: &ServerSettings) {
        if let Some(allowed) = self.silence_allowed(settings) {
            link.expire_in(allowed);
        }
    }

    /// Decoding goes on; returns the id to answer with.
    pub(super) fn end_wait(&mut self, link: &mut Link<'_>) -> u32 {
        link.resume();
        self.awaited.take().unwrap_or(0)
    }

    pub(super) fn enter(&mut self, stage: Stage, link: &mut Link<'_>, settings: &ServerSettings) {
        (self.stage, self.credit, self.was_evicted) = (stage, Credit::default(), false);
        self.restart_idle_timer(link, settings);
    }
}

pub(super) fn reply(link: &mut Link<'_>, request_id: u32, body: Body) {
    link.send(&ServerMessage::new(request_id, body).encode_to_vec());
}
