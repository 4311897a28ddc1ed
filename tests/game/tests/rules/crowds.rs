//! What a packed client is sent in a crowd, and what the rules see of that.

use crate::support::*;

const SIDE: usize = 40;

/// Adds one to the target's health.
#[derive(Default)]
struct Healer;

impl Rules for Healer {
    fn routes(routes: &mut Routes<Self>) {
        routes.on(|_, zone, from, poke: Poke| {
            let target = zone.seen_by(from, poke.target).ok_or(Refusal::NotFound)?;
            zone.set(target, Health { points: zone.get::<Health>(target).map_or(1, |old| old.points + 1) });
            Ok(())
        });
    }
}

/// 1,600 entities on a lattice with half a metre between them, and a player at its first corner.
struct Crowd {
    world: Harness,
    player: Player,
    entities: Vec<EntityId>,
    ticks: usize,
}

impl Crowd {
    fn new(keys: &str) -> Self {
        let mut world = start::<Healer>(keys);
        let entities = world.arrange("field", |zone| (0..SIDE * SIDE).map(|n| zone.spawn("npc", home(n))).collect());
        world.set_packed(true);
        let player = world.join("ann", Vec3::ZERO);
        world.advance(SECOND * 8);
        assert_eq!(world.view(player).others().count(), SIDE * SIDE);
        Self { world, player, entities, ticks: 0 }
    }

    /// Every entity rises by a centimetre.
    fn walk(&mut self) {
        self.ticks += 1;
        self.world.arrange("field", |zone| {
            for (n, &entity) in self.entities.iter().enumerate() {
                zone.move_to(entity, home(n).with_y(self.ticks as f32 / 100.0));
            }
        });
        self.world.tick();
    }

    /// Returns by how many ticks the player's copy of an entity is behind.
    fn lag(&self, n: usize) -> usize {
        self.ticks - self.world.view(self.player).entity(self.entities[n].into()).unwrap().pose.y as usize
    }
}

fn home(n: usize) -> Vec3 {
    at((n % SIDE) as f32, (n / SIDE) as f32) / 2.0
}

#[test]
fn the_nearest_are_never_behind_and_the_rest_by_two_seconds_at_most_within_the_cap() {
    for bandwidth in [64_000, 32_000] {
        let mut crowd = Crowd::new(&format!("bandwidth = {bandwidth}"));
        let mut nearest: Vec<_> = (0..SIDE * SIDE).collect();
        nearest.sort_by(|&a, &b| home(a).length().total_cmp(&home(b).length()));
        let (before, mut longest) = (crowd.world.traffic(crowd.player).bytes, 0);
        for _ in 0..100 {
            crowd.walk();
            assert!(nearest[..50].iter().all(|&n| crowd.lag(n) == 0));
            longest = longest.max((0..SIDE * SIDE).map(|n| crowd.lag(n)).max().unwrap());
        }
        assert!((2..=40).contains(&longest), "{longest} ticks behind");
        assert!(crowd.world.traffic(crowd.player).bytes - before < 5 * bandwidth * 3 / 4);
        crowd.world.advance(SECOND * 4);
        assert!((0..SIDE * SIDE).all(|n| crowd.lag(n) == 0));
    }
}

#[test]
fn without_a_cap_every_move_is_sent() {
    let mut crowd = Crowd::new("bandwidth = 0");
    for _ in 0..5 {
        crowd.walk();
        assert!((0..SIDE * SIDE).all(|n| crowd.lag(n) == 0));
    }
}

#[test]
fn a_reply_follows_its_effect_on_a_far_entity_even_for_a_stalled_reader() {
    let mut crowd = Crowd::new("");
    let farthest = *crowd.entities.last().unwrap();
    for (points, is_stalled) in [(1, false), (2, true)] {
        crowd.world.set_stalled(crowd.player, is_stalled);
        (0..3).for_each(|_| crowd.walk());
        crowd.world.emit(crowd.player, Poke { target: farthest.into() }).unwrap();
        assert_eq!(crowd.world.component(crowd.player, farthest), Some(Health { points }));
    }
}

#[test]
fn a_stalled_reader_is_sent_only_leaves_and_wakes_to_the_present_with_a_snap() {
    let mut crowd = Crowd::new("");
    crowd.world.set_stalled(crowd.player, true);
    let (before, jumper, gone) = (crowd.world.traffic(crowd.player), crowd.entities[900], crowd.entities[901]);
    (0..60).for_each(|_| crowd.walk());
    crowd.world.arrange("field", |zone| zone.teleport(jumper, at(-9.0, 0.0)) && zone.despawn(gone));
    crowd.world.advance(SECOND * 3);
    assert!(!crowd.world.sees(crowd.player, gone));
    assert_eq!(crowd.world.traffic(crowd.player).messages, before.messages + 1);

    crowd.world.set_stalled(crowd.player, false);
    crowd.world.tick();
    assert_eq!(crowd.world.position(crowd.player, jumper), Some(at(-9.0, 0.0)));
    assert_eq!(crowd.world.last_update(crowd.player).unwrap().crowd.as_ref().unwrap().snapped.len(), 1);
    crowd.world.advance(SECOND * 4);
    assert!((0..900).all(|n| crowd.lag(n) == 0));
    assert_eq!(crowd.world.traffic(crowd.player).enters, before.enters);
}

#[test]
fn no_byte_tells_of_a_hidden_entity() {
    let [with, without] = [true, false].map(|is_moved| {
        let mut crowd = Crowd::new("");
        let (ann, thief, spy) =
            (crowd.world.id(crowd.player), crowd.entities.pop().unwrap(), crowd.entities.pop().unwrap());
        crowd.world.arrange("field", |zone| {
            zone.set_visibility(thief, Visibility::Hidden)
                && zone.set_visibility_for(spy, ann, Some(Visibility::Hidden))
        });
        let updates = (1..50).map(|step| {
            for entity in [thief, spy].into_iter().filter(|_| is_moved) {
                crowd.world.arrange("field", |zone| {
                    zone.move_to(entity, at(step as f32 / 10.0, 0.0));
                    zone.set(entity, Health { points: step });
                    zone.emit_near(entity, Wave {})
                });
            }
            crowd.walk();
            crowd.world.last_update(crowd.player).cloned()
        });
        updates.skip(1).collect::<Vec<_>>()
    });
    assert!(with == without);
}

#[test]
fn an_event_near_a_far_entity_arrives_even_with_its_end() {
    let mut crowd = Crowd::new("");
    let farthest = *crowd.entities.last().unwrap();
    crowd.world.arrange("field", |zone| zone.emit_near(farthest, Note { number: 7 }) && zone.despawn(farthest));
    crowd.world.tick();
    assert_eq!(crowd.world.events::<Note>(crowd.player), [Note { number: 7 }]);
    assert_eq!(crowd.world.last_update(crowd.player).unwrap().crowd.as_ref().unwrap().destroyed.len(), 1);
}

#[test]
fn what_the_rules_see_of_a_crowd_does_not_depend_on_bandwidth_or_stalls() {
    let [generous, mean] = [(0, false), (2000, true)].map(|(bandwidth, is_stalled)| {
        let mut world = start::<Healer>(&format!("bandwidth = {bandwidth}\nview_radius = 10\nmax_speed = 0"));
        let entities: Vec<_> =
            world.arrange("field", |zone| (0..SIDE * SIDE).map(|n| zone.spawn("npc", home(n))).collect());
        world.set_packed(true);
        let player = world.join("ann", at(-12.0, 10.0));
        world.set_stalled(player, is_stalled);
        let sights = (0..110).map(|step| {
            world.move_to(player, at(step as f32 * 0.4 - 12.0, 10.0));
            world.tick();
            let ann = world.id(player);
            let is_seen = |zone: &Zone, entity: EntityId| zone.seen_by(ann, entity.into()).is_some();
            world.arrange("field", |zone| entities.iter().step_by(7).filter(|&&entity| is_seen(zone, entity)).count())
        });
        sights.collect::<Vec<_>>()
    });
    assert_eq!(generous, mean);
    assert!(generous[55] * 7 > 1000 && generous[109] == 0, "{generous:?}");
}

#[test]
fn a_stalled_reader_catches_up_with_more_removals_than_are_remembered() {
    let mut world = Harness::with_config(Server::new(), "[[zone]]\nname = 'field'\nrules = 'open'").unwrap();
    world.arrange("field", |zone| (0..SIDE * SIDE).for_each(|n| _ = zone.spawn("npc", home(n))));
    world.set_packed(true);
    let [ann, bo] = ["ann", "bo"].map(|name| world.join(name, Vec3::ZERO));
    let component = |kind| Typed { r#type: kind, payload: vec![1] };
    world.set_component(bo, component(1), false).unwrap();
    world.advance(SECOND * 8);
    assert_eq!(world.view(ann).entity(world.id(bo).into()).unwrap().components, [component(1)]);
    world.set_stalled(ann, true);
    for kind in 1..100 {
        world.set_component(bo, component(kind + 1), false).unwrap();
        world.set_component(bo, component(kind), true).unwrap();
    }
    world.set_stalled(ann, false);
    world.advance(SECOND * 3);
    assert_eq!(world.view(ann).entity(world.id(bo).into()).unwrap().components, [component(100)]);
}

/// Answers with how many of its 1,600 entities the sender sees.
#[derive(Default)]
struct Census;

impl Rules for Census {
    fn routes(routes: &mut Routes<Self>) {
        routes.on(|_, zone, from, _: Poke| {
            let seen = zone.entities().into_iter().filter_map(|entity| zone.seen_by(from, entity.into()));
            Ok(Note { number: seen.count() as u64 - 1 })
        });
    }

    fn on_start(&mut self, zone: &mut Zone) {
        (0..SIDE * SIDE).for_each(|n| _ = zone.spawn("npc", home(n)));
    }
}

#[test]
fn a_recording_replays_what_the_rules_saw_of_a_crowd() {
    let folder = tempfile::tempdir().unwrap();
    let zone = "name = 'field'\nrules = 'game'\nrecord = 'out'\nview_radius = 16\nspawn_points = [[0, 0, 0]]";
    let config = format!("[server]\ntcp = '127.0.0.1:0'\nstore = 'memory'\n[[zone]]\n{zone}");
    std::fs::write(folder.path().join("w.toml"), config).unwrap();
    let game = || Server::new().rules("game", Census::default);
    let server = game().start(Config::load(folder.path().join("w.toml")).unwrap()).unwrap();
    let [packed, plain] = [("ann", true), ("bo", false)].map(|(name, is_packed)| {
        let mut client = sightgrid_sim::Client::connect(server.tcp()).unwrap();
        client.set_packed(is_packed);
        client.login(name).unwrap();
        client.join("").unwrap();
        // Each answer takes a tick, and by the third the crowd has been found.
        [(); 3].map(|()| client.ask::<Note>(Poke::default()).unwrap().number)[2]
    });
    assert!(packed > plain + 1, "the coarse edge shows: {packed} against {plain}");
    server.stop().unwrap();

    let file = std::fs::read_dir(folder.path().join("out")).unwrap().next().unwrap().unwrap().path();
    assert_eq!(testing::Replay::open(&game(), file).unwrap().run().unwrap(), testing::Ending::Complete);
}
