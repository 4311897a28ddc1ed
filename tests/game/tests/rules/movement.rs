use crate::support::*;

/// Cells of 10 m, with a wall from x = 0 to 10 that is open to the south, and a sealed cell in the north-east.
pub const WALLED: &str = "min = [-20, -20]\nmax = [30, 20]\nmap = '''\n..##.\n..#.#\n..#..\n.....\n'''";

#[test]
fn a_jump_is_corrected_once_and_seen_by_nobody() {
    let mut world = start::<Plain>("max_speed = 5");
    let [ann, bo] = world.join_many([Vec3::ZERO; 2])[..] else { panic!() };
    (40..45).for_each(|x| world.move_to(bo, at(x as f32, 0.0)));
    world.tick();
    assert_eq!((causes(&mut world, bo), world.last_update(ann)), (vec![Cause::TooFast], None));
    world.move_to(bo, Vec3::Y * 10_000.01);
    world.tick();
    assert_eq!(causes(&mut world, bo), [Cause::OutOfBounds]);
}

#[test]
fn moves_that_lag_held_back_pass_again_and_again() {
    let mut world = start::<Plain>("max_speed = 5\nlag_allowance = 3");
    let ann = world.join("ann", at(-400.0, 0.0));
    for step in 1..=1200 {
        world.move_to(ann, at(-400.0 + step as f32 / 2.0, 0.0));
        if step % 30 == 0 {
            world.advance(SECOND * 3);
        }
    }
    assert_eq!(causes(&mut world, ann), []);
}

#[test]
fn a_resume_or_a_new_limit_does_not_refill_the_allowance() {
    let mut world = start::<Plain>("max_speed = 5");
    let ann = world.join("ann", Vec3::ZERO);
    let id = world.id(ann);
    world.move_to(ann, at(19.0, 0.0));
    world.interrupt(ann);
    world.resume(ann);
    plain(&mut world, |zone| zone.set_max_speed(id, 100.0) && zone.set_max_speed(id, 5.0));
    world.move_to(ann, at(22.0, 0.0));
    world.tick();
    assert_eq!(causes(&mut world, ann), [Cause::TooFast]);
    plain(&mut world, |zone| zone.set_max_speed(id, 50.0));
    world.tick();
    world.move_to(ann, at(22.0, 0.0));
    world.tick();
    assert_eq!(causes(&mut world, ann), []);
}

#[test]
fn a_dash_buys_its_own_length_however_often_it_is_made() {
    let mut world = start::<Plain>("");
    let ann = world.join("ann", Vec3::ZERO);
    let id = world.id(ann);
    for _ in 0..30 {
        plain(&mut world, |zone| zone.set_max_speed(id, 30.0));
        world.advance(SECOND * 3 / 20);
        world.move_to(ann, at(55.0, 0.0));
        world.tick();
        assert_eq!(causes(&mut world, ann), [Cause::TooFast]);
        plain(&mut world, |zone| zone.set_max_speed(id, 10.0));
        world.advance(SECOND);
    }
}

#[test]
fn a_long_dash_passes_though_lag_delivers_it_after_its_end() {
    let mut world = start::<Plain>("");
    let ann = world.join("ann", Vec3::ZERO);
    let id = world.id(ann);
    plain(&mut world, |zone| zone.set_max_speed(id, 100.0));
    world.advance(SECOND);
    plain(&mut world, |zone| zone.set_max_speed(id, 10.0));
    world.advance(SECOND);
    (1..=11).for_each(|step| world.move_to(ann, at(step as f32 * 10.0, 0.0)));
    world.tick();
    assert_eq!(causes(&mut world, ann), []);
}

#[test]
fn a_lower_limit_holds_at_once() {
    let mut world = start::<Plain>("");
    let ann = world.join("ann", Vec3::ZERO);
    let id = world.id(ann);
    world.advance(SECOND * 5);
    plain(&mut world, |zone| zone.set_max_speed(id, 1.0));
    world.move_to(ann, at(5.0, 0.0));
    world.tick();
    assert_eq!(causes(&mut world, ann), [Cause::TooFast]);
}

#[test]
fn climbing_is_limited_where_speed_is() {
    let cases = [
        ("", 30.0, true),
        ("", 9000.0, false),
        ("max_speed = 2", 30.0, true),
        ("max_speed = 100", 300.0, true),
        ("max_speed = 0", 9000.0, true),
        ("max_climb_speed = 1", 5.0, false),
        ("max_climb_speed = 0", 9000.0, true),
    ];
    for (keys, height, passes) in cases {
        let mut world = start::<Plain>(keys);
        let ann = world.join("ann", Vec3::ZERO);
        world.move_to(ann, Vec3::Y * height);
        world.tick();
        assert_eq!(causes(&mut world, ann), if passes { vec![] } else { vec![Cause::TooFast] }, "{keys}");
    }
}

#[test]
fn a_minute_of_high_jumps_passes_but_a_fall_saves_nothing_up() {
    let mut world = start::<Plain>("max_speed = 3");
    let ann = world.join("ann", Vec3::ZERO);
    for tick in 0..1200 {
        let seconds = (tick % 40) as f32 / 20.0;
        world.move_to(ann, Vec3::Y * (10.0 * seconds - 5.0 * seconds * seconds));
        world.tick();
    }
    world.move_to(ann, Vec3::Y * -500.0);
    world.tick();
    assert_eq!(causes(&mut world, ann), []);
    world.move_to(ann, Vec3::ZERO);
    world.tick();
    assert_eq!(causes(&mut world, ann), [Cause::TooFast]);
}

#[test]
fn one_who_fell_to_the_bottom_starts_at_a_spawn_but_cannot_travel_that_way() {
    let mut world = start::<Plain>("spawn_points = [[100, 7, 100]]");
    let ann = world.join_account("ann", Some(Vec3::ZERO));
    let mut fall_and_return = |bottom: Vec3| {
        world.move_to(ann, bottom);
        world.disconnect(ann);
        world.join_account("ann", None);
        world.position(ann, world.id(ann)).unwrap()
    };
    assert_eq!(fall_and_return(Vec3::Y * -2000.0), Vec3::Y * -2000.0);
    assert_eq!(fall_and_return(Vec3::Y * -9960.0), Vec3::new(100.0, 7.0, 100.0));
    assert_eq!(fall_and_return(Vec3::new(90.0, -10_000.0, 100.0)), Vec3::new(90.0, 7.0, 100.0));
}

#[test]
fn leaving_and_joining_does_not_refill_the_allowance_but_time_away_does() {
    let mut world = start::<Plain>("max_speed = 5");
    let ann = world.join("ann", Vec3::ZERO);
    world.move_to(ann, at(19.0, 0.0));
    for (away, expected) in [(Duration::ZERO, &[Cause::TooFast][..]), (4 * SECOND, &[])] {
        world.leave(ann).unwrap();
        world.advance(away);
        world.rejoin(ann, "field", Some(at(19.0, 0.0))).unwrap();
        world.move_to(ann, at(38.0, 0.0));
        world.tick();
        assert_eq!(causes(&mut world, ann), expected);
    }
}

#[test]
fn walls_block_moves_into_them_and_through_them_but_not_round_a_corner() {
    let mut world = start::<Plain>(&format!("max_speed = 0\n{WALLED}"));
    for (from, to, blocked) in [
        (at(-1.0, 5.0), at(-0.01, 5.0), false),
        (at(-1.0, 5.0), at(0.0, 5.0), true),
        (at(-1.0, 5.0), at(11.0, 5.0), true),
        (at(-15.0, -15.0), at(30.0, -10.01), false),
        (at(-0.5, -9.0), at(1.0, -10.5), false),
        (at(19.0, 9.0), at(21.0, 11.0), true),
    ] {
        let ann = world.join("ann", from);
        world.move_to(ann, to);
        world.tick();
        assert_eq!(causes(&mut world, ann), Vec::from_iter(blocked.then_some(Cause::Blocked)), "{from} to {to}");
    }
    assert_eq!(code(world.try_join("bo", "field", Some(at(5.0, 5.0)))), Code::InvalidArgument);
}

#[derive(Default)]
struct Fenced;

impl Rules for Fenced {
    fn on_move(&mut self, zone: &mut Zone, player: EntityId, to: Pose) -> Verdict {
        if to.position.z > 5.0 {
            zone.teleport(player, at(100.0, 0.0));
        }
        if to.position.x < 0.0 { Verdict::Block } else { Verdict::Allow }
    }
}

#[test]
fn the_rules_can_block_a_move_or_put_the_player_elsewhere() {
    let mut world = start::<Fenced>("");
    let ann = world.join("ann", Vec3::ZERO);
    let id = world.id(ann);
    for (to, expected, place) in [
        (at(-38.0, 0.0), vec![Cause::Blocked], Vec3::ZERO),
        (at(0.0, 38.0), vec![Cause::Teleported], at(100.0, 0.0)),
        (at(138.0, 0.0), vec![], at(138.0, 0.0)),
    ] {
        world.move_to(ann, to);
        world.tick();
        assert_eq!(
            (causes(&mut world, ann), world.act(|_: &mut Fenced, zone| zone.position(id))),
            (expected, Some(place))
        );
    }
}

#[test]
fn a_teleport_snaps_even_when_it_is_told_late_and_a_move_glides() {
    let mut world = start::<Plain>("");
    let npc = plain(&mut world, |zone| zone.spawn("npc", Vec3::ZERO));
    let ann = world.join("ann", Vec3::ZERO);
    world.set_stalled(ann, true);
    plain(&mut world, |zone| zone.teleport(npc, at(1.0, 0.0)));
    world.tick();
    world.set_stalled(ann, false);
    for (x, snapped) in [(2.0, vec![1]), (30.0, vec![])] {
        plain(&mut world, |zone| zone.move_to(npc, at(x, 0.0)));
        world.tick();
        assert_eq!(world.last_update(ann).unwrap().moves.as_ref().unwrap().snapped, snapped);
    }
}

#[test]
fn a_driven_player_hears_of_its_own_moves_and_cannot_make_any() {
    let mut world = start::<Plain>("");
    let ann = world.join("ann", Vec3::ZERO);
    let id = world.id(ann);
    world.move_to(ann, at(3.0, 0.0));
    world.tick();
    plain(&mut world, |zone| zone.set_driver(id, Driver::Server));
    world.tick();
    assert_eq!((causes(&mut world, ann), world.position(ann, id)), (vec![Cause::Teleported], Some(at(3.0, 0.0))));
    for x in [4.0, 300.0] {
        plain(&mut world, |zone| zone.move_to(id, at(x, 0.0)));
        world.move_to(ann, Vec3::ZERO);
        world.tick();
        assert_eq!((causes(&mut world, ann), world.position(ann, id)), (vec![], Some(at(x, 0.0))));
    }
    plain(&mut world, |zone| zone.set_driver(id, Driver::Client));
    world.tick();
    world.move_to(ann, at(301.0, 0.0));
    world.tick();
    assert_eq!(plain(&mut world, |zone| zone.position(id)), Some(at(301.0, 0.0)));
}

#[test]
fn the_rules_poses_are_kept_within_bounds_and_small_moves_add_up() {
    let mut world = start::<Plain>("");
    plain(&mut world, |zone| {
        let npc = zone.spawn("npc", Vec3::new(1e30, -1e30, 0.0));
        assert_eq!(zone.position(npc), Some(Vec3::new(500.0, -10_000.0, 0.0)));
        assert!(!zone.move_to(npc, Vec3::NAN) && !zone.teleport(npc, Pose { yaw: f32::INFINITY, ..Pose::default() }));
        zone.move_to(npc, Vec3::ZERO);
        assert!((0..1000).all(|_| zone.move_to(npc, zone.position(npc).unwrap() + at(0.001, 0.0))));
        assert_eq!(zone.in_circle(at(1.0, 0.0), 0.0), [npc]);
    });
}

#[test]
fn newcomers_appear_at_spawn_points_or_anywhere_on_the_floor() {
    let mut world = start::<Plain>("spawn_points = [[1, 2, 3], [4, 5, 6]]");
    let mut places: Vec<_> = (0..20)
        .map(|_| world.try_join("p", "field", None).map(|p| world.view(p).avatar().unwrap().pose.y).unwrap())
        .collect();
    places.sort_unstable();
    places.dedup();
    assert_eq!(places, [200, 500]);

    let one_cell =
        format!("spawn_height = 7\nmap = '''\n.{}\n{}'''", "#".repeat(99), format!("{}\n", "#".repeat(100)).repeat(99));
    let place = plain(&mut start::<Plain>(&one_cell), Zone::spawn_point);
    assert!(place.x < -490.0 && place.z >= 490.0 && place.y == 7.0, "{place}");
}
