//! Small tools that several parts share. Nothing here knows of any other part.

mod bucket;
pub(crate) mod clock;
pub(crate) mod crypto;
mod link_id;
mod nag;
pub(crate) mod pem;
pub(crate) mod platform;
pub(crate) mod skeleton;
pub(crate) mod text;
pub(crate) mod threads;

pub(crate) use bucket::{Bucket, Rate};
pub use link_id::LinkId;
pub(crate) use nag::Nag;
