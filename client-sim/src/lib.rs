//! The Rust client, for programs that take it from the bots' crate. `sightgrid-client` is the same, and lighter to build.

#[doc(no_inline)]
pub use sightgrid_client::*;
