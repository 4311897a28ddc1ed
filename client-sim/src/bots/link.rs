//! A session on a non-blocking socket.

use std::io::{self, ErrorKind, Read, Write};
use std::net::SocketAddr;

use mio::{Interest, Registry, Token, net::TcpStream};
use sightgrid_sim::{Error, Notification, Session};
use socket2::{Domain, Socket, Type};

/// With the usual buffer, the kernel would absorb a stall and the server would never notice it.
const SMALL_RECEIVE_BUFFER: usize = 4096;
/// One busy socket must not hold up the other bots.
const READS_IN_A_TURN: usize = 8;

pub struct Link {
    pub session: Session,
    stream: TcpStream,
    connected: bool,
    /// Readiness is reported only once, so it is remembered until the socket is drained.
    readable: bool,
}

impl Link {
    pub fn open(server: SocketAddr, small_buffer: bool, registry: &Registry, token: Token) -> io::Result<Self> {
        let socket = Socket::new(Domain::for_address(server), Type::STREAM, None)?;
        socket.set_nonblocking(true)?;
        socket.set_tcp_nodelay(true)?;
        if small_buffer {
            socket.set_recv_buffer_size(SMALL_RECEIVE_BUFFER)?;
        }
        if let Err(error) = socket.connect(&server.into())
            && error.kind() != ErrorKind::WouldBlock
            && error.raw_os_error() != Some(libc::EINPROGRESS)
        {
            return Err(error);
        }
        let mut stream = TcpStream::from_std(socket.into());
        registry.register(&mut stream, token, Interest::READABLE | Interest::WRITABLE)?;
        Ok(Self { session: Session::new(), stream, connected: false, readable: false })
    }

    pub fn on_ready(&mut self) -> io::Result<()> {
        if !self.connected {
            self.stream.take_error()?.map_or(Ok(()), Err)?;
            self.connected = self.stream.peer_addr().is_ok();
        }
        self.readable = self.connected;
        Ok(())
    }

    /// Returns how many bytes were read.
    pub fn read(&mut self, buffer: &mut [u8], mut notify: impl FnMut(Notification)) -> Result<usize, Error> {
        let mut total = 0;
        for _ in 0..READS_IN_A_TURN {
            if !self.readable {
                break;
            }
            match self.stream.read(buffer) {
                Ok(0) => return Err(io::Error::other("the server closed the connection without a reason").into()),
                Ok(count) => {
                    total += count;
                    self.session.receive(&buffer[..count], &mut notify)?;
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => self.readable = false,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(total)
    }

    /// What does not fit stays in the session for the next call.
    pub fn flush(&mut self) -> io::Result<()> {
        if self.connected && !self.session.unsent().is_empty() {
            match self.stream.write(self.session.unsent()) {
                Ok(count) => self.session.mark_sent(count),
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}
