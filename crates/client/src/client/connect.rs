//! The ways to connect.

use std::net::{SocketAddr, ToSocketAddrs};
use std::time::Instant;

use super::link::{Dialler, first_success};
use super::{Client, RESUME_TIMEOUT, TIMEOUT};
use crate::{Error, Session, inbox::Inbox};

/// # Connecting
impl Client {
    /// Connects to the first of `address`'s IP addresses that answers, IPv4 first. The others of its family count as
    /// nodes of the same cluster, as in [`connect_any`](Self::connect_any).
    pub fn connect(address: impl ToSocketAddrs) -> Result<Self, Error> {
        // A host with one address of each family, such as localhost, is one server.
        let (v4, v6): (Vec<_>, Vec<_>) = address.to_socket_addrs()?.partition(SocketAddr::is_ipv4);
        let families = [v4, v6].into_iter().filter(|family| !family.is_empty());
        Ok(first_success(families, |family| Self::open(family, None))?)
    }

    /// As [`connect`](Self::connect), over TLS. The server's certificate must be for `host`, and be vouched for by
    /// Mozilla's roots or, if `trusted_pem` is given, by its certificates alone.
    pub fn connect_tls(host: &str, port: u16, trusted_pem: Option<&str>) -> Result<Self, Error> {
        Self::connect_any([format!("tls://{host}:{port}")], trusted_pem)
    }

    /// Connects to the first of a cluster's nodes that answers. The login and any resume try the others too.
    ///
    /// Each is `HOST:PORT`, `tcp://HOST:PORT` or `tls://HOST:PORT`. `trusted_pem` is as in
    /// [`connect_tls`](Self::connect_tls).
    pub fn connect_any(
        addresses: impl IntoIterator<Item = impl ToString>,
        trusted_pem: Option<&str>,
    ) -> Result<Self, Error> {
        Ok(Self::open(addresses, trusted_pem)?)
    }

    /// The address that this client is connected to, or was last. It changes when the player moves to another node.
    pub fn server(&self) -> SocketAddr {
        self.server
    }

    fn open(addresses: impl IntoIterator<Item = impl ToString>, trusted_pem: Option<&str>) -> std::io::Result<Self> {
        let mut addresses: Vec<_> = addresses.into_iter().map(|address| address.to_string()).collect();
        let dialler = Dialler::new(trusted_pem);
        let dial = |(index, address): (usize, &String)| Ok((index, dialler.dial(address, TIMEOUT)?));
        let (index, link) = first_success(addresses.iter().enumerate(), dial)?;
        addresses.rotate_left(index);
        Ok(Self {
            dialler,
            server: link.peer,
            link: Some(link),
            outage: None,
            session: Session::with_addresses(addresses),
            inbox: Inbox::default(),
            match_request_id: None,
            game_version: String::new(),
            resume_timeout: RESUME_TIMEOUT,
            connected_at: Instant::now(),
            pinged_at: Instant::now(),
            unheard_since: None,
        })
    }
}
