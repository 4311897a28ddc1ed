//! The thread that writes to Redis: this node's entries in the directory, and its letters.
//!
//! The entries are kept here too, and are written anew whenever Redis has lost them. Each change is also published, ahead
//! of any later letter, so that the other nodes can keep a copy. A letter is tried once.

use std::{
    collections::{HashMap, HashSet},
    io, mem,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::{Condvar, Mutex, MutexGuard};
use prost::Message;
use redis::{Client, Connection, Pipeline, RedisResult};

use super::{
    Notify,
    connection::{connect, explain},
    listener,
    wire::{Entries, Entry, Letter, entry, letter::Body},
};
use crate::{
    store::Life,
    support::{Nag, threads},
};

/// Even with nothing to say, so that silence means trouble.
pub(super) const PULSE: Duration = Duration::from_millis(500);
pub(super) const RETRY_AFTER: Duration = Duration::from_millis(250);
const KEYS_EXPIRE_SECONDS: i64 = 60;
const MOST_WAITING_BYTES: usize = 16 << 20;

/// The names of one cluster's keys and channels.
#[derive(Clone)]
pub(super) struct Names {
    prefix: String,
    pub(super) own: String,
}

impl Names {
    pub(super) fn nodes(&self) -> String {
        format!("{}:nodes", self.prefix)
    }

    pub(super) fn entries(&self, node: &str) -> String {
        format!("{}:entries:{node}", self.prefix)
    }

    pub(super) fn channel(&self, node: Option<&str>) -> String {
        node.map_or(format!("{}:all", self.prefix), |node| format!("{}:to:{node}", self.prefix))
    }
}

#[derive(Default)]
struct Outbox {
    life: Life,
    entries: HashMap<String, entry::Body>,
    changed: HashSet<String>,
    /// Redis has all the entries but those that have changed.
    is_written: bool,
    /// Each with its channel.
    letters: Vec<(String, Vec<u8>)>,
    waiting_bytes: usize,
    overflowing: Nag,
    can_write: bool,
    can_listen: bool,
    is_stopping: bool,
    has_stopped: bool,
}

#[derive(Clone)]
pub(crate) struct Bus {
    shared: Arc<(Mutex<Outbox>, Condvar)>,
    names: Names,
}

impl Bus {
    /// Redis gets a moment to answer, but a node starts without it too.
    pub(super) fn start(client: Client, cluster_id: &str, node: &str, notify: Notify) -> io::Result<Self> {
        let names = Names { prefix: format!("sightgrid:{cluster_id}"), own: node.into() };
        let bus = Self { shared: Arc::default(), names };
        let (writer, reader, also_client) = (bus.clone(), bus.clone(), client.clone());
        threads::spawn_vital("redis-out".into(), move || writer.run(&client))?;
        threads::spawn_vital("redis-in".into(), move || listener::run(&also_client, &reader, &reader.names, &notify))?;
        let is_down = |outbox: &mut Outbox| !(outbox.can_write && outbox.can_listen);
        bus.shared.1.wait_while_for(&mut bus.outbox(), is_down, Duration::from_secs(1));
        Ok(bus)
    }

    pub(crate) fn is_up(&self) -> bool {
        let outbox = self.outbox();
        outbox.can_write && outbox.can_listen
    }

    /// To one life of the node with that name, or to all the other nodes.
    pub(crate) fn send(&self, to: Option<(Life, &str)>, body: Body) {
        let mut outbox = self.outbox();
        let letter = Letter { from: outbox.life, to: to.map(|(life, _)| life), body: Some(body) }.encode_to_vec();
        if outbox.waiting_bytes > MOST_WAITING_BYTES {
            return outbox
                .overflowing
                .warn(format_args!("Redis is too far behind, so a message to another node is lost"));
        }
        outbox.waiting_bytes += letter.len();
        outbox.letters.push((self.names.channel(to.map(|(_, name)| name)), letter));
        self.shared.1.notify_all();
    }

    /// Without a body, it removes the entry. One of an earlier life is ignored.
    pub(crate) fn set(&self, Entry { life, key, body }: Entry) {
        let mut outbox = self.outbox();
        if life == outbox.life {
            // While Redis is away, what is noted here would never be cleared.
            outbox.is_written.then(|| outbox.changed.insert(key.clone()));
            match body {
                Some(body) => outbox.entries.insert(key, body),
                None => outbox.entries.remove(&key),
            };
            self.shared.1.notify_all();
        }
    }

    pub(super) fn begin_life(&self, life: Life) {
        let mut outbox = self.outbox();
        (outbox.life, outbox.entries, outbox.is_written) = (life, HashMap::new(), false);
    }

    pub(super) fn stop(&self) {
        let mut outbox = self.outbox();
        outbox.is_stopping = true;
        self.shared.1.notify_all();
        self.shared.1.wait_while_for(&mut outbox, |outbox| !outbox.has_stopped, PULSE);
    }

    pub(super) fn is_stopping(&self) -> bool {
        self.outbox().is_stopping
    }

    pub(super) fn set_listening(&self, can_listen: bool) {
        self.outbox().can_listen = can_listen;
        self.shared.1.notify_all();
    }

    fn outbox(&self) -> MutexGuard<'_, Outbox> {
        self.shared.0.lock()
    }

    fn run(&self, client: &Client) {
        let (mut nag, mut has_failed) = (Nag::default(), false);
        while let Err(error) = connect(client).and_then(|connection| self.write_to(connection, has_failed)) {
            let error = explain(&error);
            nag.warn(format_args!("cannot reach Redis, so this node lists and matches rooms by itself: {error}"));
            let mut outbox = self.outbox();
            (outbox.can_write, outbox.is_written, has_failed) = (false, false, true);
            self.shared.1.wait_while_for(&mut outbox, |outbox| !outbox.is_stopping, RETRY_AFTER);
            (outbox.letters, outbox.waiting_bytes) = (Vec::new(), 0);
            if outbox.is_stopping {
                break;
            }
        }
        self.outbox().has_stopped = true;
        self.shared.1.notify_all();
    }

    /// Succeeds when the node stops.
    fn write_to(&self, mut connection: Connection, mut has_failed: bool) -> RedisResult<()> {
        // Anything else under this name would fail every write, which would also keep it from expiring.
        if !["set", "none"].contains(&&*redis::cmd("TYPE").arg(self.names.nodes()).query::<String>(&mut connection)?) {
            redis::cmd("DEL").arg(self.names.nodes()).exec(&mut connection)?;
        }
        let mut outbox = self.outbox();
        loop {
            let (pipeline, is_last) = (self.gather(&mut outbox), outbox.is_stopping);
            let (was_there,): (bool,) = MutexGuard::unlocked(&mut outbox, || pipeline.query(&mut connection))?;
            if mem::take(&mut has_failed) {
                log::warn!("this node reaches Redis again");
            }
            outbox.is_written &= was_there;
            if !mem::replace(&mut outbox.can_write, true) {
                self.shared.1.notify_all();
            }
            if is_last {
                return Ok(());
            }
            let is_idle =
                |it: &mut Outbox| it.is_written && it.changed.is_empty() && it.letters.is_empty() && !it.is_stopping;
            self.shared.1.wait_while_until(&mut outbox, is_idle, Instant::now() + PULSE);
        }
    }

    /// Its one result is whether Redis still had this node's entries.
    fn gather(&self, outbox: &mut Outbox) -> Pipeline {
        let (names, life, mut pipeline) = (&self.names, outbox.life, redis::pipe());
        let (hash, is_whole) = (names.entries(&names.own), !mem::replace(&mut outbox.is_written, true));
        let mut keys = mem::take(&mut outbox.changed);
        pipeline.atomic();
        if is_whole {
            keys = outbox.entries.keys().cloned().collect();
            // A hash cannot be empty, and only this field tells a whole one from what was written after a flush.
            pipeline.del(&hash).ignore().hset(&hash, "", Entry { life, ..Entry::default() }.encode_to_vec()).ignore();
        }
        pipeline.hexists(&hash, "");
        let entries =
            Vec::from_iter(keys.into_iter().map(|key| Entry { life, body: outbox.entries.get(&key).cloned(), key }));
        for entry in &entries {
            match entry.body {
                Some(_) => pipeline.hset(&hash, &entry.key, entry.encode_to_vec()).ignore(),
                None => pipeline.hdel(&hash, &entry.key).ignore(),
            };
        }
        pipeline.sadd(names.nodes(), &names.own).ignore();
        pipeline.expire(&hash, KEYS_EXPIRE_SECONDS).ignore().expire(names.nodes(), KEYS_EXPIRE_SECONDS).ignore();
        let news = Letter { from: life, to: None, body: Some(Body::Entries(Entries { entries, is_whole })) };
        outbox.waiting_bytes = 0;
        for (channel, letter) in
            [(names.channel(None), news.encode_to_vec())].into_iter().chain(outbox.letters.drain(..))
        {
            pipeline.publish(channel, letter).ignore();
        }
        pipeline
    }
}
