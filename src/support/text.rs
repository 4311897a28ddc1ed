//! What players may write for others to read.

use icu_properties::{CodePointSetData, props::BidiControl};

/// The first character that would break a line, or change the direction of the text around it.
pub(crate) fn first_disruptive(text: &str) -> Option<char> {
    let turns_text = CodePointSetData::new::<BidiControl>();
    text.chars().find(|&c| c.is_control() || turns_text.contains(c) || matches!(c, '\u{2028}' | '\u{2029}'))
}
