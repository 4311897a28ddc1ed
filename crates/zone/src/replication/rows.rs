//! The rows of `Moves`, and their encoding as columns.

use std::array;

use prost::encoding::{WireType, encode_key, encode_varint, encoded_len_varint};
use sightgrid_protocol::packed::{Step, unzigzag, zigzag};

use crate::{Axes, Motion};

/// A row is one move for one viewer: six zigzagged differences from its baseline, the pose's age, and the slot.
pub(super) type Row = [u32; 8];

/// No row can take more bytes than this.
pub(super) const MAX_ROW_BYTES: usize = 8 * 5;

const AGE: usize = 6;
pub(super) const SLOT: usize = 7;

/// Each field of `Moves` holds one cell of every row. A column of small numbers mostly takes a byte for each.
const COLUMNS: [(u32, usize); 8] = [(1, SLOT), (2, 0), (3, 1), (4, 2), (5, 3), (6, 4), (7, 5), (8, AGE)];

/// This makes the rows of one zone and tick. It takes the short way round for angles.
#[derive(Clone, Copy)]
pub(crate) struct RowMaker {
    turn: Axes,
    half_turn: Axes,
    now_ms: u32,
}

impl RowMaker {
    pub(crate) fn new(steps_per_turn: u32, now_ms: u64) -> Self {
        let turn = [0, 0, 0, 1, 1, 1].map(|is_angle| is_angle * steps_per_turn as i32);
        Self { turn, half_turn: turn.map(|turn| turn / 2), now_ms: now_ms as u32 }
    }

    #[inline]
    pub(super) fn row(&self, slot: usize, from: &Axes, to: &Motion) -> Row {
        let [dx, dy, dz, dyaw, dpitch, droll] = array::from_fn(|axis| {
            let (difference, half) = (to.pose[axis] - from[axis], self.half_turn[axis]);
            let (over, under) = (-i32::from(difference > half), -i32::from(difference < -half));
            zigzag(difference - (self.turn[axis] & over) + (self.turn[axis] & under))
        });
        [dx, dy, dz, dyaw, dpitch, droll, self.now_ms.wrapping_sub(to.true_at_ms), slot as u32]
    }

    /// Adapts a shared row, which was made at time zero for slot 0. Adding the time turns its age into the true one.
    #[inline]
    pub(super) fn reuse(&self, slot: usize, step: &Row) -> Row {
        let offsets = [0, 0, 0, 0, 0, 0, self.now_ms, slot as u32];
        array::from_fn(|cell| step[cell].wrapping_add(offsets[cell]))
    }

    /// Returns whether [`reuse`](Self::reuse) would make this row of that shared one.
    #[inline]
    pub(super) fn is_reused(&self, row: &Row, step: &Row) -> bool {
        row[..AGE] == step[..AGE] && row[AGE] == step[AGE].wrapping_add(self.now_ms)
    }
}

#[inline]
pub(super) fn to_step(row: &Row, now_ms: u64) -> Step {
    Step { by: array::from_fn(|axis| unzigzag(row[axis])), time_ms: (now_ms as u32).wrapping_sub(row[AGE]) }
}

/// Returns each column's cells OR-ed together, which is as long a varint as the longest of them.
fn widest(rows: &[Row]) -> Row {
    rows.iter().fold([0; 8], |widest, row| array::from_fn(|cell| widest[cell] | row[cell]))
}

/// Returns the most bytes that one row can add, whichever of these are sent.
pub(super) fn max_bytes_each(rows: &[Row]) -> usize {
    let mut widest = widest(rows);
    widest[SLOT] = zigzag(widest[SLOT] as i32) | 1;
    widest.iter().filter(|&&cell| cell != 0).map(|&cell| encoded_len_varint(cell.into())).sum()
}

/// Appends the columns that are not all zeros. It overwrites each slot with its difference from the slot before.
pub(super) fn encode(rows: &mut [Row], bytes: &mut Vec<u8>) {
    let mut previous = 0;
    for row in rows.iter_mut() {
        let slot = row[SLOT] as i32;
        row[SLOT] = zigzag(slot - previous);
        previous = slot;
    }
    let widest = widest(rows);
    for (field, cell) in COLUMNS {
        if widest[cell] == 0 && cell != SLOT {
            continue;
        }
        encode_key(field, WireType::LengthDelimited, bytes);
        let (column, start) = (rows.iter().map(|row| row[cell]), bytes.len());
        if widest[cell] < 0x80 {
            encode_varint(rows.len() as u64, bytes);
            bytes.extend(column.map(|value| value as u8));
        } else if widest[cell] < 1 << 14 {
            put_short_varints(rows, cell, bytes);
            delimit(start, bytes);
        } else {
            column.for_each(|value| encode_varint(value.into(), bytes));
            delimit(start, bytes);
        }
    }
}

/// One byte or two is a toss-up, so both are always written and only the cursor depends on the value.
fn put_short_varints(rows: &[Row], cell: usize, bytes: &mut Vec<u8>) {
    for batch in rows.chunks(64) {
        // No byte can index past this, so nothing is checked.
        let (mut room, mut cursor) = ([0; 257], 0_u8);
        for value in batch.iter().map(|row| row[cell]) {
            let is_long = u8::from(value >= 0x80);
            room[usize::from(cursor)] = value as u8 | is_long << 7;
            room[usize::from(cursor) + 1] = (value >> 7) as u8;
            cursor += 1 + is_long;
        }
        bytes.extend_from_slice(&room[..cursor.into()]);
    }
}

/// Puts before `bytes[start..]` its length. Shifting it is cheaper than a pass that counts beforehand.
pub(super) fn delimit(start: usize, bytes: &mut Vec<u8>) {
    let length = bytes.len() - start;
    encode_varint(length as u64, bytes);
    bytes[start..].rotate_left(length);
}

#[cfg(test)]
mod tests {
    use prost::Message;
    use rand::{RngExt, SeedableRng};
    use rand_pcg::Pcg64;
    use sightgrid_protocol::Moves;

    use super::*;

    #[test]
    fn prost_reads_back_what_is_written_by_hand() {
        let mut random = Pcg64::seed_from_u64(1);
        for _ in 0..500 {
            let reach = [(); 4].map(|()| (1_i32 << random.random_range(0..31)) - 1);
            let (mut rows, mut expected, mut last_slot) = (Vec::new(), Moves::default(), 0);
            for _ in 0..random.random_range(1..200) {
                let [dx, dy, dz, age] = reach.map(|reach| random.random_range(-reach..=reach));
                let (slot, age) = (random.random_range(0..300), age.unsigned_abs());
                let to = Motion { pose: [dx, dy, dz, 1020, 3, 0], true_at_ms: 7_u32.wrapping_sub(age), stamp: 0 };
                rows.push(RowMaker::new(1024, 7).row(slot as usize, &[0, 0, 0, 2, 1023, 0], &to));
                expected.dslot.push(slot - std::mem::replace(&mut last_slot, slot));
                expected.dx.push(dx);
                expected.dy.push(dy);
                expected.dz.push(dz);
                expected.dyaw.push(-6);
                expected.dpitch.push(4);
                expected.age_ms.push(age);
            }
            for column in [&mut expected.dx, &mut expected.dy, &mut expected.dz] {
                column.truncate(if column.iter().all(|&cell| cell == 0) { 0 } else { usize::MAX });
            }
            expected.age_ms.truncate(if expected.age_ms.iter().all(|&age| age == 0) { 0 } else { usize::MAX });
            let (most, mut bytes) = (max_bytes_each(&rows) * rows.len() + 3 * COLUMNS.len(), Vec::new());
            encode(&mut rows, &mut bytes);
            assert_eq!(Moves::decode(&bytes[..]).unwrap(), expected);
            assert_eq!(bytes, expected.encode_to_vec());
            assert!(bytes.len() <= most);
        }
    }
}
