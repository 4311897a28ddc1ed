//! The keys of `[server]` for the admin port.

use std::net::{IpAddr, SocketAddr};

use toml::Value;

use super::{
    ConfigError, Section,
    accounts::secret,
    values::{address, list, text},
};

const MIN_TOKEN_LENGTH: usize = 16;

#[derive(Clone)]
pub(crate) struct AdminSettings {
    pub(crate) address: SocketAddr,
    pub(crate) token: Option<String>,
    /// In lower case. IP addresses and `localhost` need no place here.
    pub(crate) hosts: Vec<String>,
}

pub(super) fn read(section: &mut Section<'_>) -> Result<Option<AdminSettings>, ConfigError> {
    let given = secret(section.folder());
    let place = section.optional("admin", |value: &Value| Ok((address(value)?, text(value)?)))?;
    let token = section.optional("admin_token", |value: &Value| token(&given(value)?))?;
    let mut hosts = section.or("admin_hosts", Vec::<String>::new(), list(host))?;
    let Some((address, written)) = place else { return Ok(None) };
    let own_name = written.rsplit_once(':').and_then(|(name, _)| host(&name.into()).ok());
    hosts.extend(own_name.filter(|name| name != "localhost" && name.parse::<IpAddr>().is_err()));
    Ok(Some(AdminSettings { address, token, hosts }))
}

/// After unknown keys are refused, so that a misspelt token is not reported as missing.
pub(super) fn check(section: &Section<'_>, admin: &AdminSettings) -> Result<(), ConfigError> {
    if admin.token.is_none() && !admin.address.ip().to_canonical().is_loopback() {
        let problem =
            "can be reached from other machines, so it needs `admin_token`, such as { env = \"ADMIN_TOKEN\" }";
        return Err(section.error("admin", problem));
    }
    Ok(())
}

/// It must fit in a header.
fn token(token: &str) -> Result<String, String> {
    match token.trim() {
        token if token.len() >= MIN_TOKEN_LENGTH && token.bytes().all(|byte| byte.is_ascii_graphic()) => {
            Ok(token.into())
        }
        _ => Err(format!(
            "must be {MIN_TOKEN_LENGTH} or more ASCII characters without blanks: try `openssl rand -hex 16`"
        )),
    }
}

fn host(value: &Value) -> Result<String, String> {
    let name = text(value)?.to_ascii_lowercase();
    match !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte)) {
        true => Ok(name),
        false => {
            Err(format!("must be a host's name with no scheme or port, such as \"admin.example.com\", not {name:?}"))
        }
    }
}
