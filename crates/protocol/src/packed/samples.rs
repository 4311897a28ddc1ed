//! Blocks of whole poses, for a crowd. A block depends on no earlier message, so any number of clients can share it.

use std::array;

use super::{BitReader, BitWriter, Malformed, unzigzag, zigzag};

/// The columns are the slot's difference from the row before, the six axes and the age.
const COLUMNS: usize = 8;

const COUNT_ORDER: u32 = 6;
const SLOT_ORDER: u32 = 10;
const BASE_ORDER: u32 = 4;
const WIDTH_BITS: u32 = 6;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sample {
    pub slot: u32,
    pub pose: [i32; 6],
    pub age_ms: u32,
}

impl Sample {
    #[inline]
    fn cells(&self, previous_slot: u32) -> [i32; COLUMNS] {
        let [x, y, z, yaw, pitch, roll] = self.pose;
        [self.slot.wrapping_sub(previous_slot).cast_signed(), x, y, z, yaw, pitch, roll, self.age_ms.cast_signed()]
    }
}

/// Appends a block of one sample or more. Each column takes just the bits that its range of values needs.
pub fn write(samples: &[Sample], bytes: &mut Vec<u8>) {
    let first_slot = samples[0].slot;
    let rows =
        || samples.iter().scan(first_slot, |slot, sample| Some(sample.cells(std::mem::replace(slot, sample.slot))));
    let (mut lowest, mut highest) = ([i32::MAX; COLUMNS], [i32::MIN; COLUMNS]);
    for cells in rows() {
        lowest = array::from_fn(|column| lowest[column].min(cells[column]));
        highest = array::from_fn(|column| highest[column].max(cells[column]));
    }
    let mut widths: [u32; COLUMNS] =
        array::from_fn(|column| 32 - highest[column].abs_diff(lowest[column]).leading_zeros());
    // A row takes a bit at least, so that the length of a block bounds a reader's work.
    widths[0] = widths[0].max(1);

    let mut writer = BitWriter::new(bytes);
    writer.number(samples.len() as u32, COUNT_ORDER);
    writer.number(first_slot, SLOT_ORDER);
    for (base, width) in lowest.into_iter().zip(widths) {
        writer.number(zigzag(base), BASE_ORDER);
        writer.bits(width.into(), WIDTH_BITS);
    }
    let row_width = widths.iter().sum();
    for cells in rows() {
        let columns = (0..COLUMNS).map(|column| (cells[column].wrapping_sub(lowest[column]), widths[column]));
        let columns = columns.map(|(offset, width)| (u64::from(offset.cast_unsigned()), width));
        if row_width < u64::BITS {
            // Nearly every row fits a word, and one write is much cheaper than eight.
            writer.bits(columns.rev().fold(0, |row, (offset, width)| row << width | offset), row_width);
        } else {
            columns.for_each(|(offset, width)| writer.bits(offset, width));
        }
    }
    writer.finish();
}

pub fn read(block: &[u8], mut found: impl FnMut(Sample)) -> Result<(), Malformed> {
    let mut reader = BitReader::new(block);
    let count = reader.number(COUNT_ORDER)?;
    let mut slot = reader.number(SLOT_ORDER)?;
    let mut columns = [(0, 0); COLUMNS];
    for column in &mut columns {
        *column = (unzigzag(reader.number(BASE_ORDER)?), reader.bits(WIDTH_BITS)?);
    }
    if columns[0].1 == 0 || columns.iter().any(|&(_, width)| width > 32) {
        return Err(Malformed("a column of samples has a width that is not allowed"));
    }
    for _ in 0..count {
        let mut cells = [0; COLUMNS];
        for (cell, (base, width)) in cells.iter_mut().zip(columns) {
            *cell = base.wrapping_add_unsigned(reader.bits(width)?);
        }
        let [slot_difference, pose @ .., age_ms] = cells;
        slot = slot.wrapping_add_signed(slot_difference);
        found(Sample { slot, pose, age_ms: age_ms.cast_unsigned() });
    }
    Ok(())
}
