//! Reads a text file however an editor saved it.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

/// Keeps a wrong path, such as a device's or a database's, from filling memory.
const LARGEST_BYTES: u64 = 64 << 20;

#[derive(Debug, thiserror::Error)]
pub enum TextError {
    #[error("cannot read it: {0}")]
    Unreadable(#[from] io::Error),
    #[error("it is larger than {} MiB", LARGEST_BYTES >> 20)]
    TooLarge,
    #[error("this is neither UTF-8 nor UTF-16: save the file as UTF-8")]
    Encoding { line: usize },
}

impl TextError {
    pub fn line(&self) -> Option<usize> {
        if let Self::Encoding { line } = self { Some(*line) } else { None }
    }
}

/// The text without a byte order mark, and with every line ended by `\n`.
pub fn read(path: &Path) -> Result<String, TextError> {
    let mut bytes = Vec::new();
    if File::open(path)?.take(LARGEST_BYTES + 1).read_to_end(&mut bytes)? as u64 > LARGEST_BYTES {
        return Err(TextError::TooLarge);
    }
    let (text, is_whole) = match bytes[..] {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => utf16(&bytes, u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => utf16(&bytes, u16::from_be_bytes),
        _ => bytes
            .utf8_chunks()
            .next()
            .map_or((String::new(), true), |run| (run.valid().into(), run.invalid().is_empty())),
    };
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    if is_whole { Ok(text) } else { Err(TextError::Encoding { line: text.matches('\n').count() + 1 }) }
}

/// As much as is valid, and whether that is all of it.
fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> (String, bool) {
    let (pairs, odd) = bytes.as_chunks();
    let text: String = char::decode_utf16(pairs.iter().copied().map(unit)).map_while(Result::ok).collect();
    let is_whole = odd.is_empty() && text.encode_utf16().count() == pairs.len();
    (text, is_whole)
}
