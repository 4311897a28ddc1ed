//! What clients do without the rules.

use crate::support::*;

fn open(keys: &str) -> Harness {
    Harness::with_config(Server::new(), &format!("{keys}\n[[zone]]\nname = 'field'")).unwrap()
}

fn blob(kind: u32, size: usize) -> Typed {
    Typed { r#type: kind, payload: vec![1; size] }
}

#[test]
fn rules_allow_only_what_they_declare() {
    let mut world = start::<Plain>("");
    let [ann, bo] = world.join_many([Vec3::ZERO; 2])[..] else { panic!() };
    let (id, hat) = (world.id(ann), Hat { style: "tall".into() });
    world.set_component(ann, Typed::pack(&hat), false).unwrap();
    world.emit_raw(ann, relayed(Wave::TYPE, 0, Audience::Nearby)).unwrap();
    assert_eq!((world.component(bo, id), plain(&mut world, |zone| zone.get(id))), (Some(hat.clone()), Some(hat)));
    assert_eq!(world.raw_events(bo).iter().map(|event| event.sender).collect::<Vec<_>>(), [u64::from(id)]);
    assert_eq!(code(world.set_component(ann, blob(Hat::TYPE, 3), false)), Code::InvalidArgument);
    for kind in [Purse::TYPE, Health::TYPE, 7] {
        assert_eq!(code(world.set_component(ann, blob(kind, 0), false)), Code::Forbidden);
        assert_eq!(code(world.set_component(ann, blob(kind, 0), true)), Code::Forbidden);
        assert_eq!(code(world.emit_raw(ann, relayed(kind, 0, Audience::Zone))), Code::Forbidden);
    }
}

#[derive(Default)]
struct Lenient;

impl Rules for Lenient {
    fn routes(routes: &mut Routes<Self>) {
        routes.open();
    }

    fn on_join(&mut self, zone: &mut Zone, player: EntityId) {
        zone.set(player, Health { points: 1 });
    }
}

#[test]
fn open_rules_still_own_their_games_types() {
    let mut world = start::<Lenient>("");
    let ann = world.join("ann", Vec3::ZERO);
    world.set_component(ann, blob(7, 1), false).unwrap();
    for kind in [Health::TYPE, Purse::TYPE] {
        assert_eq!(code(world.set_component(ann, blob(kind, 0), false)), Code::Forbidden);
        assert_eq!(code(world.emit_raw(ann, relayed(kind, 0, Audience::Nearby))), Code::Forbidden);
    }
}

#[test]
fn a_clients_components_are_limited_in_number_and_in_bytes() {
    let mut world = open("limits = { components = 2, component_bytes = 100 }");
    let ann = world.join("ann", Vec3::ZERO);
    let attempts = [(1, 60), (2, 41), (2, 40), (1, 60), (3, 0)];
    assert_eq!(
        attempts.map(|(kind, size)| world.set_component(ann, blob(kind, size), false).is_ok()),
        [true, false, true, true, false]
    );
}

#[test]
fn a_reader_that_slept_through_any_number_of_removals_ends_exact() {
    let mut world = open("");
    let [ann, bo] = world.join_many([Vec3::ZERO; 2])[..] else { panic!() };
    world.set_component(ann, blob(0, 1), false).unwrap();
    world.set_stalled(bo, true);
    for kind in 0..200 {
        world.set_component(ann, blob(kind + 1, 1), false).unwrap();
        world.set_component(ann, blob(kind, 0), true).unwrap();
    }
    world.set_stalled(bo, false);
    world.advance(SECOND / 5);
    for player in [ann, bo] {
        assert_eq!(world.view(player).entity(world.id(ann).into()).unwrap().components, [blob(200, 1)]);
    }
}

#[test]
fn a_receivers_budget_is_kept_from_the_loud_and_left_to_the_quiet() {
    let mut world = open("limits = { relay_bytes_per_second = 4000, zone_relay_bytes_per_second = 4000 }");
    let crowd = world.join_many([Vec3::ZERO; 6]);
    let (quiet, listener, far) = (crowd[4], crowd[5], world.join("far", at(300.0, 0.0)));
    let mut refused = 0;
    for _ in 0..100 {
        for &loud in &crowd[..4] {
            let outcome = world.emit_raw(loud, relayed(7, 1000, Audience::Nearby));
            refused += usize::from(outcome.is_err_and(|error| error.code() == Code::Unavailable));
        }
        world.emit_raw(quiet, relayed(7, 20, Audience::Nearby)).unwrap();
    }
    let heard: usize =
        world.raw_events(listener).iter().map(|event| event.message.as_ref().unwrap().payload.len()).sum();
    assert!(refused > 200 && (90_000..=4000 * (25 + 4)).contains(&heard), "{refused} {heard}");
    world.emit_raw(far, relayed(7, 15_000, Audience::Nearby)).unwrap();
    assert_eq!(code(world.emit_raw(far, relayed(7, 2000, Audience::Nearby))), Code::Unavailable);
}

#[test]
fn leaving_and_joining_does_not_refill_the_budget() {
    let mut world = open("");
    let ann = world.join("ann", Vec3::ZERO);
    world.emit_raw(ann, relayed(7, 60_000, Audience::Zone)).unwrap();
    world.leave(ann).unwrap();
    world.rejoin(ann, "field", None).unwrap();
    assert_eq!(code(world.emit_raw(ann, relayed(7, 60_000, Audience::Zone))), Code::Unavailable);
}
