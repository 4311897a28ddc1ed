//! The far tier: the entities that have changed take turns to be sampled.

use std::collections::VecDeque;

use super::{EntitySet, Snapshots};
use crate::{Settings, World};

/// Far samples take this share of a viewer's bandwidth. They take up to twice as much, if a round of all that has
/// changed would otherwise be longer than [`ROUND_SECONDS`].
const BANDWIDTH_SHARE: f64 = 0.25;
const ROUND_SECONDS: f64 = 2.1;

/// An overloaded zone that has no cap samples as if it had this one.
const OVERLOAD_BANDWIDTH: u32 = 64_000;

/// A longer pause is not made up for, so that the samples after it fit a burst.
const MAX_PAUSE_SECONDS: f64 = 0.25;

/// The sampler keeps one queue for the whole zone, so a viewer misses nothing when it changes channels.
#[derive(Default)]
pub(crate) struct Sampler {
    queue: VecDeque<u32>,
    /// An entity that waits has the stamp of its last sample here, by index. The queue's other entries are void.
    seen: Vec<Option<u32>>,
    /// These are this tick's samples, by rising index. Those in `teleported` did not wait their turn.
    pub(super) snapshots: Snapshots,
    pub(super) teleported: Vec<u32>,
    /// These have had more components removed than are remembered, so their viewers need the whole entity again.
    pub(super) incomplete: Vec<u32>,
    bandwidth: u32,
    max_update_bytes: usize,
    pub(crate) overload_level: u8,
    /// Earlier samples were larger than their ticks allowed, by this many bytes.
    debt: f64,
    ran_at_ms: u64,
}

impl Sampler {
    pub(super) fn new(settings: &Settings) -> Self {
        Self { bandwidth: settings.bandwidth, max_update_bytes: settings.limits.max_update_bytes(), ..Self::default() }
    }

    pub(crate) fn is_behind(&self) -> bool {
        !self.queue.is_empty()
    }

    pub(super) fn clear(&mut self) {
        self.queue.clear();
        self.seen.clear();
    }

    /// Queues what has changed, and takes this tick's samples. No viewer is sent more than `share` of them.
    pub(super) fn run(&mut self, world: &World, watched: &EntitySet, share: f64, now_ms: u64, is_congested: bool) {
        self.snapshots.clear();
        self.teleported.clear();
        self.incomplete.clear();
        self.seen.resize(world.motions.len(), None);
        for &entity in &world.pose_history.changed {
            if !watched.contains(entity) {
                // Whoever comes to see it is sent all of it.
                self.seen[entity as usize] = None;
                continue;
            }
            let before = world.pose_history.previous(entity).stamp;
            if self.seen[entity as usize].is_none() {
                self.seen[entity as usize] = Some(before);
                self.queue.push_back(entity);
            }
            if world.has_teleported(entity, before) {
                self.teleported.push(entity);
                self.sample(world, entity, now_ms);
            }
        }
        if !is_congested {
            self.take_turns(world, share, now_ms);
        }
        self.snapshots.sort();
    }

    fn take_turns(&mut self, world: &World, share: f64, now_ms: u64) {
        let seconds = ((now_ms - self.ran_at_ms) as f64 / 1000.0).min(MAX_PAUSE_SECONDS);
        self.ran_at_ms = now_ms;
        let bandwidth = match self.bandwidth {
            0 if self.overload_level == 0 => f64::MAX,
            0 => OVERLOAD_BANDWIDTH.into(),
            capped => capped.into(),
        };
        let usual_bytes = (bandwidth * BANDWIDTH_SHARE * seconds).min(self.max_update_bytes as f64 / 4.0) / share;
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
        let Some(seen) = self.seen[entity as usize].take() else { return 0 };
        if world.entity(entity).components.has_forgotten(world.unseen(entity, seen)) {
            self.incomplete.push(entity);
        }
        self.snapshots.take(world, entity, seen, now_ms)
    }
}
