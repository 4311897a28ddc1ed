use std::{
    io::{Read, Write},
    net::{SocketAddr, TcpStream},
};

use serde_json::Value;
use sightgrid::Running;

use crate::support::*;

pub const ADMIN: &str = "server.admin = '127.0.0.1:0'\n";

/// `headers` are whole lines, and may replace the Host.
pub fn http(address: SocketAddr, request: &str, headers: &str, body: &str) -> (u16, String) {
    let mut socket = TcpStream::connect(address).unwrap();
    socket.set_read_timeout(Some(TIMEOUT)).unwrap();
    let host = if headers.contains("Host:") { String::new() } else { format!("Host: {address}\r\n") };
    let head = format!("{request} HTTP/1.1\r\n{host}{headers}Connection: close\r\nContent-Length: {}", body.len());
    socket.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).unwrap();
    let mut response = Vec::new();
    // A refusal can leave the body unread, which resets the connection after the answer.
    let _ = socket.read_to_end(&mut response);
    let response = String::from_utf8(response).unwrap();
    (response[9..12].parse().unwrap(), response.split_once("\r\n\r\n").unwrap().1.into())
}

pub fn call(server: &Running, request: &str, body: &str) -> (u16, String) {
    http(server.admin().unwrap(), request, "", body)
}

pub fn get(server: &Running, path: &str) -> Value {
    let (status, body) = call(server, &format!("GET {path}"), "");
    assert_eq!(status, 200, "{body}");
    serde_json::from_str(&body).unwrap()
}

pub fn post(server: &Running, path: &str, body: Value) {
    assert_eq!(call(server, &format!("POST {path}"), &body.to_string()), (200, "{}\n".into()));
}

pub fn id_of(server: &Running, name: &str) -> u64 {
    let all = get(server, "/api/zones/field/entities");
    all["entities"].as_array().unwrap().iter().find(|entity| entity["name"] == name).unwrap()["id"].as_u64().unwrap()
}

pub fn metric(server: &Running, name: &str) -> f64 {
    let (_, text) = call(server, "GET /metrics", "");
    let value = text.lines().find_map(|line| line.strip_prefix(&format!("sightgrid_{name} ")));
    value.unwrap_or_else(|| panic!("no {name} in {text}")).parse().unwrap()
}
