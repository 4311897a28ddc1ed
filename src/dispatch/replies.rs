//! The replies that a resume repeats, for clients that log in with `exact_resume`.
//!
//! A connection keeps its session's latest replies in a [`ReplyCache`]. When it ends, it leaves the cache in
//! [`ParkedReplies`], and only then tells the space. The space answers a resume only after that, so the next connection
//! finds the cache, whichever event loop it is on.

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    time::Instant,
};

use prost::Message;
use sightgrid_zone::PlayerKey;

use crate::protocol::ServerMessage;

const MAX_REPLIES: usize = 128;
const MAX_REPLY_BYTES: usize = 32 << 10;

/// All the parked caches together may take this much. Past it, the oldest are dropped.
const MAX_PARKED_BYTES: usize = 64 << 20;
/// A parked cache is charged this much besides its replies, for the tables that hold them.
const CACHE_OVERHEAD_BYTES: usize = 4 << 10;

/// A session's key on this node, and its player's id. The key alone would not do, because logins to sessions that
/// other nodes hold all share one.
pub(super) type Owner = (PlayerKey, String);

/// One session's latest replies, encoded, oldest first.
pub(super) struct ReplyCache {
    owner: Owner,
    replies: VecDeque<Box<[u8]>>,
    bytes: usize,
}

impl ReplyCache {
    pub(super) fn new(owner: Owner) -> Self {
        Self { owner, replies: VecDeque::new(), bytes: 0 }
    }

    pub(super) fn keep(&mut self, reply: &[u8]) {
        if reply.len() > MAX_REPLY_BYTES {
            return;
        }
        while self.replies.len() == MAX_REPLIES || self.bytes + reply.len() > MAX_REPLY_BYTES {
            self.bytes -= self.replies.pop_front().expect("an empty cache has room").len();
        }
        self.bytes += reply.len();
        self.replies.push_back(reply.into());
    }

    /// The replies to `first_id` and later requests, or none if that is zero.
    pub(super) fn since(&self, first_id: u32) -> Vec<ServerMessage> {
        let mut replies: Vec<ServerMessage> = Vec::new();
        for bytes in &self.replies {
            let reply = ServerMessage::decode(&**bytes).expect("the server has encoded it");
            // The subtraction allows for ids that wrap.
            if first_id != 0 && reply.request_id.wrapping_sub(first_id).cast_signed() >= 0 {
                // A client may send a `Join` again under its old id, and then only the newer reply counts.
                replies.retain(|earlier| earlier.request_id != reply.request_id);
                replies.push(reply);
            }
        }
        replies
    }

    fn parked_bytes(&self) -> usize {
        self.bytes + CACHE_OVERHEAD_BYTES
    }
}

/// The caches of the sessions that have no connection just now. All the event loops share it.
#[derive(Default)]
pub(super) struct ParkedReplies {
    by_expiry: BTreeMap<(Instant, Owner), ReplyCache>,
    expiries: HashMap<Owner, Instant>,
    bytes: usize,
}

impl ParkedReplies {
    pub(super) fn park(&mut self, cache: ReplyCache, now: Instant, expiry: Instant) {
        self.take(&cache.owner);
        self.bytes += cache.parked_bytes();
        self.expiries.insert(cache.owner.clone(), expiry);
        self.by_expiry.insert((expiry, cache.owner.clone()), cache);
        while let Some((expiry, owner)) = self.by_expiry.keys().next().cloned()
            && (expiry <= now || self.bytes > MAX_PARKED_BYTES)
        {
            self.take(&owner);
        }
    }

    pub(super) fn take(&mut self, owner: &Owner) -> Option<ReplyCache> {
        let expiry = self.expiries.remove(owner)?;
        let cache = self.by_expiry.remove(&(expiry, owner.clone())).expect("the two tables agree");
        self.bytes -= cache.parked_bytes();
        Some(cache)
    }
}
