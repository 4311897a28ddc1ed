//! The packed codec, which `docs/packed.md` specifies. Each part's writer stands beside its reader, so that the server
//! and the Rust client share one model of the stream.

mod bits;
pub mod patch;
mod predictor;
pub mod samples;
mod stream;
#[cfg(test)]
mod tests;

pub use self::{
    bits::{BitReader, BitWriter, unzigzag, zigzag},
    predictor::{Expectation, Predictor, Step},
    stream::MoveStream,
};

/// Packed bytes end too soon, or hold a number that the codec does not allow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Malformed(&'static str);
