//! Random play against a model that knows nothing of grids, slots or budgets.

use std::collections::{BTreeMap, BTreeSet};

use rand::{RngExt, SeedableRng, seq::IteratorRandom};
use rand_pcg::Pcg64;

use crate::support::*;

#[derive(Clone, Default)]
struct Thing {
    pose: protocol::Pose,
    health: Option<u32>,
    purse: Option<u32>,
    visibility: Visibility,
}

struct Model {
    world: Harness,
    random: Pcg64,
    info: protocol::ZoneInfo,
    things: BTreeMap<EntityId, Thing>,
    players: BTreeMap<EntityId, Player>,
    away: BTreeSet<EntityId>,
    exceptions: BTreeMap<(EntityId, EntityId), Visibility>,
    /// The numbers of the events that each player has yet to get.
    due: BTreeMap<EntityId, Vec<u64>>,
    notes: u64,
}

impl Model {
    fn new(seed: u64) -> Self {
        let mut random = Pcg64::seed_from_u64(seed);
        let mut pick = |choices: &[u32]| choices[random.random_range(0..choices.len())];
        let keys = format!(
            "min = [-90, -60]\nmax = [70, 80]\nmax_speed = 0\nview_radius = {}\nview_margin = {}\nbandwidth = {}\n\
             far_rate = {}\ntick_rate = {}\nsteps_per_turn = {}",
            pick(&[20, 41, 300]),
            pick(&[0, 4, 30]),
            pick(&[0, 300, 2000, 64_000]),
            pick(&[1, 5, 60]),
            pick(&[3, 20, 20]),
            pick(&[7, 1024, 1 << 20]),
        );
        let mut world = start::<Plain>(&keys);
        let scout = world.join("scout", Vec3::ZERO);
        let info = world.view(scout).zone().clone();
        world.leave(scout).unwrap();
        let (things, players, away, exceptions, due) = Default::default();
        Self { world, random, info, things, players, away, exceptions, due, notes: 0 }
    }

    fn somewhere(&mut self, near: Option<protocol::Pose>) -> protocol::Pose {
        let (info, random) = (&self.info, &mut self.random);
        let (from, reach) = near.map_or((Default::default(), 9000), |pose| (pose, 250));
        protocol::Pose {
            x: (from.x + random.random_range(-reach..=reach)).clamp(info.min_x, info.max_x),
            z: (from.z + random.random_range(-reach..=reach)).clamp(info.min_z, info.max_z),
            y: if random.random_bool(0.1) { random.random_range(-9000..9000) } else { from.y },
            yaw: random.random_range(0..info.steps_per_turn),
            pitch: if random.random_bool(0.1) { random.random_range(0..info.steps_per_turn) } else { from.pitch },
            roll: 0,
        }
    }

    fn arrive(&mut self) {
        let pose = protocol::Pose { yaw: 0, pitch: 0, ..self.somewhere(None) };
        let place = self.info.to_metres(pose).position;
        let id = if self.random.random_bool(0.5) {
            let player = self.world.join("p", place);
            self.players.insert(self.world.id(player), player);
            self.world.id(player)
        } else {
            plain(&mut self.world, |zone| zone.spawn("npc", place))
        };
        self.things.insert(id, Thing { pose, ..Thing::default() });
    }

    fn step(&mut self) {
        self.world.set_packed(self.random.random());
        let Some(id) = self.things.keys().copied().choose(&mut self.random) else { return self.arrive() };
        let player = self.players.get(&id).copied();
        let present = player.filter(|_| !self.away.contains(&id));
        let value = self.random.random_bool(0.7).then(|| self.random.random_range(0..1000));
        let visibility = [Visibility::Near, Visibility::Hidden, Visibility::Everywhere][self.random.random_range(0..3)];
        match self.random.random_range(0..100) {
            0..7 => self.arrive(),
            7..11 => {
                match player {
                    Some(player) => self.world.disconnect(player),
                    None => assert!(plain(&mut self.world, |zone| zone.despawn(id))),
                }
                (_, _, _) = (self.things.remove(&id), self.players.remove(&id), self.away.remove(&id));
            }
            11..55 => {
                let near = self.random.random_bool(0.9).then_some(self.things[&id].pose);
                let pose = self.somewhere(near);
                let to = self.info.to_metres(pose);
                match present {
                    Some(player) => self.world.move_to(player, to),
                    None if near.is_some() => assert!(plain(&mut self.world, |zone| zone.move_to(id, to))),
                    None => assert!(plain(&mut self.world, |zone| zone.teleport(id, to))),
                }
                self.things.get_mut(&id).unwrap().pose = pose;
            }
            55..62 => {
                self.things.get_mut(&id).unwrap().health = value;
                plain(&mut self.world, |zone| {
                    if let Some(points) = value { zone.set(id, Health { points }) } else { zone.remove::<Health>(id) }
                });
            }
            62..66 => {
                self.things.get_mut(&id).unwrap().purse = value;
                plain(&mut self.world, |zone| {
                    if let Some(coins) = value { zone.set(id, Purse { coins }) } else { zone.remove::<Purse>(id) }
                });
            }
            66..69 => {
                self.things.get_mut(&id).unwrap().visibility = visibility;
                plain(&mut self.world, |zone| zone.set_visibility(id, visibility));
            }
            69..73 => {
                let Some(viewer) = self.players.keys().copied().choose(&mut self.random) else { return };
                let exception = value.map(|_| visibility);
                self.exceptions.remove(&(viewer, id));
                self.exceptions.extend(exception.map(|visibility| ((viewer, id), visibility)));
                plain(&mut self.world, |zone| zone.set_visibility_for(id, viewer, exception));
            }
            73..77 => present.into_iter().for_each(|player| self.world.set_stalled(player, value.is_some())),
            77..80 => match player {
                Some(player) if self.away.remove(&id) => self.world.resume(player),
                Some(player) if self.away.insert(id) => self.world.interrupt(player),
                _ => {}
            },
            80..84 => {
                self.notes += 1;
                plain(&mut self.world, |zone| zone.emit_to_all(Note { number: self.notes }));
                self.players.keys().for_each(|&id| self.due.entry(id).or_default().push(self.notes));
            }
            84 => self.world.set_overload(self.random.random_range(0..4) * 2),
            // Long enough to leave a viewer that is put off far behind.
            85 if player.is_none() => {
                for _ in 0..self.random.random_range(1..70) {
                    let pose = self.somewhere(Some(self.things[&id].pose));
                    self.things.get_mut(&id).unwrap().pose = pose;
                    plain(&mut self.world, |zone| zone.move_to(id, self.info.to_metres(pose)));
                    self.world.tick();
                }
            }
            _ => {
                self.world.tick();
                self.check(false);
            }
        }
    }

    /// What is gone, hidden or another's secret is absent after every tick. The rest is exact once it has settled.
    fn check(&mut self, has_settled: bool) {
        for (&viewer, &player) in self.players.iter().filter(|(id, _)| !self.away.contains(id)) {
            let notes: Vec<_> = self.world.events::<Note>(player).iter().map(|note| note.number).collect();
            assert_eq!(notes, self.due.remove(&viewer).unwrap_or_default());
            let (view, own) = (self.world.view(player), &self.things[&viewer]);
            let mut held = 0;
            for (&id, thing) in self.things.iter().filter(|(id, _)| **id != viewer) {
                let distance = f64::from(thing.pose.x - own.pose.x).hypot(f64::from(thing.pose.z - own.pose.z));
                let (may, must) = match self.exceptions.get(&(viewer, id)).copied().unwrap_or(thing.visibility) {
                    Visibility::Hidden => (false, false),
                    Visibility::Everywhere => (true, has_settled),
                    _ if !has_settled => (true, false),
                    _ => (
                        distance <= (self.info.view_radius + self.info.view_margin).into(),
                        distance <= self.info.view_radius.into(),
                    ),
                };
                let Some(seen) = view.entity(id.into()) else {
                    assert!(!must, "{viewer} misses {id} at {distance} steps");
                    continue;
                };
                held += 1;
                assert!(may && seen.component::<Purse>().is_none(), "{viewer} knows too much of {id}");
                if has_settled {
                    assert_eq!(
                        (seen.pose, seen.component().map(|Health { points }| points)),
                        (thing.pose, thing.health)
                    );
                }
            }
            assert_eq!(view.others().count(), held, "{viewer} holds a ghost");
            if has_settled {
                let avatar = view.avatar().unwrap();
                assert_eq!(avatar.component().map(|Purse { coins }| coins), own.purse);
                assert_eq!(avatar.component().map(|Health { points }| points), own.health);
            }
        }
    }

    fn settle(&mut self) {
        for (id, &player) in &self.players {
            if self.away.remove(id) {
                self.world.resume(player);
            }
            self.world.set_stalled(player, false);
        }
        self.world.advance(SECOND * 15);
        self.check(true);
    }
}

/// `SEEDS=5000 cargo test --release` goes on for longer.
#[test]
fn every_view_ends_as_brute_force_says() {
    for seed in 0..std::env::var("SEEDS").map_or(40, |seeds| seeds.parse().unwrap()) {
        println!("seed {seed}");
        let mut model = Model::new(seed);
        for _ in 0..3 {
            (0..350).for_each(|_| model.step());
            model.settle();
        }
    }
}
