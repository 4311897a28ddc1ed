//! Writes a plan's rows in the packed codec.

use sightgrid_protocol::packed::{BitWriter, MoveStream, Predictor, Step};

use super::{
    known::KnownEntities,
    rows::{self, Row, SLOT},
};

/// This many entities' latest rows are remembered, each at its index modulo this.
const MEMOS: usize = 2048;

/// A memo says what a step did to a predictor, and the bits that it took. It is void while `width` is zero.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Memo {
    before: Predictor,
    step: Step,
    after: Predictor,
    bits: u64,
    width: u32,
}

/// Nearly all viewers of an entity have been sent the same last few moves, so their predictors are equal. The first
/// of them codes a row, and the others copy its bits.
#[derive(Default)]
pub(super) struct RowPacker {
    memos: Vec<Memo>,
    surprises: Vec<u64>,
}

impl RowPacker {
    pub(super) fn write(
        &mut self,
        rows: &mut [Row],
        known: &KnownEntities,
        stream: &mut MoveStream,
        writer: &mut BitWriter<'_>,
    ) {
        rows.sort_unstable_by_key(|row| row[SLOT]);
        let (now_ms, steps_per_turn) = (stream.clock().1, stream.steps_per_turn());
        let (slots, memos) = (rows.iter().map(|row| row[SLOT]), &mut self.memos);
        stream.write_moves(slots, &mut self.surprises, writer, |position, predictor, writer| {
            let (row, step) = (&rows[position], rows::to_step(&rows[position], now_ms));
            let index = known.slots[row[SLOT] as usize].entity as usize % MEMOS;
            if index >= memos.len() {
                memos.resize(index + 1, Memo::default());
            }
            let memo = &mut memos[index];
            if memo.step == step && memo.before == *predictor && memo.width > 0 {
                writer.bits(memo.bits, memo.width);
                *predictor = memo.after;
            } else {
                *memo = code(step, steps_per_turn, predictor, writer);
            }
        });
    }
}

#[inline(never)]
fn code(step: Step, steps_per_turn: u32, predictor: &mut Predictor, writer: &mut BitWriter<'_>) -> Memo {
    let (before, mut bits, mut width) = (*predictor, 0, 0);
    predictor.write(step, steps_per_turn, |part, part_width| {
        writer.bits(part, part_width);
        bits |= part.unbounded_shl(width);
        width += part_width;
    });
    Memo { before, step, after: *predictor, bits, width: if width < u64::BITS { width } else { 0 } }
}
