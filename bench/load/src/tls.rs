//! A certificate made for one run, and a client that trusts only it.

use std::{fs, path::Path, sync::Arc};

use anyhow::Result;
use rustls::{ClientConfig, RootCertStore, crypto::ring};

pub const HOST: &str = "localhost";
pub const CERTIFICATE: &str = "certificate.pem";
pub const KEY: &str = "key.pem";

/// Writes the server's two files into `folder`.
pub fn certify(folder: &Path) -> Result<Arc<ClientConfig>> {
    let made = rcgen::generate_simple_self_signed([HOST.to_owned()])?;
    fs::write(folder.join(CERTIFICATE), made.cert.pem())?;
    fs::write(folder.join(KEY), made.signing_key.serialize_pem())?;
    let mut roots = RootCertStore::empty();
    roots.add(made.cert.der().clone())?;
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, which the server does not offer either")]
    let builder = ClientConfig::builder_with_provider(Arc::new(ring::default_provider()));
    Ok(Arc::new(builder.with_safe_default_protocol_versions()?.with_root_certificates(roots).with_no_client_auth()))
}
