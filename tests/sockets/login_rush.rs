//! Logins from many addresses at once. Linux has all of 127.0.0.0/8 on loopback.

use std::{
    net::{Ipv4Addr, SocketAddr},
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    thread,
    time::Duration,
};

use sightgrid::protocol::error::Code;
use socket2::{Domain, Socket, Type};

use crate::support::*;

/// The server's first word, unless it hangs up without one.
fn log_in_from(source: Ipv4Addr, server: SocketAddr, name: &str) -> Option<Say> {
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    socket.bind(&SocketAddr::from((source, 0)).into()).ok()?;
    socket.connect(&server.into()).ok()?;
    sightgrid_test_kit::peer::Peer::over(socket.into()).ok()?.ask(password(name, "pw", false)).ok()
}

struct StopOnDrop<'a>(&'a AtomicBool);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

#[test]
fn addresses_that_log_in_again_and_again_shut_nobody_else_out() {
    let server = serve("limits.exempt_addresses = []", "");
    let tcp = server.tcp();
    for name in ["ann", "eve"] {
        try_login(tcp, password(name, "pw", true)).unwrap();
    }
    // With eight logins each, they want twice the places that the queue has.
    let loopers = 16 * thread::available_parallelism().unwrap().get().div_ceil(2) as u32;
    let (is_over, refusals) = (&AtomicBool::new(false), &AtomicUsize::new(0));
    thread::scope(|scope| {
        let _stop = StopOnDrop(is_over);
        for connection in 0..loopers * 8 {
            let source = Ipv4Addr::from_bits(Ipv4Addr::new(127, 1, 0, 1).to_bits() + connection / 8);
            scope.spawn(move || {
                while !is_over.load(Relaxed) {
                    if matches!(log_in_from(source, tcp, "eve"), Some(Say::Error(it)) if it.code() == Code::Unavailable)
                    {
                        refusals.fetch_add(1, Relaxed);
                        thread::sleep(Duration::from_millis(50));
                    }
                }
            });
        }
        eventually(|| refusals.load(Relaxed) > 16 * loopers as usize);
        for attempt in 0..12 {
            let answer = log_in_from(Ipv4Addr::new(127, 2, 0, 1 + attempt / 2), tcp, "ann");
            assert!(matches!(answer, Some(Say::LoggedIn(_))), "attempt {attempt}: {answer:?}");
        }
    });
}
