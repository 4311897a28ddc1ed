//! Checks the names that players give their snakes.

use crate::Refusal;

/// Shorter than a login's, to fit over a head.
pub(super) const LONGEST: usize = 24;

pub(super) fn check(raw: &str) -> Result<&str, Refusal> {
    match raw.trim().chars().count() {
        1..=LONGEST => crate::check_name(raw),
        _ => Err(Refusal::Invalid(format!("a name must have 1 to {LONGEST} characters"))),
    }
}
