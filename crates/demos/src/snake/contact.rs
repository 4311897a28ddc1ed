//! What a head touches: food, another snake or the rim.

use sightgrid::{EntityId, Vec3, Zone};

use super::{GameOver, Killed, Snakes, body::THICKEST};

/// Beyond the head's own radius.
const MOUTH: f32 = 0.8;

impl Snakes {
    /// Every crash is found before anyone is buried, so that neither of two that meet head-on has the advantage.
    pub(super) fn settle_contacts(&mut self, zone: &mut Zone) {
        let heads: Vec<_> = self.snakes.iter().map(|(&id, snake)| (id, snake.radius())).collect();
        let (mut crashes, mut meals) = (Vec::new(), Vec::new());
        for (id, radius) in heads {
            let Some(here) = zone.position(id) else { continue };
            let near = zone.in_circle(here, radius + THICKEST.max(MOUTH));
            let killer = near.iter().find_map(|&other| self.struck(zone, id, here, other));
            if killer.is_some() || self.disc.to_rim(here) < radius {
                crashes.push((id, killer));
                continue;
            }
            let in_reach = |food| zone.position(food).is_some_and(|at| at.distance(here) <= radius + MOUTH);
            let is_meal = |&food: &EntityId| self.larder.points(food).is_some() && in_reach(food);
            meals.extend(near.into_iter().filter(is_meal).map(|food| (id, food)));
        }
        for (id, food) in meals {
            if let (Some(snake), Some(points)) = (self.snakes.get_mut(&id), self.larder.take(zone, food)) {
                snake.score = snake.score.saturating_add(points);
            }
        }
        crashes.iter().for_each(|&(victim, killer)| self.credit(zone, victim, killer));
        crashes.iter().for_each(|&(victim, killer)| self.console(zone, victim, killer));
        crashes.iter().for_each(|&(victim, _)| self.bury(zone, victim));
    }

    /// The snake that `other` is part of, if touching it kills.
    fn struck(&self, zone: &Zone, id: EntityId, here: Vec3, other: EntityId) -> Option<EntityId> {
        let (owner, radius) = self.flesh(other).filter(|&(owner, _)| owner != id)?;
        let (snake, rival) = (self.snakes.get(&id)?, self.snakes.get(&owner)?);
        let touches = zone.position(other)?.distance(here) < snake.radius() + radius;
        (touches && !snake.is_shielded() && !rival.is_shielded()).then_some(owner)
    }

    fn credit(&mut self, zone: &mut Zone, victim: EntityId, killer: Option<EntityId>) {
        let Some((killer, snake)) = killer.and_then(|id| Some((id, self.snakes.get_mut(&id)?))) else { return };
        snake.kills = snake.kills.saturating_add(1);
        if let Some(player) = snake.player {
            let victim_name = zone.name(victim).unwrap_or_default().into();
            zone.emit_to(player, Killed { killer: killer.into(), victim: victim.into(), victim_name });
        }
    }

    fn console(&mut self, zone: &mut Zone, victim: EntityId, killer: Option<EntityId>) {
        let Some((snake, player)) = self.snakes.get(&victim).and_then(|it| Some((it, it.player?))) else { return };
        let game_over = GameOver {
            snake: victim.into(),
            killer: killer.map_or(0, u64::from),
            killer_name: killer.and_then(|killer| zone.name(killer)).unwrap_or_default().into(),
            score: snake.score,
            kills: snake.kills,
        };
        zone.emit_to(player, game_over);
        self.linger(player);
    }
}
