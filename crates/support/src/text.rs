//! What players may write for others to read.

use unicode_normalization::UnicodeNormalization;
use unicode_properties::{GeneralCategory, UnicodeGeneralCategory};

/// Returns the one form of text that keyboards spell in several ways, such as a password with an accent.
pub fn nfc(text: &str) -> String {
    text.nfc().collect()
}

/// This is Unicode's Default_Ignorable_Code_Point.
#[rustfmt::skip]
pub(crate) fn is_ignorable(c: char) -> bool {
    matches!(
        u32::from(c),
        0xad | 0x34f | 0x61c | 0x115f | 0x1160 | 0x17b4 | 0x17b5 | 0x180b..=0x180f | 0x200b..=0x200f | 0x202a..=0x202e
            | 0x2060..=0x206f | 0x3164 | 0xfe00..=0xfe0f | 0xfeff | 0xffa0 | 0xfff0..=0xfff8 | 0x1bca0..=0x1bca3
            | 0x1d173..=0x1d17a | 0xe0000..=0xe0fff
    )
}

/// This is Unicode's Bidi_Control.
pub(crate) fn is_bidi_control(c: char) -> bool {
    matches!(u32::from(c), 0x61c | 0x200e | 0x200f | 0x202a..=0x202e | 0x2066..=0x2069)
}

/// Returns whether `c` draws nothing, and may or may not leave a gap, as the font has it. Unicode has no property for that.
pub(crate) fn is_blank(c: char) -> bool {
    let is_thin_space = matches!(c, '\u{2006}' | '\u{2009}' | '\u{200a}' | '\u{202f}');
    let is_filler = matches!(c, '\u{115f}' | '\u{1160}' | '\u{3164}' | '\u{ffa0}' | '\u{16fe4}');
    let is_empty_symbol = matches!(c, '\u{2800}' | '\u{fff9}'..='\u{fffc}' | '\u{13441}' | '\u{13442}' | '\u{1d159}');
    is_thin_space || is_filler || is_empty_symbol
}

pub fn is_visible(c: char) -> bool {
    !c.is_whitespace() && !is_blank(c) && !is_ignorable(c)
}

/// Returns whether `c` is drawn over, under or around the character before it.
pub fn is_combining(c: char) -> bool {
    matches!(c.general_category(), GeneralCategory::NonspacingMark | GeneralCategory::EnclosingMark)
}

/// Returns whether `c` would break a line, or change the direction of the text around it.
pub fn is_disruptive(c: char) -> bool {
    c.is_control() || is_bidi_control(c) || matches!(c, '\u{2028}' | '\u{2029}')
}

pub fn first_disruptive(text: &str) -> Option<char> {
    text.chars().find(|&c| is_disruptive(c))
}

/// Returns the text with its disruptive characters written as escapes.
pub fn one_line(text: &str) -> String {
    let mut line = String::new();
    for c in text.chars() {
        if is_disruptive(c) {
            line.extend(c.escape_default());
        } else {
            line.push(c);
        }
    }
    line
}
