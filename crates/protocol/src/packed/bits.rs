//! Streams of bits, and the one code for numbers that the packed codec has.

use super::Malformed;

const TOO_LARGE: Malformed = Malformed("a packed number has more than 32 bits");

/// Maps 0, -1, 1, -2 and so on to 0, 1, 2, 3, so that a small number of either sign is small.
#[inline]
pub fn zigzag(value: i32) -> u32 {
    ((value << 1) ^ (value >> 31)).cast_unsigned()
}

#[inline]
pub fn unzigzag(value: u32) -> i32 {
    (value >> 1).cast_signed() ^ -(value & 1).cast_signed()
}

/// A writer appends bits to a buffer, lowest first. The last byte is padded with zeros.
pub struct BitWriter<'a> {
    bytes: &'a mut Vec<u8>,
    /// These bits have yet to fill a word, and `count` says how many they are.
    word: u64,
    count: u32,
}

impl<'a> BitWriter<'a> {
    /// This many bits fit a word together with those of an unfinished byte.
    pub(super) const MAX_RUN_WIDTH: u32 = 56;

    pub fn new(bytes: &'a mut Vec<u8>) -> Self {
        Self { bytes, word: 0, count: 0 }
    }

    /// Appends `value` in `width` bits, which must hold it and be fewer than 64.
    #[inline]
    pub fn bits(&mut self, value: u64, width: u32) {
        debug_assert!(value >> width == 0, "{value} fits in {width} bits");
        self.word |= value << self.count;
        self.count += width;
        if self.count >= u64::BITS {
            self.bytes.extend_from_slice(&self.word.to_le_bytes());
            self.count -= u64::BITS;
            self.word = value >> (width - self.count);
        }
    }

    #[inline]
    pub fn number(&mut self, value: u32, order: u32) {
        for (bits, width) in number_code(value, order) {
            self.bits(bits, width);
        }
    }

    /// Appends `count` values of one width, and finishes. Each is stored as a whole word, so there is no branch.
    #[inline]
    pub(super) fn finish_with_run(self, count: usize, width: u32, values: impl Iterator<Item = u64>) {
        let Self { bytes, mut word, count: mut filled } = self;
        let mut at = bytes.len();
        let length = at + (filled as usize + count * width as usize).div_ceil(8);
        bytes.resize(length + 8, 0);
        let room = &mut bytes[..];
        let mut flush = |word: &mut u64, filled: &mut u32| {
            room[at..at + 8].copy_from_slice(&word.to_le_bytes());
            at += *filled as usize / 8;
            *word >>= *filled / 8 * 8;
            *filled %= 8;
        };
        flush(&mut word, &mut filled);
        for value in values {
            word |= value << filled;
            filled += width;
            flush(&mut word, &mut filled);
        }
        bytes.truncate(length);
    }

    #[inline]
    pub fn finish(self) {
        let length = self.bytes.len() + self.count.div_ceil(8) as usize;
        self.bytes.extend_from_slice(&self.word.to_le_bytes());
        self.bytes.truncate(length);
    }
}

/// Returns a number's two parts, each with its width: a run of ones that names a range, then the place in that range.
///
/// The first three ranges hold `2^order` numbers each, and every later one twice as many as the one before. So an order
/// that suits the usual size wastes little, and a number far beyond that still takes few bits.
#[inline]
pub(super) fn number_code(value: u32, order: u32) -> [(u64, u32); 2] {
    let quotient = value >> order;
    let ones = quotient.min(2) + (quotient.max(2) - 1).ilog2();
    let (first, width) = range(ones, order);
    [((1 << ones) - 1, ones + 1), (u64::from(value) - first, width)]
}

/// Returns the first number of a range, and the bits that a place in it takes.
#[inline]
fn range(ones: u32, order: u32) -> (u64, u32) {
    let doublings = ones.saturating_sub(2);
    ((u64::from(ones.min(2)) + (1 << doublings) - 1) << order, order + doublings)
}

pub struct BitReader<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> BitReader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    /// Reads `width` bits, 32 at most.
    #[inline]
    pub fn bits(&mut self, width: u32) -> Result<u32, Malformed> {
        let value = self.peek() & ((1 << width) - 1);
        self.skip(width)?;
        Ok(value as u32)
    }

    #[inline]
    pub fn number(&mut self, order: u32) -> Result<u32, Malformed> {
        let ones = self.peek().trailing_ones();
        if ones + order > 34 {
            return Err(TOO_LARGE);
        }
        self.skip(ones + 1)?;
        let (first, width) = range(ones, order);
        u32::try_from(first + u64::from(self.bits(width)?)).map_err(|_| TOO_LARGE)
    }

    /// Returns the next 57 bits or more, with zeros for those past the end.
    #[inline]
    fn peek(&self) -> u64 {
        let rest = &self.bytes[self.position / 8..];
        let word = match rest.first_chunk() {
            Some(&word) => u64::from_le_bytes(word),
            None => rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        word >> (self.position % 8)
    }

    #[inline]
    fn skip(&mut self, width: u32) -> Result<(), Malformed> {
        if self.position + width as usize > 8 * self.bytes.len() {
            return Err(Malformed("packed bits end too soon"));
        }
        self.position += width as usize;
        Ok(())
    }
}
