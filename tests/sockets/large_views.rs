//! Components and first views that are larger than `unsent_bytes`.

use std::{
    io::{self, Read, Write},
    net::TcpStream,
    thread,
    time::Duration,
};

use prost::Message;
use sightgrid::{
    Config, EntityId, Routes, Rules, Running, Server, Vec3, Zone,
    protocol::{Announcement, Leave, ServerMessage, Typed},
};

use crate::{admin_support::*, room_support::*, secure::*, support::*};

const LARGE: usize = 1_500_000;
const ROCKS: usize = 6;

fn text(bytes: usize) -> Announcement {
    Announcement { text: "x".repeat(bytes) }
}

/// The zone has a large component, and players are treated as their names say.
struct Hoard;

impl Rules for Hoard {
    fn routes(routes: &mut Routes<Self>) {
        routes.component::<Announcement>();
    }

    fn on_start(&mut self, zone: &mut Zone) {
        zone.set_on_zone(text(LARGE));
    }

    fn on_join(&mut self, zone: &mut Zone, player: EntityId) {
        match zone.name(player) {
            Some("laden") => _ = zone.set(player, text(LARGE)),
            Some("mason") => {
                zone.set_on_zone(text(LARGE + 1));
                for _ in 0..ROCKS {
                    let rock = zone.spawn("rock", Vec3::ZERO);
                    zone.set(rock, text(LARGE));
                }
            }
            _ => {}
        }
    }

    fn on_tick(&mut self, zone: &mut Zone) {
        for player in zone.players() {
            match zone.name(player) {
                Some("chatty") => _ = zone.emit_to(player, text(100)),
                Some("swamped") => _ = zone.emit_to(player, text(LARGE)),
                _ => {}
            }
        }
    }
}

fn start(keys: &str, zone: &str) -> Running {
    let text = config(&format!("{ADMIN}server.web = '127.0.0.1:0'\n{keys}"), &format!("rules = 'hoard'\n{zone}"));
    Server::new().rules("hoard", || Hoard).start(Config::parse(&text, "test.toml").unwrap()).unwrap()
}

fn is_large(component: &Typed) -> bool {
    component.payload.len() >= LARGE
}

fn count_large(body: &Say) -> usize {
    match body {
        Say::Joined(joined) => joined.avatar.iter().flat_map(|it| &it.components).filter(|it| is_large(it)).count(),
        Say::Update(update) => {
            let entered = update.enter_sight.iter().flat_map(|entity| &entity.components);
            entered.chain(update.changes.iter().flat_map(|it| &it.component)).filter(|it| is_large(it)).count()
        }
        Say::Disconnect(last) => panic!("{last:?}"),
        _ => 0,
    }
}

fn await_large(stream: &mut impl Read, count: usize) {
    let mut seen = 0;
    while seen < count {
        seen += count_large(&hear(stream).unwrap().1);
    }
}

fn entrance(name: &str) -> Vec<u8> {
    [frame(1, login(name)), frame(2, join("", 0))].concat()
}

fn dropped_as_slow(server: &Running) -> f64 {
    metric(server, "disconnects_total{reason=\"too_slow\"}")
}

/// Reads 200 kB a second at most.
struct SlowLink(TcpStream);

impl Read for SlowLink {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let most = buffer.len().min(4000);
        let size = self.0.read(&mut buffer[..most])?;
        thread::sleep(Duration::from_micros(5 * size as u64));
        Ok(size)
    }
}

impl Write for SlowLink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_large_zone_and_avatar_arrive_at_a_join_and_at_a_resume() {
    let server = start("", "");
    let (mut peer, token) = resumable(&server, "laden");
    peer.write(&frame(1, join("", 0)));
    await_large(&mut peer.socket, 2);
    let (mut peer, _) = resume(&server, token);
    peer.write(&frame(1, join("", 0)));
    await_large(&mut peer.socket, 2);
    assert_eq!(dropped_as_slow(&server), 0.0);
}

#[test]
fn many_large_entities_and_a_large_change_arrive() {
    let server = start("", "bandwidth = 0\ntick_rate = 1000");
    let mut ann = dial(server.tcp(), &entrance("ann"));
    await_large(&mut ann, 1);
    let mut mason = dial(server.tcp(), &entrance("mason"));
    await_large(&mut mason, 1 + ROCKS);
    await_large(&mut ann, 1 + ROCKS);
}

#[test]
fn a_large_first_view_leaves_bandwidth_for_the_other_players() {
    let server = start("", "bandwidth = 1000");
    let mut ann = Peer::player(server.tcp(), "ann", 0);
    let _bo = Peer::player(server.tcp(), "bo", 7);
    ann.await_sight("bo", 7);
}

#[test]
fn a_slow_websocket_gets_its_view_and_the_events_behind_it_without_timing_out() {
    let server = start("server.idle_timeout = 5", "");
    let link = SlowLink(dial(server.web().unwrap(), b""));
    let (mut socket, _) = tungstenite::client("ws://localhost/ws", link).map_err(|error| error.to_string()).unwrap();
    for request in [frame(1, login("chatty")), frame(2, join("", 0))] {
        socket.send(tungstenite::Message::binary(request[1..].to_vec())).unwrap();
    }
    let (mut large, mut events) = (0, 0);
    while large == 0 || events < 200 {
        let tungstenite::Message::Binary(bytes) = socket.read().unwrap() else { continue };
        let body = ServerMessage::decode(bytes).unwrap().body.unwrap();
        large += count_large(&body);
        if let Say::Update(update) = body {
            events += update.events.len();
        }
    }
}

#[test]
fn the_largest_arena_map_arrives_over_tls() {
    let identity = Identity::new();
    let folder = identity.folder("");
    std::fs::write(folder.path().join("map.txt"), format!("#{}\n", ".".repeat(2047)).repeat(2048)).unwrap();
    let path = folder.path().join("world.toml");
    std::fs::write(&path, config(TLS, "rules = 'arena'\nmap = 'map.txt'\nsettings = { wolves = 0 }")).unwrap();
    let server = Server::new().start(Config::load(&path).unwrap()).unwrap();
    let mut stream = identity.over(dial(server.tcp(), b""));
    stream.write_all(&entrance("ann")).unwrap();
    await_large(&mut stream, 1);
}

#[test]
fn a_client_that_pings_but_has_stopped_reading_its_view_is_dropped() {
    let server = start("server.idle_timeout = 3\nlimits.unsent_bytes = 100_000", "");
    let mut deaf = dial(server.tcp(), &entrance("deaf"));
    eventually(|| {
        let _ = deaf.write_all(&frame(0, ping()));
        dropped_as_slow(&server) == 1.0
    });
}

#[test]
fn large_messages_do_not_pile_up_without_bound() {
    let server = start("server.idle_timeout = 600", "");
    let _deaf = dial(server.tcp(), &entrance("swamped"));
    eventually(|| dropped_as_slow(&server) == 1.0);
}

#[test]
fn a_client_that_asks_for_view_after_view_gets_them_as_it_reads() {
    let server = start("server.idle_timeout = 600", "tick_rate = 1000");
    let again = [frame(3, Ask::Leave(Leave {})), frame(4, join("", 0))].concat();
    let mut greedy = dial(server.tcp(), &[entrance("greedy"), again.repeat(29)].concat());
    eventually(|| metric(&server, "sent_bytes_total") > LARGE as f64);
    thread::sleep(Duration::from_millis(500));
    assert!(metric(&server, "sent_bytes_total") < 6.0 * LARGE as f64);
    await_large(&mut greedy, 30);
}
