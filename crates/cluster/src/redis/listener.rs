//! The thread that hears from Redis: the whole directory whenever it connects, then every message.

use std::thread;

use prost::Message;
use redis::{Client, Commands, RedisResult};
use sightgrid_support::ThrottledLog;

use super::{
    RETRY_AFTER, RedisKeys,
    connection::{connect, explain},
};
use crate::{
    Bus, Notice, Notify,
    wire::{Entries, Entry, NodeMessage, node_message::Body},
};

pub(super) fn run(client: &Client, bus: &Bus, redis_keys: &RedisKeys, notify: &Notify) {
    let mut throttled_log = ThrottledLog::default();
    while let Err(error) = listen(client, bus, redis_keys, notify) {
        if bus.is_stopping() {
            return;
        }
        throttled_log.warn(format_args!("cannot hear the other nodes through Redis: {}", explain(&error)));
        bus.set_listening(false);
        notify(Notice::DirectoryLost);
        thread::sleep(RETRY_AFTER);
    }
}

/// This node's own pulse comes back here too, so a read that times out means that the connection is dead.
fn listen(client: &Client, bus: &Bus, redis_keys: &RedisKeys, notify: &Notify) -> RedisResult<()> {
    let mut connection = connect(client)?;
    let mut subscription = connection.as_pubsub();
    subscription.subscribe(redis_keys.channel(None))?;
    subscription.subscribe(redis_keys.channel(Some(&redis_keys.own)))?;
    // After subscribing, so that no change falls between the two.
    read_directory(client, redis_keys, notify)?;
    bus.set_listening(true);
    while !bus.is_stopping() {
        if let Ok(node_message) = NodeMessage::decode(subscription.get_message()?.get_payload_bytes()) {
            notify(Notice::NodeMessage(Box::new(node_message)));
        }
    }
    Ok(())
}

fn read_directory(client: &Client, redis_keys: &RedisKeys, notify: &Notify) -> RedisResult<()> {
    let mut connection = connect(client)?;
    for node in connection.smembers::<_, Vec<Vec<u8>>>(redis_keys.nodes())? {
        let values: Vec<Vec<u8>> = match connection.hvals(redis_keys.entries(&String::from_utf8_lossy(&node))) {
            Err(error) if error.code() == Some("WRONGTYPE") => Vec::new(),
            values => values?,
        };
        let entries = Vec::from_iter(values.iter().filter_map(|value| Entry::decode(&value[..]).ok()));
        match entries.first().map(|entry| entry.incarnation) {
            Some(from) => {
                let body = Some(Body::Entries(Entries { entries, is_whole: true }));
                notify(Notice::NodeMessage(Box::new(NodeMessage { from, to: None, body })));
            }
            None => connection.srem(redis_keys.nodes(), &node)?,
        }
    }
    Ok(())
}
