//! The server, and the ways of asking it what it holds.

use serde_json::Value;
use sightgrid::{
    Config, EntityId, Refusal, Routes, Rules, Running, Server, Zone,
    protocol::{ListRooms, RoomList},
};
use sightgrid_test_game::{
    Go, Poke, admin,
    peer::{Peer, Reply, Request, login},
};
use tempfile::TempDir;

pub const LASTING: [&str; 2] = ["plain", "yard"];

/// Nothing times out, so the model needs no clock. Everyone sees everyone, but in the plain.
const CONFIG: &str = "
server = { tcp = '127.0.0.1:0', admin = '127.0.0.1:0', idle_timeout = 3600, login_timeout = 3600, resume_grace = 3600 }
limits = { messages_per_second = 100000, bytes_per_second = 1e8, relay_bytes_per_second = 1e7, zone_relay_bytes_per_second = 1e7, unsent_bytes = 1e8 }
zone = [
    { name = 'plain', view_radius = 20, ZONE },
    { name = 'yard', view_radius = 100, ZONE },
    { name = 'room', view_radius = 100, ZONE, lasting = false, rooms = true, linger = 0, reservation_timeout = 3600 },
]";
const ZONE: &str =
    "rules = 'portals', entry = 'anyone', min = [-25, -25], max = [25, 25], max_speed = 0, tick_rate = 250";

struct Portals;

impl Portals {
    fn push(&mut self, zone: &mut Zone, _: EntityId, poke: Poke) -> Result<(), Refusal> {
        let target = zone.players().into_iter().find(|&player| u64::from(player) == poke.target);
        Ok(zone.transfer(target.ok_or(Refusal::NotFound)?, beyond(zone.id()), None)?)
    }
}

impl Rules for Portals {
    fn routes(routes: &mut Routes<Self>) {
        routes.open();
        routes.on(|_, zone, from, go: Go| Ok(zone.transfer(from, &go.zone, None)?));
        routes.on(Self::push);
    }
}

/// Where a zone's portal leads.
pub fn beyond(zone_id: &str) -> &'static str {
    LASTING[usize::from(zone_id == LASTING[0])]
}

pub struct World {
    /// A guest who is in no zone.
    observer: Peer,
    running: Option<Running>,
    folder: TempDir,
}

impl World {
    pub fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("world.toml"), CONFIG.replace("ZONE", ZONE)).unwrap();
        let (observer, running) = serve(&folder);
        Self { observer, running, folder }
    }

    pub fn restart(&mut self) {
        self.running.take().unwrap().stop().unwrap();
        (self.observer, self.running) = serve(&self.folder);
    }

    pub fn server(&self) -> &Running {
        self.running.as_ref().unwrap()
    }

    pub fn admin(&self, method: &str, path: &str, body: &str) -> Value {
        let (status, answer) = admin::ask(self.server().admin().unwrap(), method, path, body);
        assert_eq!(status, 200, "{path}: {answer}");
        serde_json::from_str(&answer).unwrap()
    }

    pub fn list(&mut self) -> RoomList {
        match self.observer.ask(Request::ListRooms(ListRooms::default())).unwrap() {
            Reply::RoomList(list) => list,
            other => panic!("the list got {other:?}"),
        }
    }
}

fn serve(folder: &TempDir) -> (Peer, Option<Running>) {
    let config = Config::load(folder.path().join("world.toml")).unwrap();
    let running = Server::new().rules("portals", || Portals).start(config).unwrap();
    let mut observer = Peer::connect(running.tcp()).unwrap();
    assert!(matches!(observer.ask(Request::Login(login("observer", None))).unwrap(), Reply::LoggedIn(_)));
    (observer, Some(running))
}
