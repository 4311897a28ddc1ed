//! What the rules can observe of replication does not depend on bandwidth, or on how fast a client reads.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::support::*;

/// Walks, hides, dresses and replaces a herd around one viewer. Returns what `seen_by` gave after each tick, and in how
/// many ticks the client lacked some of that.
fn watch_herd(keys: &str, stalls: bool) -> (Vec<Vec<EntityId>>, usize) {
    let mut world = start::<Plain>(&format!("view_radius = 20\nview_margin = 6\n{keys}"));
    let mut random = Pcg64::seed_from_u64(1);
    let mut herd: Vec<_> = plain(&mut world, |zone| (0..60).map(|n| zone.spawn("deer", at(n as f32, 0.0))).collect());
    let ann = world.join("ann", Vec3::ZERO);
    let (viewer, mut sightings, mut ticks_behind) = (world.id(ann), Vec::new(), 0);
    for tick in 0..400 {
        world.set_stalled(ann, stalls && tick % 100 < 60);
        plain(&mut world, |zone| {
            for deer in &mut herd {
                let x = (zone.position(*deer).unwrap().x + random.random_range(-2.0..2.0)).clamp(0.0, 40.0);
                zone.move_to(*deer, at(x, 0.0));
                match random.random_range(0..200) {
                    0 => assert!(zone.set_visibility(*deer, Visibility::Hidden)),
                    1..5 => assert!(zone.set_visibility(*deer, Visibility::Near)),
                    5..25 => assert!(zone.set(*deer, Health { points: tick })),
                    25 => {
                        zone.despawn(*deer);
                        *deer = zone.spawn("deer", at(x, 0.0));
                    }
                    _ => {}
                }
            }
        });
        world.tick();
        let seen: Vec<_> =
            plain(&mut world, |zone| herd.iter().filter_map(|&deer| zone.seen_by(viewer, deer.into())).collect());
        ticks_behind += usize::from(seen.iter().any(|&deer| !world.sees(ann, deer)));
        assert!(herd.iter().all(|deer| seen.contains(deer) || !world.sees(ann, *deer)));
        sightings.push(seen);
    }
    (sightings, ticks_behind)
}

#[test]
fn seen_by_is_the_same_under_any_bandwidth_and_for_a_stalled_reader() {
    for cap in ["", "max_in_view = 12"] {
        let (expected, ticks_behind) = watch_herd(&format!("bandwidth = 0\n{cap}"), false);
        assert!(ticks_behind == 0 && expected.iter().all(|seen| !seen.is_empty()));
        for (bandwidth, stalls) in [(300, false), (1500, false), (0, true)] {
            let (sightings, ticks_behind) = watch_herd(&format!("bandwidth = {bandwidth}\n{cap}"), stalls);
            assert!(ticks_behind > 0, "{bandwidth} {stalls} {cap}");
            assert!(sightings == expected, "{bandwidth} {stalls} {cap}");
        }
    }
}

#[test]
fn a_stalled_client_may_remove_any_number_of_its_own_components() {
    let mut world = Harness::with_config(Server::new(), "[[zone]]\nname = 'field'").unwrap();
    let (ann, blob) = (world.join("ann", Vec3::ZERO), |kind| Typed { r#type: kind, payload: vec![1] });
    world.set_component(ann, blob(1), false).unwrap();
    world.set_stalled(ann, true);
    for kind in 1..200 {
        world.set_component(ann, blob(kind + 1), false).unwrap();
        world.set_component(ann, blob(kind), true).unwrap();
    }
    world.set_stalled(ann, false);
    world.tick();
    assert_eq!(world.view(ann).avatar().unwrap().components, [blob(200)]);
}
