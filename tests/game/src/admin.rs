//! Requests to a server's admin port.

use std::net::SocketAddr;

/// Returns the status and the body.
pub fn ask(admin: SocketAddr, method: &str, path: &str, body: &str) -> (u16, String) {
    sightgrid_test_kit::http(admin, &format!("{method} {path}"), "", body)
}

/// The sum of the series whose lines start with `sightgrid_` and then `series`.
pub fn metric(admin: SocketAddr, series: &str) -> u64 {
    let (text, start) = (ask(admin, "GET", "/metrics", "").1, format!("sightgrid_{series}"));
    let lines = text.lines().filter(|line| line.strip_prefix(&start).is_some_and(|rest| rest.starts_with([' ', '{'])));
    lines.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap() as u64).sum()
}
