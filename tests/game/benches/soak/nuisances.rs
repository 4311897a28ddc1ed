//! Bad clients. Each misbehaves once, and returns how it was refused.

use std::{
    io::{ErrorKind, Read, Write},
    iter::repeat_n,
    net::TcpStream,
};

use prost::Message;
use sightgrid::protocol::{CreateRoom, Join, ListRooms, Login, Ping, ServerMessage, Typed, framing};
use sightgrid_test_game::{
    cluster::{TIMEOUT, eventually},
    peer::{Peer, Reply, Request, login},
};

use crate::{Outcome, link, server::Server};

/// What it does, how, and the refusal that is due.
pub type Nuisance = (&'static str, fn(&Server) -> Outcome<String>, &'static str);

pub const ALL: [Nuisance; 6] = [
    ("rubbish", rubbish, "MALFORMED"),
    ("an oversized frame", oversize, "TOO_LARGE"),
    ("an oversized WebSocket frame", oversize_on_websocket, "TOO_LARGE"),
    ("a flood", flood, "TOO_MANY_MESSAGES"),
    ("a stalled reader", stall, "TOO_SLOW"),
    ("a half-open upgrade", half_open_upgrade, "closed"),
];

/// The code of a refusal, as the docs write it.
pub fn refusal(reply: &Reply) -> Option<String> {
    let name = match reply {
        Reply::Error(error) => error.code().as_str_name(),
        Reply::Disconnect(disconnect) => disconnect.reason().as_str_name(),
        Reply::Correction(correction) => correction.cause().as_str_name(),
        _ => return None,
    };
    name.split_once('_').map(|(_, name)| name.into())
}

/// Logs in as a guest whose rooms no bot can find.
pub fn log_in(mut peer: Peer) -> Outcome<Peer> {
    let name = format!("pest-{:x}", rand::random::<u64>());
    match peer.ask(Request::Login(Login { game_version: "pest".into(), ..login(&name, None) }))? {
        Reply::LoggedIn(_) => Ok(peer),
        other => Err(format!("a login got {other:?}").into()),
    }
}

pub fn player(server: &Server, zone_id: &str) -> Outcome<Peer> {
    let mut peer = log_in(Peer::connect(server.tcp)?)?;
    match peer.ask(Request::Join(Join { zone_id: zone_id.into(), ..Join::default() }))? {
        Reply::Joined(_) => Ok(peer),
        other => Err(format!("a join got {other:?}").into()),
    }
}

pub fn last_word(peer: &mut Peer) -> Outcome<String> {
    loop {
        if let (_, reply @ Reply::Disconnect(_)) = peer.hear()? {
            return Ok(refusal(&reply).unwrap_or_default());
        }
    }
}

/// Reads to the end, which must come.
pub fn closing(socket: &mut TcpStream) -> Outcome<String> {
    socket.set_read_timeout(Some(TIMEOUT))?;
    match socket.read_to_end(&mut Vec::new()) {
        Err(error) if error.kind() != ErrorKind::ConnectionReset => Err(error.into()),
        _ => Ok("closed".into()),
    }
}

pub fn rubbish(server: &Server) -> Outcome<String> {
    let (mut peer, mut bytes) = (player(server, "")?, Vec::new());
    // No field has the number 0.
    framing::put(&mut bytes, &[&[0], &rand::random::<[u8; 32]>()[..]].concat());
    peer.socket.write_all(&bytes)?;
    last_word(&mut peer)
}

pub fn oversize(server: &Server) -> Outcome<String> {
    let (mut peer, mut bytes) = (player(server, "")?, Vec::new());
    framing::put(&mut bytes, &vec![0; 655_360]);
    peer.socket.write_all(&bytes)?;
    last_word(&mut peer)
}

pub fn oversize_on_websocket(server: &Server) -> Outcome<String> {
    let mut socket = link::upgrade(server.web)?;
    socket.send(tungstenite::Message::binary(vec![0; 655_360]))?;
    let reply = ServerMessage::decode(socket.read()?.into_data())?.body;
    Ok(reply.as_ref().and_then(refusal).unwrap_or_default())
}

pub fn flood(server: &Server) -> Outcome<String> {
    let mut peer = player(server, "")?;
    peer.send(repeat_n(Request::Ping(Ping::default()), 20_000))?;
    last_word(&mut peer)
}

/// It asks for over 10 MiB of room lists, and reads only once the server has given up on it.
pub fn stall(server: &Server) -> Outcome<String> {
    let (mut peer, dropped) = (player(server, "")?, || server.metric("disconnects_total{reason=\"too_slow\"}"));
    let (message, before) = (Some(Typed { r#type: 1, payload: vec![0; 1024] }), dropped());
    peer.send(repeat_n(Request::CreateRoom(CreateRoom { message, ..CreateRoom::default() }), 8))?;
    peer.send(repeat_n(Request::ListRooms(ListRooms::default()), 1280))?;
    eventually("a stalled reader to be dropped", || (dropped() > before).then_some(()));
    last_word(&mut peer)
}

pub fn half_open_upgrade(server: &Server) -> Outcome<String> {
    let mut socket = TcpStream::connect(server.web)?;
    socket.write_all(b"GET /ws HTTP/1.1\r\nUpgrade: websocket\r\n")?;
    closing(&mut socket)
}
