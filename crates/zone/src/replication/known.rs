//! The entities that one client has been sent, and how far behind it is with each.

use std::hint;

use super::pose_history::{COUNTER, KEPT_VERSIONS, NON_POSE_CHANGE, PoseHistory};
use crate::{Axes, ZONE_INDEX};

/// A free slot names the zone's own index, whose version never changes. So the loops over slots need no test for it.
pub(super) const NO_ENTITY: u32 = ZONE_INDEX;

/// This stands in place of a version when the viewer has its own copy of the baseline. No entity's version equals it,
/// so the slot is looked at in every tick until it has been sent.
const COPIED: u8 = 0x80;

/// These are the bits that [`Known::urgency`] returns, besides [`NON_POSE_CHANGE`].
pub(super) const CAN_WAIT: u8 = 1;
pub(super) const URGENT: u8 = 2;

/// This table holds every result of [`Known::urgency`], because a crowd asks millions of times in a tick, and branches
/// would be mispredicted. The first index is how many versions the viewer is behind, with [`COPIED`] and
/// [`NON_POSE_CHANGE`] in its high bits. The second is whether a row is due.
static URGENCIES: [[u8; 2]; 256] = {
    let (mut table, mut gap) = ([[0; 2]; 256], u8::MAX);
    while gap > 0 {
        let cannot_wait = gap & NON_POSE_CHANGE != 0 || gap == KEPT_VERSIONS - 1;
        let urgent = URGENT | (gap & NON_POSE_CHANGE);
        table[gap as usize] = [if cannot_wait { urgent } else { CAN_WAIT }, urgent];
        gap -= 1;
    }
    table
};

/// This is all that a viewer remembers of one entity that its client has: eight bytes.
#[derive(Clone, Copy, Default)]
pub(super) struct Known {
    pub(super) entity: u32,
    /// This is the version that was last sent, or [`COPIED`]. With [`NON_POSE_CHANGE`], such a change was deferred.
    pub(super) version: u8,
    /// Rows are at least this many ticks apart.
    pub(super) period: u8,
    /// The last row was sent in this tick, or a plain change has waited since then. The number wraps.
    tick: u16,
}

impl Known {
    /// A copied baseline counts as 128 versions behind or more.
    #[inline]
    pub(super) fn versions_behind(self, latest: u8) -> u8 {
        (latest.wrapping_sub(self.version) & COUNTER) | (self.version & COPIED)
    }

    #[inline]
    pub(super) fn is_due(self, tick: u64) -> bool {
        (tick as u16).wrapping_sub(self.tick) >= self.period.into()
    }

    /// Returns for how long a plain change has waited.
    #[inline]
    pub(super) fn ticks_deferred(self, tick: u64) -> u16 {
        hint::select_unpredictable(self.version & NON_POSE_CHANGE == 0, 0, (tick as u16).wrapping_sub(self.tick))
    }

    /// Returns zero if the entity has not changed. A change is [`URGENT`] if a row is due, if a row is not enough, or
    /// if the next version would overwrite the baseline. Any other [`CAN_WAIT`].
    #[inline]
    pub(super) fn urgency(self, latest: u8, tick: u64) -> u8 {
        let gap = (latest.wrapping_sub(self.version) & COUNTER) | ((latest | self.version) & !COUNTER);
        URGENCIES[usize::from(gap)][usize::from(self.is_due(tick))]
    }
}

/// A baseline is an entity's state as the client has it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Baseline {
    pub(crate) pose: Axes,
    pub(crate) stamp: u32,
    /// The bandwidth cap has deferred the next change for this many ticks.
    pub(super) waited: u16,
}

/// The entities that a client has, each in a *slot*: the small number by which updates name it to this client.
pub(super) struct KnownEntities {
    /// Slot 0 means the viewer's own entity. It looks free here, and its baseline is in `Viewer::own`.
    pub(super) slots: Vec<Known>,
    /// These are by slot, and mean something only where the version is [`COPIED`].
    copies: Vec<Baseline>,
}

impl Default for KnownEntities {
    fn default() -> Self {
        Self { slots: vec![Known::default()], copies: Vec::new() }
    }
}

impl KnownEntities {
    #[inline]
    pub(super) fn baseline(&self, slot: usize, history: &PoseHistory) -> Baseline {
        let known = self.slots[slot];
        if known.version & COPIED != 0 {
            return self.copies[slot];
        }
        let state = history.state(known.entity, known.version);
        Baseline { pose: state.pose, stamp: state.stamp, waited: 0 }
    }

    pub(super) fn waited(&self, slot: usize) -> u16 {
        if self.slots[slot].version & COPIED == 0 { 0 } else { self.copies[slot].waited }
    }

    /// Copies the slot's baseline out of the shared history, so that the slot can wait for any length of time.
    #[inline(never)]
    pub(super) fn copy_baseline(&mut self, slot: usize, history: &PoseHistory) {
        if self.slots[slot].version & COPIED == 0 {
            if slot >= self.copies.len() {
                self.copies.reserve_exact(self.slots.capacity() - self.copies.len());
                self.copies.resize(self.slots.len(), Baseline::default());
            }
            self.copies[slot] = self.baseline(slot, history);
            self.slots[slot].version = COPIED;
        }
    }

    /// Notes that the slot's change waits for another tick.
    pub(super) fn defer(&mut self, slot: usize, history: &PoseHistory) {
        self.copy_baseline(slot, history);
        self.copies[slot].waited = self.copies[slot].waited.saturating_add(1);
    }

    /// Does as [`defer`](Self::defer) for a plain change, which in a crowd is too common to copy its baseline each time.
    #[inline(always)]
    pub(super) fn defer_plain_change(&mut self, slot: usize, history: &PoseHistory, tick: u64) {
        let known = self.slots[slot];
        if known.versions_behind(history.versions[known.entity as usize]) == KEPT_VERSIONS - 1 {
            self.copy_baseline(slot, history);
        }
        self.slots[slot].tick = (tick as u16).wrapping_sub(known.ticks_deferred(tick));
        self.slots[slot].version |= NON_POSE_CHANGE;
    }

    /// Notes that the client has been sent these slots' entities as they are now.
    #[inline]
    pub(super) fn mark_sent(&mut self, slots: impl IntoIterator<Item = usize>, history: &PoseHistory, tick: u64) {
        let (all, versions) = (&mut self.slots[..], &history.versions[..]);
        for slot in slots {
            let known = &mut all[slot];
            debug_assert!(known.entity != NO_ENTITY, "nothing is sent about a free slot");
            known.version = versions[known.entity as usize] & COUNTER;
            known.tick = tick as u16;
        }
    }

    /// Gives `entity` the lowest free slot from `lowest` on, and returns that.
    pub(super) fn add(&mut self, entity: u32, period: u8, lowest: usize) -> usize {
        let known = Known { entity, period, ..Known::default() };
        if let Some(offset) = self.slots[lowest..].iter().position(|known| known.entity == NO_ENTITY) {
            self.slots[lowest + offset] = known;
            return lowest + offset;
        }
        self.slots.push(known);
        self.slots.len() - 1
    }

    /// Gives back the memory that a crowd took, once it has gone.
    pub(super) fn trim(&mut self) {
        let len = self.slots.iter().rposition(|known| known.entity != NO_ENTITY).unwrap_or(0) + 1;
        self.slots.truncate(len);
        self.copies.truncate(len);
        if self.slots.capacity() > 4 * len.max(32) {
            self.slots = self.slots.clone();
            self.copies = self.copies.clone();
        }
    }
}
