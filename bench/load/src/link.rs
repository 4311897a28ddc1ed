//! One player's connection, on any transport.

use std::{
    io::{self, ErrorKind, Read, Write},
    net::{SocketAddr, TcpStream},
    os::fd::AsRawFd,
    sync::Arc,
    time::Duration,
};

use anyhow::{Result, anyhow, bail};
use mio::{Interest, Registry, Token, unix::SourceFd};
use prost::Message as _;
use rustls::{ClientConfig, ClientConnection, StreamOwned};
use tungstenite::{Message, WebSocket, client::client_with_config, protocol::WebSocketConfig};

use crate::{pb, tls};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Endpoint {
    pub address: SocketAddr,
    pub tls: Option<Arc<ClientConfig>>,
    pub websocket: bool,
}

/// Counts bytes beneath TLS and WebSocket, so that their framing is included.
struct Socket {
    tcp: TcpStream,
    received: u64,
    /// False during the handshakes, which block.
    polled: bool,
    /// A short read emptied the socket, so the read that would only say so is spared.
    drained: bool,
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.drained {
            return Err(ErrorKind::WouldBlock.into());
        }
        let size = self.tcp.read(buffer)?;
        self.received += size as u64;
        self.drained = self.polled && size > 0 && size < buffer.len();
        Ok(size)
    }
}

impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.tcp.write(bytes)
    }

    // Else rustls would make a system call for each record.
    fn write_vectored(&mut self, slices: &[io::IoSlice]) -> io::Result<usize> {
        self.tcp.write_vectored(slices)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

trait Stream: Read + Write {
    fn socket(&mut self) -> &mut Socket;
}

impl Stream for Socket {
    fn socket(&mut self) -> &mut Socket {
        self
    }
}

impl Stream for StreamOwned<ClientConnection, Socket> {
    fn socket(&mut self) -> &mut Socket {
        &mut self.sock
    }
}

enum Framing {
    Delimited { stream: Box<dyn Stream>, inbox: Vec<u8> },
    Web(Box<WebSocket<Box<dyn Stream>>>),
}

pub struct Link(Framing);

impl Link {
    pub fn open(endpoint: &Endpoint, registry: &Registry, token: Token) -> Result<Self> {
        let tcp = TcpStream::connect_timeout(&endpoint.address, HANDSHAKE_TIMEOUT)?;
        tcp.set_nodelay(true)?;
        tcp.set_read_timeout(Some(HANDSHAKE_TIMEOUT))?;
        let mut socket = Socket { tcp, received: 0, polled: false, drained: false };
        let stream: Box<dyn Stream> = match &endpoint.tls {
            Some(config) => {
                let mut session = ClientConnection::new(config.clone(), tls::HOST.try_into()?)?;
                session.complete_io(&mut socket)?;
                Box::new(StreamOwned::new(session, socket))
            }
            None => Box::new(socket),
        };
        let mut link = Self(if endpoint.websocket {
            // The default buffer is 128 KiB, and is cleared before every read.
            let config = WebSocketConfig::default().read_buffer_size(4096);
            let upgrade = client_with_config(format!("ws://{}/ws", endpoint.address), stream, Some(config));
            Framing::Web(Box::new(upgrade.map_err(|error| anyhow!("the WebSocket upgrade: {error}"))?.0))
        } else {
            Framing::Delimited { stream, inbox: Vec::new() }
        });
        let socket = link.socket();
        socket.tcp.set_nonblocking(true)?;
        socket.polled = true;
        registry.register(&mut SourceFd(&socket.tcp.as_raw_fd()), token, Interest::READABLE)?;
        Ok(link)
    }

    pub fn send(&mut self, body: pb::client_message::Body) -> Result<()> {
        let message = pb::ClientMessage { request_id: 0, body: Some(body) };
        match &mut self.0 {
            Framing::Delimited { stream, .. } => {
                stream.write_all(&message.encode_length_delimited_to_vec())?;
                stream.flush()?;
            }
            Framing::Web(web) => web.send(Message::binary(message.encode_to_vec()))?,
        }
        Ok(())
    }

    /// Reads all that has arrived, and returns its size on the wire. Without `messages`, nothing is decoded.
    pub fn receive(&mut self, buffer: &mut [u8], mut messages: Option<&mut Vec<pb::ServerMessage>>) -> Result<u64> {
        self.socket().drained = false;
        loop {
            match (&mut self.0, &mut messages) {
                (Framing::Delimited { stream, inbox }, messages) => match (stream.read(buffer), messages) {
                    (Err(error), _) if error.kind() == ErrorKind::WouldBlock => break,
                    (Err(error), _) => return Err(error.into()),
                    (Ok(0), _) => bail!("the server closed the connection"),
                    (Ok(size), Some(messages)) => {
                        inbox.extend_from_slice(&buffer[..size]);
                        take_whole(inbox, messages)?;
                    }
                    (Ok(_), None) => {}
                },
                (Framing::Web(web), messages) => match (web.read(), messages) {
                    (Err(tungstenite::Error::Io(error)), _) if error.kind() == ErrorKind::WouldBlock => break,
                    (Err(error), _) => return Err(error.into()),
                    (Ok(Message::Close(_)), _) => bail!("the server closed the connection"),
                    (Ok(Message::Binary(bytes)), Some(messages)) => messages.push(pb::ServerMessage::decode(bytes)?),
                    (Ok(_), _) => {}
                },
            }
        }
        Ok(std::mem::take(&mut self.socket().received))
    }

    fn socket(&mut self) -> &mut Socket {
        match &mut self.0 {
            Framing::Delimited { stream, .. } => stream.socket(),
            Framing::Web(web) => web.get_mut().socket(),
        }
    }
}

fn take_whole(inbox: &mut Vec<u8>, messages: &mut Vec<pb::ServerMessage>) -> Result<()> {
    let mut rest = &inbox[..];
    loop {
        let mut body = rest;
        let Some(length) = prost::decode_length_delimiter(&mut body).ok().filter(|&n| n <= body.len()) else { break };
        messages.push(pb::ServerMessage::decode(&body[..length])?);
        rest = &body[length..];
    }
    inbox.drain(..inbox.len() - rest.len());
    Ok(())
}
