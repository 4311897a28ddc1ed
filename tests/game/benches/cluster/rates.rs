//! How long a transfer takes, and how many transfers and saves fit in a second.

use std::{
    ops::Range,
    thread,
    time::{Duration, Instant},
};

use sightgrid_sim::{
    Client, Notification,
    protocol::{Join, Pose},
};
use sightgrid_test_game::{Give, Go, Note, cluster::TIMEOUT};

use crate::world::{BANK, KINDS, Kind, NEAR, World, ZONES, log_in};
use crate::{crowd, quantile};

/// Few enough that none waits for another.
const TIMED_CLIENTS: usize = 8;

/// What was done in the measured time.
struct Figures {
    times: Vec<Duration>,
    seconds: f64,
    postgres_ms: f64,
}

/// Each group repeats `act`, which returns when it began and ended.
fn measure<const N: usize>(
    world: &World,
    groups: usize,
    duration: Duration,
    enter: impl Fn(usize) -> [Client; N] + Sync,
    act: impl Fn(usize, &mut [Client; N]) -> Range<Instant> + Sync,
) -> Figures {
    let play = |index: usize, group: &mut [Client; N], is_over: &dyn Fn() -> bool| {
        (index + 1..).take_while(|_| !is_over()).map(|turn| act(turn, group)).collect::<Vec<_>>()
    };
    let (acts, (window, cpu)) = crowd::run(groups, enter, play, || {
        let (cpu, began) = (world.postgres_cpu(), Instant::now());
        thread::sleep(duration);
        (began..Instant::now(), world.postgres_cpu().saturating_sub(cpu))
    });
    let times = acts.iter().flatten().filter(|act| window.contains(&act.end)).map(|act| act.end - act.start).collect();
    Figures { times, seconds: (window.end - window.start).as_secs_f64(), postgres_ms: cpu.as_secs_f64() * 1000.0 }
}

/// Each client goes round `zones`, with a pause of up to `pause` before each portal.
fn travel(world: &World, kind: Kind, clients: usize, zones: &[&str], pause: Duration, duration: Duration) -> Figures {
    let addresses = world.addresses();
    let enter = |index: usize| {
        let mut client = log_in(addresses, kind);
        client.join(zones[index % zones.len()]).expect("it joins");
        [client]
    };
    measure(world, clients, duration, enter, |turn, [client]| {
        thread::sleep(pause.mul_f64(rand::random()));
        let (zone, began) = (zones[turn % zones.len()], Instant::now());
        client.emit(Go { zone: zone.into() }).expect("the portal is open");
        while !matches!(client.poll(TIMEOUT).expect("it stays").expect("it is sent on"), Notification::Transferred(_)) {
        }
        assert_eq!(client.join("").expect("it arrives").zone.unwrap_or_default().id, zone);
        began..Instant::now()
    })
}

pub fn times(duration: Duration) {
    let world = World::start();
    for kind in KINDS {
        for (way, zones) in [("within a node", [ZONES[0], NEAR]), ("between nodes", [ZONES[0], ZONES[1]])] {
            // Without the pause, every request would come just after a tick.
            let mut times = travel(&world, kind, TIMED_CLIENTS, &zones, Duration::from_millis(100), duration).times;
            let [median, p99] = [0.5, 0.99].map(|fraction| quantile(&mut times, fraction));
            println!("{kind:?}, {way}: median {median:.1} ms, p99 {p99:.1} ms, of {} transfers", times.len());
        }
    }
}

pub fn transfers(clients: usize, duration: Duration) {
    for kind in KINDS {
        let figures = travel(&World::start(), kind, clients, &ZONES, Duration::ZERO, duration);
        report(&format!("{kind:?}, {clients} clients"), "transfer", 1, figures);
    }
}

/// Pairs of accounts pass an item to and fro. Each gift saves both, and is answered once that is committed.
pub fn saves(clients: usize, duration: Duration) {
    let world = World::start();
    let addresses = world.addresses();
    let enter = |index: usize| {
        let pose = Some(Pose { x: index as i32 % 200 * 200, z: index as i32 / 200 * 200, ..Pose::default() });
        let mut pair = [(); 2].map(|()| log_in(addresses, Kind::Accounts));
        for client in &mut pair {
            client.join_with(Join { zone_id: BANK.into(), pose, ..Join::default() }).expect("it joins");
        }
        for client in &mut pair {
            while client.view().is_some_and(|view| view.others().next().is_none()) {
                client.poll(TIMEOUT).expect("it stays").expect("it sees its partner");
            }
        }
        pair
    };
    let figures = measure(&world, clients / 2, duration, enter, |turn, pair| {
        let (giver, began) = (&mut pair[turn % 2], Instant::now());
        let to = giver.view().and_then(|view| view.others().next()).expect("it has a partner").id;
        giver.ask::<Note>(Give { to }).expect("it has an item");
        let ended = Instant::now();
        while giver.poll(Duration::ZERO).expect("it stays").is_some() {}
        began..ended
    });
    report(&format!("One node, {clients} accounts"), "save", 2, figures);
}

fn report(who: &str, what: &str, in_each_act: usize, mut figures: Figures) {
    let count = (figures.times.len() * in_each_act) as f64;
    let [median, p99] = [0.5, 0.99].map(|fraction| quantile(&mut figures.times, fraction));
    println!(
        "{who}: {:.0} {what}s a second, median {median:.1} ms, p99 {p99:.1} ms, {:.3} ms of PostgreSQL's CPU a {what}",
        count / figures.seconds,
        figures.postgres_ms / count,
    );
}
