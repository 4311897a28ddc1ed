//! Reads a text file: UTF-8, or UTF-16 if it starts with a byte order mark.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

/// Keeps a wrong path, such as a device's or a database's, from filling memory.
const MAX_BYTES: u64 = 64 << 20;

#[derive(Debug, thiserror::Error)]
pub enum TextError {
    #[error("cannot read it: {0}")]
    Unreadable(#[from] io::Error),
    #[error("it is larger than {} MiB", MAX_BYTES >> 20)]
    TooLarge,
    #[error("this is neither UTF-8 nor UTF-16 with a byte order mark: save the file as UTF-8")]
    Encoding { line: usize },
}

impl TextError {
    pub fn line(&self) -> Option<usize> {
        if let Self::Encoding { line } = self { Some(*line) } else { None }
    }

    fn encoding_at(text: &str, bad: char) -> Self {
        Self::Encoding { line: text.chars().take_while(|&c| c != bad).filter(|&c| c == '\n').count() + 1 }
    }
}

pub struct Lossy {
    pub text: String,
    /// Whether U+FFFD stands for bytes that did not decode.
    pub has_replacements: bool,
}

/// The text without a byte order mark, and with every line ended by `\n`.
pub fn read(path: &Path) -> Result<String, TextError> {
    let Lossy { text, has_replacements } = read_lossy(path)?;
    if has_replacements { Err(TextError::encoding_at(&text, char::REPLACEMENT_CHARACTER)) } else { Ok(text) }
}

/// As [`read`], for a caller that can tell whether the bytes that did not decode matter.
pub fn read_lossy(path: &Path) -> Result<Lossy, TextError> {
    let mut bytes = Vec::new();
    if File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES {
        return Err(TextError::TooLarge);
    }
    let (text, _, has_replacements) = encoding_rs::UTF_8.decode(&bytes);
    // Some tools add a second mark to a file that has one.
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    // Text has no NUL, but UTF-16 without its mark would pass for UTF-8 that is full of them.
    if text.contains('\0') {
        return Err(TextError::encoding_at(&text, '\0'));
    }
    Ok(Lossy { text, has_replacements })
}
