//! Hashes, and the one provider for TLS.

use std::sync::Arc;

use rustls::crypto::CryptoProvider;

/// The provider is named outright, because a game's other dependencies may enable a second.
pub fn provider() -> Arc<CryptoProvider> {
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but is far lighter to build")]
    rustls::crypto::ring::default_provider().into()
}

/// The Redis client takes the process's default provider, and panics if two are enabled and neither is chosen.
pub fn ensure_default() {
    let _ = CryptoProvider::clone(&provider()).install_default();
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> [u8; 32] {
    ring::digest::digest(&ring::digest::SHA256, bytes.as_ref()).as_ref().try_into().expect("it has 32 bytes")
}
