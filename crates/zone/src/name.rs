//! Players' names, and when two count as the same.

use sightgrid_support::{skeleton::nfkc_casefold, text};

use crate::Refusal;

const MAX_LENGTH: usize = 32;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum NameError {
    #[error("a name must be 1 to {MAX_LENGTH} characters after trimming, not {0}")]
    Length(usize),
    #[error("a name cannot hold U+{:04X}, which is a control or direction-changing character", u32::from(*.0))]
    Forbidden(char),
    #[error("a name needs at least one visible character")]
    Invisible,
}

#[derive(Clone, Debug)]
pub struct Name {
    pub shown: String,
    /// Keys are equal for names that are the same. Those that only look alike have different keys, and are different
    /// accounts.
    pub key: String,
}

impl Name {
    /// Parses the name of a guest or a new account.
    pub fn parse(raw: &str) -> Result<Self, NameError> {
        let name = Self::parse_existing(raw)?;
        if name.shown.contains(text::is_visible) { Ok(name) } else { Err(NameError::Invisible) }
    }

    /// Parses a name to find an account by. It takes every name that a store may hold, so its rules can never tighten.
    pub fn parse_existing(raw: &str) -> Result<Self, NameError> {
        let shown = raw.trim();
        let length = shown.chars().count();
        if !(1..=MAX_LENGTH).contains(&length) {
            return Err(NameError::Length(length));
        }
        if let Some(forbidden) = text::first_disruptive(shown) {
            return Err(NameError::Forbidden(forbidden));
        }
        // It is trimmed again, or a space behind an invisible character would make a twin of any name.
        match nfkc_casefold(shown).trim() {
            "" => Err(NameError::Invisible),
            key => Ok(Self { shown: shown.into(), key: key.into() }),
        }
    }
}

/// Checks a name that a player has chosen for something, as a login's is checked, and returns it trimmed.
///
/// It must have 1 to 32 characters, one of them visible, and none that is a control or changes the text's direction.
pub fn check_name(raw: &str) -> Result<&str, Refusal> {
    Name::parse(raw).map(|_| raw.trim()).map_err(|error| Refusal::Invalid(error.to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_read_alike_are_the_same() {
        let key = |name| Name::parse(name).unwrap().key;
        for (a, b) in [
            ("Ann", " ａｎｎ\u{3000}"),
            ("Ann", "a\u{200d}n\u{ad}n\u{fe0f}"),
            ("Ann", "\u{200b} ann"),
            ("Straße", "STRASSE"),
            ("ΟΔΟΣ", "οδος"),
            ("é", "E\u{34f}\u{301}"),
            ("℡ﬁ", "telFI"),
            ("ǰ", "J\u{30c}"),
        ] {
            assert_eq!(key(a), key(b));
        }
        assert_ne!(key("ann"), key("änn"));
        assert_ne!(key("i"), key("ı"));
    }

    #[test]
    fn a_name_is_trimmed_then_counted_in_characters() {
        assert_eq!(Name::parse(&format!(" {} ", "玩".repeat(32))).unwrap().shown, "玩".repeat(32));
        let error = |name: &str| Name::parse(name).unwrap_err();
        assert_eq!(error(&"玩".repeat(33)), NameError::Length(33));
        assert_eq!(error(" \t"), NameError::Length(0));
        assert_eq!(error("\u{200b}\u{3164}"), NameError::Invisible);
        for c in ['\0', '\u{85}', '\u{202e}', '\u{2066}', '\u{61c}', '\u{200f}', '\u{2028}'] {
            assert_eq!(error(&format!("a{c}b")), NameError::Forbidden(c));
        }
    }
}
