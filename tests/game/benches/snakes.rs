//! Whether snake holds 60 ticks a second with 100 players and 50 NPCs: `cargo bench --workspace --bench snakes`.

use std::{
    io::{BufReader, Write},
    net::{SocketAddr, TcpStream},
    thread,
    time::{Duration, Instant},
};

use sightgrid::{
    Config, GameMessage, Pose, Server, Vec3,
    games::snake::{Start, Status, Steer},
    protocol::{Emit, Join, Login, Typed, client_message::Body},
    testing::Harness,
    view::View,
};
use sightgrid_sim::{Notification, Session};
use sightgrid_test_kit::wire;

const PLAYERS: usize = 100;
const ZONE: &str = "[[zone]]\nname = 'pit'\nrules = 'snake'\nsettings = { npcs = 50 }";
const DECIDES_EVERY_TICKS: u64 = 6;

enum Choice {
    Start(Start),
    Steer(Steer),
}

/// Chases the nearest food ahead, dashes now and then, and starts again when it dies.
#[derive(Default)]
struct Pilot {
    decides_at_tick: u64,
}

impl Pilot {
    fn choose(&mut self, view: &View) -> Option<Choice> {
        let status = view.zone_component::<Status>().filter(|status| status.tick >= self.decides_at_tick)?;
        self.decides_at_tick = status.tick + DECIDES_EVERY_TICKS;
        if !status.playing {
            return Some(Choice::Start(Start { name: "Bench".into() }));
        }
        let pose = Pose { position: Vec3::new(status.x, 0.0, status.z), yaw: status.yaw, ..Pose::default() };
        let ahead = pose.position + pose.forward() * 4.0;
        let food = view.others().filter(|it| it.kind == "food").map(|it| view.zone().to_metres(it.pose).position);
        let goal = food.min_by_key(|place| place.distance_squared(ahead) as u32).unwrap_or_default();
        let off = (Pose::facing(pose.position, goal).yaw - pose.yaw + 180.0).rem_euclid(360.0) - 180.0;
        Some(Choice::Steer(Steer { left: off < -12.0, right: off > 12.0, dash: status.score % 16 > 12 }))
    }
}

/// What one client got while it was measured.
#[derive(Default)]
struct Tally {
    ticks: usize,
    ticks_playing: usize,
    bytes: usize,
}

fn emit(message: impl GameMessage) -> Body {
    Body::Emit(Emit { message: Some(Typed::pack(&message)), ..Emit::default() })
}

/// A `Session` is fed one message at a time, so that a tick counts only if its own status came.
fn play(server: SocketAddr, number: usize, from: Instant, until: Instant) -> Tally {
    let mut socket = TcpStream::connect(server).expect("it listens");
    socket.set_nodelay(true).and(socket.set_read_timeout(Some(Duration::from_secs(30)))).expect("it is open");
    let (mut session, mut pilot, mut tally) = (Session::new(), Pilot::default(), Tally::default());
    let login = Login { protocol_version: 1, name: format!("p{number}"), ..Login::default() };
    session.request(Body::Login(login)).expect("it is open");
    let mut join = Some(Body::Join(Join::default()));
    let mut input = BufReader::new(socket.try_clone().expect("it is open"));
    let mut last_tick = 0;
    while Instant::now() < until {
        socket.write_all(session.unsent()).expect("the server reads");
        session.mark_sent(session.unsent().len());
        let frame = wire::read_frame(&mut input, &mut Vec::new()).expect("the server writes");
        let mut has_reply = false;
        session.receive(&frame, |it| has_reply |= matches!(it, Notification::Reply { .. })).expect("it is valid");
        let status = session.view().and_then(View::zone_component::<Status>).unwrap_or_default();
        if (from..until).contains(&Instant::now()) {
            tally.bytes += frame.len();
            tally.ticks += usize::from(status.tick != last_tick);
            tally.ticks_playing += usize::from(status.tick != last_tick && status.playing);
        }
        last_tick = status.tick;
        let request = match session.view().and_then(|view| pilot.choose(view)) {
            Some(Choice::Start(start)) => Some(emit(start)),
            Some(Choice::Steer(steer)) => Some(emit(steer)),
            None => join.take_if(|_| has_reply),
        };
        if let Some(request) = request {
            session.request(request).expect("it is open");
        }
    }
    tally
}

fn over_sockets(warm_up: Duration, time: Duration) {
    let config = format!("[server]\ntcp = '127.0.0.1:0'\nstore = 'memory'\n{ZONE}");
    let server = Server::new().start(Config::parse(&config, "bench").expect("it is valid")).expect("it starts");
    let (address, from) = (server.tcp(), Instant::now() + warm_up);
    let clients: Vec<_> = (0..PLAYERS).map(|n| thread::spawn(move || play(address, n, from, from + time))).collect();
    let tallies: Vec<_> = clients.into_iter().map(|client| client.join().expect("it plays to the end")).collect();
    server.stop().expect("it stops");
    let rates = |count: fn(&Tally) -> usize| {
        let mut rates: Vec<_> = tallies.iter().map(|tally| count(tally) as f64 / time.as_secs_f64()).collect();
        rates.sort_by(f64::total_cmp);
        [rates[0], rates.iter().sum::<f64>() / PLAYERS as f64, rates[PLAYERS - 1]]
    };
    let ([fewest, ticks, _], [_, bytes, most]) = (rates(|it| it.ticks), rates(|it| it.bytes));
    let playing = 100.0 * rates(|it| it.ticks_playing)[1] / ticks;
    println!("{PLAYERS} clients and 50 NPCs over loopback for {time:?}, with a live snake in {playing:.1}% of ticks");
    println!("  ticks a second at a client: mean {ticks:.1}, least {fewest:.1}, of 60");
    println!("  bytes a second to a client: mean {bytes:.0}, most {most:.0}");
}

fn on_the_harness(warm_up: usize, ticks: usize) {
    let mut world = Harness::with_config(Server::new(), ZONE).expect("it is valid");
    let mut pilots: Vec<_> =
        world.join_many([Vec3::ZERO; PLAYERS]).into_iter().map(|player| (player, Pilot::default())).collect();
    let mut tick_ms = Vec::new();
    for tick in 0..warm_up + ticks {
        // They come in one after another, or all would decide in the same tick.
        for (player, pilot) in pilots.iter_mut().take(5 * tick) {
            match pilot.choose(world.view(*player)) {
                Some(Choice::Start(start)) => world.send(*player, start),
                Some(Choice::Steer(steer)) => world.send(*player, steer),
                None => continue,
            };
        }
        let before = world.time_in_ticks();
        world.tick();
        tick_ms.extend((tick >= warm_up).then(|| (world.time_in_ticks() - before).as_secs_f64() * 1000.0));
    }
    tick_ms.sort_by(f64::total_cmp);
    let [median, p99] = [50, 99].map(|percent| tick_ms[ticks * percent / 100]);
    let in_view = pilots.iter().map(|&(player, _)| world.view(player).others().count()).sum::<usize>() / PLAYERS;
    println!("a tick on the harness, with {in_view} in each view: median {median:.2} ms, p99 {p99:.2} ms, of 16.67");
}

fn main() {
    // `cargo test` passes no such flag, and only wants to know that it runs.
    if std::env::args().any(|argument| argument == "--bench") {
        over_sockets(Duration::from_secs(10), Duration::from_secs(20));
        on_the_harness(600, 1800);
    } else {
        over_sockets(Duration::from_secs(2), Duration::from_secs(2));
        on_the_harness(20, 10);
    }
}
