//! Makes a good server look like a broken one.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::thread;

use prost::Message;
use sightgrid_sim::protocol::{ServerMessage, framing, server_message::Body};

/// Listens on a free port, and passes everything that `server` says through `tamper`.
pub fn tampering(server: SocketAddr, tamper: fn(&mut Body)) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let Ok(upstream) = TcpStream::connect(server) else { return };
            thread::spawn(move || {
                thread::scope(|scope| {
                    scope.spawn(|| {
                        let _ = io::copy(&mut &client, &mut &upstream);
                        let _ = upstream.shutdown(Shutdown::Both);
                    });
                    let _ = relay(&upstream, &client, |body| {
                        tamper(body);
                        true
                    });
                    let _ = client.shutdown(Shutdown::Both);
                });
            });
        }
    });
    address
}

/// Passes on the server's messages until `may_pass` says no.
pub fn relay(mut from: &TcpStream, mut to: &TcpStream, mut may_pass: impl FnMut(&mut Body) -> bool) -> io::Result<()> {
    let (mut buffer, mut input) = ([0; 4096], Vec::new());
    while let count @ 1.. = from.read(&mut buffer)? {
        input.extend_from_slice(&buffer[..count]);
        let mut rest = &input[..];
        while let Some(frame) = framing::take(&mut rest, usize::MAX).unwrap() {
            let mut message = ServerMessage::decode(frame).unwrap();
            if !message.body.iter_mut().all(&mut may_pass) {
                return Ok(());
            }
            to.write_all(&message.encode_length_delimited_to_vec())?;
        }
        input = rest.to_vec();
    }
    Ok(())
}
