//! A bare connection, which sends any bytes and hides nothing that it receives.

use std::{
    io::{self, ErrorKind, Read, Write},
    net::{SocketAddr, TcpStream},
};

use prost::Message;
use sightgrid::protocol::{self, ClientMessage, Login, ServerMessage, framing, login::Credential};
pub use sightgrid::protocol::{client_message::Body as Request, server_message::Body as Reply};

use crate::cluster::TIMEOUT;

/// A guest's, without a credential.
pub fn login(name: &str, credential: Option<Credential>) -> Login {
    Login { protocol_version: protocol::VERSION, name: name.into(), credential, ..Login::default() }
}

pub struct Peer {
    pub socket: TcpStream,
    pub last_request_id: u32,
    input: Vec<u8>,
}

impl Peer {
    pub fn connect(address: SocketAddr) -> io::Result<Self> {
        Self::over(TcpStream::connect(address)?)
    }

    pub fn over(socket: TcpStream) -> io::Result<Self> {
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(TIMEOUT))?;
        socket.set_write_timeout(Some(TIMEOUT))?;
        Ok(Self { socket, last_request_id: 0, input: Vec::new() })
    }

    /// Sends them in one write, with rising ids.
    pub fn send(&mut self, requests: impl IntoIterator<Item = Request>) -> io::Result<()> {
        let mut bytes = Vec::new();
        for request in requests {
            self.last_request_id += 1;
            ClientMessage { request_id: self.last_request_id, body: Some(request) }
                .encode_length_delimited(&mut bytes)?;
        }
        self.socket.write_all(&bytes)
    }

    /// Its reply, or the `Disconnect` that came instead.
    pub fn ask(&mut self, request: Request) -> io::Result<Reply> {
        self.send([request])?;
        self.reply()
    }

    /// The next message that has a request's id or is a `Disconnect`.
    pub fn reply(&mut self) -> io::Result<Reply> {
        loop {
            if let (1.., reply) | (_, reply @ Reply::Disconnect(_)) = self.hear()? {
                return Ok(reply);
            }
        }
    }

    /// The next message, if it has arrived.
    pub fn try_hear(&mut self) -> io::Result<Option<(u32, Reply)>> {
        self.socket.set_nonblocking(true)?;
        let heard = self.hear();
        self.socket.set_nonblocking(false)?;
        heard.map(Some).or_else(|error| if error.kind() == ErrorKind::WouldBlock { Ok(None) } else { Err(error) })
    }

    /// The next message, and the id of the request that it answers.
    pub fn hear(&mut self) -> io::Result<(u32, Reply)> {
        loop {
            let mut rest = &self.input[..];
            if let Some(message) = framing::take(&mut rest, usize::MAX).map_err(io::Error::other)? {
                let ServerMessage { request_id, body } = ServerMessage::decode(message)?;
                self.input.drain(..self.input.len() - rest.len());
                return Ok((request_id, body.ok_or(ErrorKind::InvalidData)?));
            }
            let mut buffer = [0; 8192];
            match self.socket.read(&mut buffer) {
                Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
                Ok(count) => self.input.extend(&buffer[..count]),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
    }
}
