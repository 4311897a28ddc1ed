//! Times every move of a watcher's nearest bots, whether or not the server sends it.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use super::{traffic::Delays, trails::Place};

const NEAREST: usize = 50;
/// A move that is still unread after this long counts as no later than that.
const MAX_DELAY: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Neighbours {
    /// The nearest bots in sight were within this at the latest survey.
    reach_squared: f64,
    /// For each entity, this has the times of the moves that it wrote while near, and that the watcher has yet to read.
    unread: FxHashMap<u64, VecDeque<Instant>>,
}

impl Neighbours {
    /// `places` has every bot's, the watcher's own too.
    pub fn survey(&mut self, own: &Place, places: &[Option<Place>]) {
        let distances = places.iter().flatten().map(|place| own.distance_squared(place));
        let mut in_sight: Vec<_> = distances.filter(|&distance| distance <= own.sight_squared()).collect();
        self.reach_squared = if in_sight.len() > NEAREST {
            *in_sight.select_nth_unstable_by(NEAREST, f64::total_cmp).1
        } else {
            own.sight_squared()
        };
    }

    pub fn wrote_move(&mut self, own: &Place, mover: &Place, now: Instant) {
        if own.distance_squared(mover) <= self.reach_squared && mover.entity != own.entity {
            self.unread.entry(mover.entity).or_default().push_back(now);
        }
    }

    /// The watcher has read what the entity wrote at `written_at`, which stands for its earlier moves too.
    pub fn read(&mut self, entity: u64, written_at: Instant, now: Instant, delays: &mut Delays) {
        if let Some(times) = self.unread.get_mut(&entity) {
            while let Some(at) = times.pop_front_if(|at| *at <= written_at) {
                delays.record(now - at);
            }
        }
    }

    /// Ends the wait for the moves that are too old, and for those of entities from which no news `is_due`.
    pub fn close(&mut self, is_due: impl Fn(u64) -> bool, now: Instant, delays: &mut Delays) {
        self.unread.retain(|&entity, times| {
            let is_due = is_due(entity);
            while let Some(at) = times.pop_front_if(|at| !is_due || now - *at >= MAX_DELAY) {
                delays.record(now - at);
            }
            !times.is_empty()
        });
    }
}
