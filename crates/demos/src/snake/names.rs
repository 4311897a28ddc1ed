//! Checks the names that players give their snakes.

use sightgrid::Refusal;

/// Shorter than a login's, to fit over a head.
pub(super) const MAX_LENGTH: usize = 24;

pub(super) fn check(raw: &str) -> Result<&str, Refusal> {
    match raw.trim().chars().count() {
        1..=MAX_LENGTH => sightgrid::check_name(raw),
        _ => Err(Refusal::Invalid(format!("a name must have 1 to {MAX_LENGTH} characters"))),
    }
}
