use std::{
    io::{Read, Write},
    net::TcpStream,
    thread,
    time::Duration,
};

use prost::Message as _;
use sightgrid::{
    Running,
    protocol::{ClientMessage, ServerMessage, disconnect::Reason},
};
use tungstenite::{
    Message, WebSocket,
    protocol::{
        Role,
        frame::{
            Frame,
            coding::{Data, OpCode},
        },
    },
};

use crate::support::*;

const WEB: &str = "server.web = '127.0.0.1:0'\n";

fn connect(server: &Running) -> TcpStream {
    let socket = TcpStream::connect(server.web().unwrap()).unwrap();
    socket.set_nodelay(true).unwrap();
    socket.set_read_timeout(Some(TIMEOUT)).unwrap();
    socket
}

fn upgrade(headers: &str) -> String {
    format!(
        "GET /ws?x=1 HTTP/1.1\r\nHost: h\r\nconnection: keep-alive, Upgrade\r\nUpgrade: WebSocket\r\n{headers}\
         Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n"
    )
}

fn response_head(socket: &mut TcpStream) -> String {
    let (mut head, mut byte) = (String::new(), [0]);
    while !head.ends_with("\r\n\r\n") {
        socket.read_exact(&mut byte).unwrap();
        head.push(byte[0].into());
    }
    head
}

fn status(server: &Running, request: &str) -> String {
    let mut socket = connect(server);
    socket.write_all(request.as_bytes()).unwrap();
    response_head(&mut socket)[9..12].into()
}

fn open(server: &Running) -> WebSocket<TcpStream> {
    tungstenite::client("ws://localhost/ws", connect(server)).unwrap().0
}

fn encoded(body: Ask) -> Vec<u8> {
    ClientMessage { request_id: 1, body: Some(body) }.encode_to_vec()
}

fn next(socket: &mut WebSocket<TcpStream>) -> Say {
    loop {
        if let Message::Binary(bytes) = socket.read().unwrap() {
            return ServerMessage::decode(bytes).unwrap().body.unwrap();
        }
    }
}

fn dropped_for(socket: &mut WebSocket<TcpStream>) -> Reason {
    let Say::Disconnect(last) = next(socket) else { panic!("not a Disconnect") };
    assert!(socket.read().unwrap().is_close());
    last.reason()
}

#[test]
fn an_upgrade_may_be_large_and_split_and_have_frames_right_behind_it() {
    let server = serve(WEB, "");
    let mut native = Peer::player(server.tcp(), "native", 0);
    let mut bytes =
        upgrade(&"X-Padding: 0123456789012345678901234567890123456789012345678\r\n".repeat(300)).into_bytes();
    for ask in [login("browser"), join("", 1), step(2, 0)] {
        let mut frame = Frame::message(encoded(ask), OpCode::Data(Data::Binary), true);
        frame.header_mut().mask = Some([1, 2, 3, 4]);
        frame.format(&mut bytes).unwrap();
    }
    for piece in [bytes.len(), 1000, 3] {
        let mut socket = connect(&server);
        bytes.chunks(piece).for_each(|piece| socket.write_all(piece).unwrap());
        assert!(response_head(&mut socket).contains("Sec-WebSocket-Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n"));
        let mut socket = WebSocket::from_raw_socket(socket, Role::Client, None);
        assert!(matches!((next(&mut socket), next(&mut socket)), (Say::LoggedIn(_), Say::Joined(_))));
        native.await_sight("browser", 2);
        socket.close(None).unwrap();
        native.until(|native, _, _| (!native.sees("browser", 2)).then_some(()));
    }
}

#[test]
fn a_message_may_come_in_fragments_with_a_ping_among_them() {
    let (server, message) = (serve(WEB, ""), encoded(login("ann")));
    let mut socket = open(&server);
    socket.send(Message::Frame(Frame::message(message[..4].to_vec(), OpCode::Data(Data::Binary), false))).unwrap();
    socket.send(Message::Ping("there?".into())).unwrap();
    socket.send(Message::Frame(Frame::message(message[4..].to_vec(), OpCode::Data(Data::Continue), true))).unwrap();
    assert_eq!(socket.read().unwrap(), Message::Pong("there?".into()));
    assert!(matches!(next(&mut socket), Say::LoggedIn(_)));
}

#[test]
fn bad_frames_get_their_reason_and_a_close() {
    let server = serve(&format!("{WEB}limits.message_bytes = 100"), "");
    let part = |opcode: u8| [&[opcode, 0x80 | 60, 0, 0, 0, 0][..], &[0; 60]].concat();
    for (bytes, reason) in [
        (b"\x81\x81\0\0\0\0x".to_vec(), Reason::Malformed),
        (b"\x82\x00".to_vec(), Reason::Malformed),
        (b"\xc2\x80\0\0\0\0".to_vec(), Reason::Malformed),
        (b"\x83\x80\0\0\0\0".to_vec(), Reason::Malformed),
        (b"\x89\xfe\x01\0\0\0\0\0".to_vec(), Reason::Malformed),
        (part(0x80), Reason::Malformed),
        ([part(0x02), part(0x82)].concat(), Reason::Malformed),
        ([part(0x02), part(0x00)].concat(), Reason::TooLarge),
        (b"\x82\xff\xff\xff\xff\xff\xff\xff\xff\xff\0\0\0\0".to_vec(), Reason::TooLarge),
        (b"\x8a\x80\0\0\0\0".repeat(9000), Reason::TooManyMessages),
    ] {
        let mut socket = open(&server);
        socket.get_mut().write_all(&bytes).unwrap();
        assert_eq!(dropped_for(&mut socket), reason, "{:x?}", &bytes[..2]);
    }
}

#[test]
fn a_tab_that_only_answers_pings_stays_and_one_that_does_not_goes() {
    let server = serve(&format!("{WEB}server.idle_timeout = 3"), "");
    let [mut dead, mut hidden] = [("dead", 40_000), ("hidden", 0)].map(|(name, x)| {
        let mut socket = open(&server);
        for ask in [login(name), join("", x)] {
            socket.send(encoded(ask).into()).unwrap();
            next(&mut socket);
        }
        socket
    });
    for _ in 0..7 {
        assert!(hidden.read().unwrap().is_ping());
    }
    let mut bytes = Vec::new();
    dead.get_mut().read_to_end(&mut bytes).unwrap();
    assert!(String::from_utf8_lossy(&bytes).contains("silent for 3s"));
}

#[test]
fn only_listed_origins_may_connect_from_a_browser() {
    let server = serve(&format!("{WEB}server.allowed_origins = ['https://Game.example:443/']"), "");
    assert_eq!(status(&server, &upgrade("Origin: https://game.example\r\n")), "101");
    assert_eq!(status(&server, &upgrade("Origin: https://game.example.org\r\n")), "403");
    assert_eq!(status(&server, &upgrade("")), "101");
}

#[test]
fn other_requests_get_a_fitting_status() {
    let server = serve(WEB, "");
    for (request, expected) in [
        ("GET / HTTP/1.1\r\n\r\n".into(), "302"),
        ("GET /pages/../../Cargo.toml HTTP/1.1\r\n\r\n".into(), "404"),
        ("POST /ws HTTP/1.1\r\n\r\n".into(), "405"),
        ("GET /ws HTTP/1.1\r\n\r\n".into(), "426"),
        (upgrade("").replace(": 13", ": 8"), "426"),
        (upgrade("").replace("Key", "Lock"), "400"),
        (upgrade(&"X: y\r\n".repeat(9000)), "431"),
        ("\n".repeat(5), "400"),
        (format!("\r\n{}", upgrade("")), "101"),
        ("\x07\x12\x05\x08\x01".into(), "400"),
    ] {
        assert_eq!(status(&server, &request), expected);
    }
}

#[test]
fn a_request_that_never_ends_is_closed_at_the_deadline() {
    let server = serve(&format!("{WEB}server.login_timeout = 0.3"), "");
    let mut socket = connect(&server);
    socket.write_all(b"GET /ws HTTP/1.1\r\n").unwrap();
    let mut trickle = (0..400).map(|_| thread::sleep(Duration::from_millis(50)));
    assert!(trickle.any(|()| socket.write_all(b"X: y\r\n").is_err()));
}
