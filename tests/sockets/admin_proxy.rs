//! The tests play a load balancer, from loopback. The addresses that they forward are only ever text in a header.

use std::io::{Read, Write};

use sightgrid::Running;

use crate::{
    admin_support::*,
    proxy::{v1, v2},
    secure::dial,
    support::*,
};

const TRUSTED: &str = "proxy = { addresses = ['127.0.0.1'], protocol = true }\n";
const TOKEN: &str = "server.admin_token = 'a-token-for-this-test'\n";
const HOST: &str = "Host: localhost\r\n";

fn status(server: &Running, preamble: &[u8], request: &str, headers: &str) -> u16 {
    let mut socket = dial(server.admin().unwrap(), b"");
    for piece in preamble.chunks(7) {
        socket.write_all(piece).unwrap();
    }
    socket.write_all(format!("{request} HTTP/1.0\r\n{headers}\r\n").as_bytes()).unwrap();
    let mut line = [0; 12];
    socket.read_exact(&mut line).unwrap();
    str::from_utf8(&line[9..]).unwrap().parse().unwrap()
}

#[test]
fn a_health_check_passes_with_either_header_or_none() {
    let server = serve(&[ADMIN, TRUSTED].concat(), "");
    let local = b"\r\n\r\n\0\r\nQUIT\n\x20\0\0\0".to_vec();
    for preamble in [v1("192.0.2.1"), v2([192, 0, 2, 1]), local, b"PROXY UNKNOWN\r\n".to_vec(), Vec::new()] {
        assert_eq!(status(&server, &preamble, "GET /healthz", HOST), 200);
        assert_eq!(status(&server, &preamble, "GET /readyz", ""), 200);
        let request = [&preamble[..], b"GET /readyz HTTP/1.0\r\n\r\n"].concat();
        let mut response = String::new();
        dial(server.admin().unwrap(), &request).read_to_string(&mut response).unwrap();
        assert!(response.ends_with("ok\n"), "{response}");
    }
    post(&server, "/api/announce", serde_json::json!({ "text": "It begins with a P, as a header does" }));
}

#[test]
fn a_header_is_no_way_round_the_token_or_the_host() {
    let server = serve(&[ADMIN, TRUSTED, TOKEN].concat(), "");
    let bearer = "Authorization: Bearer a-token-for-this-test\r\n";
    for header in [v1("127.0.0.1"), v2([192, 0, 2, 1])] {
        assert_eq!(status(&server, &header, "GET /api/server", HOST), 401);
        assert_eq!(status(&server, &header, "GET /api/server", bearer), 403);
        assert_eq!(status(&server, &header, "GET /api/server", &[HOST, bearer].concat()), 200);
    }
}

#[test]
fn a_header_does_not_open_a_port_without_a_token_to_other_machines() {
    let server = serve(&[ADMIN, TRUSTED].concat(), "");
    assert_eq!(status(&server, &v1("192.0.2.1"), "GET /api/server", HOST), 403);
    assert_eq!(status(&server, &v1("127.0.0.1"), "GET /api/server", HOST), 200);
}

#[test]
fn a_header_from_anyone_but_a_proxy_is_refused() {
    let server = serve(&[ADMIN, "proxy = { addresses = ['198.51.100.0/24'], protocol = true }"].concat(), "");
    let mut line = [0; 12];
    dial(server.admin().unwrap(), &v1("192.0.2.1")).read_exact(&mut line).unwrap();
    assert_eq!(&line[9..], b"400");
}
