use sightgrid::prost::Message;

use crate::support::*;

fn rows(world: &Harness, viewer: Player) -> usize {
    world.last_update(viewer).and_then(|update| update.moves.as_ref()).map_or(0, |moves| moves.dslot.len())
}

#[test]
fn sight_begins_at_the_radius_and_ends_beyond_the_margin() {
    let mut world = start::<Plain>("max_speed = 0");
    let (ann, bo) = (world.join("ann", at(-1.0, 0.0)), world.join("bo", at(49.01, 0.0)));
    for (x, seen) in [(49.01, false), (49.0, true), (54.0, true), (54.01, false), (50.0, false)] {
        world.move_to(bo, at(x, 0.0));
        world.advance(SECOND / 5);
        assert_eq!((world.sees(ann, world.id(bo)), world.sees(bo, world.id(ann))), (seen, seen), "at {x}");
    }
}

#[test]
fn a_join_a_jump_and_a_leave_show_in_the_very_next_tick() {
    for phase in 0..4 {
        let mut world = start::<Plain>("max_speed = 0");
        let ann = world.join("ann", Vec3::ZERO);
        (0..phase).for_each(|_| world.tick());
        let bo = world.join("bo", at(10.0, 0.0));
        let id = world.id(bo);
        for (x, seen) in [(10.0, true), (400.0, false), (20.0, true)] {
            world.move_to(bo, at(x, 0.0));
            world.tick();
            assert_eq!((world.sees(ann, id), world.sees(bo, world.id(ann)), rows(&world, ann)), (seen, seen, 0));
        }
        world.leave(bo).unwrap();
        assert_eq!(world.last_update(ann).unwrap().destroyed, [1]);
    }
}

#[test]
fn nothing_is_sent_about_the_still_the_far_or_a_pose_sent_again() {
    let mut world = start::<Plain>("");
    let [ann, still, far] = world.join_many([Vec3::ZERO, at(1.0, 0.0), at(200.0, 0.0)])[..] else { panic!() };
    for step in 0..20 {
        world.move_to(still, at(1.0, 0.0));
        world.move_to(far, at(200.0, step as f32 / 4.0));
        world.tick();
        assert_eq!(world.last_update(ann), None);
    }
}

#[test]
fn the_rate_of_moves_falls_from_half_the_radius_to_far_rate_at_the_edge() {
    let rows_in_three_seconds = |distance: f32| {
        let mut world = start::<Plain>("");
        let (ann, bo) = (world.join("ann", Vec3::ZERO), world.join("bo", at(distance, 0.0)));
        let step = |n: u8| {
            world.move_to(bo, Pose { yaw: n.into(), ..at(distance, 0.0).into() });
            world.tick();
            rows(&world, ann)
        };
        (1..=60).map(step).sum::<usize>()
    };
    assert_eq!([25.0, 41.0, 50.0].map(rows_in_three_seconds), [60, 30, 15]);
}

#[test]
fn a_cap_is_kept_and_used_and_serves_the_nearest_first() {
    let mut world = start::<Plain>("bandwidth = 2000\nfar_rate = 20");
    let npcs: Vec<_> =
        plain(&mut world, |zone| (0..100).rev().map(|n| zone.spawn("npc", at(n as f32 / 2.0, 0.0))).collect());
    let ann = world.join("ann", Vec3::ZERO);
    let (mut entered, mut sizes) = (Vec::new(), Vec::new());
    for tick in 0..200_u8 {
        let update = world.last_update(ann);
        entered.extend(update.iter().flat_map(|update| &update.enter_sight).map(|entity| entity.pose.unwrap().x));
        sizes.push(update.map_or(0, |update| update.encoded_len() + 4));
        if tick >= 60 {
            plain(&mut world, |zone| {
                npcs.iter().all(|&npc| zone.move_to(npc, zone.position(npc).unwrap().with_y(tick.into())))
            });
        }
        world.tick();
    }
    assert_eq!(entered, (0..100).map(|n| n * 50).collect::<Vec<_>>());
    assert!(sizes.windows(21).all(|second| second.iter().sum::<usize>() <= 2500 + 42));
    assert!(sizes[100..].iter().sum::<usize>() >= 9500);
    let lag = |npc: &EntityId| 199.0 - world.position(ann, *npc).unwrap().y;
    let (near, far): (f32, f32) = (npcs[90..].iter().map(lag).sum(), npcs[..10].iter().map(lag).sum());
    assert!(near * 2.0 < far && npcs.iter().all(|npc| lag(npc) < 30.0), "{near} {far}");
}

#[test]
fn a_stalled_reader_gets_leaves_and_events_and_then_one_row_for_a_whole_walk() {
    let mut world = start::<Plain>("");
    let [ann, walker, leaver] = world.join_many([Vec3::ZERO; 3])[..] else { panic!() };
    world.set_stalled(ann, true);
    for step in 1..=20 {
        world.move_to(walker, at(step as f32 / 4.0, 0.0));
        world.tick();
        assert_eq!(world.last_update(ann), None);
    }
    plain(&mut world, |zone| zone.emit_to_all(Wave {}));
    world.leave(leaver).unwrap();
    assert_eq!((world.view(ann).others().count(), world.events::<Wave>(ann).len(), rows(&world, ann)), (1, 1, 0));
    world.set_stalled(ann, false);
    world.tick();
    let moves = world.last_update(ann).unwrap().moves.clone().unwrap();
    assert_eq!((moves.dx, moves.age_ms), (vec![500], vec![150]));
}

#[test]
fn what_is_hidden_leaks_nothing() {
    let mut world = start::<Plain>("");
    let [ann, thief] = world.join_many([Vec3::ZERO; 2])[..] else { panic!() };
    let (ann_id, id) = (world.id(ann), world.id(thief));
    plain(&mut world, |zone| {
        zone.set_visibility(id, Visibility::Hidden);
        assert_eq!(zone.seen_by(ann_id, id.into()), None);
        zone.set(id, Health { points: 1 })
    });
    world.move_to(thief, at(1.0, 0.0));
    world.tick();
    let update = world.last_update(ann).unwrap().clone();
    assert_eq!(
        update,
        protocol::Update {
            tick: update.tick,
            zone_time_ms: update.zone_time_ms,
            leave_sight: vec![1],
            ..Default::default()
        }
    );

    plain(&mut world, |zone| zone.emit_near(id, Wave {}));
    world.emit_raw(thief, relayed(Wave::TYPE, 0, Audience::Nearby)).unwrap();
    assert_eq!((world.last_update(ann), world.sees(thief, ann_id)), (None, true));
    let mut whisper =
        |target| world.emit_raw(ann, Emit { target, ..relayed(Wave::TYPE, 0, Audience::Target) }).unwrap_err();
    let (to_thief, to_nobody) = (whisper(id.into()), whisper(9));
    assert_eq!((to_thief.code, to_thief.detail.replace(&id.to_string(), "9")), (to_nobody.code, to_nobody.detail));
}

#[test]
fn a_boss_and_a_party_member_are_seen_from_anywhere_at_once() {
    let mut world = start::<Plain>("");
    let [ann, bo, cy] = world.join_many([Vec3::ZERO, at(400.0, 0.0), at(-400.0, 0.0)])[..] else { panic!() };
    let (ann_id, bo_id) = (world.id(ann), world.id(bo));
    let boss = plain(&mut world, |zone| zone.spawn("boss", at(0.0, 400.0)));
    world.tick();
    plain(&mut world, |zone| {
        zone.set_visibility(boss, Visibility::Everywhere)
            && zone.set_visibility_for(bo_id, ann_id, Some(Visibility::Everywhere))
    });
    world.tick();
    assert_eq!(
        [ann, cy].map(|viewer| (world.sees(viewer, boss), world.sees(viewer, bo_id))),
        [(true, true), (true, false)]
    );
    plain(&mut world, |zone| zone.set_visibility_for(bo_id, ann_id, None));
    world.tick();
    assert!(!world.sees(ann, bo_id));
}

#[test]
fn one_player_can_see_farther_or_from_elsewhere() {
    let mut world = start::<Plain>("");
    let [near, far] = plain(&mut world, |zone| [10.0, 120.0].map(|x| zone.spawn("npc", at(x, 0.0))));
    let ann = world.join("ann", Vec3::ZERO);
    let id = world.id(ann);
    let mut after = |action: &dyn Fn(&mut Zone) -> bool| {
        assert!(plain(&mut world, action));
        world.tick();
        (world.sees(ann, near), world.sees(ann, far))
    };
    assert_eq!(after(&|zone| zone.set_view_radius(id, 120.0)), (true, true));
    assert_eq!(after(&|zone| zone.set_view_radius(id, 4.0)), (false, false));
    assert_eq!(after(&|zone| zone.set_viewpoint(id, Viewpoint::Place(at(11.0, 0.0)))), (true, false));
    assert_eq!(after(&|zone| zone.set_viewpoint(id, Viewpoint::Entity(far))), (false, true));
    assert_eq!(after(&|zone| zone.teleport(far, at(12.0, 0.0))), (true, true));
    assert_eq!(
        after(&|zone| zone.set_visibility(far, Visibility::Hidden) && zone.teleport(far, at(300.0, 0.0))),
        (true, false)
    );
    assert_eq!(after(&|zone| zone.despawn(far)), (true, false));
}
