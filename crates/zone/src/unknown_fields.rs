//! Keeps the fields of a saved component that this build's `.proto` does not have.
//!
//! prost drops them when it decodes, so a build that is older than the one which saved a player would lose them at its
//! first change: after a rollback, or on a node that has yet to be upgraded.

use std::{
    collections::{HashMap, VecDeque},
    iter,
};

use prost::{
    Message,
    encoding::{DecodeContext, decode_key, skip_field},
};

/// Returns `new`, with what decoding `old` dropped. `known` is `old` as this build decodes it.
///
/// It works on records, which are a key and a value each. A record that this build knows nothing of is kept. So is one
/// that holds a nested message which the rules have left as it was, with whatever is unknown inside it.
pub(crate) fn carry_over<M: Message + Default>(old: &[u8], known: &M, new: Vec<u8>) -> Vec<u8> {
    let known = known.encode_to_vec();
    if known == old {
        return new;
    }
    if known == new {
        return old.into();
    }
    let (empty, mut merged) = (M::default().encode_to_vec(), Vec::new());
    let mut originals = HashMap::<Vec<u8>, VecDeque<&[u8]>>::new();
    for record in records(old) {
        let reencoded = M::decode(record).unwrap_or_default().encode_to_vec();
        if reencoded == empty {
            // These go first, because the last record of a field or a oneof is the one that counts.
            merged.extend_from_slice(record);
        } else {
            originals.entry(reencoded).or_default().push_back(record);
        }
    }
    for record in records(&new) {
        let original = originals.get_mut(record).and_then(VecDeque::pop_front);
        merged.extend_from_slice(original.unwrap_or(record));
    }
    merged
}

fn records(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    iter::from_fn(move || {
        let start = bytes;
        let (number, wire_type) = decode_key(&mut bytes).ok()?;
        skip_field(wire_type, number, &mut bytes, DecodeContext::default()).ok()?;
        Some(&start[..start.len() - bytes.len()])
    })
}
