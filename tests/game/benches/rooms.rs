//! What rooms cost, over loopback sockets: `cargo bench -p sightgrid-test-game --bench rooms`. It needs Linux.
//!
//! The server is this program again, in a process of its own, so that its memory and CPU can be read.

use std::{
    env, fs,
    io::{BufRead, BufReader, Read, stdin},
    net::SocketAddr,
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use sightgrid::{
    Config, Server,
    protocol::{CreateRoom, Pose},
};
use sightgrid_sim::Client;

const ROOMS: usize = 1000;
const SECONDS: u32 = 8;
const MOVES_PER_SECOND: u32 = 20;

struct Process(Child, SocketAddr);

impl Process {
    fn start(linger: f64) -> Self {
        let config = format!(
            "server = {{ tcp = '127.0.0.1:0', store = 'memory', idle_timeout = 600 }}\n\
             limits = {{ rooms_per_player = 10000, messages_per_second = 100000 }}\n\
             [[zone]]\nname = 'duel'\nrooms = true\nmax_players = 2\nspawn_points = [[0, 0, 0]]\nlinger = {linger}"
        );
        let mut command = Command::new(env::current_exe().expect("it has a path"));
        let mut child =
            command.args(["--serve", &config]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("it runs");
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().expect("it is piped")).read_line(&mut line).expect("it prints");
        Self(child, line.trim().parse().expect("that is its address"))
    }

    fn resident_kib(&self) -> f64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.0.id())).expect("this is Linux");
        let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).expect("it is running");
        line.trim().trim_end_matches(" kB").parse().expect("it is a number")
    }

    /// Of the threads whose names start so.
    fn cpu(&self, name: &str) -> Duration {
        let threads = fs::read_dir(format!("/proc/{}/task", self.0.id())).expect("this is Linux").flatten();
        let time = |thread: fs::DirEntry| {
            let read = |file| fs::read_to_string(thread.path().join(file)).ok();
            read("comm")?.starts_with(name).then_some(())?;
            read("schedstat")?.split(' ').next()?.parse().ok().map(Duration::from_nanos)
        };
        threads.filter_map(time).sum()
    }

    fn client(&self, name: &str) -> Client {
        let mut client = Client::connect(self.1).expect("it listens");
        client.login(name).expect("the name is free");
        client
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        drop(self.0.stdin.take());
        self.0.wait().expect("it stops when its input ends");
    }
}

fn create(client: &mut Client) -> String {
    client.create_room(CreateRoom::default()).expect("there is room").zone.expect("it has a zone").id
}

/// Everyone moves as often as the zone ticks.
fn play(server: &Process, clients: &mut [Client]) {
    // A zone does not make up for a tick that it missed, so its tick numbers against its clock give its rate.
    let clock = |client: &Client| {
        let view = client.view().expect("it has joined");
        [view.tick().expect("its partner has moved"), view.zone_time_ms()].map(|count| count as f64)
    };
    walk(clients, 2, 0);
    let (start, cpu, before) = (Instant::now(), server.cpu(""), clients.iter().map(clock).collect::<Vec<_>>());
    walk(clients, SECONDS, 100);
    let seconds = start.elapsed().as_secs_f64();
    let rates = clients.iter().map(clock).zip(before).map(|(now, then)| 1e3 * (now[0] - then[0]) / (now[1] - then[1]));
    let (mean, worst) = (rates.clone().sum::<f64>() / clients.len() as f64, rates.fold(f64::MAX, f64::min));
    let moves = f64::from(SECONDS * MOVES_PER_SECOND) / seconds;
    let load = (server.cpu("") - cpu).as_secs_f64() / seconds * 100.0;
    println!("{ROOMS} rooms of two, with {moves:.1} moves a second from each player, on {load:.0}% of a core");
    println!("  ticks a second: mean {mean:.1}, least {worst:.1}");
}

fn walk(clients: &mut [Client], seconds: u32, from_x: i32) {
    let start = Instant::now();
    for round in 1..=seconds * MOVES_PER_SECOND {
        for client in clients.iter_mut() {
            client.move_to(Pose { x: from_x + round as i32, ..Pose::default() }).expect("it is connected");
            while client.poll(Duration::ZERO).expect("it stays").is_some() {}
        }
        thread::sleep((Duration::from_secs(round.into()) / MOVES_PER_SECOND).saturating_sub(start.elapsed()));
    }
}

fn hold_rooms() {
    let server = Process::start(20.0);
    let mut clients: Vec<_> = (0..2 * ROOMS).map(|n| server.client(&format!("p{n}"))).collect();
    let before = server.resident_kib();
    thread::scope(|scope| {
        for pairs in clients.chunks_mut(40) {
            scope.spawn(|| {
                for pair in pairs.chunks_mut(2) {
                    let id = create(&mut pair[0]);
                    pair.iter_mut().for_each(|client| _ = client.join(&id).expect("there is a seat"));
                }
            });
        }
    });
    play(&server, &mut clients);
    thread::sleep(Duration::from_secs(2));
    let (ticking, all) = (server.cpu("tick"), server.cpu(""));
    thread::sleep(Duration::from_secs(5));
    println!(
        "idle, with their players: {:.1} KiB for each room; in 5 s, {:?} of ticks, and {:.1?} for the whole process",
        (server.resident_kib() - before) / ROOMS as f64,
        server.cpu("tick") - ticking,
        server.cpu("") - all
    );
}

fn come_and_go() {
    let server = Process::start(0.05);
    let mut clients: Vec<_> = (0..200).map(|n| server.client(&format!("p{n}"))).collect();
    for done in (20_000..=100_000).step_by(20_000) {
        thread::scope(|scope| {
            for client in &mut clients {
                scope.spawn(|| {
                    for _ in 0..100 {
                        let id = create(client);
                        client.join(&id).map(drop).and_then(|()| client.leave()).expect("it has a seat");
                        while client.poll(Duration::ZERO).expect("it stays").is_some() {}
                    }
                });
            }
        });
        println!("after {done} rooms have come and gone: {:.1} MiB", server.resident_kib() / 1024.0);
    }
}

fn main() {
    rlimit::increase_nofile_limit(u64::MAX).expect("the limit can be read");
    if let Some(config) = env::args().skip_while(|argument| argument != "--serve").nth(1) {
        let server = Server::new().start(Config::parse(&config, "bench").expect("it is valid")).expect("it starts");
        println!("{}", server.tcp());
        return drop(stdin().read_to_end(&mut Vec::new()));
    }
    hold_rooms();
    come_and_go();
}
