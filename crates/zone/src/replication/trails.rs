//! Each entity's last few published states, shared by all viewers.
//!
//! A viewer then keeps only a version for each entity that it holds. One that is a single version behind copies a row
//! that was worked out once, and one that is a few behind finds here what it was last sent.

use super::rows::{Row, RowMaker};
use crate::world::Motion;

/// How many states are kept. A viewer that is about to fall further behind keeps its own copy.
pub(super) const KEPT: u8 = 16;

/// The bits of a beacon that count versions.
pub(super) const VERSION: u8 = 0x3f;

/// In this tick, more than the pose has changed.
pub(super) const LOUD: u8 = 0x40;

/// It has changed since the last tick was published.
const PENDING: u8 = 0x80;

/// All by entity index.
#[derive(Default)]
pub(crate) struct Trails {
    /// All that a viewer reads of an entity that has not changed.
    pub(super) beacons: Vec<u8>,
    /// The difference that the latest version made.
    pub(super) steps: Vec<Row>,
    states: Vec<[Motion; KEPT as usize]>,
    changed: Vec<u32>,
}

impl Trails {
    pub(crate) fn make_room(&mut self, entities: usize) {
        self.beacons.resize(entities, 0);
        self.steps.resize(entities, Row::default());
        self.states.resize(entities, Default::default());
    }

    #[inline]
    pub(crate) fn note(&mut self, entity: u32, is_loud: bool) {
        let beacon = &mut self.beacons[entity as usize];
        if *beacon & PENDING == 0 {
            self.changed.push(entity);
        }
        *beacon |= if is_loud { PENDING | LOUD } else { PENDING };
    }

    /// Gives each entity that has changed its next version. Every viewer must be updated before the next call.
    pub(crate) fn publish(&mut self, motions: &[Motion], steps_per_turn: u32) {
        let maker = RowMaker::new(steps_per_turn, 0);
        for entity in self.changed.iter().map(|&entity| entity as usize) {
            let (beacon, states) = (self.beacons[entity], &mut self.states[entity]);
            let version = beacon.wrapping_add(1) & VERSION;
            self.steps[entity] = maker.row(0, &states[usize::from(beacon % KEPT)].pose, &motions[entity]);
            states[usize::from(version % KEPT)] = motions[entity];
            self.beacons[entity] = version | (beacon & LOUD);
        }
    }

    /// How many entities have changed in this tick.
    pub(crate) fn changes(&self) -> usize {
        self.changed.len()
    }

    pub(crate) fn end_tick(&mut self) {
        self.changed.drain(..).for_each(|entity| self.beacons[entity as usize] &= VERSION);
    }

    pub(super) fn state(&self, entity: u32, version: u8) -> &Motion {
        &self.states[entity as usize][usize::from(version % KEPT)]
    }
}
