//! Learning a client's address from a proxy that is trusted.

use std::{
    io::{self, ErrorKind, Read},
    net::{IpAddr, SocketAddr},
};

use httparse::Header;
use ipnet::IpNet;
use mio::net::TcpStream;
use proxy_header::{Error, ParseConfig, ProxyHeader};

/// This is the format's limit, which the parser applies only to a header that has come in pieces.
const MAX_TEXT_HEADER: usize = 107;

#[derive(Clone, Debug, Default)]
pub struct Proxies {
    pub addresses: Vec<IpNet>,
    /// Their connections begin with a PROXY protocol header.
    pub protocol: bool,
}

impl Proxies {
    pub(crate) fn include(&self, peer: SocketAddr) -> bool {
        self.addresses.iter().any(|net| net.contains(&peer.ip().to_canonical()))
    }

    /// Returns whether a PROXY header from `peer` is believed.
    pub fn speaks_protocol(&self, peer: SocketAddr) -> bool {
        self.protocol && self.include(peer)
    }

    /// Follows `X-Forwarded-For` back from `peer`, for as long as each hop is one whose word counts.
    pub(crate) fn client_behind(&self, mut peer: SocketAddr, headers: &[Header<'_>]) -> SocketAddr {
        let lists = headers.iter().filter(|header| header.name.eq_ignore_ascii_case("X-Forwarded-For"));
        let mut hops = lists.flat_map(|list| list.value.split(|&byte| byte == b',')).rev().map(parse_hop);
        while self.include(peer)
            && let Some(Some(hop)) = hops.next()
        {
            peer = hop;
        }
        peer
    }
}

/// A preamble is what a connection's first bytes turn out to be.
pub enum Preamble {
    /// They are a PROXY header. A proxy's own health check names no client.
    Header {
        client: Option<SocketAddr>,
        length: usize,
    },
    /// They may be the start of a header, which the format keeps to 64 KiB.
    Incomplete,
    Other,
}

impl Preamble {
    pub fn parse(bytes: &[u8]) -> Self {
        match ProxyHeader::parse(bytes, ParseConfig::default()) {
            Ok((header, length)) if bytes[0] != b'P' || length <= MAX_TEXT_HEADER => {
                Self::Header { client: header.proxied_address().map(|addresses| addresses.source), length }
            }
            Err(Error::BufferTooShort) => Self::Incomplete,
            _ => Self::Other,
        }
    }
}

/// Some proxies add the port.
fn parse_hop(entry: &[u8]) -> Option<SocketAddr> {
    let entry = str::from_utf8(entry.trim_ascii()).ok()?;
    entry.parse().ok().or_else(|| Some((entry.trim_matches(['[', ']']).parse::<IpAddr>().ok()?, 0).into()))
}

/// Takes a PROXY header from the socket, and not a byte more. `WouldBlock` means that only `so_far` has come.
pub fn read_header(socket: &mut TcpStream, so_far: &mut Vec<u8>) -> io::Result<Option<SocketAddr>> {
    let mut buffer = [0; 512];
    loop {
        let taken = so_far.len();
        let size = socket.peek(&mut buffer)?;
        if size == 0 {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        so_far.extend_from_slice(&buffer[..size]);
        match Preamble::parse(so_far) {
            Preamble::Header { client, length } => {
                socket.read_exact(&mut buffer[..length.saturating_sub(taken)])?;
                return Ok(client);
            }
            Preamble::Incomplete => socket.read_exact(&mut buffer[..size])?,
            Preamble::Other => {
                return Err(io::Error::new(ErrorKind::InvalidData, "it did not begin with a PROXY header"));
            }
        }
    }
}
