//! The clients: what they ask for, which snake they see from, and their status.

use std::time::Duration;

use sightgrid::{EntityId, Refusal, Viewpoint, Zone};

use super::{Snakes, Start, Started, Status, Steer, names, ranking};

/// Long enough to see what happened.
const LINGERS: Duration = Duration::from_millis(1500);

#[derive(Default)]
pub(super) struct Viewer {
    /// Its own or another, and perhaps dead by now.
    snake: Option<EntityId>,
    lingers_until: Duration,
}

impl Snakes {
    pub(super) fn welcome(&mut self, zone: &mut Zone, player: EntityId) {
        zone.set_viewpoint(player, Viewpoint::Place(self.disc.centre));
        self.viewers.insert(player, Viewer::default());
    }

    pub(super) fn start(&mut self, zone: &mut Zone, player: EntityId, start: Start) -> Result<Started, Refusal> {
        let name = names::check(&start.name)?;
        if self.own_snake(player).is_some() {
            return Err(Refusal::Forbidden);
        }
        let snake = self.hatch(zone, name, Some(player));
        zone.set_viewpoint(player, Viewpoint::Entity(snake));
        self.viewers.insert(player, Viewer { snake: Some(snake), ..Viewer::default() });
        Ok(Started { snake: snake.into() })
    }

    /// One that crosses a `GameOver` on its way is not the client's fault, so none is refused.
    pub(super) fn steer(&mut self, _: &mut Zone, player: EntityId, steer: Steer) -> Result<(), Refusal> {
        self.hold(player, steer);
        Ok(())
    }

    pub(super) fn hold(&mut self, player: EntityId, held: Steer) {
        if let Some(snake) = self.own_snake(player).and_then(|id| self.snakes.get_mut(&id)) {
            snake.held = held;
        }
    }

    pub(super) fn own_snake(&self, player: EntityId) -> Option<EntityId> {
        let id = self.viewers.get(&player)?.snake?;
        (self.snakes.get(&id)?.player == Some(player)).then_some(id)
    }

    pub(super) fn linger(&mut self, player: EntityId) {
        self.viewers.insert(player, Viewer { snake: None, lingers_until: self.time + LINGERS });
    }

    pub(super) fn brief_viewers(&mut self, zone: &mut Zone) {
        let leader = ranking::best_first(&self.snakes).first().map(|&(id, _)| id);
        for (&player, viewer) in &mut self.viewers {
            if viewer.snake.is_none_or(|id| !self.snakes.contains_key(&id)) {
                viewer.snake = leader.filter(|_| self.time >= viewer.lingers_until);
                if let Some(id) = viewer.snake {
                    zone.set_viewpoint(player, Viewpoint::Entity(id));
                }
            }
            let clock = Status { tick: self.ticks, time_ms: self.time.as_millis() as u64, ..Status::default() };
            let describe = |id| {
                let (snake, pose) = (self.snakes.get(&id)?, zone.pose(id)?);
                Some(Status {
                    playing: snake.player == Some(player),
                    snake: id.into(),
                    x: pose.position.x,
                    z: pose.position.z,
                    yaw: pose.yaw,
                    score: snake.score,
                    length: snake.length(),
                    kills: snake.kills,
                    dashing: snake.is_dashing,
                    ..clock
                })
            };
            let status = viewer.snake.and_then(describe).unwrap_or(clock);
            zone.set(player, status);
        }
    }
}
