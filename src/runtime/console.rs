//! What an operator can ask of the space. Nothing here blocks: each answer comes later, or never if the server stops.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use sightgrid_space::{Event, NodeReport};
use sightgrid_store::{Progress, Store};
use sightgrid_support::LinkId;
use tokio::sync::oneshot::{self, Receiver, Sender};

use super::{Mail, Mailboxes, Message, SpaceHandle, ZonePort};

pub(super) enum AdminRequest {
    Status(Sender<Status>),
    Ports(Option<String>, Sender<Vec<Arc<ZonePort>>>),
    Nodes(Sender<Vec<NodeReport>>),
    /// Drains, and answers once there is no more to move.
    HandOver(crossbeam_channel::Sender<()>),
}

pub(crate) struct Status {
    pub(crate) players: usize,
    pub(crate) zones: usize,
    pub(crate) is_draining: bool,
    /// It counts every snapshot that a zone had sent before the question.
    pub(crate) store: Progress,
    /// In a cluster.
    pub(crate) node: Option<String>,
    pub(crate) is_lease_failing: bool,
    pub(crate) is_directory_failing: bool,
}

impl Status {
    pub(crate) fn is_store_failing(&self) -> bool {
        self.store.failure.is_some() || self.is_lease_failing
    }
}

pub(crate) struct LinkReport {
    pub(crate) address: SocketAddr,
    pub(crate) round_trip: Option<Duration>,
    pub(crate) bytes_in: u64,
    pub(crate) bytes_out: u64,
}

#[derive(Clone)]
pub(crate) struct Console {
    pub(super) space: SpaceHandle,
    pub(super) store: Store,
    pub(super) mailboxes: Mailboxes,
}

fn ask<T>(send: impl FnOnce(Sender<T>)) -> Receiver<T> {
    let (sender, answer) = oneshot::channel();
    send(sender);
    answer
}

impl Console {
    pub(crate) fn status(&self) -> Receiver<Status> {
        ask(|reply| self.space.send(Message::Admin(AdminRequest::Status(reply))))
    }

    /// Of the zone with this id, or of all.
    pub(crate) fn ports(&self, only: Option<&str>) -> Receiver<Vec<Arc<ZonePort>>> {
        ask(|reply| self.space.send(Message::Admin(AdminRequest::Ports(only.map(Into::into), reply))))
    }

    pub(crate) fn nodes(&self) -> Receiver<Vec<NodeReport>> {
        ask(|reply| self.space.send(Message::Admin(AdminRequest::Nodes(reply))))
    }

    pub(crate) fn set_draining(&self, is_draining: bool) {
        self.space.tell(Event::Drain(is_draining));
    }

    pub(crate) fn link(&self, link: LinkId) -> Receiver<LinkReport> {
        ask(|reply| self.mailboxes[link.lane()](Mail::Inspect(link, reply)))
    }
}
