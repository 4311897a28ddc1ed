//! Where PostgreSQL is, and how far to trust what answers there.

use std::{error::Error as _, io, path::Path, slice};

use percent_encoding::percent_decode_str;
use rustls::pki_types::CertificateDer;
use sightgrid_support::pem;
use tokio::time::timeout;
use tokio_postgres::{
    Client, Config, Error, NoTls,
    config::{SslMode, TargetSessionAttrs},
    error::SqlState,
};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{
    StoreError, TIMEOUT,
    tls::{self, Verification},
};

const INVALID: &str = "is not a valid postgres:// URL, with any password percent-encoded";

#[derive(Clone)]
pub struct PostgresUrl {
    pub(crate) config: Config,
    /// A URL with several hosts is also parsed for each by itself. The driver would wait for ever on one that hangs.
    each_host: Vec<Config>,
    tls: MakeRustlsConnect,
}

impl PostgresUrl {
    /// No error here repeats the URL, which may hold a password.
    pub fn parse(url: &str, folder: &Path) -> Result<Self, String> {
        // As the driver does, this takes all before the first `@` for the user and the password.
        let host = url.find('@').unwrap_or(0);
        let (base, query) = url[host..].find('?').map_or((url, ""), |at| (&url[..host + at], &url[host + at + 1..]));
        let mut options = Vec::new();
        let mut authority_file = None;
        let mut checks_name = true;
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
            match key {
                "sslrootcert" => authority_file = Some(percent_decode_str(value).decode_utf8_lossy()),
                "sslmode" => checks_name = value != "verify-ca",
                _ => {}
            }
            if let Some(option) = driver_option(key, value) {
                options.push(option);
            }
        }
        base.parse::<Config>().map_err(|_| INVALID)?;
        let options = options.join("&");
        let config = parse_config(base, &options).map_err(|error| match error.source() {
            // With a second `@`, what looks like an option may be a part of the password.
            Some(cause) if !query.contains('@') => format!("is a postgres:// URL with an {cause}"),
            _ => INVALID.into(),
        })?;
        let mut each_host = Vec::new();
        if config.get_hosts().len() > 1 && config.get_hostaddrs().is_empty() {
            for base in split_hosts(base) {
                each_host.push(parse_config(&base, &options).map_err(|_| INVALID)?);
            }
        }
        let verification = match (config.get_ssl_mode(), authority_file.as_deref()) {
            // Anyone can get a certificate for some name from the system's authorities, so the name is always checked.
            (SslMode::Require, None | Some("system")) => {
                Verification::AuthorityAndName(rustls_native_certs::load_native_certs().certs)
            }
            (SslMode::Require, Some(file)) if checks_name => {
                Verification::AuthorityAndName(read_authorities(&folder.join(file))?)
            }
            (SslMode::Require, Some(file)) => Verification::Authority(read_authorities(&folder.join(file))?),
            (_, Some(_)) => return Err("has `sslrootcert`, which needs `sslmode=verify-full`".into()),
            (_, None) => Verification::None,
        };
        Ok(Self { config, each_host, tls: tls::connector(verification) })
    }

    pub(crate) fn database(&self) -> &str {
        self.config.get_dbname().unwrap_or_default()
    }

    /// Connects to the host that takes writes. If none does, a replica still serves for a backup.
    pub(super) async fn connect(&self) -> Result<Client, StoreError> {
        let hosts = if self.each_host.is_empty() { slice::from_ref(&self.config) } else { &self.each_host };
        let host_timeout = TIMEOUT / hosts.len() as u32;
        let mut replica = None;
        let mut failures = Vec::new();
        for host in hosts {
            match timeout(host_timeout, self.connect_with(host.clone())).await {
                Ok(Ok(client)) => return Ok(client),
                Ok(Err(error)) if is_for_read_only(&error) => replica = Some(host.clone()),
                Ok(Err(error)) => failures.push(StoreError::from_driver(error).0),
                Err(_) => failures.push(format!("PostgreSQL did not answer in {host_timeout:?}")),
            }
        }
        let Some(mut replica) = replica else { return Err(StoreError(failures.join("; "))) };
        replica.target_session_attrs(TargetSessionAttrs::Any);
        self.connect_with(replica).await.map_err(StoreError::from_driver)
    }

    async fn connect_with(&self, mut config: Config) -> Result<Client, Error> {
        match config.connect(self.tls.clone()).await {
            // As in libpq, `prefer` goes on without TLS if the server offers it but it cannot be used.
            Err(error) if config.get_ssl_mode() == SslMode::Prefer && may_be_for_tls(&error) => {
                let client = config.ssl_mode(SslMode::Disable).connect(NoTls).await.map(drive)?;
                log::warn!(
                    "the connection to PostgreSQL is plain, since TLS failed: {}",
                    StoreError::from_driver(error)
                );
                Ok(client)
            }
            outcome => outcome.map(drive),
        }
    }
}

fn parse_config(base: &str, options: &str) -> Result<Config, Error> {
    let mut config: Config = format!("{base}?{options}").parse()?;
    // The timeout is for each address, so that a dead one leaves time for the next.
    config.connect_timeout(TIMEOUT / 3).keepalives_idle(TIMEOUT);
    if config.get_target_session_attrs() == TargetSessionAttrs::Any {
        config.target_session_attrs(TargetSessionAttrs::ReadWrite);
    }
    Ok(config)
}

/// Makes `postgres://ann@a/game` and `postgres://ann@b/game` of `postgres://ann@a,b/game`.
fn split_hosts(base: &str) -> Vec<String> {
    let start = base.find('@').or(base.find("//").map(|at| at + 1)).map_or(0, |at| at + 1);
    let (user, rest) = base.split_at(start);
    let (hosts, database) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    hosts.split(',').map(|host| format!("{user}{host}{database}")).collect()
}

/// Puts one of libpq's options as the driver knows it. `None` is for one that the driver need not hear of.
fn driver_option(key: &str, value: &str) -> Option<String> {
    let (key, value) = match (key, value) {
        ("sslmode", "verify-ca" | "verify-full") | ("ssl", "true") => ("sslmode", "require"),
        ("sslmode", "allow") => ("sslmode", "prefer"),
        ("target_session_attrs", "primary") => (key, "read-write"),
        ("keepalives_count", _) => ("keepalives_retries", value),
        ("sslrootcert" | "sslcompression" | "sslsni" | "client_encoding" | "fallback_application_name", _) => {
            return None;
        }
        ("gssencmode", "disable" | "prefer") => return None,
        // Supabase's URLs carry these for other drivers.
        ("supa" | "pgbouncer", _) => return None,
        other => other,
    };
    Some(format!("{key}={value}"))
}

/// This is how the driver says that a host does not meet `target_session_attrs`.
fn is_for_read_only(error: &Error) -> bool {
    let cause = error.source().and_then(|cause| cause.downcast_ref::<io::Error>());
    cause.is_some_and(|cause| cause.kind() == io::ErrorKind::PermissionDenied)
}

/// Returns whether the handshake failed, which the driver tells only in words, or `pg_hba.conf` has no line for the connection.
fn may_be_for_tls(error: &Error) -> bool {
    error.to_string().contains("TLS") || error.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION)
}

fn drive((client, connection): (Client, impl Future<Output = Result<(), Error>> + Send + 'static)) -> Client {
    tokio::spawn(async {
        connection.await.unwrap_or_else(|error| log::debug!("PostgreSQL's connection ended: {error}"))
    });
    client
}

fn read_authorities(file: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    pem::certificates(file).map_err(|problem| format!("has the `sslrootcert` {}: {problem}", file.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_may_look_like_a_query_and_is_never_quoted() {
        let url = PostgresUrl::parse("postgres://ann:a?sslmode=b@db/game?sslmode=verify-full", "".as_ref()).unwrap();
        assert_eq!(url.config.get_password(), Some(&b"a?sslmode=b"[..]));
        assert_eq!(url.config.get_ssl_mode(), SslMode::Require);
        for (query, expected) in [
            ("sslmode=sure", "invalid value for option `sslmode`"),
            ("hunter2=x@db/game", "not a valid"),
            ("sslrootcert=ca.pem", "needs `sslmode"),
            ("sslmode=require&sslrootcert=no%20such.pem", "no such.pem: No such file"),
            ("sslmode=require&sslrootcert=Cargo.toml", "not a PEM certificate"),
        ] {
            let error =
                PostgresUrl::parse(&format!("postgres://ann:hunter2@db/game?{query}"), "".as_ref()).err().unwrap();
            assert!(error.contains(expected) && !error.contains("hunter2"), "{error}");
        }
    }
}
