//! The far tier: the entities that have changed take turns to be sampled.

use std::collections::VecDeque;

use super::{EntitySet, Snapshots};
use crate::{
    Settings, World,
    replication::budget::{self, FAR_SHARE},
};

/// Far samples take up to twice their share of the bandwidth, if a round of all that has changed would otherwise be
/// longer than this.
const ROUND_SECONDS: f64 = 2.1;

/// An overloaded zone that has no cap samples as if it had this one.
const OVERLOAD_BANDWIDTH: u32 = 64_000;

/// The sampler keeps one queue for the whole zone, so a viewer misses nothing when it changes channels.
#[derive(Default)]
pub(crate) struct Sampler {
    queue: VecDeque<u32>,
    /// The queue's entries for other entities than these are void.
    waiting: EntitySet,
    /// An entity that waits has the stamp of its last sample here, by index.
    seen: Vec<u32>,
    /// These are this tick's samples, by rising index. Those in `teleported` did not wait their turn.
    pub(super) snapshots: Snapshots,
    pub(super) teleported: Vec<u32>,
    /// These have had more components removed than are remembered, so their viewers need the whole entity again.
    pub(super) incomplete: Vec<u32>,
    bandwidth: u32,
    burst_seconds: f64,
    pub(crate) max_update_bytes: usize,
    pub(crate) overload_level: u8,
    /// Earlier samples were larger than their ticks allowed, by this many bytes.
    debt: f64,
    ran_at_ms: u64,
}

impl Sampler {
    pub(super) fn new(settings: &Settings) -> Self {
        Self {
            bandwidth: settings.bandwidth,
            burst_seconds: budget::burst_seconds(settings),
            max_update_bytes: settings.limits.max_update_bytes(),
            ..Self::default()
        }
    }

    pub(crate) fn is_behind(&self) -> bool {
        !self.queue.is_empty()
    }

    pub(super) fn clear(&mut self) {
        self.queue.clear();
        self.waiting.clear();
    }

    /// Begins a tick: queues what has changed, and samples what has teleported.
    pub(super) fn note_changes(&mut self, world: &World, watched: &EntitySet, now_ms: u64) {
        self.snapshots.clear();
        self.teleported.clear();
        self.incomplete.clear();
        self.seen.resize(world.motions.len(), 0);
        for &entity in &world.pose_history.changed {
            if !watched.contains(entity) {
                // Whoever comes to see it is sent all of it.
                self.waiting.remove(entity);
                continue;
            }
            let before = world.pose_history.previous(entity).stamp;
            if !self.waiting.contains(entity) {
                self.waiting.insert(entity);
                self.seen[entity as usize] = before;
                self.queue.push_back(entity);
            }
            if world.has_teleported(entity, before) {
                self.teleported.push(entity);
                self.sample(world, entity, now_ms);
            }
        }
    }

    /// Samples the entities that have waited longest, as many as the viewers with these sights can be sent.
    ///
    /// Say that 5,000 wait, and the busiest channel sees 2,500. A viewer's 800 bytes for this tick then allow 1,600 in
    /// all, which is 267 samples. That is more than the 119 which would finish the round in time, so it is what they get.
    pub(super) fn take_turns<'a>(&mut self, world: &World, sights: impl Iterator<Item = &'a EntitySet>, now_ms: u64) {
        let most_seen = sights.map(|sight| sight.count_common(&self.waiting)).max().unwrap_or(0);
        let share = most_seen.max(1) as f64 / self.waiting.len().max(1) as f64;
        // A longer pause is not made up for, so that the samples after it fit a burst.
        let seconds = ((now_ms - self.ran_at_ms) as f64 / 1000.0).min(self.burst_seconds);
        self.ran_at_ms = now_ms;
        let bandwidth = match self.bandwidth {
            0 if self.overload_level == 0 => f64::MAX,
            0 => OVERLOAD_BANDWIDTH.into(),
            capped => capped.into(),
        };
        let usual_bytes = (bandwidth * FAR_SHARE * seconds).min(self.max_update_bytes as f64 / 4.0) / share;
        let min_bytes = if self.overload_level == 0 { usual_bytes } else { usual_bytes / 2.0 };
        let max_bytes = 2.0 * usual_bytes - self.debt;
        let mut turns_due = self.queue.len() as f64 * seconds / ROUND_SECONDS;
        let mut bytes = 0.0;
        while bytes < max_bytes
            && (bytes < min_bytes || turns_due > 0.0)
            && let Some(entity) = self.queue.pop_front()
        {
            bytes += self.sample(world, entity, now_ms) as f64;
            turns_due -= 1.0;
        }
        self.debt = (bytes - max_bytes).max(0.0);
    }

    /// Returns the bytes that it takes.
    fn sample(&mut self, world: &World, entity: u32, now_ms: u64) -> usize {
        if !self.waiting.remove(entity) {
            return 0;
        }
        let seen = self.seen[entity as usize];
        if world.entity(entity).components.has_forgotten(world.unseen(entity, seen)) {
            self.incomplete.push(entity);
        }
        self.snapshots.take(world, entity, seen, now_ms)
    }
}
