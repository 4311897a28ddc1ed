//! `[tls]`.

use sightgrid_net::{BadFile, Certificate};

use super::{ConfigError, Section, values::text};

/// The paths of the certificate and the key, as far as they are given.
pub(super) fn read(section: &mut Section<'_>) -> Result<[Option<String>; 2], ConfigError> {
    Ok([section.optional("certificate", path)?, section.optional("key", path)?])
}

pub(super) fn load(section: &Section<'_>, [chain, key]: [Option<String>; 2]) -> Result<Certificate, ConfigError> {
    let locate = |name, path: Option<String>| {
        path.map(|path| section.folder().join(path)).ok_or_else(|| section.error(name, "is missing from [tls]"))
    };
    Certificate::load(locate("certificate", chain)?, locate("key", key)?).map_err(|problem| {
        let name = if matches!(problem, BadFile::Key(_)) { "key" } else { "certificate" };
        section.error(name, format_args!("is wrong: {problem}"))
    })
}

/// An error about the path would quote a key that was pasted in its place.
fn path(value: &toml::Value) -> Result<String, String> {
    let path = text(value).ok().filter(|path| !path.contains('\n') && !path.contains("-----BEGIN"));
    path.ok_or_else(|| "must be the path of a PEM file, in quotes".into())
}
