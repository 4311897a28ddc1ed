//! What a tick costs with many NPCs, on one core and without sockets: `cargo bench -p sightgrid-test-game`.

use std::f32::consts::PI;

use sightgrid::{EntityId, Pose, Rules, Server, Vec3, Zone, testing::Harness};

const NPCS: usize = 20_000;
const VIEWERS: usize = 500;
const IN_VIEW: f32 = 100.0;

#[derive(Default)]
struct Herd {
    walkers: Vec<(EntityId, Vec3)>,
}

impl Rules for Herd {
    fn on_tick(&mut self, zone: &mut Zone) {
        let stride = 5.0 * zone.delta().as_secs_f32();
        for (npc, goal) in &mut self.walkers {
            let here = zone.position(*npc).expect("none is despawned");
            if here.distance(*goal) <= stride {
                *goal = zone.random_position();
            }
            zone.move_to(*npc, Pose { position: here.move_towards(*goal, stride), ..Pose::facing(here, *goal) });
        }
    }
}

/// The viewers walk too. Every move goes to every viewer. Still NPCs are put where nobody sees them.
fn measure(label: &str, walking: usize, still: usize) {
    let side = ((NPCS + VIEWERS) as f32 * PI * 2500.0 / IN_VIEW).sqrt().round();
    let config = format!(
        "[[zone]]\nname = 'a'\nrules = 'herd'\nmin = [0, 0]\nmax = [{side}, {side}]\nfar_rate = 20\nbandwidth = 0"
    );
    let mut world = Harness::with_config(Server::new().rules("herd", Herd::default), &config).expect("it is valid");
    let mut places: Vec<_> = world.act(|herd: &mut Herd, zone| {
        for n in 0..walking + still {
            let (place, goal) = (zone.random_position(), zone.random_position());
            let npc = zone.spawn("npc", if n < walking { place } else { place.with_x(place.x / 4.0) });
            herd.walkers.extend((n < walking).then_some((npc, goal)));
        }
        (0..VIEWERS).map(|_| zone.random_position()).map(|at| at.with_x(side * 0.35 + at.x * 0.5)).collect()
    });
    let viewers = world.join_many(places.clone());
    let mut tick_ms: Vec<_> = (0..300)
        .map(|tick| {
            for (&viewer, place) in viewers.iter().zip(&mut places).skip(tick % 2).step_by(2) {
                place.x += 0.5;
                world.move_to(viewer, *place);
            }
            let before = world.time_in_ticks();
            world.tick();
            (world.time_in_ticks() - before).as_secs_f64() * 1000.0
        })
        .skip(40)
        .collect();
    tick_ms.sort_by(f64::total_cmp);
    let in_view = viewers.iter().map(|&viewer| world.view(viewer).others().count()).sum::<usize>() / VIEWERS;
    let [median, p99] = [50, 99].map(|percent| tick_ms[tick_ms.len() * percent / 100]);
    println!("{label:<28} {in_view:>3} in each view   a tick: median {median:.2} ms, p99 {p99:.2} ms");
}

fn main() {
    measure("20,000 NPCs, all moving", NPCS, 0);
    measure("20,000 NPCs, still, unseen", 0, NPCS);
    measure("no NPCs", 0, 0);
}
