//! For the fuzz targets: an event loop with no thread and no port.

use std::{
    io,
    net::{SocketAddr, TcpStream},
    os::{fd::OwnedFd, unix::net::UnixStream},
    sync::Arc,
    time::Duration,
};

use mio::Events;
use socket2::{Domain, Socket, Type};

use super::EventLoop;
pub use crate::proxy::read_header as read_proxy_header;
use crate::{
    Limits, Mailbox, Proxies, Service, Site, connection::Connection, counts::ConnectionCounts, framer::Framer,
    handshakes::Accepted, stream::Stream,
};

pub struct SteppedLoop<S: Service> {
    event_loop: EventLoop<S>,
    events: Events,
    pub mailbox: Mailbox<S::Mail>,
}

impl<S: Service> SteppedLoop<S> {
    pub fn new(lane: u16, service: S, limits: &Limits) -> io::Result<Self> {
        let event_loop = EventLoop::new(lane, service, limits)?;
        Ok(Self { mailbox: event_loop.mailbox.clone(), event_loop, events: Events::with_capacity(16) })
    }

    /// `socket` is one of a [`socket_pair`]. With a site it begins with HTTP, as if through one of the proxies.
    pub fn adopt(&mut self, socket: TcpStream, peer: SocketAddr, web: Option<(Site, Proxies)>) -> io::Result<()> {
        let links = &self.event_loop.links;
        let framer = web.map_or(Framer::Tcp, |(site, proxies)| Framer::Http {
            site: Arc::new(site),
            uncounted: Some(ConnectionCounts::new(&links.limits, proxies)),
        });
        // This socket takes the options that only TCP has.
        let unconnected = mio::net::TcpStream::from_std(Socket::new(Domain::IPV4, Type::STREAM, None)?.into());
        let accepted = Accepted { stream: Stream::new(unconnected, None)?, peer, framer, ticket: None };
        let mut connection = Connection::new(accepted, &links.limits, links.clock.now_ms)?;
        connection.stream.socket = mio::net::TcpStream::from_std(socket);
        self.event_loop.enrol(connection)
    }

    /// Runs one round. Returns whether it had anything to do.
    pub fn step(&mut self) -> bool {
        let had_work = self.event_loop.links.has_unfinished();
        self.event_loop.round(&mut self.events, &mut Vec::new(), Some(Duration::ZERO));
        had_work || !self.events.is_empty() || self.event_loop.links.has_unfinished()
    }
}

/// Returns Unix sockets that pass for TCP ones. Unlike on loopback, what is written has arrived when the write returns.
pub fn socket_pair() -> io::Result<[TcpStream; 2]> {
    let pair = <[UnixStream; 2]>::from(UnixStream::pair()?);
    pair.iter().try_for_each(|socket| socket.set_nonblocking(true))?;
    Ok(pair.map(|socket| OwnedFd::from(socket).into()))
}
