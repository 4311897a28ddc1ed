//! Blocks of whole poses, for a crowd. A block depends on no earlier message, so any number of clients can share it.

use std::{array, mem};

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
    let rows = || samples.iter().scan(first_slot, |slot, sample| Some(sample.cells(mem::replace(slot, sample.slot))));
    let ranges = [range::<0>(rows()), range::<2>(rows()), range::<4>(rows()), range::<6>(rows())];
    let lowest: [i32; COLUMNS] = array::from_fn(|column| ranges.as_flattened()[column].0);
    let mut widths: [u32; COLUMNS] =
        array::from_fn(|column| 32 - ranges.as_flattened()[column].1.abs_diff(lowest[column]).leading_zeros());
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
    if row_width <= BitWriter::MAX_RUN_WIDTH {
        // Nearly every row fits a word. Multiplying puts each cell in its place there, and the bases go in one step.
        let places: [i64; COLUMNS] = array::from_fn(|column| 1 << widths[..column].iter().sum::<u32>());
        let word = |cells: [i32; COLUMNS]| {
            (0..COLUMNS).fold(0_i64, |sum, column| sum.wrapping_add(places[column].wrapping_mul(cells[column].into())))
        };
        let bases = word(lowest);
        return writer.finish_with_run(
            samples.len(),
            row_width,
            rows().map(|cells| word(cells).wrapping_sub(bases) as u64),
        );
    }
    for cells in rows() {
        for column in 0..COLUMNS {
            writer.bits(cells[column].abs_diff(lowest[column]).into(), widths[column]);
        }
    }
    writer.finish();
}

/// Returns the lowest and the highest cell of two columns. All eight at once would not fit the processor's registers.
#[inline]
fn range<const FIRST: usize>(rows: impl Iterator<Item = [i32; COLUMNS]>) -> [(i32, i32); 2] {
    rows.fold([(i32::MAX, i32::MIN); 2], |ranges, cells| {
        array::from_fn(|n| (ranges[n].0.min(cells[FIRST + n]), ranges[n].1.max(cells[FIRST + n])))
    })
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
