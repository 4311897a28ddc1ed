//! Patches, which turn a component's old bytes into its new ones. Only the writer needs to know of protobuf's fields.

use prost::encoding::{DecodeContext, decode_key, decode_varint, encode_varint, skip_field};

use super::Malformed;

/// An edit's three counts take this much at least, so a shorter stretch of equal bytes is cheaper to send again.
const EDIT_BYTES: usize = 3;

/// An edit replaces the old bytes from `old.0` up to `old.1` with the new ones from `new.0` up to `new.1`.
struct Edit {
    old: (usize, usize),
    new: (usize, usize),
}

/// Returns a patch with the fields that differ. Bytes that are no protobuf count as one last field.
pub fn between(old: &[u8], new: &[u8]) -> Vec<u8> {
    let mut edits: Vec<Edit> = Vec::new();
    let (mut old_at, mut new_at) = (0, 0);
    while old_at < old.len() || new_at < new.len() {
        // Encoders write fields in the order of their numbers, so the lower one is missing from the other side.
        let number = next_number(&old[old_at..]).min(next_number(&new[new_at..]));
        let (before, after) = (field(&old[old_at..], number), field(&new[new_at..], number));
        if before != after {
            let same_start = before.iter().zip(after).take_while(|(a, b)| a == b).count();
            let ends = before[same_start..].iter().rev().zip(after[same_start..].iter().rev());
            let same_end = ends.take_while(|(a, b)| a == b).count();
            let edit = Edit {
                old: (old_at + same_start, old_at + before.len() - same_end),
                new: (new_at + same_start, new_at + after.len() - same_end),
            };
            match edits.last_mut() {
                Some(last) if edit.old.0 - last.old.1 < EDIT_BYTES => {
                    last.old.1 = edit.old.1;
                    last.new.1 = edit.new.1;
                }
                _ => edits.push(edit),
            }
        }
        old_at += before.len();
        new_at += after.len();
    }

    let (mut patch, mut done) = (Vec::new(), 0);
    for edit in edits {
        for count in [edit.old.0 - done, edit.old.1 - edit.old.0, edit.new.1 - edit.new.0] {
            encode_varint(count as u64, &mut patch);
        }
        patch.extend_from_slice(&new[edit.new.0..edit.new.1]);
        done = edit.old.1;
    }
    patch
}

/// Returns the number of the first field, or the highest of all if there is none.
fn next_number(bytes: &[u8]) -> u32 {
    parse_field(bytes).map_or(u32::MAX, |(number, _)| number)
}

/// Returns the field at the start of `bytes` if it has this number, and else nothing.
fn field(bytes: &[u8], number: u32) -> &[u8] {
    let (found, length) = parse_field(bytes).unwrap_or((u32::MAX, bytes.len()));
    if found == number { &bytes[..length] } else { &[] }
}

/// Returns the first field's number and length.
fn parse_field(bytes: &[u8]) -> Option<(u32, usize)> {
    let mut rest = bytes;
    let (number, wire_type) = decode_key(&mut rest).ok()?;
    skip_field(wire_type, number, &mut rest, DecodeContext::default()).ok()?;
    Some((number, bytes.len() - rest.len()))
}

pub fn apply(mut old: &[u8], mut patch: &[u8]) -> Result<Vec<u8>, Malformed> {
    const MISFIT: Malformed = Malformed("a patch does not fit its component");
    let mut new = Vec::with_capacity(old.len());
    while !patch.is_empty() {
        let mut count = || decode_varint(&mut patch).ok().and_then(|count| usize::try_from(count).ok()).ok_or(MISFIT);
        let (kept, dropped, added) = (count()?, count()?, count()?);
        new.extend_from_slice(old.split_off(..kept).ok_or(MISFIT)?);
        old.split_off(..dropped).ok_or(MISFIT)?;
        new.extend_from_slice(patch.split_off(..added).ok_or(MISFIT)?);
    }
    new.extend_from_slice(old);
    Ok(new)
}
