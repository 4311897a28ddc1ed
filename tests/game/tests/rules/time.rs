use crate::support::*;

#[derive(Default)]
struct Clock {
    fired: Vec<(&'static str, u128)>,
    ticked: Duration,
}

impl Clock {
    fn note(label: &'static str) -> impl Fn(&mut Self, &mut Zone) {
        move |clock, zone| clock.fired.push((label, zone.time().as_millis()))
    }

    fn again(&mut self, zone: &mut Zone) {
        self.fired.push(("again", zone.time().as_millis()));
        zone.after(Duration::ZERO, Self::again);
    }
}

impl Rules for Clock {
    fn on_tick(&mut self, zone: &mut Zone) {
        self.ticked += zone.delta();
    }
}

fn fired(world: &mut Harness, ms: u64) -> Vec<(&'static str, u128)> {
    world.advance(Duration::from_millis(ms));
    world.act(|clock: &mut Clock, _| std::mem::take(&mut clock.fired))
}

#[test]
fn timers_fire_in_order_keep_their_beat_and_can_be_cancelled() {
    let mut world = start::<Clock>("");
    let beat = world.act(|_: &mut Clock, zone| {
        zone.after(Duration::from_millis(90), Clock::note("second"));
        zone.after(Duration::from_millis(60), Clock::note("first"));
        zone.after(Duration::MAX, Clock::note("never"));
        let cancelled = zone.after(Duration::from_millis(60), Clock::note("cancelled"));
        assert!(zone.cancel(cancelled) && !zone.cancel(cancelled));
        zone.every(Duration::from_millis(120), Clock::note("beat"))
    });
    assert_eq!(
        fired(&mut world, 500),
        [("first", 100), ("second", 100), ("beat", 150), ("beat", 250), ("beat", 400), ("beat", 500)]
    );
    assert!(world.act(|_: &mut Clock, zone| zone.cancel(beat)));
    assert_eq!(fired(&mut world, 500), []);
}

#[test]
fn a_timer_that_sets_itself_again_waits_for_the_next_tick() {
    let mut world = start::<Clock>("");
    world.act(Clock::again);
    assert_eq!(fired(&mut world, 100), [("again", 0), ("again", 50), ("again", 100)]);
}

#[test]
fn on_tick_runs_only_while_someone_is_there() {
    let mut world = start::<Clock>("tick_rate = 60");
    world.advance(SECOND);
    let ann = world.join("ann", Vec3::ZERO);
    (1..60).for_each(|_| world.tick());
    world.leave(ann).unwrap();
    world.advance(SECOND);
    assert!(world.act(|clock: &mut Clock, _| clock.ticked).abs_diff(SECOND) <= SECOND / 1000);
}

#[test]
fn chance_follows_the_seed_and_keeps_to_its_range() {
    let draws = |seed: u32| {
        plain(&mut start::<Plain>(&format!("seed = {seed}")), |zone| {
            [(); 50].map(|()| (zone.random(), zone.random_below(3)))
        })
    };
    assert_eq!(draws(1), draws(1));
    assert_ne!(draws(1), draws(2));
    assert!(draws(1).iter().all(|(share, below)| (0.0..1.0).contains(share) && *below < 3));
    assert!((0..3).all(|n| draws(1).iter().any(|(_, below)| *below == n)));
}
