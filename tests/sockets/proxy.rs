//! The tests play the proxy, from loopback. The addresses that they forward are only ever text in a header.

use std::{
    io::{Read, Write},
    net::{SocketAddr, TcpStream},
};

use crate::{secure::*, support::*};

const ONE_EACH: &str = "server.login_timeout = 600\nlimits = { connections_per_address = 1, exempt_addresses = [] }\n";
const TRUSTED: &str = "proxy.addresses = ['127.0.0.1', '198.51.100.0/24']\n";
const UNTRUSTED: &str = "proxy.addresses = ['198.51.100.0/24']\n";
const PROTOCOL: &str = "proxy.protocol = true\n";

fn host(keys: &[&str]) -> Host {
    Host::start(&keys.concat())
}

pub fn v1(client: &str) -> Vec<u8> {
    let (family, server) = if client.contains(':') { (6, "2001:db8::1") } else { (4, "203.0.113.1") };
    format!("PROXY TCP{family} {client} {server} 4000 7777\r\n").into()
}

/// From port 4000, with a long field of padding.
pub fn v2(client: [u8; 4]) -> Vec<u8> {
    let body = [&client[..], &[203, 0, 113, 1, 15, 160, 30, 97], &[4, 4, 0], &[0; 1024]].concat();
    [&b"\r\n\r\n\0\r\nQUIT\n\x21\x11"[..], &(body.len() as u16).to_be_bytes(), &body].concat()
}

fn upgrade(stream: &mut (impl Read + Write), forwarded: &[&str]) -> String {
    let headers: String = forwarded.iter().map(|list| format!("x-forwarded-for: {list}\r\n")).collect();
    let request = format!(
        "GET /ws HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n{headers}\
         Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: a2V5\r\n\r\n"
    );
    let mut status = [0; 12];
    match stream.write_all(request.as_bytes()).and_then(|()| stream.read_exact(&mut status)) {
        Ok(()) => String::from_utf8_lossy(&status[9..]).into(),
        Err(_) => "closed".into(),
    }
}

/// The log names the peer of a connection that breaks the rules.
fn assert_known_as(host: &Host, socket: &mut TcpStream, peer: &str) {
    socket.write_all(&[0xff; 16]).unwrap();
    eventually(|| host.log().contains(&format!("disconnected {peer}")));
}

#[test]
fn a_proxy_header_of_either_version_gives_the_address_that_is_counted() {
    let host = host(&[ONE_EACH, TRUSTED, PROTOCOL]);
    let health_check = b"\r\n\r\n\0\r\nQUIT\n\x20\0\0\0".to_vec();
    let mut sockets = Vec::new();
    for (header, is_first) in [
        (v1("192.0.2.1"), true),
        (v2([192, 0, 2, 2]), true),
        (v2([192, 0, 2, 1]), false),
        (v1("2001:db8:1::1"), true),
        (v1("2001:db8:1::2"), false),
        (health_check, true),
        (b"PROXY UNKNOWN\r\n".to_vec(), false),
    ] {
        let mut socket = dial(host.tcp, &header);
        assert_eq!(is_answered(&mut socket), is_first, "{header:?}");
        sockets.push(socket);
    }
    assert_known_as(&host, &mut sockets[1], "192.0.2.2:4000");
    drop(sockets);
    eventually(|| is_answered(&mut dial(host.tcp, &v1("192.0.2.1"))));
}

#[test]
fn a_proxy_header_may_come_in_pieces_or_with_the_first_message() {
    let host = host(&[TRUSTED, PROTOCOL]);
    for header in [v1("192.0.2.1"), v2([192, 0, 2, 1])] {
        let bytes = [header, frame(7, ping())].concat();
        for piece in [1, bytes.len()] {
            let mut socket = dial(host.tcp, b"");
            bytes.chunks(piece).for_each(|piece| socket.write_all(piece).unwrap());
            assert_eq!(hear(&mut socket).unwrap().0, 7);
        }
    }
}

#[test]
fn a_proxy_header_comes_before_tls_on_both_ports() {
    let host = host(&[ONE_EACH, TRUSTED, PROTOCOL, TLS]);
    let through = |address: SocketAddr, client| host.identity.over(dial(address, &v1(client)));
    let (mut ann, mut bob) = (through(host.tcp, "192.0.2.1"), through(host.web, "192.0.2.2"));
    assert!(is_answered(&mut ann));
    assert_eq!(upgrade(&mut bob, &["192.0.2.1"]), "101", "what the client itself forwards is ignored");
    assert!(!is_answered(&mut through(host.tcp, "192.0.2.2")));
}

#[test]
fn a_proxy_that_sends_no_header_is_closed() {
    let patient = host(&["server.login_timeout = 600\n", TRUSTED, PROTOCOL]);
    let overlong = [format!("PROXY UNKNOWN {:92}\r\n", "").into(), frame(1, ping())].concat();
    for first in
        [&frame(1, ping())[..], &overlong, b"GET / HTTP/1.1\r\n\r\n", b"PROXY TCP4 nonsense 1 2 3\r\n", &[b'P'; 200]]
    {
        assert!(until_closed(dial(patient.tcp, first)).is_empty() && until_closed(dial(patient.web, first)).is_empty());
    }
    let hasty = host(&["server.login_timeout = 0.2\n", TRUSTED, PROTOCOL]);
    assert!(until_closed(dial(hasty.tcp, b"PROXY TCP4 ")).is_empty());
}

#[test]
fn the_last_forwarded_address_that_is_no_proxy_is_counted() {
    let host = host(&[ONE_EACH, TRUSTED]);
    let mut sockets = Vec::new();
    for (forwarded, status) in [
        (&["192.0.2.9, 192.0.2.1, 198.51.100.7"][..], "101"),
        (&["192.0.2.1"], "429"),
        (&["192.0.2.8", "192.0.2.1:4000", "198.51.100.7"], "429"),
        (&["::ffff:192.0.2.1"], "429"),
        (&["192.0.2.1,192.0.2.9"], "101"),
        (&["[2001:db8::1]:4000"], "101"),
        (&["2001:db8::2"], "429"),
        (&[], "101"),
        (&["192.0.2.3, unknown"], "429"),
    ] {
        let mut socket = dial(host.web, b"");
        assert_eq!(upgrade(&mut socket, forwarded), status, "{forwarded:?}");
        sockets.push(socket);
    }
    assert_known_as(&host, &mut sockets[0], "192.0.2.1:0");
    drop(sockets);
    eventually(|| upgrade(&mut dial(host.web, b""), &["192.0.2.1"]) == "101");
}

#[test]
fn nobody_else_is_believed() {
    let host = host(&[ONE_EACH, UNTRUSTED, PROTOCOL]);
    let mut socket = dial(host.web, b"");
    assert_eq!(upgrade(&mut socket, &["192.0.2.1"]), "101");
    assert_eq!(upgrade(&mut dial(host.web, b""), &["192.0.2.2"]), "closed");
    assert!(!is_answered(&mut dial(host.tcp, &v1("192.0.2.3"))));
    assert_known_as(&host, &mut socket, "127.0.0.1:");
}

#[test]
fn the_protocol_without_a_proxy_is_a_mistake() {
    let output = sightgrid("check", &Identity::new().folder(PROTOCOL)).output().unwrap();
    assert!(String::from_utf8(output.stderr).unwrap().contains(":3: `protocol` needs `addresses`"));
}
