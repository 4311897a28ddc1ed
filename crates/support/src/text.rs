//! What players may write for others to read.

use icu_properties::{
    CodePointMapData, CodePointSetData,
    props::{BidiControl, DefaultIgnorableCodePoint, GeneralCategory},
};

/// Whether it draws nothing, and may or may not leave a gap, as the font has it. Unicode has no property for that.
pub(crate) fn is_blank(c: char) -> bool {
    let is_thin_space = matches!(c, '\u{2006}' | '\u{2009}' | '\u{200a}' | '\u{202f}');
    let is_filler = matches!(c, '\u{115f}' | '\u{1160}' | '\u{3164}' | '\u{ffa0}' | '\u{16fe4}');
    let is_empty_symbol = matches!(c, '\u{2800}' | '\u{fff9}'..='\u{fffc}' | '\u{13441}' | '\u{13442}' | '\u{1d159}');
    is_thin_space || is_filler || is_empty_symbol
}

pub(crate) fn is_visible(c: char) -> bool {
    !c.is_whitespace() && !is_blank(c) && !CodePointSetData::new::<DefaultIgnorableCodePoint>().contains(c)
}

/// Whether it is drawn over, under or around the character before it.
pub(crate) fn is_combining(c: char) -> bool {
    let category = CodePointMapData::<GeneralCategory>::new().get(c);
    matches!(category, GeneralCategory::NonspacingMark | GeneralCategory::EnclosingMark)
}

/// Whether it would break a line, or change the direction of the text around it.
pub(crate) fn is_disruptive(c: char) -> bool {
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
