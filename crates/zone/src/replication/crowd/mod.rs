//! Crowds, in which nothing is remembered for a pair of entities.
//!
//! 5,000 players who all see each other are 25 million pairs, too many to compare in each tick. So a packed viewer with
//! more than [`MAX_TRACKED`] entities in sight stops tracking them, and names them by their index, which is the same
//! for all clients. It is sent *samples*, which are whole poses and need no baseline:
//!
//! - A [`Channel`] decides what is in sight, once for all the viewers in one small cell.
//! - The [`Sampler`] takes the entities that have changed in turn, at a pace that `bandwidth` allows. Each channel
//!   encodes those that it sees, and its viewers copy the bytes. This *far tier* alone makes every view exact in the
//!   end.
//! - [`Nearest`] finds the few changes of this tick that are closest to a viewer, which is sent those as well. Nothing
//!   depends on this *near tier*, so nobody has to remember who was in it.
//! - A [`Subscription`] is a viewer's place in all that. It has state of its own only while its client is behind.
//!
//! Only what looks the same to everyone is shared. An entity that is hidden from anyone, or shown at any distance, is
//! still tracked for each viewer, as are the viewer's own entity and the zone's components.

mod channel;
mod entity_set;
mod nearest;
mod sampler;
mod subscription;

use std::ops::Range;

use rustc_hash::FxHashMap;
use sightgrid_protocol::packed::samples::Sample;

pub(super) use self::{
    channel::cell_diagonal,
    subscription::{CrowdPlan, Subscription},
};
use self::{
    channel::{Cell, Channel},
    entity_set::EntitySet,
    nearest::Nearest,
    sampler::Sampler,
};
use super::{ViewArea, Viewer, codec, interest};
use crate::{Scope, Settings, World};

/// A viewer with more shared entities than this in sight is in a crowd, until its channel has fewer than [`MIN_CROWD`].
pub(super) const MAX_TRACKED: usize = 512;
const MIN_CROWD: usize = 400;

/// A sample takes about this much.
const SAMPLE_BYTES: usize = 6;

/// This is what viewers are told of some entities in one tick, in the near tier or the far. It is made once for all.
#[derive(Default)]
struct Snapshots {
    samples: Vec<Sample>,
    /// Each entity's changed components are encoded in `changes`, at the place that has its sample's position.
    places: Vec<Range<usize>>,
    changes: Vec<u8>,
}

impl Snapshots {
    fn clear(&mut self) {
        self.samples.clear();
        self.places.clear();
        self.changes.clear();
    }

    /// Adds the entity's pose, and the components that have changed after the stamp `seen`. Returns their bytes.
    fn take(&mut self, world: &World, entity: u32, seen: u32, now_ms: u64) -> usize {
        let (motion, start) = (&world.motions[entity as usize], self.changes.len());
        if motion.stamp != seen {
            for (_, record) in world.entity(entity).components.changes(Scope::Everyone, world.unseen(entity, seen)) {
                codec::encode_crowd_change(entity, record, &mut self.changes);
            }
        }
        self.samples.push(Sample { slot: entity, pose: motion.pose, age_ms: motion.age_ms(now_ms) });
        self.places.push(start..self.changes.len());
        SAMPLE_BYTES + self.changes.len() - start
    }

    fn changes_of(&self, position: usize) -> &[u8] {
        &self.changes[self.places[position].clone()]
    }

    /// Puts them in the order of their slots, whose differences then take few bits.
    fn sort(&mut self) {
        let mut all: Vec<_> = self.samples.drain(..).zip(self.places.drain(..)).collect();
        all.sort_unstable_by_key(|(sample, _)| sample.slot);
        for (sample, place) in all {
            self.samples.push(sample);
            self.places.push(place);
        }
    }
}

/// This holds what all of a zone's crowds share. It is prepared before the viewers are served, and read-only meanwhile.
pub(crate) struct Crowds {
    channels: FxHashMap<Cell, Channel>,
    /// These entities are in some channel's sight.
    watched: EntitySet,
    pub(crate) sampler: Sampler,
    nearest: Nearest,
    judgement_period: u64,
}

impl Crowds {
    pub(crate) fn new(settings: &Settings) -> Self {
        Self {
            channels: FxHashMap::default(),
            watched: EntitySet::default(),
            sampler: Sampler::new(settings),
            nearest: Nearest::new(settings),
            judgement_period: interest::judgement_period(settings),
        }
    }

    /// Gives a viewer that is in a crowd its channel for this tick.
    pub(crate) fn tune_in(&mut self, viewer: &mut Viewer, world: &World) {
        let area = ViewArea::of(viewer, world);
        if std::mem::take(&mut viewer.has_found_crowd) {
            viewer.crowd = Some(Box::new(Subscription::new(&area)));
        }
        let Some(subscription) = &mut viewer.crowd else { return };
        if !subscription.cell.serves(&area, world) {
            subscription.cell = Cell::around(&area);
        }
        let channel =
            self.channels.entry(subscription.cell).or_insert_with(|| Channel::new(subscription.sight.clone()));
        channel.has_viewers = true;
    }

    /// Does this tick's shared work, once every viewer has tuned in. While the server is congested, samples wait.
    pub(crate) fn prepare(&mut self, world: &World, tick: u64, now_ms: u64, is_congested: bool) {
        self.channels.retain(|_, channel| std::mem::take(&mut channel.has_viewers));
        if self.channels.is_empty() {
            return self.sampler.clear();
        }
        self.watched.clear();
        for (cell, channel) in &mut self.channels {
            channel.judge(*cell, world, cell.has_turn(tick, self.judgement_period));
            self.watched.add_difference(&channel.sight, &EntitySet::default());
        }
        self.sampler.note_changes(world, &self.watched, now_ms);
        if !is_congested {
            self.sampler.take_turns(world, self.channels.values().map(|channel| &*channel.sight), now_ms);
        }
        self.sampler.snapshots.sort();
        let mut samples = Vec::new();
        self.channels.values_mut().for_each(|channel| channel.encode(&self.sampler, &mut samples));
        self.nearest.rebuild(world, &self.watched, now_ms, self.sampler.overload_level > 0);
    }

    /// Returns the entities near a viewer in a crowd that it has to track for itself, if it may see them.
    pub(super) fn unshared_near(&self, subscription: &Subscription) -> &[u32] {
        &self.channels[&subscription.cell].unshared
    }
}
