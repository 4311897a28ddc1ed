//! Requests to a server's admin port.

use std::{
    io::{Read, Write},
    net::{SocketAddr, TcpStream},
};

use crate::cluster::TIMEOUT;

/// The status and the body.
pub fn ask(admin: SocketAddr, method: &str, path: &str, body: &str) -> (u16, String) {
    let (mut stream, mut response) = (TcpStream::connect(admin).unwrap(), String::new());
    stream.set_read_timeout(Some(TIMEOUT)).unwrap();
    let headers = format!("Host: {admin}\r\nContent-Length: {}", body.len());
    stream.write_all(format!("{method} {path} HTTP/1.0\r\n{headers}\r\n\r\n{body}").as_bytes()).unwrap();
    stream.read_to_string(&mut response).unwrap();
    let (head, body) = response.split_once("\r\n\r\n").unwrap();
    (head.split(' ').nth(1).unwrap().parse().unwrap(), body.into())
}

/// The sum of the series whose lines start with `sightgrid_` and then `series`.
pub fn metric(admin: SocketAddr, series: &str) -> u64 {
    let (text, start) = (ask(admin, "GET", "/metrics", "").1, format!("sightgrid_{series}"));
    let lines = text.lines().filter(|line| line.strip_prefix(&start).is_some_and(|rest| rest.starts_with([' ', '{'])));
    lines.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap() as u64).sum()
}
