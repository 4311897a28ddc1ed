//! Crowds in which much happens at once, so that the parts of an update compete for bandwidth.

use sightgrid::view::Change;

use crate::support::*;

#[derive(Default)]
struct Brawl;

impl Rules for Brawl {
    fn routes(routes: &mut Routes<Self>) {
        routes.cosmetic::<Note>();
        routes.cosmetic::<Hat>();
    }
}

fn home(n: usize) -> Vec3 {
    at((n % 40) as f32, (n / 40) as f32) / 2.0
}

fn lattice(world: &mut Harness, corner: Vec3) -> Vec<EntityId> {
    world.arrange("field", |zone| (0..1600).map(|n| zone.spawn("npc", corner + home(n))).collect())
}

fn crowd(keys: &str) -> (Harness, Player, Vec<EntityId>) {
    let mut world = start::<Brawl>(keys);
    let entities = lattice(&mut world, Vec3::ZERO);
    world.set_packed(true);
    let ann = world.join("ann", Vec3::ZERO);
    world.advance(SECOND * 8);
    assert_eq!(world.view(ann).others().count(), 1600);
    (world, ann, entities)
}

/// All rise by a centimetre, and perhaps change a component and sparkle.
fn step(world: &mut Harness, entities: &[EntityId], tick: u32, animates: bool, sparkles: bool) {
    world.arrange("field", |zone| {
        for (n, &entity) in entities.iter().enumerate() {
            zone.move_to(entity, home(n % 1600).with_y(tick as f32 / 100.0));
            if animates {
                zone.set(entity, Health { points: tick });
            }
            if sparkles && (n as u32 + tick).is_multiple_of(20) {
                zone.emit_near(entity, Note { number: 1 });
            }
        }
    });
    world.tick();
}

fn lag(world: &Harness, ann: Player, entity: EntityId, tick: u32) -> u32 {
    tick - world.view(ann).entity(entity.into()).unwrap().pose.y as u32
}

/// Returns how many of 21 newcomers to a brawl, one of them large, a bystander has after four seconds.
fn arrivals(boss_bytes: usize) -> usize {
    let mut world = start::<Brawl>("");
    let entities: Vec<_> = (0..2).flat_map(|_| lattice(&mut world, Vec3::ZERO)).collect();
    world.set_packed(true);
    let ann = world.join("ann", Vec3::ZERO);
    world.advance(SECOND * 8);
    (1..40).for_each(|tick| step(&mut world, &entities, tick, true, true));
    let new: Vec<_> = world.arrange("field", |zone| {
        let boss = zone.spawn("boss", at(1.0, 1.0));
        zone.set(boss, Bulky { a: "x".repeat(boss_bytes), ..Bulky::default() });
        (0..20).map(|_| zone.spawn("npc", at(1.0, 0.0))).chain([boss]).collect()
    });
    (40..120).for_each(|tick| step(&mut world, &entities, tick, true, true));
    new.iter().filter(|&&entity| world.sees(ann, entity)).count()
}

#[test]
fn arrivals_in_a_busy_crowd_are_seen() {
    assert_eq!([0, 9000].map(arrivals), [21, 21]);
}

#[test]
fn still_crowds_elsewhere_do_not_slow_the_nearest() {
    let (mut world, ann, entities) = crowd("");
    for n in 1..=5 {
        let corner = at(150.0 * (n % 3) as f32, 150.0 * (n / 3) as f32);
        lattice(&mut world, corner);
        world.join("bo", corner);
    }
    world.advance(SECOND * 8);
    for tick in 1..100 {
        step(&mut world, &entities, tick, true, false);
        assert_eq!(lag(&world, ann, entities[1], tick), 0);
    }
}

#[test]
fn the_nearest_enter_first() {
    let is_seen = [false, true].map(|packed| {
        let mut world = start::<Brawl>("");
        world.arrange("field", |zone| (0..5000).for_each(|n| _ = zone.spawn("npc", home(n % 1600))));
        let neighbour = world.arrange("field", |zone| zone.spawn("npc", at(-3.0, 0.0)));
        lattice(&mut world, at(300.0, 0.0));
        world.set_packed(packed);
        let ann = world.join("ann", at(300.0, 0.0));
        world.advance(SECOND * 8);
        let id = world.id(ann);
        world.arrange("field", |zone| zone.teleport(id, at(-3.0, 0.0)));
        world.tick();
        world.sees(ann, neighbour)
    });
    assert_eq!(is_seen, [true, true]);
}

#[test]
fn hiding_a_crowd_from_one_player_does_not_flood_the_others() {
    let (mut world, ann, entities) = crowd("");
    world.arrange("field", |zone| {
        entities.iter().for_each(|&it| _ = zone.set(it, Bulky { a: "x".repeat(200), ..Bulky::default() }))
    });
    let bo = world.join("bo", Vec3::ZERO);
    world.advance(SECOND * 30);
    world.set_stalled(ann, true);
    let (before, bo) = (world.traffic(ann).bytes, world.id(bo));
    world.arrange("field", |zone| {
        entities.iter().for_each(|&it| _ = zone.set_visibility_for(it, bo, Some(Visibility::Hidden)))
    });
    world.tick();
    let bytes = world.traffic(ann).bytes - before;
    assert!(bytes < (1 << 20) / 8, "{bytes} bytes in one tick, to a stalled reader");
    world.set_stalled(ann, false);
    world.advance(SECOND * 10);
    assert!(entities.iter().all(|&entity| world.sees(ann, entity)));
}

#[test]
fn slow_ticks_keep_the_round() {
    let worst = [2, 1].map(|rate| {
        let (mut world, ann, mut entities) = crowd(&format!("tick_rate = {rate}"));
        (0..2).for_each(|_| entities.extend(lattice(&mut world, Vec3::ZERO)));
        world.advance(SECOND * 20);
        let mut far = 0;
        for tick in 1..20 {
            step(&mut world, &entities, tick, false, false);
            far = far.max(entities.iter().map(|&it| lag(&world, ann, it, tick)).max().unwrap());
        }
        far as f32 / rate as f32
    });
    assert!(worst.iter().all(|&seconds| seconds <= 2.5), "{worst:?}");
}

#[test]
fn a_cosmetic_event_that_never_fits_takes_no_others_with_it() {
    let (mut world, ann, entities) = crowd("");
    world.arrange("field", |zone| {
        zone.emit_to_all(Hat { style: "x".repeat(9000) });
        zone.emit_near(entities[1], Note { number: 1 })
    });
    world.tick();
    assert_eq!(world.events::<Note>(ann).len(), 1);
}

#[test]
fn a_teleport_between_tiers_snaps() {
    let (mut world, ann, entities) = crowd("");
    let bo = world.join("bo", Vec3::ZERO);
    let bo = world.id(bo);
    world.tick();
    let mut view = world.view(ann).clone();
    world.arrange("field", |zone| {
        zone.teleport(entities[5], at(-30.0, 0.0)) && zone.set_visibility_for(entities[5], bo, Some(Visibility::Hidden))
    });
    world.tick();
    let mut changes = Vec::new();
    view.apply(world.last_update(ann).unwrap(), |change, seen| {
        if seen.id == u64::from(entities[5]) {
            changes.push(change)
        }
    })
    .unwrap();
    assert_eq!(changes.last(), Some(&Change::Snapped));
}

#[test]
fn sight_does_not_depend_on_a_stall() {
    for phase in 0..4 {
        let [reading, stalled] = [false, true].map(|is_stalled| {
            let mut world = start::<Brawl>("");
            let entities = lattice(&mut world, at(-60.0, 0.0));
            world.set_packed(true);
            let [ann, bo] = ["ann", "bo"].map(|name| world.join(name, at(-50.5, 0.0)));
            let [id, bo] = [ann, bo].map(|it| world.id(it));
            world.advance(SECOND * 3);
            world.set_stalled(ann, is_stalled);
            let (rim, spy) = world.arrange("field", |zone| {
                let (rim, spy) = (zone.spawn("rim", at(1.0, 3.0)), zone.spawn("spy", at(-50.5, 51.0)));
                zone.set_visibility_for(spy, bo, Some(Visibility::Hidden));
                (rim, spy)
            });
            for tick in 0..20 + phase {
                world.arrange("field", |zone| zone.set(entities[0], Health { points: tick }));
                world.tick();
            }
            world.arrange("field", |zone| {
                zone.move_to(spy, at(-50.5, 49.0));
                zone.set_visibility_for(rim, bo, Some(Visibility::Hidden))
            });
            world.tick();
            world.arrange("field", |zone| zone.seen_by(id, spy.into()).is_some())
        });
        assert_eq!(reading, stalled, "in phase {phase} of the judgements");
    }
}
