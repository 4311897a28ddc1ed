use std::{io, net::SocketAddr, sync::Arc};

use mio::net::TcpListener;
use socket2::{Domain, Socket, Type};

use super::Site;

/// mio's own 128 would drop connections when a whole world logs in at once.
const BACKLOG: i32 = 4096;

/// A listener is a bound port, to be served by [`Net`](super::Net).
#[derive(Debug)]
pub struct Listener {
    pub(crate) socket: TcpListener,
    address: SocketAddr,
    pub(crate) site: Option<Arc<Site>>,
}

impl Listener {
    /// Listens for clients that put each message's length, as a varint, before it.
    pub fn tcp(address: SocketAddr) -> io::Result<Self> {
        let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
        // This lets a restart bind at once. On Windows it would instead let two servers share the port.
        socket.set_reuse_address(cfg!(unix))?;
        // Windows would not take IPv4 clients on `[::]`. A system that cannot may say so.
        if address.is_ipv6() {
            let _ = socket.set_only_v6(false);
        }
        socket.bind(&address.into())?;
        socket.listen(BACKLOG)?;
        socket.set_nonblocking(true)?;
        let socket = TcpListener::from_std(socket.into());
        Ok(Self { address: socket.local_addr()?, socket, site: None })
    }

    /// Listens for HTTP: WebSocket at `/ws`, and the site's pages.
    pub fn web(address: SocketAddr, site: Site) -> io::Result<Self> {
        Ok(Self { site: Some(Arc::new(site)), ..Self::tcp(address)? })
    }

    /// Returns the address really bound, which differs from the one asked for if that had port 0.
    pub fn address(&self) -> SocketAddr {
        self.address
    }
}
