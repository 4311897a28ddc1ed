//! Events that may be dropped.

use crate::support::*;

#[derive(Default)]
struct Sparks;

impl Rules for Sparks {
    fn routes(routes: &mut Routes<Self>) {
        routes.cosmetic::<Note>();
    }
}

/// A player, and 200 entities in a row that leads away from it.
fn row(keys: &str) -> (Harness, Player, Vec<EntityId>) {
    let mut world = start::<Sparks>(keys);
    let entities =
        world.arrange("field", |zone| (0..200).map(|n| zone.spawn("npc", at(n as f32 / 10.0, 0.0))).collect());
    let player = world.join("ann", Vec3::ZERO);
    world.advance(SECOND * 5);
    (world, player, entities)
}

/// Each entity emits its number, the farthest first, and that one also what cannot be dropped.
fn sparkle(world: &mut Harness, entities: &[EntityId]) {
    world.arrange("field", |zone| {
        zone.emit_near(entities[199], Wave {});
        (0..200).rev().for_each(|n| _ = zone.emit_near(entities[n], Note { number: n as u64 }));
    });
    world.tick();
}

#[test]
fn the_nearest_arrive_in_order_within_the_cap_and_moves_go_on() {
    let (mut world, player, entities) = row("bandwidth = 16000");
    let before = world.traffic(player).bytes;
    for tick in 1..=100 {
        let place = at(10.0, tick as f32 / 10.0);
        world.arrange("field", |zone| zone.move_to(entities[100], place));
        sparkle(&mut world, &entities);
        let events = world.raw_events(player);
        assert!(events[0].message.as_ref().unwrap().is::<Wave>());
        let numbers = events[1..].iter().map(|event| event.message.as_ref().unwrap().unpack::<Note>().unwrap().number);
        assert!(numbers.rev().eq(0..events.len() as u64 - 1) && (10..100).contains(&events.len()), "{events:?}");
        assert_eq!(world.position(player, entities[100]), Some(place));
    }
    // A burst and the waves come on top of five seconds' worth.
    assert!((70_000..90_000).contains(&(world.traffic(player).bytes - before)));
}

#[test]
fn all_arrive_where_there_is_room() {
    let (mut world, player, entities) = row("bandwidth = 0");
    sparkle(&mut world, &entities);
    assert_eq!(world.events::<Note>(player).len(), 200);
}

#[test]
fn a_stalled_reader_and_a_resume_get_only_the_others() {
    let (mut world, player, entities) = row("");
    world.set_stalled(player, true);
    sparkle(&mut world, &entities);
    world.interrupt(player);
    sparkle(&mut world, &entities);
    world.resume(player);
    world.tick();
    assert_eq!(world.raw_events(player).len(), 2);
}

#[test]
fn they_do_not_starve_a_change_that_needs_a_whole_burst() {
    let (mut world, player, entities) = row("bandwidth = 16000");
    let hat = Hat { style: "x".repeat(9000) };
    (0..20).for_each(|_| sparkle(&mut world, &entities));
    world.arrange("field", |zone| zone.set(entities[0], hat.clone()));
    (0..20).for_each(|_| sparkle(&mut world, &entities));
    assert_eq!(world.component(player, entities[0]), Some(hat));
}
