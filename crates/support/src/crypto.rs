//! The one provider for TLS. It is named outright, because a game's other dependencies may enable a second.

use std::sync::Arc;

use rustls::crypto::{CryptoProvider, ring};

pub(crate) fn provider() -> Arc<CryptoProvider> {
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but is far lighter to build")]
    ring::default_provider().into()
}

/// For the Redis client, which takes the process's default, and panics if two are enabled and neither is chosen.
pub(crate) fn ensure_default() {
    let _ = CryptoProvider::clone(&provider()).install_default();
}
