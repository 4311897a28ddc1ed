//! Each entity's last few states, which all its viewers share. This is how a move is worked out once for all.
//!
//! A client is sent a move as a [`Row`]: the difference from the pose that it has, its *baseline*. Keeping every
//! viewer's baseline of every entity would take gigabytes in a crowd. Instead, each tick in which an entity changes
//! gives it a new *version*, and a viewer remembers only the version that it was last sent, in one byte.
//!
//! # An example
//!
//! A wolf walks along x, and [`PoseHistory::publish`] stores its states:
//!
//! | version | 7   | 8   | 9   |
//! |---------|-----|-----|-----|
//! | x       | 100 | 104 | 110 |
//!
//! With version 9 it also works out the row from 8 to 9, which is +6. Each viewer then compares its byte with 9:
//!
//! - Ann has 8, as nearly everyone does. She copies that row, adding only her slot for the wolf and the tick's time.
//! - Bo is far away and gets fewer moves, so he has 7. His baseline is still here, so his row is 110 - 100 = +10.
//! - Cy has stopped reading. His baseline would be overwritten 16 versions on, so he has taken a copy of it: see
//!   [`KnownEntities::copy_baseline`](super::known::KnownEntities::copy_baseline).
//!
//! Ann and Bo now note 9. While the wolf stands still its version stays 9, and it costs them one comparison a tick.

use super::rows::{Row, RowMaker};
use crate::world::Motion;

/// This many states of each entity are kept.
pub(super) const KEPT_VERSIONS: u8 = 16;

/// The low six bits of a version byte count, and wrap. That is enough, since nobody is 16 or more behind.
pub(super) const COUNTER: u8 = 0x3f;

/// This bit of a version byte says that a row is not enough: the entity has ended or jumped, or has a new component or
/// visibility. It lasts for one tick. Sharing the byte lets one comparison find both kinds of change.
pub(super) const NON_POSE_CHANGE: u8 = 0x40;

/// This bit says that the entity is listed in `changed`, and awaits its next version. Viewers never see it.
const UNPUBLISHED: u8 = 0x80;

/// The first three arrays are by entity index.
#[derive(Default)]
pub(crate) struct PoseHistory {
    /// An entity's version byte is all that a viewer reads of it while it does not change.
    pub(super) versions: Vec<u8>,
    /// Each row leads from the version before the latest to the latest. It is made for slot 0, at time 0.
    pub(super) latest_rows: Vec<Row>,
    /// Version `n` is kept at `n % KEPT_VERSIONS`.
    states: Vec<[Motion; KEPT_VERSIONS as usize]>,
    /// These entities have changed in this tick.
    pub(crate) changed: Vec<u32>,
    /// This is the most that have changed in one of the last few ticks, or nearly.
    pub(super) recent_changes: usize,
}

impl PoseHistory {
    pub(crate) fn resize(&mut self, entities: usize) {
        self.versions.resize(entities, 0);
        self.latest_rows.resize(entities, Row::default());
        self.states.resize(entities, Default::default());
    }

    #[inline]
    pub(crate) fn note_move(&mut self, entity: u32) {
        let version = &mut self.versions[entity as usize];
        if *version & UNPUBLISHED == 0 {
            self.changed.push(entity);
        }
        *version |= UNPUBLISHED;
    }

    /// A new entity's history starts as it is spawned, whatever had its index before.
    pub(crate) fn note_spawn(&mut self, entity: u32, motion: Motion) {
        self.states[entity as usize][usize::from(self.versions[entity as usize] % KEPT_VERSIONS)] = motion;
        self.note_move(entity);
    }

    pub(crate) fn note_non_pose_change(&mut self, entity: u32) {
        self.note_move(entity);
        self.versions[entity as usize] |= NON_POSE_CHANGE;
    }

    pub(super) fn has_non_pose_change(&self, entity: u32) -> bool {
        self.versions[entity as usize] & NON_POSE_CHANGE != 0
    }

    /// Gives each entity that has changed its next version. Every viewer must be updated before the next call.
    pub(crate) fn publish(&mut self, motions: &[Motion], steps_per_turn: u32) {
        self.recent_changes = self.changed.len().max(self.recent_changes * 7 / 8);
        let row_maker = RowMaker::new(steps_per_turn, 0);
        for entity in self.changed.iter().map(|&entity| entity as usize) {
            let (old, states) = (self.versions[entity], &mut self.states[entity]);
            debug_assert!(old & UNPUBLISHED != 0, "an entity gets one version in a tick");
            let new = old.wrapping_add(1) & COUNTER;
            let baseline = &states[usize::from(old % KEPT_VERSIONS)].pose;
            self.latest_rows[entity] = row_maker.row(0, baseline, &motions[entity]);
            states[usize::from(new % KEPT_VERSIONS)] = motions[entity];
            self.versions[entity] = new | (old & NON_POSE_CHANGE);
        }
    }

    pub(crate) fn end_tick(&mut self) {
        for entity in self.changed.drain(..) {
            self.versions[entity as usize] &= COUNTER;
        }
    }

    /// Returns the state before this tick of an entity that has changed in it.
    pub(super) fn previous(&self, entity: u32) -> &Motion {
        self.state(entity, self.versions[entity as usize].wrapping_sub(1))
    }

    pub(super) fn state(&self, entity: u32, version: u8) -> &Motion {
        debug_assert!(self.versions[entity as usize].wrapping_sub(version) & COUNTER < KEPT_VERSIONS, "it is kept");
        &self.states[entity as usize][usize::from(version % KEPT_VERSIONS)]
    }
}
