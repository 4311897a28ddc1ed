use std::net::{SocketAddr, TcpListener, UdpSocket};

/// A `Port` is a TCP port that stays free while nothing listens on it, so that a server can come back to it.
///
/// It is below those that the kernel hands out. Holding the UDP port of the same number keeps other tests off it.
pub struct Port(UdpSocket);

impl Port {
    pub fn reserve() -> Self {
        let attempt = |_| {
            let address = ("127.0.0.1", rand::random_range(10_000..20_000));
            UdpSocket::bind(address).ok().filter(|_| TcpListener::bind(address).is_ok())
        };
        Self((0..1000).find_map(attempt).expect("a free port"))
    }

    pub fn address(&self) -> SocketAddr {
        self.0.local_addr().unwrap()
    }
}
