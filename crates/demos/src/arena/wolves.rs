//! NPCs that wander, stalk players around walls, and come back when they are killed.

use std::time::Duration;

use serde::{Deserialize, Deserializer, de::Error};
use sightgrid::{EntityId, Pose, Vec3, Visibility, Zone};

use super::{Arena, Health, Swung, place_near};

const HEALTH: Health = Health { points: 60, most: 60 };
const WALK_SPEED: f32 = 1.5;
const RUN_SPEED: f32 = 4.0;
const ROAMS: f32 = 12.0;
const SMELLS_WITHIN: f32 = 10.0;
const BITES_WITHIN: f32 = 2.5;
const BITE_DAMAGE: u32 = 8;
const THINKS_EVERY: Duration = Duration::from_millis(500);
const BITES_EVERY: Duration = Duration::from_secs(1);
const RESPAWNS_AFTER: Duration = Duration::from_secs(10);

/// Each looks at all that are near it, so many more in a small zone would hang a tick.
const MAX: u16 = 5000;

pub(super) fn count<'a, D: Deserializer<'a>>(value: D) -> Result<u16, D::Error> {
    let count = u16::try_from(i64::deserialize(value)?).ok().filter(|&count| count <= MAX);
    count.ok_or_else(|| D::Error::custom(format_args!("wolves must be from 0 to {MAX}")))
}

#[derive(Default)]
pub(super) struct Wolf {
    pub(super) prey: Option<EntityId>,
    /// The next point is the last.
    path: Vec<Vec3>,
    thinks_at: Duration,
    can_bite_at: Duration,
}

impl Arena {
    pub(super) fn spawn_wolf(&mut self, zone: &mut Zone) {
        let place = zone.random_position();
        let wolf = zone.spawn("wolf", place);
        zone.set(wolf, HEALTH);
        self.wolves.insert(wolf, Wolf::default());
    }

    pub(super) fn bury_wolf(&mut self, zone: &mut Zone, wolf: EntityId) {
        zone.despawn(wolf);
        self.wolves.remove(&wolf);
        zone.after(RESPAWNS_AFTER, Self::spawn_wolf);
    }

    pub(super) fn run_wolves(&mut self, zone: &mut Zone) {
        let (now, mut bites) = (zone.time(), Vec::new());
        for (&id, wolf) in &mut self.wolves {
            let Some(here) = zone.position(id) else { continue };
            if now >= wolf.thinks_at {
                wolf.think(zone, here);
            }
            let Some(prey) = wolf.prey_in_reach(zone, here) else {
                wolf.walk(zone, id, here);
                continue;
            };
            if now >= wolf.can_bite_at && self.fighters.get(&prey).is_some_and(|fighter| now < fighter.is_prey_until) {
                wolf.can_bite_at = now + BITES_EVERY;
                bites.push((id, prey));
            }
        }
        for (wolf, prey) in bites {
            // An earlier bite may have sent the prey back to the camp.
            if self.fighters.get(&prey).is_some_and(|fighter| now < fighter.is_prey_until) {
                zone.emit_near(wolf, Swung {});
                self.hurt(zone, prey, wolf, BITE_DAMAGE);
            }
        }
    }
}

impl Wolf {
    fn think(&mut self, zone: &mut Zone, here: Vec3) {
        // Uneven, so that the pack's searches are spread over the ticks.
        self.thinks_at = zone.time() + THINKS_EVERY.mul_f32(0.5 + zone.random());
        let had_prey = self.prey.is_some();
        self.prey = zone.nearest(here, SMELLS_WITHIN, |entity| is_prey(zone, entity));
        let goal = match self.prey.and_then(|prey| zone.position(prey)) {
            Some(prey) => prey.with_y(here.y),
            None if had_prey || (self.path.is_empty() && zone.random() < 0.3) => place_near(zone, here, ROAMS),
            None => return,
        };
        self.path = zone.walk_map().find_path(here, goal).unwrap_or_default();
        self.path.reverse();
    }

    fn prey_in_reach(&self, zone: &Zone, here: Vec3) -> Option<EntityId> {
        let (prey, at) =
            self.prey.filter(|&prey| is_prey(zone, prey)).and_then(|prey| Some((prey, zone.position(prey)?)))?;
        (here.distance(at.with_y(here.y)) <= BITES_WITHIN && zone.walk_map().is_clear(here, at)).then_some(prey)
    }

    fn walk(&mut self, zone: &mut Zone, id: EntityId, here: Vec3) {
        let Some(&next) = self.path.last() else { return };
        let speed = if self.prey.is_some() { RUN_SPEED } else { WALK_SPEED };
        let position = here.move_towards(next, speed * zone.delta().as_secs_f32());
        // A path may graze a corner, and rounding to steps can put that point inside the wall.
        let is_arrived = position == next;
        let position = if zone.walk_map().is_walkable(position) { position } else { position.move_towards(next, 0.1) };
        zone.move_to(id, Pose { position, ..Pose::facing(here, next) });
        self.path.pop_if(|_| is_arrived);
    }
}

fn is_prey(zone: &Zone, entity: EntityId) -> bool {
    zone.is_player(entity) && zone.visibility(entity) != Some(Visibility::Hidden)
}
