//! A recording's bytes: a first line with the version, then frames that tell damage from a missing end.

use std::io::{self, BufRead, Read};

use prost::Message;
use sightgrid_zone::Revision;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{ReplayError, wire::Frame};

const TITLE: &str = "sightgrid recording ";
const VERSION: u32 = Revision::LATEST.0;

/// A frame's head is its length, the length's checksum, and the payload's.
const HEAD_BYTES: usize = 12;

/// The seed makes a frame that is out of place a damaged one.
fn checksum(bytes: &[u8], number: u64) -> [u8; 4] {
    (xxh3_64_with_seed(bytes, number) as u32).to_le_bytes()
}

#[derive(Default)]
pub(super) struct Framer {
    frames: u64,
}

impl Framer {
    pub(super) fn put(&mut self, payload: &[u8], file: &mut Vec<u8>) {
        if self.frames == 0 {
            file.extend(format!("{TITLE}{VERSION}\n").bytes());
        }
        let length = (payload.len() as u32).to_le_bytes();
        file.extend([length, checksum(&length, self.frames), checksum(payload, self.frames)].as_flattened());
        file.extend(payload);
        self.frames += 1;
    }
}

pub(super) struct Reader<R> {
    file: R,
    pub(super) version: u32,
    frames: u64,
    offset: u64,
    /// The latest frame began at this offset.
    pub(super) frame_offset: u64,
}

impl<R: BufRead> Reader<R> {
    pub(super) fn new(mut file: R) -> Result<Self, ReplayError> {
        let mut line = Vec::new();
        file.by_ref().take(64).read_until(b'\n', &mut line)?;
        let version = line.strip_prefix(TITLE.as_bytes()).and_then(|rest| str::from_utf8(rest).ok());
        match version.and_then(|version| version.strip_suffix('\n')?.parse().ok()) {
            Some(version @ 1..=VERSION) => {
                Ok(Self { file, version, frames: 0, offset: line.len() as u64, frame_offset: 0 })
            }
            Some(version @ 1..) => Err(ReplayError::Newer { version }),
            _ if (1..=VERSION).any(|version| format!("{TITLE}{version}").as_bytes().starts_with(&line)) => {
                Err(ReplayError::Empty)
            }
            _ => Err(ReplayError::NotARecording),
        }
    }

    /// Returns `None` where the file ends, even within a frame.
    pub(super) fn next(&mut self) -> Result<Option<Frame>, ReplayError> {
        self.frame_offset = self.offset;
        let Some(head) = self.read(HEAD_BYTES as u32)? else { return Ok(None) };
        let length: [u8; 4] = head[..4].try_into().expect("that is four bytes");
        if head[4..8] != checksum(&length, self.frames) {
            return self.end_or_damage(&head);
        }
        let Some(payload) = self.read(u32::from_le_bytes(length))? else { return Ok(None) };
        if head[8..] != checksum(&payload, self.frames) {
            return self.end_or_damage(&payload);
        }
        self.frames += 1;
        Frame::decode(&payload[..]).map(Some).map_err(|_| self.damage())
    }

    pub(super) fn damage(&self) -> ReplayError {
        ReplayError::Damaged { offset: self.frame_offset }
    }

    /// It allocates only for what is really there.
    fn read(&mut self, length: u32) -> io::Result<Option<Vec<u8>>> {
        let mut bytes = Vec::new();
        self.offset += self.file.by_ref().take(length.into()).read_to_end(&mut bytes)? as u64;
        Ok((bytes.len() == length as usize).then_some(bytes))
    }

    /// After a power cut, a file system may leave zeros where the last writes should be.
    fn end_or_damage(&mut self, bad: &[u8]) -> Result<Option<Frame>, ReplayError> {
        let mut rest = self.file.by_ref().bytes().peekable();
        let has_zero_tail = bad.ends_with(&[0]) && rest.peek().is_some() && rest.all(|byte| matches!(byte, Ok(0)));
        if has_zero_tail { Ok(None) } else { Err(self.damage()) }
    }
}
