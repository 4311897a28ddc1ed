//! The thread that writes to Redis: this node's entries in the directory, and its messages.

use std::{mem, time::Instant};

use parking_lot::MutexGuard;
use prost::Message;
use redis::{Connection, Pipeline, RedisResult};
use sightgrid_support::ThrottledLog;

use super::{RETRY_AFTER, Redis, explain};
use crate::{
    bus::{Outbox, PULSE},
    wire::{Entries, Entry, NodeMessage, node_message::Body},
};

const KEYS_EXPIRE_SECONDS: i64 = 60;

pub(super) fn run(redis: &Redis) {
    let (mut throttled_log, mut has_failed) = (ThrottledLog::default(), false);
    while let Err(error) = redis.connect().and_then(|connection| write_to(redis, connection, has_failed)) {
        let error = explain(&error);
        throttled_log.warn(format_args!("cannot reach Redis, so this node lists and matches rooms by itself: {error}"));
        let mut outbox = redis.bus.outbox();
        outbox.can_write = false;
        outbox.is_written = false;
        has_failed = true;
        redis.bus.shared.1.wait_while_for(&mut outbox, |outbox| !outbox.is_stopping, RETRY_AFTER);
        outbox.node_messages = Vec::new();
        outbox.waiting_bytes = 0;
        if outbox.is_stopping {
            break;
        }
    }
    redis.bus.outbox().has_stopped = true;
    redis.bus.shared.1.notify_all();
}

/// Succeeds when the node stops.
fn write_to(redis: &Redis, mut connection: Connection, mut has_failed: bool) -> RedisResult<()> {
    // Anything else under this name would fail every write, which would also keep it from expiring.
    let kind: String = redis::cmd("TYPE").arg(redis.nodes()).query(&mut connection)?;
    if kind != "set" && kind != "none" {
        redis::cmd("DEL").arg(redis.nodes()).exec(&mut connection)?;
    }
    let mut outbox = redis.bus.outbox();
    loop {
        let (pipeline, is_last) = (gather(redis, &mut outbox), outbox.is_stopping);
        let (was_there,): (bool,) = MutexGuard::unlocked(&mut outbox, || pipeline.query(&mut connection))?;
        if mem::take(&mut has_failed) {
            log::warn!("this node reaches Redis again");
        }
        outbox.is_written &= was_there;
        if !mem::replace(&mut outbox.can_write, true) {
            redis.bus.shared.1.notify_all();
        }
        if is_last {
            return Ok(());
        }
        let is_idle =
            |it: &mut Outbox| it.is_written && it.changed.is_empty() && it.node_messages.is_empty() && !it.is_stopping;
        redis.bus.shared.1.wait_while_until(&mut outbox, is_idle, Instant::now() + PULSE);
    }
}

/// Its one result is whether Redis still had this node's entries.
fn gather(redis: &Redis, outbox: &mut Outbox) -> Pipeline {
    let (incarnation, mut pipeline) = (outbox.incarnation, redis::pipe());
    let (hash, is_whole) = (redis.entries(&redis.node), !mem::replace(&mut outbox.is_written, true));
    let mut keys = mem::take(&mut outbox.changed);
    pipeline.atomic();
    if is_whole {
        keys = outbox.entries.keys().cloned().collect();
        // A hash cannot be empty, and only this field tells a whole one from what was written after a flush.
        pipeline
            .del(&hash)
            .ignore()
            .hset(&hash, "", Entry { incarnation, ..Entry::default() }.encode_to_vec())
            .ignore();
    }
    pipeline.hexists(&hash, "");
    let entries =
        Vec::from_iter(keys.into_iter().map(|key| Entry { incarnation, body: outbox.entries.get(&key).cloned(), key }));
    for entry in &entries {
        match entry.body {
            Some(_) => pipeline.hset(&hash, &entry.key, entry.encode_to_vec()).ignore(),
            None => pipeline.hdel(&hash, &entry.key).ignore(),
        };
    }
    pipeline.sadd(redis.nodes(), &redis.node).ignore();
    pipeline.expire(&hash, KEYS_EXPIRE_SECONDS).ignore().expire(redis.nodes(), KEYS_EXPIRE_SECONDS).ignore();
    let news = NodeMessage { from: incarnation, to: None, body: Some(Body::Entries(Entries { entries, is_whole })) };
    outbox.waiting_bytes = 0;
    pipeline.publish(redis.channel(None), news.encode_to_vec()).ignore();
    for (node, node_message) in outbox.node_messages.drain(..) {
        pipeline.publish(redis.channel(node.as_deref()), node_message).ignore();
    }
    pipeline
}
