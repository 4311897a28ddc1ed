//! The PROXY header that a load balancer puts before its health checks, as before all that it sends.

use std::{io, net::SocketAddr};

use sightgrid_net::Preamble;
use tokio::{io::AsyncReadExt, net::TcpStream};

/// Returns the client that the header names, if any, and the bytes of HTTP that were read with it. The header is
/// optional, because a proxy's address may also be that of a scraper or of an operator.
pub(super) async fn read_header(socket: &mut TcpStream) -> io::Result<(Option<SocketAddr>, Vec<u8>)> {
    let mut bytes = Vec::new();
    loop {
        if socket.read_buf(&mut bytes).await? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        match Preamble::parse(&bytes) {
            Preamble::Header { client, length } => return Ok((client, bytes.split_off(length))),
            Preamble::Incomplete => {}
            Preamble::Other => return Ok((None, bytes)),
        }
    }
}
