//! The kinds of value that a key can take.

use std::{
    net::{IpAddr, SocketAddr, ToSocketAddrs},
    ops::RangeInclusive,
    time::Duration,
};

use ipnet::IpNet;
use toml::Value;

/// Gives the value, or the rest of a sentence that starts with its key.
pub(super) trait Reading<T>: Fn(&Value) -> Result<T, String> {}

impl<T, F: Fn(&Value) -> Result<T, String>> Reading<T> for F {}

fn must_be(expected: &str, value: &Value) -> String {
    let shown: String = value.to_string().replace('\n', " ").chars().take(60).collect();
    format!("must be {expected}, not {shown}")
}

fn as_number(value: &Value) -> Option<f64> {
    value.as_float().or(value.as_integer().map(|whole| whole as f64)).filter(|number| number.is_finite())
}

pub(super) fn number(range: RangeInclusive<f64>) -> impl Reading<f64> {
    move |value: &Value| {
        let expected = || must_be(&format!("a number from {} to {}", range.start(), range.end()), value);
        as_number(value).filter(|number| range.contains(number)).ok_or_else(expected)
    }
}

pub(super) fn whole(range: RangeInclusive<u32>) -> impl Reading<u32> {
    move |value: &Value| {
        let expected = || must_be(&format!("a whole number from {} to {}", range.start(), range.end()), value);
        value.as_integer().and_then(|n| u32::try_from(n).ok()).filter(|n| range.contains(n)).ok_or_else(expected)
    }
}

pub(super) fn seconds(value: &Value) -> Result<Duration, String> {
    number(0.001..=1e9)(value).map(Duration::from_secs_f64)
}

pub(super) fn flag(value: &Value) -> Result<bool, String> {
    value.as_bool().ok_or_else(|| must_be("true or false", value))
}

pub(super) fn text(value: &Value) -> Result<String, String> {
    value.as_str().map(String::from).ok_or_else(|| must_be("text in quotes", value))
}

pub(super) fn folder(value: &Value) -> Result<String, String> {
    let path = value.as_str().filter(|path| !path.is_empty());
    path.map(String::from).ok_or_else(|| must_be("a folder's path in quotes", value))
}

pub(super) fn one_of(choices: &[&str]) -> impl Reading<String> {
    |value: &Value| match text(value)? {
        choice if choices.contains(&choice.as_str()) => Ok(choice),
        wrong => Err(format!("cannot be {wrong:?}: {}", super::section::suggest(&wrong, choices))),
    }
}

pub(super) fn list<T>(item: impl Reading<T>) -> impl Reading<Vec<T>> {
    move |value: &Value| {
        let items = value.as_array().ok_or_else(|| must_be("a list in brackets", value))?;
        items.iter().zip(1..).map(|(value, n)| item(value).map_err(|problem| format!("item {n} {problem}"))).collect()
    }
}

/// `shape` shows the axes, such as `[x, z]`.
pub(super) fn point<const AXES: usize>(shape: &str) -> impl Reading<[f64; AXES]> {
    |value: &Value| {
        let numbers = value.as_array().and_then(|items| items.iter().map(as_number).collect::<Option<Vec<_>>>());
        numbers.and_then(|numbers| numbers.try_into().ok()).ok_or_else(|| must_be(shape, value))
    }
}

pub(super) fn address(value: &Value) -> Result<SocketAddr, String> {
    let wrong = || must_be("\"host:port\", such as \"127.0.0.1:7777\"", value);
    let resolved =
        value.as_str().ok_or_else(wrong)?.to_socket_addrs().map_err(|error| format!("{} ({error})", wrong()))?;
    resolved.min_by_key(SocketAddr::is_ipv6).ok_or_else(wrong)
}

pub(super) fn network(value: &Value) -> Result<IpNet, String> {
    let parse = |text: &str| text.parse().ok().or_else(|| text.parse::<IpAddr>().ok().map(IpNet::from));
    value.as_str().and_then(parse).ok_or_else(|| must_be("an IP address, or a network such as \"10.0.0.0/8\"", value))
}

/// As a browser would send it.
pub(super) fn origin(value: &Value) -> Result<String, String> {
    let wrong = || must_be("a scheme and a host with no path, such as \"https://example.com\"", value);
    let origin = value.as_str().ok_or_else(wrong)?.trim_end_matches('/').to_ascii_lowercase();
    let (scheme, host) = origin.split_once("://").ok_or_else(wrong)?;
    if host.is_empty() || host.contains(['/', '*', ' ']) || !host.is_ascii() {
        return Err(wrong());
    }
    let usual_port = if scheme == "https" { ":443" } else { ":80" };
    Ok(origin.strip_suffix(usual_port).unwrap_or(&origin).into())
}

pub(super) fn table(value: &Value) -> Result<Value, String> {
    value.is_table().then(|| value.clone()).ok_or_else(|| must_be("a table", value))
}
