//! Food: what grows on the field, and what snakes spill.

use std::{
    collections::{BTreeMap, VecDeque},
    time::Duration,
};

use sightgrid::{EntityId, Vec3, Zone};

use super::{Disc, Food};

const SPILLED_LASTS: Duration = Duration::from_secs(30);
const MAX_SPILLED: usize = 4096;

struct Morsel {
    points: u32,
    is_sown: bool,
}

#[derive(Default)]
pub(super) struct Larder {
    morsels: BTreeMap<EntityId, Morsel>,
    sown: usize,
    /// With the time at which each rots, the soonest first. Some have been eaten since.
    spilled: VecDeque<(EntityId, Duration)>,
}

impl Larder {
    /// Replaces what has been eaten.
    pub(super) fn sow(&mut self, zone: &mut Zone, disc: Disc, wanted: usize) {
        while self.sown < wanted {
            let place = disc.random_place(zone, 0.97);
            let food = Food { points: 1 + zone.random_below(2) as u32, hue: zone.random_below(360) as u32 };
            self.put(zone, place, food, true);
            self.sown += 1;
        }
    }

    pub(super) fn spill(&mut self, zone: &mut Zone, place: Vec3, food: Food, now: Duration) {
        let id = self.put(zone, place, food, false);
        self.spilled.push_back((id, now + SPILLED_LASTS));
    }

    pub(super) fn rot(&mut self, zone: &mut Zone, now: Duration) {
        while let Some(&(id, rots_at)) = self.spilled.front()
            && (rots_at <= now || self.spilled.len() > MAX_SPILLED)
        {
            self.spilled.pop_front();
            self.take(zone, id);
        }
    }

    pub(super) fn points(&self, entity: EntityId) -> Option<u32> {
        Some(self.morsels.get(&entity)?.points)
    }

    /// Removes the entity if it is food, and returns its points.
    pub(super) fn take(&mut self, zone: &mut Zone, entity: EntityId) -> Option<u32> {
        let morsel = self.morsels.remove(&entity)?;
        self.sown -= usize::from(morsel.is_sown);
        zone.despawn(entity);
        Some(morsel.points)
    }

    fn put(&mut self, zone: &mut Zone, place: Vec3, food: Food, is_sown: bool) -> EntityId {
        let id = zone.spawn("food", place);
        zone.set(id, food);
        self.morsels.insert(id, Morsel { points: food.points, is_sown });
        id
    }
}
