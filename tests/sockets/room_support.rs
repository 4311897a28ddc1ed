use sightgrid::{
    Running,
    protocol::{self, CreateRoom, ListRooms, LoggedIn, Login, Room, RoomList, error::Code, login::Credential},
};

use crate::support::*;

pub fn serve_rooms(keys: &str, template: &str) -> Running {
    serve(keys, &format!("[[zone]]\nname = 'duel'\nlasting = false\nrooms = true\nmax_players = 4\n{template}"))
}

pub fn log_in(server: &Running, login: Login) -> (Peer, LoggedIn) {
    let mut peer = Peer::connect(server.tcp());
    match peer.ask(Ask::Login(Login { protocol_version: 1, ..login })) {
        Say::LoggedIn(logged_in) => (peer, logged_in),
        other => panic!("{other:?}"),
    }
}

pub fn guest(server: &Running, name: &str) -> Peer {
    log_in(server, Login { name: name.into(), ..Login::default() }).0
}

pub fn resumable(server: &Running, name: &str) -> (Peer, Vec<u8>) {
    let (peer, logged_in) = log_in(server, Login { name: name.into(), resumable: true, ..Login::default() });
    (peer, logged_in.token)
}

pub fn resume(server: &Running, token: Vec<u8>) -> (Peer, LoggedIn) {
    log_in(server, Login { credential: Some(Credential::Token(token)), resumable: true, ..Login::default() })
}

impl Peer {
    pub fn try_create(&mut self, request: CreateRoom) -> Result<String, Code> {
        match self.ask(Ask::CreateRoom(request)) {
            Say::RoomCreated(seat) => Ok(seat.zone.unwrap().id),
            other => Err(code(other)),
        }
    }

    /// Creates a room and joins it.
    pub fn host(&mut self, request: CreateRoom) -> String {
        let id = self.try_create(request).unwrap();
        self.enter(&id, "").unwrap();
        id
    }

    pub fn enter(&mut self, id: &str, password: &str) -> Result<(), Code> {
        let join = protocol::Join { zone_id: id.into(), password: password.into(), ..Default::default() };
        match self.ask(Ask::Join(join)) {
            Say::Joined(_) => Ok(()),
            other => Err(code(other)),
        }
    }

    pub fn does(&mut self, request: Ask) -> Result<(), Code> {
        match self.ask(request) {
            Say::Done(_) => Ok(()),
            other => Err(code(other)),
        }
    }

    pub fn leave(&mut self) {
        assert!(matches!(self.ask(Ask::Leave(protocol::Leave {})), Say::Left(_)));
    }

    pub fn list(&mut self, filter: ListRooms) -> RoomList {
        let Say::RoomList(list) = self.ask(Ask::ListRooms(filter)) else { panic!("no list") };
        list
    }

    pub fn room(&self) -> &Room {
        self.view.as_ref().unwrap().room().unwrap()
    }

    pub fn await_room(&mut self, condition: impl Fn(&Room) -> bool) {
        if !condition(self.room()) {
            self.until(|peer, _, _| condition(peer.room()).then_some(()));
        }
    }

    pub fn await_left(&mut self) -> protocol::Left {
        self.until(|_, _, body| if let Say::Left(left) = body { Some(left) } else { None })
    }

    pub fn await_transfer(&mut self) -> protocol::ZoneInfo {
        self.until(|_, _, body| if let Say::Transfer(transfer) = body { transfer.zone } else { None })
    }
}
