//! What this node has to tell the others: its entries in the directory, and its messages.
//!
//! The entries are kept here too, and are written anew whenever Redis has lost them. Each change is also published, ahead
//! of any later message, so that the other nodes can keep a copy. A message is tried once.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use parking_lot::{Condvar, Mutex, MutexGuard};
use prost::Message;
use sightgrid_store::NodeIncarnation;
use sightgrid_support::ThrottledLog;

use crate::wire::{Entry, NodeMessage, entry, node_message::Body};

/// A node publishes this often even with nothing to say, so that silence means trouble.
pub(crate) const PULSE: Duration = Duration::from_millis(500);
pub(crate) const REDIS_TIMEOUT: Duration = Duration::from_secs(3);
const MAX_WAITING_BYTES: usize = 16 << 20;

#[derive(Default)]
pub(crate) struct Outbox {
    pub(crate) incarnation: NodeIncarnation,
    pub(crate) entries: HashMap<String, entry::Body>,
    pub(crate) changed: HashSet<String>,
    /// Redis has all the entries but those that have changed.
    pub(crate) is_written: bool,
    /// Each message has the name of its node, or none if it is for all.
    pub(crate) node_messages: Vec<(Option<String>, Vec<u8>)>,
    pub(crate) waiting_bytes: usize,
    overflowing: ThrottledLog,
    pub(crate) can_write: bool,
    pub(crate) can_listen: bool,
    pub(crate) is_stopping: bool,
    pub(crate) has_stopped: bool,
}

impl Outbox {
    fn is_up(&self) -> bool {
        self.can_write && self.can_listen
    }
}

#[derive(Clone, Default)]
pub struct Bus {
    pub(crate) shared: Arc<(Mutex<Outbox>, Condvar)>,
}

impl Bus {
    /// Redis gets a moment to answer, but a node starts without it too.
    pub(crate) fn wait_until_up(&self) {
        self.shared.1.wait_while_for(&mut self.outbox(), |outbox| !outbox.is_up(), Duration::from_secs(1));
    }

    pub fn is_up(&self) -> bool {
        self.outbox().is_up()
    }

    /// To one incarnation of the node with that name, or to all the other nodes.
    pub(crate) fn send(&self, to: Option<(NodeIncarnation, String)>, body: Body) {
        let mut outbox = self.outbox();
        let (to, name) = to.unzip();
        let node_message = NodeMessage { from: outbox.incarnation, to, body: Some(body) }.encode_to_vec();
        if outbox.waiting_bytes > MAX_WAITING_BYTES {
            return outbox
                .overflowing
                .warn(format_args!("Redis is too far behind, so a message to another node is lost"));
        }
        outbox.waiting_bytes += node_message.len();
        outbox.node_messages.push((name, node_message));
        self.shared.1.notify_all();
    }

    /// Without a body, it removes the entry. One of an earlier incarnation is ignored.
    pub(crate) fn set(&self, Entry { incarnation, key, body }: Entry) {
        let mut outbox = self.outbox();
        if incarnation == outbox.incarnation {
            // While Redis is away, what is noted here would never be cleared.
            if outbox.is_written {
                outbox.changed.insert(key.clone());
            }
            match body {
                Some(body) => outbox.entries.insert(key, body),
                None => outbox.entries.remove(&key),
            };
            self.shared.1.notify_all();
        }
    }

    pub(crate) fn begin_incarnation(&self, incarnation: NodeIncarnation) {
        let mut outbox = self.outbox();
        outbox.incarnation = incarnation;
        outbox.entries = HashMap::new();
        outbox.is_written = false;
    }

    pub(crate) fn stop(&self) {
        let mut outbox = self.outbox();
        outbox.is_stopping = true;
        self.shared.1.notify_all();
        self.shared.1.wait_while_for(&mut outbox, |outbox| !outbox.has_stopped, PULSE);
    }

    pub(crate) fn is_stopping(&self) -> bool {
        self.outbox().is_stopping
    }

    pub(crate) fn set_listening(&self, can_listen: bool) {
        self.outbox().can_listen = can_listen;
        self.shared.1.notify_all();
    }

    pub(crate) fn outbox(&self) -> MutexGuard<'_, Outbox> {
        self.shared.0.lock()
    }
}
