//! When two names are the same, and when they only look it.

use unicase::UniCase;
use unicode_normalization::UnicodeNormalization;

use super::text;

/// Folding a prototype's case can give a letter that has a prototype of its own: Cyrillic `М`, then `M`, `m` and `rn`.
const ROUNDS: usize = 3;

/// Skeletons say what a name looks like, by Unicode's confusables (UTS #39). Two names look alike if they share a skeleton.
///
/// One skeleton cannot serve, because a letter's two cases can resemble different letters. Greek `Ν` passes for `N` and
/// its lower case `ν` for `v`, so a single key would either miss one of those or take "Dan" for "Dav".
#[derive(Clone)]
pub struct Skeletons {
    /// This skeleton is of the name in its own case, with each blank drawn as a space.
    pub written: String,
    /// This skeleton is of the name in lower case, with each blank drawn as nothing.
    pub folded: String,
}

impl Skeletons {
    pub fn of(name: &str) -> Self {
        Self {
            written: skeleton(name.replace(text::is_blank, " ")),
            folded: skeleton(nfkc_casefold(&name.replace(text::is_blank, ""))),
        }
    }

    pub fn both(&self) -> [&str; 2] {
        [&self.written, &self.folded]
    }
}

fn skeleton(mut name: String) -> String {
    for _ in 0..ROUNDS {
        name = nfkc_casefold(&unicode_security::skeleton(&name).collect::<String>());
    }
    let words: Vec<_> = name.split_whitespace().map(without_hidden_marks).collect();
    words.join(" ")
}

/// Many fonts draw a repeated accent on top of itself, and a dot above on top of a letter's own.
fn without_hidden_marks(word: &str) -> String {
    let mut kept = String::new();
    for c in word.nfd() {
        let is_repeated = text::is_combining(c) && kept.ends_with(c);
        let is_second_dot = c == '\u{307}' && kept.ends_with(['i', 'j']);
        if !is_repeated && !is_second_dot {
            kept.push(c);
        }
    }
    kept
}

/// Drops case, width and invisible characters. Unicode defines it as these steps, repeated until nothing changes.
pub fn nfkc_casefold(text: &str) -> String {
    let mut current: String = text.nfd().collect();
    loop {
        let folded = UniCase::new(&current).to_folded_case().replace(text::is_ignorable, "");
        let next: String = folded.nfkc().collect();
        if next == current {
            return current;
        }
        current = next;
    }
}

#[cfg(test)]
mod tests {
    use icu_properties::{CodePointMapData, CodePointSetData, props};

    use super::*;

    /// Stores hold keys that ICU made, so a difference would lock an account out. ICU itself is slow to build.
    #[test]
    fn every_character_is_treated_as_icu_treats_it() {
        let (ignorable, bidi) = (
            CodePointSetData::new::<props::DefaultIgnorableCodePoint>(),
            CodePointSetData::new::<props::BidiControl>(),
        );
        let categories = CodePointMapData::<props::GeneralCategory>::new();
        for c in '\0'..=char::MAX {
            assert_eq!(text::is_ignorable(c), ignorable.contains(c), "{c:?}");
            assert_eq!(text::is_bidi_control(c), bidi.contains(c), "{c:?}");
            if categories.get(c) == props::GeneralCategory::Unassigned {
                continue;
            }
            let name = format!("a{c}\u{301}");
            assert_eq!(
                UniCase::new(&name).to_folded_case(),
                icu_casemap::CaseMapper::new().fold_string(&name),
                "{c:?}"
            );
            assert_eq!(
                name.nfkc().collect::<String>(),
                icu_normalizer::ComposingNormalizer::new_nfkc().normalize(&name),
                "{c:?}"
            );
        }
    }

    #[test]
    fn every_confusable_character_looks_like_its_prototype() {
        let mut checked = 0;
        for c in ('!'..='\u{1ffff}').filter(|&c| !text::is_blank(c)) {
            let name = format!("a{c}z");
            let prototype: String = unicode_security::skeleton(&name).collect();
            if prototype != name.nfd().collect::<String>() {
                let (name, prototype) = (Skeletons::of(&name), Skeletons::of(&prototype));
                assert!(name.both().iter().any(|it| prototype.both().contains(it)), "U+{:04X}", u32::from(c));
                // A name has up to 32 characters, and PostgreSQL cannot index a value of over 2,700 bytes.
                assert!(name.both().iter().all(|it| it.len() < 80), "U+{:04X}", u32::from(c));
                checked += 1;
            }
        }
        assert!(checked > 5000, "{checked}");
    }
}
