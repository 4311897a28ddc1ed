//! How a zone's tick grows with its players and shrinks with threads, without sockets:
//! `cargo bench -p sightgrid-test-game --bench scale`.

use std::f32::consts::PI;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use sightgrid::{Pose, Server, Vec3, testing::Harness};

const IN_VIEW: f32 = 50.0;
const EVERY_MOVE: &str = "far_rate = 20\nbandwidth = 0";

fn field(players: usize) -> f32 {
    (players as f32 * PI * 2500.0 / IN_VIEW).sqrt()
}

/// Everyone walks at 5 m/s and sends 10 moves a second. Returns a tick's median, in milliseconds.
fn measure(label: &str, players: usize, side: f32, keys: &str, threads: usize) -> f64 {
    let config = format!("[[zone]]\nname = 'a'\nmin = [0, 0]\nmax = [{0}, {0}]\n{keys}", side.ceil());
    let mut world = Harness::with_config(Server::new(), &config).expect("it is valid");
    world.set_threads(threads);
    let mut random = Pcg64::seed_from_u64(1);
    let mut anywhere = || Vec3::new(random.random_range(0.0..side), 0.0, random.random_range(0.0..side));
    let mut walks: Vec<_> = (0..players).map(|_| (anywhere(), anywhere())).collect();
    let walkers = world.join_many(walks.iter().map(|&(place, _)| place));
    walkers.iter().for_each(|&walker| world.blindfold(walker));
    let mut tick = |tick: usize| {
        for (&walker, (place, goal)) in walkers.iter().zip(&mut walks).skip(tick % 2).step_by(2) {
            if place.distance(*goal) < 0.5 {
                *goal = anywhere();
            }
            *place = place.move_towards(*goal, 0.5);
            world.move_to(walker, Pose::facing(*place, *goal));
        }
        let before = world.time_in_ticks();
        world.tick();
        (world.time_in_ticks() - before).as_secs_f64() * 1000.0
    };
    let mut tick_ms: Vec<_> = (0..160).map(&mut tick).skip(60).collect();
    tick_ms.sort_by(f64::total_cmp);
    let (median, name) = (tick_ms[tick_ms.len() / 2], format!("{players} {label}, {threads} thread(s)"));
    println!("{name:<48} {median:>6.2} ms a tick, {:>5.0} ns for each player", median * 1e6 / players as f64);
    median
}

fn main() {
    let [few, many] = [5000, 50_000].map(|players| measure("spread out", players, field(players), EVERY_MOVE, 1));
    println!("a player costs {:.2} times as much among 50,000", many / few / 10.0);
    println!("two threads are {:.2} times as fast", many / measure("spread out", 50_000, field(50_000), EVERY_MOVE, 2));
    let [one, two] = [1, 2].map(|threads| measure("in one spot", 1000, 30.0, EVERY_MOVE, threads));
    println!("two threads are {:.2} times as fast", one / two);
    measure("spread out, with the defaults", 5000, field(5000), "", 1);
    measure("in one spot, with the defaults", 2000, 30.0, "", 1);
}
