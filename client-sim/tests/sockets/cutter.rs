//! A proxy whose links fail.

use std::io::{self, Read};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::thread;

use sightgrid_sim::protocol::server_message::Body;

use crate::proxy;

/// Passes on only so many bytes of each connection, to the server and from it, as `budgets` says. Then it cuts it.
///
/// It serves one connection at a time, so that the login of a link that was cut cannot overtake a later one.
pub fn cutting(server: SocketAddr, mut budgets: impl FnMut() -> [u64; 2] + Send + 'static) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let Ok(upstream) = TcpStream::connect(server) else { return };
            let [up, down] = budgets();
            let relay = |from: &TcpStream, mut to: &TcpStream, budget| {
                let _ = to.set_nodelay(true);
                let _ = io::copy(&mut from.take(budget), &mut to);
                let _ = (client.shutdown(Shutdown::Both), upstream.shutdown(Shutdown::Write));
            };
            thread::scope(|scope| {
                scope.spawn(|| relay(&client, &upstream, up));
                relay(&upstream, &client, down);
            });
            let _ = io::copy(&mut &upstream, &mut io::sink());
        }
    });
    address
}

/// Passes on the server's messages, except that it cuts the link in place of each one that `is_fatal` picks.
///
/// It too serves one connection at a time.
pub fn cutting_at(server: SocketAddr, mut is_fatal: impl FnMut(&Body) -> bool + Send + 'static) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let Ok(upstream) = TcpStream::connect(server) else { return };
            thread::scope(|scope| {
                scope.spawn(|| {
                    let _ = io::copy(&mut &client, &mut &upstream);
                    let _ = upstream.shutdown(Shutdown::Write);
                });
                let _ = proxy::relay(&upstream, &client, |body| !is_fatal(body));
                let _ = client.shutdown(Shutdown::Both);
            });
            let _ = io::copy(&mut &upstream, &mut io::sink());
        }
    });
    address
}
