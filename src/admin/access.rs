//! Who may use the admin port, and who has.

use std::net::{IpAddr, SocketAddr};

use hyper::{HeaderMap, StatusCode, Uri, header, http::uri::Authority};
use percent_encoding::percent_decode;
use sightgrid_support::crypto::sha256;
use subtle::ConstantTimeEq;

use super::failure::{Failure, Outcome};
use crate::config::AdminSettings;

/// A page on another site can point its own name at this machine, but cannot make a browser lie about that name.
pub(super) fn check_site(settings: &AdminSettings, headers: &HeaderMap) -> Outcome<()> {
    let is_listed = |site: &Authority| settings.hosts.contains(&site.host().to_ascii_lowercase());
    let Some(host) = headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok()) else {
        return forbid("the request needs a valid Host header".into());
    };
    let name = host.host();
    let is_address = name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
    if !is_address && !name.eq_ignore_ascii_case("localhost") && !is_listed(&host) {
        return forbid(format!("the Host {name:?} is not among `admin_hosts` under [server]"));
    }
    let Some(origin) = headers.get(header::ORIGIN) else { return Ok(()) };
    match Uri::try_from(origin.as_bytes()).ok().as_ref().and_then(Uri::authority) {
        Some(site) if *site == host || is_listed(site) => Ok(()),
        _ => forbid(format!("the Origin {origin:?} is another site, and not among `admin_hosts` under [server]")),
    }
}

pub(super) fn check_token(settings: &AdminSettings, headers: &HeaderMap, peer: SocketAddr) -> Outcome<()> {
    let Some(token) = &settings.token else {
        // The port is on loopback then, so only a PROXY header can name another machine.
        if peer.ip().to_canonical().is_loopback() {
            return Ok(());
        }
        return forbid("a caller on another machine needs `admin_token` under [server]".into());
    };
    let given = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let problem = match given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) {
        // Hashing first hides the length too.
        Some((_, given)) if sha256(given.trim()).ct_eq(&sha256(token)).into() => return Ok(()),
        Some(_) => "the token is wrong",
        None => "send the server's `admin_token` as `Authorization: Bearer TOKEN`",
    };
    Err(Failure(StatusCode::UNAUTHORIZED, problem.into()))
}

fn forbid(problem: String) -> Outcome<()> {
    Err(Failure(StatusCode::FORBIDDEN, problem))
}

/// For the log.
pub(super) fn caller(peer: SocketAddr, headers: &HeaderMap) -> String {
    let claim = |word: &str, name: &str| {
        let text: String =
            percent_decode(headers.get(name)?.as_bytes()).decode_utf8_lossy().chars().take(100).collect();
        Some(format!(" {word} {text:?}"))
    };
    [Some(peer.to_string()), claim("for", "x-forwarded-for"), claim("as", "x-operator")].into_iter().flatten().collect()
}
