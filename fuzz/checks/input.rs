//! Ways to read a fuzzer's bytes, under which a small mutation is likely to give another meaningful input.

use prost::encoding::{WireType, decode_key, decode_varint};

use crate::protocol::framing;

// None of these occurs in UTF-8.
const OPEN: u8 = 0xf5;
const CLOSE: u8 = 0xf6;
const ESCAPE: u8 = 0xf7;
pub(super) const PADDING: u8 = 0xf8;

pub(super) const PADDING_BYTES: usize = 8000;
const MAX_PADDINGS: usize = 6;

pub(super) fn pick<T: Copy>(choices: &[T], byte: u8) -> T {
    choices[usize::from(byte) % choices.len()]
}

/// Lets a short input cross the limits on size.
pub(super) fn pad(input: &[u8]) -> Vec<u8> {
    input.splitn(MAX_PADDINGS + 1, |&byte| byte == PADDING).collect::<Vec<_>>().join(&[b'a'; PADDING_BYTES][..])
}

/// Cuts `bytes` into pieces whose sizes follow `pattern`, and grow after a while so that a long input has few.
pub(super) fn split(mut bytes: &[u8], pattern: [u8; 3]) -> Vec<&[u8]> {
    let mut pieces = Vec::new();
    while !bytes.is_empty() {
        let size = 1 + usize::from(pattern[pieces.len() % pattern.len()]) + pieces.len().saturating_sub(64).pow(2);
        let piece;
        (piece, bytes) = bytes.split_at(size.min(bytes.len()));
        pieces.push(piece);
    }
    pieces
}

/// Reads protobuf in which brackets stand for the lengths, which a mutation would otherwise have to keep right.
pub(super) fn close_brackets(input: &[u8]) -> Vec<u8> {
    let (mut inner, mut outer, mut bytes) = (Vec::new(), Vec::new(), input.iter().copied());
    loop {
        match bytes.next() {
            Some(OPEN) => outer.push(std::mem::take(&mut inner)),
            Some(CLOSE) | None if let Some(mut parent) = outer.pop() => {
                framing::put(&mut parent, &inner);
                inner = parent;
            }
            Some(ESCAPE) => inner.extend(bytes.next()),
            Some(byte) => inner.push(byte),
            None => return inner,
        }
    }
}

/// What [`close_brackets`] reads as `value` with its length in front.
pub(super) fn bracket(value: &[u8]) -> Vec<u8> {
    let fields = bracket_fields(value).filter(|fields| close_brackets(fields) == value);
    [vec![OPEN], fields.unwrap_or_else(|| escape(value)), vec![CLOSE]].concat()
}

/// `None` unless it looks like a message.
fn bracket_fields(mut rest: &[u8]) -> Option<Vec<u8>> {
    let mut output = Vec::new();
    while !rest.is_empty() {
        let (field, (_, wire_type)) = (rest, decode_key(&mut rest).ok()?);
        match wire_type {
            WireType::Varint => _ = decode_varint(&mut rest).ok()?,
            WireType::ThirtyTwoBit => rest = rest.get(4..)?,
            WireType::LengthDelimited => {}
            _ => return None,
        }
        output.extend(escape(&field[..field.len() - rest.len()]));
        if wire_type == WireType::LengthDelimited {
            output.extend(bracket(framing::take(&mut rest, usize::MAX).ok()??));
        }
    }
    Some(output)
}

fn escape(bytes: &[u8]) -> Vec<u8> {
    bytes.iter().flat_map(|&byte| (OPEN..=ESCAPE).contains(&byte).then_some(ESCAPE).into_iter().chain([byte])).collect()
}

/// The messages in `stream`, each of which has its length in front, as far as they are whole.
pub(super) fn messages(mut stream: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || framing::take(&mut stream, usize::MAX).ok().flatten())
}
