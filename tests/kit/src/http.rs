use std::{
    io::{Read, Write},
    net::{SocketAddr, TcpStream},
};

use crate::TIMEOUT;

/// Sends a request such as `GET /metrics`, and returns the status and the body.
///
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
