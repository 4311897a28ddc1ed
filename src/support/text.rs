//! What players may write for others to read.

use icu_properties::{CodePointSetData, props::BidiControl};

/// Whether it would break a line, or change the direction of the text around it.
fn is_disruptive(c: char) -> bool {
    c.is_control() || CodePointSetData::new::<BidiControl>().contains(c) || matches!(c, '\u{2028}' | '\u{2029}')
}

pub(crate) fn first_disruptive(text: &str) -> Option<char> {
    text.chars().find(|&c| is_disruptive(c))
}

/// With those characters written as escapes.
pub(crate) fn one_line(text: &str) -> String {
    text.chars().fold(String::new(), |mut line, c| {
        if is_disruptive(c) {
            line.extend(c.escape_default())
        } else {
            line.push(c)
        }
        line
    })
}
