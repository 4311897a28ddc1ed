use std::{fs, path::Path};

use sightgrid::{
    Config, Running, Server,
    protocol::{self, Pose, Typed, error::Code},
};

use crate::support::*;

fn start(store: &Path, zones: &str) -> Running {
    let text = format!("[server]\ntcp = '127.0.0.1:0'\nstore = 'sqlite:{}'\n{zones}", store.display());
    Server::new().start(Config::parse(&text, "w.toml").unwrap()).unwrap()
}

fn enter(server: &Running, creates: bool, zone_id: &str) -> (Peer, String, Pose, Vec<Typed>) {
    let mut peer = Peer::connect(server.tcp());
    peer.ask(password("ann", "correct horse", creates));
    let Say::Joined(joined) = peer.ask(Ask::Join(protocol::Join { zone_id: zone_id.into(), ..Default::default() }))
    else {
        panic!()
    };
    let avatar = joined.avatar.unwrap();
    (peer, joined.zone.unwrap().id, avatar.pose.unwrap(), avatar.components)
}

fn sword() -> Typed {
    Typed { r#type: 1, payload: b"sword".into() }
}

const PLACE: Pose = Pose { x: -1234, y: 50, z: 5600, yaw: 256, pitch: 0, roll: 0 };
const TWO_ZONES: &str = "[[zone]]\nname = 'town'\nspawn_points = [[1, 0, 0]]\n[[zone]]\nname = 'cave'\nmax_speed = 0\n";

fn play(server: &Running) -> Peer {
    let (mut ann, ..) = enter(server, true, "cave");
    ann.ask(Ask::SetComponent(protocol::SetComponent { component: Some(sword()), removed: false }));
    ann.ask(Ask::Move(protocol::Move { pose: Some(PLACE), ..Default::default() }));
    ann
}

#[test]
fn a_player_comes_back_where_it_was_or_somewhere_valid() {
    let spawn = |x| Pose { x, ..Pose::default() };
    let cave = |keys| format!("{TWO_ZONES}spawn_points = [[2, 0, 0]]\n{keys}");
    for (zones, expected) in [
        (cave(""), ("cave", PLACE)),
        (
            cave("steps_per_metre = 10\nsteps_per_turn = 360"),
            ("cave", Pose { x: -123, y: 5, z: 560, yaw: 90, ..PLACE }),
        ),
        (cave("max = [9, 9]"), ("cave", spawn(200))),
        (cave("map = '''\n#.\n'''"), ("cave", spawn(200))),
        (TWO_ZONES.replace("cave", "mine"), ("town", spawn(100))),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let server = start(&folder.path().join("s.db"), TWO_ZONES);
        play(&server).socket.shutdown(std::net::Shutdown::Write).unwrap();
        server.stop().unwrap();
        let (_, zone, pose, components) = enter(&start(&folder.path().join("s.db"), &zones), false, "");
        assert_eq!(((&*zone, pose), components), (expected, vec![sword()]));
    }
}

#[test]
fn a_locked_store_refuses_logins_while_play_goes_on_and_nothing_is_lost() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("s.db");
    let server = start(&path, TWO_ZONES);
    let mut ann = play(&server);
    let outsider = rusqlite::Connection::open(&path).unwrap();
    outsider.execute_batch("BEGIN IMMEDIATE").unwrap();
    ann.ask(Ask::SetComponent(protocol::SetComponent { component: Some(sword()), removed: true }));
    eventually(|| try_login(server.tcp(), login("bo")) == Err(Code::Unavailable));
    assert!(matches!(ann.ask(step(77, 0)), Say::Done(_)));
    ann.ask(Ask::Logout(protocol::Logout {}));
    drop(outsider);
    eventually(|| try_login(server.tcp(), login("bo")).is_ok());
    let (_, _, pose, components) = enter(&server, false, "");
    assert_eq!((pose.x, components), (77, vec![]));
}

/// Each is what `play` leaves, as written by the release that brought its format in. None may ever be changed.
#[test]
fn stores_of_every_format_still_open() {
    let stores: Vec<_> = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stores")).unwrap().collect();
    assert!(!stores.is_empty());
    for store in stores {
        let folder = tempfile::tempdir().unwrap();
        fs::copy(store.unwrap().path(), folder.path().join("s.db")).unwrap();
        let (_, zone, pose, components) = enter(&start(&folder.path().join("s.db"), TWO_ZONES), false, "");
        assert_eq!((&*zone, pose, components), ("cave", PLACE, vec![sword()]));
    }
}
