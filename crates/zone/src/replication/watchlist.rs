//! Makes a large view cost only as much as changes in it.
//!
//! A viewer usually finds its changes by looking at every entity that it knows, which is fastest when many move. While
//! only a few do, it keeps a watchlist instead, and looks up each of the zone's changes.

use super::{
    Scene, ViewArea, Viewer,
    known::{KnownEntities, NO_ENTITY},
};
use crate::PoseHistory;

/// Looking at this many slots costs about as much as following one change.
const SLOTS_PER_CHANGE: usize = 16;

/// A smaller view is not worth the memory, and neither is one that holds less than this share of the zone.
const MIN_SLOTS: usize = 128;
const MAX_ENTITIES_PER_SLOT: usize = 16;

pub(super) struct Watchlist {
    /// These are by entity index. An entry means nothing unless that slot holds that entity.
    slots: Vec<u16>,
    /// Every slot whose client is behind is among these.
    behind: Vec<u32>,
    /// These entities have changed since the last judgement, which was of this area.
    pub(super) unjudged: Vec<u32>,
    pub(super) judged_from: Option<ViewArea>,
}

impl Watchlist {
    /// Notes this tick's changes in the viewer's watchlist, if one is worth having.
    #[inline]
    pub(super) fn update(viewer: &mut Viewer, scene: &Scene<'_>) {
        let (known, history) = (&viewer.known, &scene.world.pose_history);
        let min_slots = MIN_SLOTS.max(SLOTS_PER_CHANGE * history.recent_changes);
        let is_worthwhile = (min_slots..usize::from(u16::MAX)).contains(&known.slots.len())
            && history.versions.len() <= MAX_ENTITIES_PER_SLOT * known.slots.len();
        if !is_worthwhile || viewer.is_first_revision {
            viewer.watchlist = None;
            return;
        }
        let list = viewer.watchlist.get_or_insert_with(|| Box::new(Self::new(known)));
        list.unjudged.extend(&history.changed);
        for &entity in &history.changed {
            if let Some(slot) = list.slot_of(known, entity) {
                list.behind.push(slot as u32);
            }
        }
    }

    fn new(known: &KnownEntities) -> Self {
        let behind = (0..known.slots.len() as u32).collect();
        let mut list = Self { slots: Vec::new(), behind, unjudged: Vec::new(), judged_from: None };
        for (slot, known) in known.slots.iter().enumerate() {
            list.note_enter(slot, known.entity);
        }
        list.slots.shrink_to_fit();
        list
    }

    pub(super) fn note_enter(&mut self, slot: usize, entity: u32) {
        self.slots.resize(self.slots.len().max(entity as usize + 1), 0);
        self.slots[entity as usize] = slot as u16;
    }

    pub(super) fn slot_of(&self, known: &KnownEntities, entity: u32) -> Option<usize> {
        let slot = usize::from(*self.slots.get(entity as usize)?);
        (entity != NO_ENTITY && known.slots.get(slot)?.entity == entity).then_some(slot)
    }

    /// Returns the slots whose client is behind, in rising order.
    pub(super) fn behind(&mut self, known: &KnownEntities, history: &PoseHistory) -> &[u32] {
        self.behind.retain(|&slot| {
            known.slots.get(slot as usize).is_some_and(|known| known.version != history.versions[known.entity as usize])
        });
        self.behind.sort_unstable();
        self.behind.dedup();
        self.behind.shrink_to(4 * self.behind.len().max(16));
        &self.behind
    }
}
