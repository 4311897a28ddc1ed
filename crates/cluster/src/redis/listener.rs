//! The thread that hears from Redis: the whole directory whenever it connects, then every message.

use std::thread;

use prost::Message;
use redis::{Commands, RedisResult};
use sightgrid_support::ThrottledLog;

use super::{RETRY_AFTER, Redis, explain};
use crate::{
    Notice, Notify,
    wire::{Entries, Entry, NodeMessage, node_message::Body},
};

pub(super) fn run(redis: &Redis, notify: &Notify) {
    let mut throttled_log = ThrottledLog::default();
    while let Err(error) = listen(redis, notify) {
        if redis.bus.is_stopping() {
            return;
        }
        throttled_log.warn(format_args!("cannot hear the other nodes through Redis: {}", explain(&error)));
        redis.bus.set_listening(false);
        notify(Notice::DirectoryLost);
        thread::sleep(RETRY_AFTER);
    }
}

/// This node's own pulse comes back here too, so a read that times out means that the connection is dead.
fn listen(redis: &Redis, notify: &Notify) -> RedisResult<()> {
    let mut connection = redis.connect()?;
    let mut subscription = connection.as_pubsub();
    subscription.subscribe(redis.channel(None))?;
    subscription.subscribe(redis.channel(Some(&redis.node)))?;
    // After subscribing, so that no change falls between the two.
    read_directory(redis, notify)?;
    redis.bus.set_listening(true);
    while !redis.bus.is_stopping() {
        if let Ok(node_message) = NodeMessage::decode(subscription.get_message()?.get_payload_bytes()) {
            notify(Notice::NodeMessage(Box::new(node_message)));
        }
    }
    Ok(())
}

fn read_directory(redis: &Redis, notify: &Notify) -> RedisResult<()> {
    let mut connection = redis.connect()?;
    for node in connection.smembers::<_, Vec<Vec<u8>>>(redis.nodes())? {
        let values: Vec<Vec<u8>> = match connection.hvals(redis.entries(&String::from_utf8_lossy(&node))) {
            Err(error) if error.code() == Some("WRONGTYPE") => Vec::new(),
            values => values?,
        };
        let entries = Vec::from_iter(values.iter().filter_map(|value| Entry::decode(&value[..]).ok()));
        match entries.first().map(|entry| entry.incarnation) {
            Some(from) => {
                let body = Some(Body::Entries(Entries { entries, is_whole: true }));
                notify(Notice::NodeMessage(Box::new(NodeMessage { from, to: None, body })));
            }
            None => connection.srem(redis.nodes(), &node)?,
        }
    }
    Ok(())
}
