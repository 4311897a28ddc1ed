use sightgrid_protocol::{Error, GameMessage, Typed, error::Code};

use crate::ZoneError;

/// Why the rules say no to a message or a join. The client gets an `Error` with the matching code.
///
/// A client takes any but `InDoubt` to mean that nothing changed, so check first and change afterwards.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// `REFUSED`, with the game's own reason for the player. See [`Refusal::because`].
    #[error("the rules refused it, with {name}")]
    #[non_exhaustive]
    Because {
        /// The message.
        reason: Typed,
        /// Its full name, for logs.
        name: &'static str,
    },
    /// `INVALID_ARGUMENT`, with what was wrong, for the client's developer.
    #[error("{0}")]
    Invalid(String),
    /// `NOT_FOUND`.
    #[error("the rules found no such thing")]
    NotFound,
    /// `FORBIDDEN`.
    #[error("the rules forbid it")]
    Forbidden,
    /// `FULL`.
    #[error("the rules have no room")]
    Full,
    /// `UNAVAILABLE`: worth trying again later.
    #[error("the rules cannot do it now")]
    Unavailable,
    /// `UNAVAILABLE` with `may_have_acted`: trying again could do it twice.
    #[error("the rules cannot tell whether it was done")]
    InDoubt,
}

impl Refusal {
    /// With a message of the game's own as the reason.
    pub fn because<M: GameMessage>(reason: M) -> Self {
        Self::Because { reason: Typed::pack(&reason), name: M::NAME }
    }
}

impl From<ZoneError> for Refusal {
    fn from(error: ZoneError) -> Self {
        match error {
            ZoneError::NoSuchPlayer | ZoneError::NoSuchZone(_) => Self::NotFound,
            ZoneError::Busy => Self::Unavailable,
            ZoneError::Full => Self::Full,
            ZoneError::MixedVersions => Self::Forbidden,
        }
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        let detail = refusal.to_string();
        let code = match refusal {
            Refusal::Because { reason, .. } => {
                return Self { reason: Some(reason), ..Self::new(Code::Refused, detail) };
            }
            Refusal::InDoubt => return Self::in_doubt(detail),
            Refusal::Invalid(_) => Code::InvalidArgument,
            Refusal::NotFound => Code::NotFound,
            Refusal::Forbidden => Code::Forbidden,
            Refusal::Full => Code::Full,
            Refusal::Unavailable => Code::Unavailable,
        };
        Self::new(code, detail)
    }
}
