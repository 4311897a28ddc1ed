//! Who leads, and how many there are.

use std::{cmp::Reverse, time::Duration};

use sightgrid::EntityId;

use super::{Leader, Ranking, Snakes, body::Snake};

const EVERY_SECONDS: u64 = 2;
const LEADERS: usize = 10;

pub(super) fn is_due(now: Duration, step: Duration) -> bool {
    now.as_secs() / EVERY_SECONDS != (now - step).as_secs() / EVERY_SECONDS
}

impl Snakes {
    pub(super) fn best_first(&self) -> Vec<(EntityId, &Snake)> {
        let mut all: Vec<_> = self.snakes.iter().map(|(&id, snake)| (id, snake)).collect();
        all.sort_by_key(|(_, snake)| Reverse((snake.score, snake.age)));
        all
    }

    pub(super) fn ranking(&self) -> Ranking {
        let leader = |(id, snake): (EntityId, &Snake)| Leader {
            snake: id.into(),
            name: snake.name.clone(),
            score: snake.score,
            hue: snake.hue,
            npc: snake.player.is_none(),
        };
        let npcs = self.npc_count();
        let players = self.snakes.len() - npcs;
        Ranking {
            time_ms: self.time.as_millis() as u64,
            leaders: self.best_first().into_iter().take(LEADERS).map(leader).collect(),
            players: players as u32,
            npcs: npcs as u32,
            spectators: (self.viewers.len() - players) as u32,
        }
    }
}
