//! The check for text that one player writes and others read.

use sightgrid_support::text;

use crate::Refusal;

/// Tibetan, which stacks the most, needs about five. Many more would draw over the lines above and below.
const MAX_STACKED_MARKS: usize = 8;

/// Checks a line that a player has written for others to read, such as chat, and returns it trimmed.
///
/// It must have 1 to `max_chars` characters, one of them visible. It cannot hold a line break or another control
/// character, reverse its letters, change the direction of what follows it, or pile more than 8 accents on a letter.
/// Any script passes, as do emoji. So does markup: show it as plain text.
pub fn check_text(raw: &str, max_chars: usize) -> Result<&str, Refusal> {
    let line = raw.trim();
    let length = line.chars().count();
    if !(1..=max_chars).contains(&length) {
        return Err(Refusal::Invalid(format!("the text must be 1 to {max_chars} characters, not {length}")));
    }
    if let Some(forbidden) = first_forbidden(line) {
        let code = u32::from(forbidden);
        return Err(Refusal::Invalid(format!(
            "the text must be one line, and cannot hold U+{code:04X}, which is a control or direction-changing character"
        )));
    }
    if !line.contains(text::is_visible) {
        return Err(Refusal::Invalid("the text needs at least one visible character".into()));
    }
    if tallest_stack(line) > MAX_STACKED_MARKS {
        return Err(Refusal::Invalid(format!("the text cannot have over {MAX_STACKED_MARKS} accents on one letter")));
    }
    Ok(line)
}

/// Right-to-left keyboards write direction marks, and phones wrap what is copied in embeddings and isolates. Those are
/// harmless, so long as each that opens is closed.
fn first_forbidden(line: &str) -> Option<char> {
    let mut open = Vec::new();
    for c in line.chars() {
        match (c, open.last()) {
            ('\u{200e}' | '\u{200f}' | '\u{61c}', _) => {}
            ('\u{202a}' | '\u{202b}' | '\u{2066}'..='\u{2068}', _) => open.push(c),
            ('\u{202c}', Some('\u{202a}' | '\u{202b}')) | ('\u{2069}', Some('\u{2066}'..='\u{2068}')) => _ = open.pop(),
            _ if text::is_disruptive(c) => return Some(c),
            _ => {}
        }
    }
    open.pop()
}

fn tallest_stack(line: &str) -> usize {
    // An invisible character between two marks does not end their stack.
    let stacks = line.split(|c| !text::is_combining(c) && (text::is_visible(c) || c.is_whitespace()));
    stacks.map(|stack| stack.matches(text::is_combining).count()).max().unwrap_or(0)
}
