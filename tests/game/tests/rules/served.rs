//! A real server with a store on disk, and bare connections to it.

use sightgrid::protocol::{self, Join, Joined, LoggedIn, Login, Logout, disconnect::Reason, login::Credential};
pub use sightgrid_test_game::peer::{Peer, Reply as Say, Request as Ask};
use tempfile::TempDir;

use crate::support::*;

/// The store outlives each run of the server.
pub struct Served {
    pub folder: TempDir,
    running: Option<Running>,
}

impl Served {
    pub fn start(server: Server, zones: &str) -> Self {
        let mut served = Self { folder: tempfile::tempdir().unwrap(), running: None };
        served.restart(server, zones);
        served
    }

    pub fn restart(&mut self, server: Server, zones: &str) {
        if let Some(running) = self.running.take() {
            running.stop().unwrap();
        }
        let file = self.folder.path().join("world.toml");
        std::fs::write(&file, format!("server.tcp = '127.0.0.1:0'\n{zones}")).unwrap();
        self.running = Some(server.start(Config::load(file).unwrap()).unwrap());
    }

    pub fn log_in(&self, login: Login) -> (Peer, LoggedIn) {
        let mut peer = Peer::connect(self.running.as_ref().unwrap().tcp()).unwrap();
        match peer.ask(Ask::Login(Login { resumable: true, ..login })).unwrap() {
            Say::LoggedIn(logged_in) => (peer, logged_in),
            other => panic!("not logged in: {other:?}"),
        }
    }

    pub fn guest(&self, name: &str) -> Peer {
        self.log_in(peer::login(name, None)).0
    }

    pub fn sign_up(&self, name: &str) -> Peer {
        self.log_in(Login { create_account: true, ..with_password(name) }).0
    }

    /// Also returns the zone whose scene the client is told to load.
    pub fn sign_in(&self, name: &str) -> (Peer, String) {
        let (peer, logged_in) = self.log_in(with_password(name));
        (peer, logged_in.zone.unwrap().id)
    }
}

pub fn with_password(name: &str) -> Login {
    peer::login(name, Some(Credential::Password("a good password".into())))
}

pub fn join(peer: &mut Peer, zone: &str) -> Say {
    peer.ask(Ask::Join(Join { zone_id: zone.into(), ..Join::default() })).unwrap()
}

#[track_caller]
pub fn enter(peer: &mut Peer, zone: &str) -> Joined {
    match join(peer, zone) {
        Say::Joined(joined) => joined,
        other => panic!("not joined: {other:?}"),
    }
}

#[track_caller]
pub fn error(reply: Say) -> Error {
    let Say::Error(error) = reply else { panic!("not an error: {reply:?}") };
    error
}

pub fn order(peer: &mut Peer, what: &str) -> Say {
    peer.ask(Ask::Emit(Emit { message: Some(Typed::pack(&Order { what: what.into() })), ..Emit::default() })).unwrap()
}

pub fn leave(peer: &mut Peer) {
    assert!(matches!(peer.ask(Ask::Leave(protocol::Leave {})).unwrap(), Say::Left(_)));
}

pub fn log_out(mut peer: Peer) {
    let Say::Disconnect(end) = peer.ask(Ask::Logout(Logout {})).unwrap() else { panic!("not disconnected") };
    assert_eq!(end.reason(), Reason::LoggedOut);
}

pub fn component<M: GameMessage>(joined: &Joined) -> Option<M> {
    joined.avatar.as_ref().unwrap().components.iter().find_map(|component| component.unpack().ok())
}

/// The zone and the position.
pub fn place(joined: &Joined) -> (&str, Vec3) {
    let zone = joined.zone.as_ref().unwrap();
    (&zone.id, zone.to_metres(joined.avatar.as_ref().unwrap().pose.unwrap()).position)
}
