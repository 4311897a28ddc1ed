//! A bare connection, which sends any bytes and hides nothing that it receives.

use std::{
    io::{self, ErrorKind, Write},
    net::{SocketAddr, TcpStream},
};

use prost::Message;
use sightgrid_protocol::{self as protocol, ClientMessage, Login, ServerMessage, login::Credential, view::View};
pub use sightgrid_protocol::{client_message::Body as Request, server_message::Body as Reply};

use crate::{TIMEOUT, wire};

/// A login without a credential is a guest's.
pub fn login(name: &str, credential: Option<Credential>) -> Login {
    Login { protocol_version: protocol::VERSION, name: name.into(), credential, ..Login::default() }
}

/// Keeps `view` as a client would, given each message from the server. It panics at one that breaks the protocol.
pub fn follow(view: &mut Option<View>, reply: &Reply) {
    match reply {
        Reply::Joined(joined) => *view = Some(View::new(joined)),
        Reply::Left(_) | Reply::Transfer(_) => *view = None,
        Reply::Update(update) => view.as_mut().expect("an update outside a zone").apply(update, |_, _| {}).unwrap(),
        _ => {}
    }
}

/// A `Peer` is the client's end of a connection. It neither resumes nor follows a transfer, as a real client would.
pub struct Peer {
    pub socket: TcpStream,
    pub last_request_id: u32,
    partial: Vec<u8>,
}

impl Peer {
    pub fn connect(address: SocketAddr) -> io::Result<Self> {
        Self::over(TcpStream::connect(address)?)
    }

    pub fn over(socket: TcpStream) -> io::Result<Self> {
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(TIMEOUT))?;
        socket.set_write_timeout(Some(TIMEOUT))?;
        Ok(Self { socket, last_request_id: 0, partial: Vec::new() })
    }

    /// Sends the requests in one write, with rising ids.
    pub fn send(&mut self, requests: impl IntoIterator<Item = Request>) -> io::Result<()> {
        let mut bytes = Vec::new();
        for request in requests {
            self.last_request_id += 1;
            ClientMessage { request_id: self.last_request_id, body: Some(request) }
                .encode_length_delimited(&mut bytes)?;
        }
        self.socket.write_all(&bytes)
    }

    /// Returns the reply, or the `Disconnect` that came instead.
    pub fn ask(&mut self, request: Request) -> io::Result<Reply> {
        self.send([request])?;
        self.reply()
    }

    /// Returns the next message that has a request's id or is a `Disconnect`.
    pub fn reply(&mut self) -> io::Result<Reply> {
        loop {
            if let (1.., reply) | (_, reply @ Reply::Disconnect(_)) = self.hear()? {
                return Ok(reply);
            }
        }
    }

    /// Returns the next message, if it has arrived.
    pub fn try_hear(&mut self) -> io::Result<Option<(u32, Reply)>> {
        self.socket.set_nonblocking(true)?;
        let heard = self.hear();
        self.socket.set_nonblocking(false)?;
        heard.map(Some).or_else(|error| if error.kind() == ErrorKind::WouldBlock { Ok(None) } else { Err(error) })
    }

    /// Returns the next message, and the id of the request that it answers.
    pub fn hear(&mut self) -> io::Result<(u32, Reply)> {
        let frame = wire::read_frame(&self.socket, &mut self.partial)?;
        let ServerMessage { request_id, body } = ServerMessage::decode_length_delimited(&frame[..])?;
        Ok((request_id, body.ok_or(ErrorKind::InvalidData)?))
    }
}
