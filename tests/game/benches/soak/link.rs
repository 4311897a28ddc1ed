//! A session's connection, by TCP or WebSocket. Only making it blocks.

use std::{
    io::{self, ErrorKind, Read, Write},
    net::{SocketAddr, TcpStream},
};

use sightgrid::protocol::framing;
use sightgrid_sim::Session;
use sightgrid_test_game::cluster::TIMEOUT;
use tungstenite::{Message, WebSocket, client::client_with_config, protocol::WebSocketConfig};

use crate::{Outcome, server::Server};

const READ_BYTES: usize = 4096;

pub enum Link {
    Tcp(TcpStream),
    Web(Box<WebSocket<TcpStream>>),
}

/// It blocks.
pub fn upgrade(web: SocketAddr) -> Outcome<WebSocket<TcpStream>> {
    let (socket, config) = (TcpStream::connect(web)?, WebSocketConfig::default().read_buffer_size(READ_BYTES));
    socket.set_read_timeout(Some(TIMEOUT))?;
    Ok(client_with_config(format!("ws://{web}/ws"), socket, Some(config))?.0)
}

impl Link {
    pub fn connect(server: &Server, by_websocket: bool) -> Outcome<Self> {
        let link = match by_websocket {
            true => Self::Web(Box::new(upgrade(server.web)?)),
            false => Self::Tcp(TcpStream::connect(server.tcp)?),
        };
        let socket = match &link {
            Self::Tcp(socket) => socket,
            Self::Web(web) => web.get_ref(),
        };
        socket.set_nodelay(true)?;
        socket.set_nonblocking(true)?;
        Ok(link)
    }

    /// Appends what has arrived, in TCP's framing. That stands even if the connection has ended.
    pub fn read(&mut self, input: &mut Vec<u8>) -> io::Result<()> {
        let error = loop {
            match self {
                Self::Tcp(socket) => {
                    let mut buffer = [0; READ_BYTES];
                    match socket.read(&mut buffer) {
                        Ok(0) => break ErrorKind::UnexpectedEof.into(),
                        Ok(count) => input.extend_from_slice(&buffer[..count]),
                        Err(error) => break error,
                    }
                }
                Self::Web(web) => match web.read() {
                    Ok(Message::Binary(message)) => framing::put(input, &message),
                    Ok(_) => {}
                    Err(tungstenite::Error::Io(error)) => break error,
                    Err(error) => break io::Error::other(error),
                },
            }
        };
        if error.kind() == ErrorKind::WouldBlock { Ok(()) } else { Err(error) }
    }

    /// A bot says too little to fill the kernel's buffer.
    pub fn flush(&mut self, session: &mut Session) -> Outcome {
        let mut unsent = session.unsent();
        match self {
            Self::Tcp(socket) => socket.write_all(unsent)?,
            Self::Web(web) => {
                while let Some(message) = framing::take(&mut unsent, usize::MAX)? {
                    web.send(Message::binary(message.to_vec()))?;
                }
            }
        }
        session.mark_sent(session.unsent().len());
        Ok(())
    }
}
