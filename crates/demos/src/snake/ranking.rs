//! Who leads, and how many there are.

use std::{cmp::Reverse, collections::BTreeMap, time::Duration};

use sightgrid::EntityId;

use super::{Leader, Ranking, body::Snake};

const EVERY_SECONDS: u64 = 2;
const LEADERS: usize = 10;

pub(super) fn is_due(now: Duration, step: Duration) -> bool {
    now.as_secs() / EVERY_SECONDS != (now - step).as_secs() / EVERY_SECONDS
}

pub(super) fn best_first(snakes: &BTreeMap<EntityId, Snake>) -> Vec<(EntityId, &Snake)> {
    let mut all: Vec<_> = snakes.iter().map(|(&id, snake)| (id, snake)).collect();
    all.sort_by_key(|(_, snake)| Reverse((snake.score, snake.age)));
    all
}

pub(super) fn of(snakes: &BTreeMap<EntityId, Snake>, viewers: usize, time: Duration) -> Ranking {
    let leader = |(id, snake): (EntityId, &Snake)| Leader {
        snake: id.into(),
        name: snake.name.clone(),
        score: snake.score,
        hue: snake.hue,
        npc: snake.player.is_none(),
    };
    let players = snakes.values().filter(|snake| snake.player.is_some()).count();
    Ranking {
        time_ms: time.as_millis() as u64,
        leaders: best_first(snakes).into_iter().take(LEADERS).map(leader).collect(),
        players: players as u32,
        npcs: (snakes.len() - players) as u32,
        spectators: (viewers - players) as u32,
    }
}
