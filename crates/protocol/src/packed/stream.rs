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

/// This is how far a writer has got with one update's surprises.
pub struct Gaps<'a> {
    /// Those that have been written are cleared, and all the words before `word` are zero.
    surprises: &'a mut [u64],
    word: usize,
    /// The last gap has led to this slot.
    next: u32,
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
    #[inline]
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
    #[inline]
    pub fn shrink_to(&mut self, len: usize) {
        self.predictors.truncate(len);
        if self.predictors.capacity() > 4 * len {
            self.predictors = self.predictors.clone();
        }
    }

    #[inline]
    pub fn predictor(&self, slot: usize) -> &Predictor {
        &self.predictors[slot]
    }

    #[inline]
    pub fn predictor_mut(&mut self, slot: usize) -> &mut Predictor {
        &mut self.predictors[slot]
    }

    /// Writes an update's moves, whose slots must ascend. This is the plain way, which a server improves on.
    pub fn write_moves(&mut self, moves: &[(u32, Step)], writer: &mut BitWriter<'_>) {
        let mut surprises = vec![0; self.predictors.len().div_ceil(64)];
        for (slot, predictor) in self.predictors.iter().enumerate() {
            surprises[slot / 64] |= u64::from(predictor.expectation().is_due(self.now_ms as u32)) << (slot % 64);
        }
        moves.iter().for_each(|&(slot, _)| surprises[slot as usize / 64] ^= 1 << (slot % 64));
        let mut gaps = self.write_gaps(&mut surprises, writer);
        for &(slot, step) in moves {
            self.write_gaps_through(slot, &mut gaps, writer);
            self.predictors[slot as usize]
                .write(step, self.now_ms as u32, self.steps_per_turn, |bits, width| writer.bits(bits, width));
        }
        self.write_gaps_through(u32::MAX, &mut gaps, writer);
    }

    /// Writes the first gap. `surprises` has a bit for each slot.
    #[inline]
    pub fn write_gaps<'a>(&mut self, surprises: &'a mut [u64], writer: &mut BitWriter<'_>) -> Gaps<'a> {
        let mut gaps = Gaps { surprises, word: 0, next: 0 };
        self.write_gap(0, &mut gaps, writer);
        gaps
    }

    /// Writes the gaps that a reader needs before the slot's row.
    #[inline]
    pub fn write_gaps_through(&mut self, slot: u32, gaps: &mut Gaps<'_>, writer: &mut BitWriter<'_>) {
        while gaps.next <= slot && gaps.next < self.end {
            self.write_gap(gaps.next + 1, gaps, writer);
        }
    }

    /// Writes the gap from `start` to the next surprise, or to the end.
    #[inline]
    fn write_gap(&mut self, start: u32, gaps: &mut Gaps<'_>, writer: &mut BitWriter<'_>) {
        while gaps.surprises.get(gaps.word) == Some(&0) {
            gaps.word += 1;
        }
        gaps.next = self.end;
        if let Some(bits) = gaps.surprises.get_mut(gaps.word) {
            gaps.next = 64 * gaps.word as u32 + bits.trailing_zeros();
            *bits &= *bits - 1;
        }
        writer.number(gaps.next - start, self.gap_level.order());
        self.gap_level.adapt(gaps.next - start);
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
            let mut has_moved = predictor.expectation().is_due(self.now_ms as u32);
            if u64::from(slot) == surprise {
                has_moved = !has_moved;
                surprise += 1 + read_gap(reader)?;
            }
            if has_moved {
                moved(slot, predictor.read(reader, self.now_ms as u32, self.steps_per_turn)?)?;
            }
        }
        if surprise != u64::from(self.end) {
            return Err(Malformed("a packed gap leads past the last slot").into());
        }
        Ok(())
    }
}
