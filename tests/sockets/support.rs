use std::{
    io::{Read, Write},
    net::{SocketAddr, TcpStream},
    time::{Duration, Instant},
};

use prost::Message;
use sightgrid::{
    Config, Running, Server,
    protocol::{self, ClientMessage, Pose, ServerMessage, disconnect::Reason, error::Code, framing},
    view::View,
};

pub use protocol::{client_message::Body as Ask, server_message::Body as Say};

pub const TIMEOUT: Duration = Duration::from_secs(20);

/// `keys` come before the tables, as in `limits.unsent_bytes = 9`.
pub fn config(keys: &str, zone: &str) -> String {
    let store = if keys.contains("server.store") { "" } else { "server.store = 'memory'" };
    format!(
        "server.tcp = '127.0.0.1:0'\n{store}\n{keys}\n[[zone]]\nname = 'field'\nfree_spawn = true\nmax_speed = 0\n{zone}"
    )
}

pub fn serve(keys: &str, zone: &str) -> Running {
    Server::new().start(Config::parse(&config(keys, zone), "test.toml").unwrap()).unwrap()
}

pub fn frame(request_id: u32, body: Ask) -> Vec<u8> {
    ClientMessage { request_id, body: Some(body) }.encode_length_delimited_to_vec()
}

pub fn login(name: &str) -> Ask {
    Ask::Login(protocol::Login { protocol_version: 1, name: name.into(), ..Default::default() })
}

pub fn join(zone_id: &str, x: i32) -> Ask {
    Ask::Join(protocol::Join {
        zone_id: zone_id.into(),
        pose: Some(Pose { x, ..Pose::default() }),
        ..Default::default()
    })
}

pub fn step(x: i32, epoch: u32) -> Ask {
    Ask::Move(protocol::Move { pose: Some(Pose { x, ..Pose::default() }), epoch, client_time_ms: 0 })
}

pub fn ping() -> Ask {
    Ask::Ping(protocol::Ping::default())
}

pub fn code(reply: Say) -> Code {
    let Say::Error(error) = reply else { panic!("not an error: {reply:?}") };
    assert!(!error.detail.is_empty());
    error.code()
}

/// A client that sends any bytes and hides nothing that it receives.
pub struct Peer {
    pub socket: TcpStream,
    pub view: Option<View>,
    pub events: Vec<protocol::Event>,
    unread: Vec<u8>,
    last_request: u32,
}

impl Peer {
    pub fn connect(address: SocketAddr) -> Self {
        let socket = TcpStream::connect(address).unwrap();
        socket.set_nodelay(true).unwrap();
        socket.set_read_timeout(Some(TIMEOUT)).unwrap();
        socket.set_write_timeout(Some(TIMEOUT)).unwrap();
        Self { socket, view: None, events: Vec::new(), unread: Vec::new(), last_request: 1_000_000 }
    }

    pub fn player(address: SocketAddr, name: &str, x: i32) -> Self {
        let mut peer = Self::connect(address);
        assert!(matches!(peer.ask(login(name)), Say::LoggedIn(_)));
        assert!(matches!(peer.ask(join("", x)), Say::Joined(_)));
        peer
    }

    pub fn write(&mut self, bytes: &[u8]) {
        self.socket.write_all(bytes).unwrap();
    }

    /// `None` once the server has closed the connection in good order.
    pub fn next(&mut self) -> Option<(u32, Say)> {
        let message = loop {
            let mut rest = &self.unread[..];
            if let Some(bytes) = framing::take(&mut rest, usize::MAX).unwrap() {
                let message = ServerMessage::decode(bytes).unwrap();
                self.unread.drain(..self.unread.len() - rest.len());
                break message;
            }
            let mut buffer = [0; 4096];
            let size = self.socket.read(&mut buffer).unwrap();
            if size == 0 {
                assert!(self.unread.is_empty(), "the stream ended inside a message");
                return None;
            }
            self.unread.extend_from_slice(&buffer[..size]);
        };
        match message.body.as_ref().unwrap() {
            Say::Joined(joined) => self.view = Some(View::new(joined)),
            Say::Left(_) | Say::Transfer(_) => self.view = None,
            Say::Update(update) => {
                self.view.as_mut().expect("an update outside a zone").apply(update, |_, _| {}).unwrap();
                self.events.extend_from_slice(&update.events);
            }
            _ => {}
        }
        Some((message.request_id, message.body.unwrap()))
    }

    pub fn until<T>(&mut self, mut found: impl FnMut(&Self, u32, Say) -> Option<T>) -> T {
        let deadline = Instant::now() + TIMEOUT;
        loop {
            let (request_id, body) = self.next().expect("the server closed the connection");
            if let Some(result) = found(self, request_id, body) {
                return result;
            }
            assert!(Instant::now() < deadline, "it never came");
        }
    }

    pub fn ask(&mut self, body: Ask) -> Say {
        self.last_request += 1;
        self.write(&frame(self.last_request, body));
        self.until(|peer, request_id, body| (request_id == peer.last_request).then_some(body))
    }

    pub fn sees(&self, name: &str, x: i32) -> bool {
        self.view.iter().flat_map(View::others).any(|seen| seen.name == name && seen.pose.x == x)
    }

    pub fn await_sight(&mut self, name: &str, x: i32) {
        if !self.sees(name, x) {
            self.until(|peer, _, _| peer.sees(name, x).then_some(()));
        }
    }

    pub fn dropped_for(&mut self) -> Reason {
        let disconnect = self.until(|_, _, body| if let Say::Disconnect(last) = body { Some(last) } else { None });
        assert!(!disconnect.detail.is_empty() && self.next().is_none());
        disconnect.reason()
    }

    pub fn is_served(&mut self) -> bool {
        matches!(self.ask(ping()), Say::Pong(_))
    }
}

/// Whether a new connection gets an answer, rather than being closed.
pub fn is_admitted(socket: &mut TcpStream) -> bool {
    socket.set_read_timeout(Some(TIMEOUT)).unwrap();
    let _ = socket.write_all(&frame(1, ping()));
    match socket.read(&mut [0; 64]) {
        Err(error) if error.kind() == std::io::ErrorKind::WouldBlock => panic!("neither answered nor closed"),
        result => result.is_ok_and(|size| size > 0),
    }
}

pub fn eventually(mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + TIMEOUT;
    while !condition() {
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub fn password(name: &str, password: &str, create_account: bool) -> Ask {
    let credential = Some(protocol::login::Credential::Password(password.into()));
    Ask::Login(protocol::Login {
        protocol_version: 1,
        name: name.into(),
        credential,
        create_account,
        ..Default::default()
    })
}

/// `Ok` with the name and the player's id, on a connection that then closes.
pub fn try_login(address: SocketAddr, login: Ask) -> Result<(String, String), Code> {
    match Peer::connect(address).ask(login) {
        Say::LoggedIn(logged_in) => Ok((logged_in.name, logged_in.player_id)),
        other => Err(code(other)),
    }
}
