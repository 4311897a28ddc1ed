//! The server's own snakes. They hold the same three keys as a player.

use sightgrid::{EntityId, Pose, Vec3, Zone};

use super::{Snakes, Steer, body::Snake};

const NAMES: [&str; 16] = [
    "Adder",
    "Asp",
    "Boa",
    "Cobra",
    "Garter",
    "Habu",
    "Krait",
    "Mamba",
    "Noodle",
    "Python",
    "Racer",
    "Rattler",
    "Ribbon",
    "Sidewinder",
    "Taipan",
    "Viper",
];
/// They take turns, which spreads the work and gives them a reaction time.
const THINKS_EVERY_TICKS: u64 = 5;
const SEES_WITHIN: f32 = 8.0;
/// Gaps between a head and what it fears.
const FEARS_SNAKES_WITHIN: f32 = 3.0;
const FEARS_RIM_WITHIN: f32 = 5.0;
/// Food this near and off to the side is inside the turning circle, and chasing it would never end.
const TOO_NEAR_TO_TURN: f32 = 3.5;
const STRAIGHT_ENOUGH_DEGREES: f32 = 10.0;
const DASHES_FROM_SCORE: u32 = 20;

pub(super) fn replenish(game: &mut Snakes, zone: &mut Zone) {
    let alive = game.snakes.values().filter(|snake| snake.player.is_none()).count();
    for _ in alive..game.settings.npcs {
        let name = NAMES[zone.random_below(NAMES.len())];
        game.hatch(zone, name, None);
    }
}

pub(super) fn steer(game: &mut Snakes, zone: &Zone) {
    let npcs = game.snakes.iter().filter(|(_, snake)| snake.player.is_none());
    let thinkers = npcs.skip((game.ticks % THINKS_EVERY_TICKS) as usize).step_by(THINKS_EVERY_TICKS as usize);
    let choices: Vec<_> = thinkers.filter_map(|(&id, snake)| Some((id, think(game, zone, id, snake)?))).collect();
    for (id, held) in choices {
        game.snakes.entry(id).and_modify(|snake| snake.held = held);
    }
}

fn think(game: &Snakes, zone: &Zone, id: EntityId, snake: &Snake) -> Option<Steer> {
    let pose = zone.pose(id)?;
    let (here, ahead) = (pose.position, pose.forward());
    let push = |gap: f32, fears_within: f32| (1.0 - (gap - snake.radius()) / fears_within).max(0.0);
    let mut escape = (game.disc.centre - here).normalize_or_zero() * push(game.disc.to_rim(here), FEARS_RIM_WITHIN);
    let (mut best_appeal, mut meal) = (0.0, None);
    for other in zone.in_circle(here, SEES_WITHIN) {
        let (way, distance) = (zone.position(other)? - here).normalize_and_length();
        if let Some(points) = game.larder.points(other) {
            let appeal = points as f32 * (1.5 + way.dot(ahead)) / (distance + 1.0);
            if appeal > best_appeal && (distance > TOO_NEAR_TO_TURN || way.dot(ahead) > 0.7) {
                best_appeal = appeal;
                meal = Some((way, points));
            }
        } else if let Some((_, radius)) = game.flesh(other).filter(|&(owner, _)| owner != id) {
            escape -= way * push(distance - radius, FEARS_SNAKES_WITHIN);
        }
    }
    Some(match meal {
        _ if escape != Vec3::ZERO => toward(pose, escape),
        Some((way, points)) => Steer { dash: points > 2 && snake.score >= DASHES_FROM_SCORE, ..toward(pose, way) },
        None => Steer::default(),
    })
}

fn toward(pose: Pose, way: Vec3) -> Steer {
    let off = (Pose::facing(Vec3::ZERO, way).yaw - pose.yaw + 180.0).rem_euclid(360.0) - 180.0;
    Steer { left: off < -STRAIGHT_ENOUGH_DEGREES, right: off > STRAIGHT_ENOUGH_DEGREES, dash: false }
}
