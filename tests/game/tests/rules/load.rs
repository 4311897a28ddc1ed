//! What can be counted of a zone's cost, and how it bends under too much.

use std::f32::consts::TAU;

use crate::support::*;

const EVERY_MOVE: &str = "far_rate = 20\nbandwidth = 0";

/// Players on a lattice, each going round a circle of its own at 10 moves a second, once in 80 ticks.
struct Throng {
    world: Harness,
    players: Vec<(Player, Vec3)>,
    ticks: usize,
}

impl Throng {
    fn new(keys: &str, side: usize, spacing: f32) -> Self {
        let mut world = start::<Plain>(keys);
        let centres: Vec<_> = (0..side * side).map(|n| at((n % side) as f32, (n / side) as f32) * spacing).collect();
        let players = world.join_many(centres.clone()).into_iter().zip(centres).collect();
        Self { world, players, ticks: 0 }
    }

    fn walk(&mut self, ticks: usize) {
        for _ in 0..ticks {
            for (n, &(player, centre)) in self.players.iter().enumerate().skip(self.ticks % 2).step_by(2) {
                let (x, z) = (((self.ticks + 7 * n) % 80) as f32 / 80.0 * TAU).sin_cos();
                self.world.move_to(player, centre + at(x, z) * 3.0);
            }
            self.world.tick();
            self.ticks += 1;
        }
    }

    /// For how many ticks of 80 the first player's copy of each other one changes.
    fn count_moves(&mut self) -> Vec<usize> {
        let seen = |throng: &Self| -> Vec<_> {
            throng
                .players
                .iter()
                .map(|&(other, _)| throng.world.position(throng.players[0].0, throng.world.id(other)))
                .collect()
        };
        let mut counts = vec![0; self.players.len()];
        for _ in 0..80 {
            let before = seen(self);
            self.walk(1);
            counts
                .iter_mut()
                .zip(before.into_iter().zip(seen(self)))
                .for_each(|(count, (a, b))| *count += usize::from(a != b));
        }
        counts
    }

    fn blindfold_all_but_the_first(&mut self) {
        self.players.iter().skip(1).for_each(|&(player, _)| self.world.blindfold(player));
    }
}

#[test]
fn an_update_takes_five_bytes_and_a_tick_one_message() {
    let mut throng = Throng::new(EVERY_MOVE, 8, 4.0);
    throng.walk(10);
    let before = throng.world.traffic(throng.players[0].0);
    let updates: usize = throng.count_moves().iter().sum();
    let after = throng.world.traffic(throng.players[0].0);
    assert_eq!((updates, after.messages - before.messages), (63 * 40, 80));
    assert!((after.bytes - before.bytes) as f32 / updates as f32 <= 5.0);
}

#[test]
fn a_steady_tick_allocates_nothing() {
    for keys in [EVERY_MOVE, "", "bandwidth = 1500"] {
        let mut throng = Throng::new(keys, 10, 12.0);
        throng.players.iter().for_each(|&(player, _)| throng.world.blindfold(player));
        throng.walk(400);
        assert_eq!(allocation_counter::measure(|| throng.walk(80)).count_total, 0, "with {keys:?}");
    }
}

#[test]
fn a_zone_large_enough_to_serve_neighbours_together_serves_each_once_and_allocates_nothing() {
    let mut throng = Throng::new("far_rate = 20\nview_radius = 20", 10, 12.0);
    let spawn = |zone: &mut Zone| (0..5000).map(|_| zone.spawn("rock", at(400.0, 400.0))).collect::<Vec<_>>();
    let rocks = plain(&mut throng.world, spawn);
    let walk = |throng: &mut Throng, ticks| {
        for _ in 0..ticks {
            let place = at(400.0 + (throng.ticks % 2) as f32, 400.0);
            let roll = |_: &mut Plain, zone: &mut Zone| rocks.iter().for_each(|&rock| _ = zone.move_to(rock, place));
            throng.world.act_in("field", roll);
            throng.walk(1);
        }
    };
    let mut small = Throng::new("far_rate = 20\nview_radius = 20", 10, 12.0);
    plain(&mut small.world, spawn);
    for _ in 0..20 {
        walk(&mut throng, 1);
        small.walk(1);
        assert!(small.players.iter().all(|&(it, _)| small.world.last_update(it) == throng.world.last_update(it)));
    }
    throng.players.iter().for_each(|&(player, _)| throng.world.blindfold(player));
    walk(&mut throng, 200);
    assert_eq!(allocation_counter::measure(|| walk(&mut throng, 20)).count_total, 0);
}

#[test]
fn threads_change_nothing_that_a_player_is_sent() {
    let mut throngs = [1, 4].map(|threads| {
        let mut throng = Throng::new("bandwidth = 3000", 16, 9.0);
        throng.world.set_threads(threads);
        throng
    });
    for tick in 0..60 {
        for Throng { world, players, .. } in &mut throngs {
            let speaker = world.id(players[tick].0);
            plain(world, |zone| zone.emit_near(speaker, Wave {}) && zone.set(speaker, Health { points: 1 }));
        }
        throngs.iter_mut().for_each(|throng| throng.walk(1));
        let [one, four] = &throngs;
        assert!(one.players.iter().all(|&(player, _)| one.world.last_update(player) == four.world.last_update(player)));
    }
}

#[test]
fn under_strain_the_nearest_stay_prompt_nobody_starves_and_views_end_exact() {
    let mut throng = Throng::new(EVERY_MOVE, 14, 2.0);
    throng.blindfold_all_but_the_first();
    let (ann, stranger) = (throng.players[0].0, throng.players[195].0);
    throng.world.set_overload(5);
    throng.walk(10);
    let counts = throng.count_moves();
    assert!(counts[1] == 40 && counts[1..].iter().all(|&count| count >= 10), "{counts:?}");
    assert!(counts.iter().sum::<usize>() <= 64 * 80);

    let id = throng.world.id(stranger);
    plain(&mut throng.world, |zone| zone.emit_near(id, Wave {}) && zone.set(id, Health { points: 1 }));
    throng.world.tick();
    assert!(throng.world.events::<Wave>(ann).len() == 1 && throng.world.component::<Health>(ann, id).is_some());

    throng.world.advance(3 * SECOND);
    for &(other, _) in &throng.players[1..] {
        let id = throng.world.id(other);
        assert_eq!(throng.world.position(ann, id), plain(&mut throng.world, |zone| zone.position(id)));
    }
    throng.world.set_overload(0);
    throng.walk(10);
    assert_eq!(throng.count_moves()[1..], [40; 195]);
}

#[test]
fn the_greatest_strain_leaves_a_viewer_about_an_eighth_of_its_crowd_in_each_tick() {
    let mut throng = Throng::new(EVERY_MOVE, 20, 1.0);
    throng.blindfold_all_but_the_first();
    throng.world.set_overload(u8::MAX);
    throng.walk(10);
    let moves_in_a_tick = throng.count_moves().iter().sum::<usize>() / 80;
    assert!((400 / 12..=400 / 8).contains(&moves_in_a_tick), "{moves_in_a_tick}");
}

#[test]
fn a_far_entity_ends_exact_however_many_of_its_moves_were_put_off() {
    for moves in 1..=70 {
        let mut world = start::<Plain>("far_rate = 0.2\nview_radius = 50\nview_margin = 10");
        let ann = world.join("ann", Vec3::ZERO);
        let npc = plain(&mut world, |zone| zone.spawn("npc", at(50.0, 0.0)));
        world.tick();
        for step in 1..=moves {
            plain(&mut world, |zone| zone.move_to(npc, at(50.0, step as f32 / 4.0)));
            world.tick();
        }
        assert_eq!(world.position(ann, npc), Some(at(50.0, 0.0)), "{moves} moves were not put off");
        world.advance(6 * SECOND);
        assert_eq!(world.position(ann, npc), plain(&mut world, |zone| zone.position(npc)), "after {moves} moves");
    }
}

#[test]
fn under_strain_joins_wait_in_order_and_none_is_refused_or_left_behind() {
    let mut world = start::<Plain>("");
    world.set_overload(1);
    let players = world.join_many([Vec3::ZERO; 100]);
    let joined = |world: &Harness| players.iter().take_while(|&&player| world.zone_of(player).is_some()).count();
    assert_eq!(joined(&world), 16);
    world.disconnect(players[99]);
    world.advance(SECOND);
    assert_eq!((joined(&world), plain(&mut world, |zone| zone.player_count())), (99, 99));
}

#[test]
fn a_capped_view_holds_the_nearest_without_flicker() {
    let mut world = start::<Plain>("max_in_view = 3");
    let ann = world.join("ann", Vec3::ZERO);
    let npcs = plain(&mut world, |zone| [5.0, 10.0, 20.0, 21.0, 40.0].map(|x| zone.spawn("npc", at(x, 0.0))));
    let mut seen_after = |change: &dyn Fn(&mut Zone) -> bool| {
        assert!(plain(&mut world, change));
        world.advance(SECOND / 4);
        npcs.map(|npc| u8::from(world.sees(ann, npc)))
    };
    assert_eq!(seen_after(&|_| true), [1, 1, 1, 0, 0]);
    assert_eq!(seen_after(&|zone| zone.move_to(npcs[3], at(18.0, 0.0))), [1, 1, 1, 0, 0]);
    assert_eq!(seen_after(&|zone| zone.move_to(npcs[3], at(14.0, 0.0))), [1, 1, 0, 1, 0]);
    assert_eq!(seen_after(&|zone| zone.despawn(npcs[0])), [0, 1, 1, 1, 0]);
    assert_eq!(seen_after(&|zone| zone.set_visibility(npcs[4], Visibility::Everywhere)), [0, 1, 0, 1, 1]);
}

#[test]
fn neither_strain_nor_a_stalled_reader_keeps_a_still_zone_awake() {
    let mut world =
        Harness::with_config(sightgrid::Server::new(), "[[zone]]\nname = 'field'\nfree_spawn = true").unwrap();
    let [ann, bo] = ["ann", "bo"].map(|name| world.join(name, Vec3::ZERO));
    world.set_stalled(ann, true);
    world.move_to(bo, at(1.0, 0.0));
    let cy = world.join("cy", Vec3::ZERO);
    for degree in 0..8 {
        world.set_overload(degree);
        world.advance(SECOND / 2);
    }
    assert!(world.is_asleep("field") && !world.sees(ann, world.id(cy)));

    world.set_stalled(ann, false);
    world.advance(3 * SECOND);
    assert!(world.is_asleep("field") && world.sees(ann, world.id(cy)));
    assert_eq!(world.position(ann, world.id(bo)), Some(at(1.0, 0.0)));
}
