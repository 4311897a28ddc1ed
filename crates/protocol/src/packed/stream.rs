//! The contents of `Update.packed`: the clock, which slots have moved, and their rows.

use super::{BitReader, BitWriter, Malformed, Predictor, Step, predictor::Level, unzigzag, zigzag};

/// A stream holds all that the server and one client remember of the updates since a `Joined`.
///
/// Most entities move at a steady rate, so both ends know which slots to expect in an update. It names only the
/// *surprises*: slots that were expected and have not moved, or the other way round.
#[derive(Clone, Debug)]
pub struct MoveStream {
    steps_per_turn: u32,
    tick: u64,
    now_ms: u64,
    elapsed_ms: i32,
    gap_level: Level,
    /// These are by slot. A free slot's expects no move.
    predictors: Vec<Predictor>,
    /// This is one more than the highest slot that has ever been used.
    end: u32,
}

impl MoveStream {
    pub fn new(steps_per_turn: u32) -> Self {
        let predictors = vec![Predictor::default()];
        Self { steps_per_turn, tick: 0, now_ms: 0, elapsed_ms: 0, gap_level: Level::default(), predictors, end: 1 }
    }

    pub fn steps_per_turn(&self) -> u32 {
        self.steps_per_turn
    }

    /// Returns the tick and the zone time of the latest update.
    pub fn clock(&self) -> (u64, u64) {
        (self.tick, self.now_ms)
    }

    /// Takes the clock from an update's plain fields.
    pub fn set_clock(&mut self, tick: u64, now_ms: u64) {
        self.tick = tick;
        self.now_ms = now_ms;
    }

    /// Returns false if the clock has to go in the plain fields instead: at first, and after weeks of silence.
    pub fn write_clock(&mut self, tick: u64, now_ms: u64, writer: &mut BitWriter<'_>) -> bool {
        let is_first = self.tick == 0;
        let differences = (u32::try_from(tick - self.tick - 1), i32::try_from(now_ms - self.now_ms));
        self.set_clock(tick, now_ms);
        let (false, (Ok(skipped_ticks), Ok(elapsed_ms))) = (is_first, differences) else { return false };
        writer.number(skipped_ticks, 0);
        writer.number(zigzag(elapsed_ms.wrapping_sub(self.elapsed_ms)), 0);
        self.elapsed_ms = elapsed_ms;
        true
    }

    pub fn read_clock(&mut self, reader: &mut BitReader<'_>) -> Result<(), Malformed> {
        if self.tick == 0 {
            return Err(Malformed("the first packed update has no tick"));
        }
        self.tick = self.tick.wrapping_add(u64::from(reader.number(0)?) + 1);
        self.elapsed_ms = self.elapsed_ms.wrapping_add(unzigzag(reader.number(0)?));
        if self.elapsed_ms < 0 {
            return Err(Malformed("a packed update's time runs backwards"));
        }
        self.now_ms = self.now_ms.wrapping_add_signed(self.elapsed_ms.into());
        Ok(())
    }

    pub fn leave(&mut self, slot: u32) {
        self.predictors[slot as usize] = Predictor::default();
    }

    /// `time_ms` is when the pose of the enter was true.
    pub fn enter(&mut self, slot: u32, time_ms: u32) {
        self.predictors.resize(self.predictors.len().max(slot as usize + 1), Predictor::default());
        self.predictors[slot as usize] = Predictor::entering_at(time_ms);
        self.end = self.end.max(slot + 1);
    }

    /// Lets a writer give back the memory of the slots from `len` on, which must be free.
    pub fn shrink_to(&mut self, len: usize) {
        self.predictors.truncate(len);
        if self.predictors.capacity() > 4 * len {
            self.predictors.shrink_to(2 * len);
        }
    }

    /// Writes which slots have moved. `slots` ascend, and `write_row` is called with each one's position among them.
    /// `surprises` is only a buffer.
    #[inline]
    pub fn write_moves(
        &mut self,
        slots: impl Iterator<Item = u32> + Clone,
        surprises: &mut Vec<u64>,
        writer: &mut BitWriter<'_>,
        mut write_row: impl FnMut(usize, &mut Predictor, &mut BitWriter<'_>),
    ) {
        // Whether a slot is expected is a toss-up, so the surprises are found as bits, without a branch.
        let now_ms = self.now_ms as u32;
        let expected = |word: u64, predictor: &Predictor| word << 1 | u64::from(predictor.expects_move(now_ms));
        surprises.clear();
        surprises.extend(self.predictors.chunks(64).map(|chunk| chunk.iter().rev().fold(0, expected)));
        for slot in slots.clone() {
            surprises[slot as usize / 64] ^= 1 << (slot % 64);
        }

        let end = self.end;
        let mut word = 0;
        // This writes the gap from `start` to the next surprise, or to the end, and returns where it leads.
        let mut write_gap = |start: u32, writer: &mut BitWriter<'_>| {
            while surprises.get(word) == Some(&0) {
                word += 1;
            }
            let mut next = end;
            if let Some(bits) = surprises.get_mut(word) {
                next = 64 * word as u32 + bits.trailing_zeros();
                *bits &= *bits - 1;
            }
            writer.number(next - start, self.gap_level.order());
            self.gap_level.adapt(next - start);
            next
        };
        let mut surprise = write_gap(0, writer);
        for (position, slot) in slots.enumerate() {
            while surprise <= slot {
                surprise = write_gap(surprise + 1, writer);
            }
            write_row(position, &mut self.predictors[slot as usize], writer);
        }
        while surprise < end {
            surprise = write_gap(surprise + 1, writer);
        }
    }

    /// Gives `moved` each slot that has moved, with its step.
    pub fn read_moves<E: From<Malformed>>(
        &mut self,
        reader: &mut BitReader<'_>,
        mut moved: impl FnMut(u32, Step) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut read_gap = |reader: &mut BitReader<'_>| {
            let gap = reader.number(self.gap_level.order())?;
            self.gap_level.adapt(gap);
            Ok::<_, Malformed>(u64::from(gap))
        };
        let mut surprise = read_gap(reader)?;
        for (slot, predictor) in (0..).zip(&mut self.predictors) {
            let mut has_moved = predictor.expects_move(self.now_ms as u32);
            if u64::from(slot) == surprise {
                has_moved = !has_moved;
                surprise += 1 + read_gap(reader)?;
            }
            if has_moved {
                moved(slot, predictor.read(reader, self.steps_per_turn)?)?;
            }
        }
        if surprise != u64::from(self.end) {
            return Err(Malformed("a packed gap leads past the last slot").into());
        }
        Ok(())
    }
}
