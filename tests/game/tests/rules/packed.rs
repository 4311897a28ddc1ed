//! A packed client beside a plain one that sees from the same place.

use std::collections::{BTreeMap, BTreeSet};

use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_pcg::Pcg64;
use sightgrid::view::Seen;

use crate::support::*;

const RADIUS: f32 = 40.0;
const MARGIN: f32 = 4.0;

/// In a crowd, sight may reach this much beyond the margin: a cell's diagonal.
const COARSENESS: f32 = 0.18 * RADIUS;

fn bulky(number: u32) -> Bulky {
    Bulky {
        a: "a long field that stays as it is".into(),
        c: number.to_string(),
        e: "and another".into(),
        ..Bulky::default()
    }
}

/// The twins are hidden, so that each has just the entities that the rules spawn in sight.
struct Twins {
    world: Harness,
    random: Pcg64,
    /// The first is packed.
    players: [Player; 2],
    eye: Vec3,
    entities: Vec<EntityId>,
    /// These are the rules' exceptions, which are the same for both.
    exceptions: BTreeMap<EntityId, Visibility>,
    /// This third player is there to be hidden from.
    stranger: EntityId,
    is_away: bool,
    notes: u64,
    /// The packed twin had these in sight after the last tick, and had counted this many enters.
    last_view: (BTreeSet<u64>, u64),
    crowd_updates: usize,
}

impl Twins {
    fn new(seed: u64, keys: &str, population: usize) -> Self {
        let keys = format!("min = [-90, -90]\nmax = [90, 90]\nview_radius = {RADIUS}\nview_margin = {MARGIN}\n{keys}");
        let mut world = start::<Plain>(&keys);
        let [packed, unpacked, stranger] = [true, false, true].map(|is_packed| {
            world.set_packed(is_packed);
            let player = world.join("twin", Vec3::ZERO);
            let id = world.id(player);
            plain(&mut world, |zone| zone.set_visibility(id, Visibility::Hidden));
            player
        });
        world.blindfold(stranger);
        let mut twins = Self {
            stranger: world.id(stranger),
            world,
            random: Pcg64::seed_from_u64(seed),
            players: [packed, unpacked],
            eye: Vec3::ZERO,
            entities: Vec::new(),
            exceptions: BTreeMap::new(),
            is_away: false,
            notes: 0,
            last_view: (BTreeSet::new(), 0),
            crowd_updates: 0,
        };
        twins.world.tick();
        twins.note_view();
        (0..population).for_each(|_| twins.spawn());
        twins
    }

    fn within(&mut self, metres: f32) -> Vec3 {
        at(self.random.random_range(-metres..metres), self.random.random_range(-metres..metres))
    }

    fn spawn(&mut self) {
        let place = self.within(45.0);
        self.entities.push(plain(&mut self.world, |zone| zone.spawn("npc", place)));
    }

    fn walk(&mut self, entity: EntityId) {
        let (stride, yaw) = (self.within(1.0), self.random.random_range(0.0..360.0));
        plain(&mut self.world, |zone| {
            let pose = zone.pose(entity).unwrap();
            zone.move_to(entity, Pose { position: pose.position + stride, yaw, ..pose })
        });
    }

    fn change_an_entity(&mut self) {
        // A few are picked far more often, so that their changes meet.
        let count = if self.random.random() { 8 } else { self.entities.len() };
        let (position, number) = (self.random.random_range(0..count), self.random.random_range(0..4));
        let (entity, place) = (self.entities[position], self.within(60.0));
        let visibility =
            *[Visibility::Near, Visibility::Hidden, Visibility::Everywhere].choose(&mut self.random).unwrap();
        let (twins, stranger) = (self.players.map(|player| self.world.id(player)), self.stranger);
        let world = &mut self.world;
        match self.random.random_range(0..12) {
            0 => {
                plain(world, |zone| zone.despawn(entity));
                self.entities.swap_remove(position);
                self.spawn();
            }
            1 => _ = plain(world, |zone| zone.teleport(entity, place)),
            2 => _ = plain(world, |zone| zone.set_visibility(entity, visibility)),
            3 => {
                let exception = (number > 0).then_some(visibility);
                plain(world, |zone| twins.map(|twin| zone.set_visibility_for(entity, twin, exception)));
                match exception {
                    Some(visibility) => self.exceptions.insert(entity, visibility),
                    None => self.exceptions.remove(&entity),
                };
            }
            4 => {
                _ = plain(world, |zone| {
                    zone.set_visibility_for(entity, stranger, (number > 1).then_some(Visibility::Hidden))
                })
            }
            5 => _ = plain(world, |zone| zone.remove::<Bulky>(entity)),
            6 => _ = plain(world, |zone| zone.set(entity, Purse { coins: number })),
            7 => _ = plain(world, |zone| zone.set(entity, Health { points: number })),
            _ => _ = plain(world, |zone| zone.set(entity, bulky(number))),
        }
    }

    fn look_from(&mut self, eye: Vec3) {
        self.eye = eye.clamp(at(-80.0, -80.0), at(80.0, 80.0));
        let twins = self.players.map(|player| self.world.id(player));
        plain(&mut self.world, |zone| twins.map(|twin| zone.set_viewpoint(twin, Viewpoint::Place(self.eye))));
    }

    fn resume(&mut self) {
        for (player, is_packed) in self.players.into_iter().zip([true, false]) {
            self.world.set_packed(is_packed);
            self.world.resume(player);
        }
        self.is_away = false;
        self.note_view();
    }

    fn disturb(&mut self) {
        match self.random.random_range(0..60) {
            0 if !self.is_away => {
                self.players.iter().for_each(|&player| self.world.interrupt(player));
                self.is_away = true;
            }
            0..12 if self.is_away => self.resume(),
            1..5 => {
                let is_stalled = self.random.random_bool(0.4);
                self.players.iter().for_each(|&player| self.world.set_stalled(player, is_stalled));
            }
            5 => self.world.set_overload(self.random.random_range(0..4) * 2),
            // The crowd thins towards the edge, so this also takes the twins out of it, and back.
            6..8 => {
                let eye = self.within(35.0);
                self.look_from(eye);
            }
            12..40 => {
                let eye = self.eye + self.within(3.0);
                self.look_from(eye);
            }
            _ => {}
        }
    }

    fn play(&mut self, walkers: usize) {
        for _ in 0..walkers {
            let entity = *self.entities.choose(&mut self.random).unwrap();
            self.walk(entity);
        }
        (0..self.random.random_range(0..4)).for_each(|_| self.change_an_entity());
        self.notes += 1;
        plain(&mut self.world, |zone| zone.emit_to_all(Note { number: self.notes }));
        self.tick();
    }

    fn note_view(&mut self) {
        let packed = self.players[0];
        self.last_view =
            (self.world.view(packed).others().map(|seen| seen.id).collect(), self.world.traffic(packed).enters);
    }

    /// Ticks, and checks what must hold of the packed twin at all times.
    fn tick(&mut self) {
        self.world.tick();
        if self.is_away {
            return;
        }
        let (had, old_enters) = std::mem::take(&mut self.last_view);
        self.note_view();
        let (has, enters) = &self.last_view;
        assert_eq!(enters - old_enters, has.difference(&had).count() as u64, "an entity was replaced by a new object");
        let mut allowed = BTreeSet::new();
        plain(&mut self.world, |zone| {
            for &entity in &self.entities {
                let visibility = self.exceptions.get(&entity).copied().or(zone.visibility(entity));
                if visibility == Some(Visibility::Hidden) {
                    continue;
                }
                allowed.insert(entity.into());
                let is_near = zone.position(entity).unwrap().distance(self.eye) < RADIUS - 0.1;
                assert!(
                    !is_near || !had.contains(&entity.into()) || has.contains(&entity.into()),
                    "{entity} flickered"
                );
            }
        });
        assert!(has.is_subset(&allowed), "{:?} are hidden or gone", has.difference(&allowed));
        assert!(self.world.view(self.players[0]).others().all(|seen| seen.component::<Purse>().is_none()));
        self.crowd_updates += usize::from(self.world.last_update(self.players[0]).is_some_and(|it| it.crowd.is_some()));
    }

    fn view(&self, twin: usize) -> BTreeMap<u64, Seen> {
        let mut view: BTreeMap<_, _> =
            self.world.view(self.players[twin]).others().map(|it| (it.id, it.clone())).collect();
        view.values_mut().for_each(|seen| seen.components.sort_by_key(|component| component.r#type));
        view
    }

    fn settle_and_compare(&mut self) {
        if self.is_away {
            self.resume();
        }
        self.players.iter().for_each(|&player| self.world.set_stalled(player, false));
        self.world.advance(SECOND * 20);
        self.note_view();
        let [packed, unpacked] = [0, 1].map(|twin| self.view(twin));
        for (id, seen) in packed.iter().chain(&unpacked) {
            let distance = at(seen.pose.x as f32, seen.pose.z as f32).distance(self.eye * 100.0) / 100.0;
            match (packed.get(id), unpacked.get(id)) {
                (Some(one), Some(other)) => assert_eq!((one.pose, &one.components), (other.pose, &other.components)),
                _ => assert!(
                    (RADIUS - 0.1..RADIUS + MARGIN + COARSENESS).contains(&distance),
                    "{seen:?} at {distance} m"
                ),
            }
        }
        let [one, other] = self.players.map(|player| self.world.events::<Note>(player));
        assert_eq!((one.last().map(|note| note.number), &one), (Some(self.notes), &other));
    }
}

/// `SEEDS=2000 cargo test --release` goes on for longer.
#[test]
fn a_packed_and_a_plain_client_end_with_the_same_view() {
    let mut crowds = 0;
    for seed in 0..std::env::var("SEEDS").map_or(9, |seeds| seeds.parse().unwrap()) {
        println!("seed {seed}");
        let bandwidth = [64_000, 0, 8000][seed as usize % 3];
        let (population, walkers) = [(1000, 60), (850, 4), (200, 30)][seed as usize / 3 % 3];
        let mut twins = Twins::new(seed, &format!("bandwidth = {bandwidth}"), population);
        for _ in 0..2 {
            for _ in 0..100 {
                twins.disturb();
                twins.play(walkers);
            }
            twins.settle_and_compare();
        }
        crowds += usize::from(twins.crowd_updates > 0);
    }
    assert!(crowds > 0, "no seed made a crowd");
}

#[test]
fn outside_a_crowd_both_have_the_same_poses_and_times_after_every_tick_for_fewer_bytes() {
    let mut twins = Twins::new(1, "bandwidth = 0", 200);
    for _ in 0..150 {
        let eye = twins.eye + twins.within(1.0);
        twins.look_from(eye);
        twins.play(80);
        // The twins are judged in different ticks, so only what both have in sight is compared.
        let [packed, unpacked] = [0, 1].map(|twin| twins.view(twin));
        let is_full_rate = |seen: &&Seen| at(seen.pose.x as f32, seen.pose.z as f32).distance(eye * 100.0) < 1500.0;
        let both: Vec<_> =
            packed.values().filter(is_full_rate).filter_map(|it| Some((it, unpacked.get(&it.id)?))).collect();
        assert!(both.len() > 3);
        both.into_iter().for_each(|(one, other)| assert_eq!(one, other));
    }
    let [packed, unpacked] = twins.players.map(|player| twins.world.traffic(player).bytes);
    assert!(packed < unpacked, "{packed} bytes against {unpacked}");
}

#[test]
fn only_a_packed_client_is_sent_a_patch_and_only_for_the_value_that_it_has() {
    let mut twins = Twins::new(1, "", 0);
    let npc = plain(&mut twins.world, |zone| zone.spawn("npc", Vec3::ZERO));
    let mut patches_after = |numbers: &[u32]| {
        numbers.iter().for_each(|&number| _ = plain(&mut twins.world, |zone| zone.set(npc, bulky(number))));
        twins.world.tick();
        twins.players.map(|player| {
            assert_eq!(twins.world.component(player, npc), Some(bulky(*numbers.last().unwrap())));
            twins.world.last_update(player).unwrap().changes.iter().map(|change| change.patch.len()).sum::<usize>()
        })
    };
    assert_eq!(patches_after(&[1]), [0, 0]);
    assert_eq!(patches_after(&[2]), [4, 0]);
    assert_eq!(patches_after(&[30, 31]), [0, 0]);
}
