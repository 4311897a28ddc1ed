//! A thousand password logins at once, beside players who are walking: `cargo bench -p sightgrid-test-game`.

use std::{
    net::SocketAddr,
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::{Duration, Instant},
};

use sightgrid::{
    Config, Server,
    protocol::{Login, Pose, client_message::Body, error::Code, login::Credential},
};
use sightgrid_sim::{Client, Error};

const RUSH: usize = 1000;
const INSIDE: usize = 20;
const TIMEOUT: Duration = Duration::from_secs(60);

/// Everyone connects at once, tries again about once a second, and stays. Returns how long that took.
fn rush(server: SocketAddr, create_account: bool) -> Duration {
    let enter = move |n: usize| {
        let (name, credential) = (format!("p{n}"), Some(Credential::Password("correct horse".into())));
        let login = Login { protocol_version: 1, name, credential, create_account, ..Login::default() };
        let mut client = Client::connect(server).expect("it listens");
        while let Err(error) = client.request(Body::Login(login.clone()), TIMEOUT) {
            assert!(matches!(&error, Error::Refused(error) if error.code() == Code::Unavailable), "{error}");
            thread::sleep(Duration::from_millis(rand::random_range(500..1500)));
        }
        client
    };
    let start = Instant::now();
    let threads: Vec<_> = (0..RUSH).map(|n| thread::spawn(move || enter(n))).collect();
    let _clients: Vec<_> = threads.into_iter().map(|thread| thread.join().expect("it gets in")).collect();
    start.elapsed()
}

/// Each move is answered by the next tick, so answers count ticks. Returns how many came in a second.
fn walk(server: SocketAddr, n: usize, is_over: &AtomicBool) -> f64 {
    let mut client = Client::connect(server).expect("it listens");
    client.login(&format!("inside{n}")).and_then(|_| client.join("")).expect("it gets in");
    let (start, mut ticks) = (Instant::now(), 0);
    while !is_over.load(Ordering::Relaxed) {
        ticks += 1;
        let step = sightgrid::protocol::Move {
            pose: Some(Pose { x: ticks % 2 * 20, ..Pose::default() }),
            ..Default::default()
        };
        client.request(Body::Move(step), TIMEOUT).expect("it is lawful");
    }
    f64::from(ticks) / start.elapsed().as_secs_f64()
}

fn main() {
    let folder = tempfile::tempdir().expect("there is room");
    let store = folder.path().join("logins.db");
    let text = format!(
        "[server]\ntcp = '127.0.0.1:0'\nstore = 'sqlite:{}'\n[[zone]]\nname = 'a'\nspawn_points = [[0, 0, 0]]",
        store.display()
    );
    let server = Server::new().start(Config::parse(&text, "bench").expect("it is valid")).expect("it starts");
    let address = server.tcp();
    for (label, creates) in [("sign-ups", true), ("logins", false)] {
        let is_over = &AtomicBool::new(false);
        thread::scope(|scope| {
            let walkers: Vec<_> = (0..INSIDE)
                .map(|n| scope.spawn(move || walk(address, n + INSIDE * usize::from(creates), is_over)))
                .collect();
            thread::sleep(Duration::from_millis(300));
            let took = rush(address, creates);
            is_over.store(true, Ordering::Relaxed);
            let slowest = walkers.into_iter().map(|walker| walker.join().expect("it stays")).fold(f64::MAX, f64::min);
            println!(
                "{RUSH} {label} took {took:.1?}; the worst served of {INSIDE} players inside had {slowest:.1} ticks a second"
            );
        });
    }
}
