//! Predicts an entity's next move from its last, so that only the error has to be sent.
//!
//! # An example
//!
//! A wolf's last two steps took 100 ms each, and the last went 50 along x. Its next takes 102 ms, and goes 52.
//!
//! - The interval is predicted to be their mean, so its *residual* is 2.
//! - At the same speed, 102 ms would take it 51, so the residual of x is 1.
//! - Its other axes have long had no residual, so one bit says that they still have none.
//!
//! That row takes about a byte. The residuals are exact, so a bad prediction costs bits and never precision.

use std::array;

use super::{BitReader, Malformed, bits::number_code, unzigzag, zigzag};

/// A row has the interval, then the six axes.
const FIELDS: usize = 7;
const FIRST_ANGLE: usize = 3;

/// After a pause of more than this many intervals, the last step says nothing about the next.
const MAX_STRETCH: i64 = 4;

/// A turn of more than this share of a circle in one step is a flick, which is not expected to go on.
const FLICK_SHARE: u32 = 16;

/// A move is expected this much before its interval is over, since ticks and clocks round to milliseconds.
const EARLY_MS: u32 = 2;

/// It is expected later by as much as the last one was old when it was sent, up to this. A client's move takes a moment
/// to reach a tick, and the rules' own does not.
const MAX_LAG_MS: u32 = 6;

/// A step is one move: the differences from the pose before, and when the new pose was true on the zone's clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Step {
    pub by: [i32; 6],
    pub time_ms: u32,
}

/// A level follows the size of a field's recent residuals, in quarters of a bit, and so chooses the order of the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Level(u8);

impl Level {
    #[inline]
    pub(super) fn order(self) -> u32 {
        u32::from(self.0 / 4)
    }

    #[inline]
    pub(super) fn adapt(&mut self, value: u32) {
        let bits = (u32::BITS - value.leading_zeros()) as u8;
        self.0 = (self.0 + 4 * bits) / 2;
    }

    #[inline]
    fn is_idle(self) -> bool {
        self.0 == 0
    }
}

/// This says when an entity's next move should come.
#[derive(Clone, Copy, Debug, Default)]
pub struct Expectation {
    due_ms: u32,
    interval_ms: u32,
}

impl Expectation {
    /// Returns whether the move has come due within the last interval. An entity that is later has probably stopped.
    #[inline]
    pub fn is_due(self, now_ms: u32) -> bool {
        now_ms.wrapping_sub(self.due_ms) < self.interval_ms
    }
}

/// The writer and the reader of a stream each keep a predictor for every slot, and change it in the same way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Predictor {
    last: Step,
    interval_ms: i32,
    /// The next interval is expected to be this long. It is the mean of the last two, which evens out jitter.
    usual_ms: i32,
    lag_ms: u8,
    levels: [Level; FIELDS],
}

impl Predictor {
    pub(super) fn entering_at(time_ms: u32) -> Self {
        Self { last: Step { by: [0; 6], time_ms }, ..Self::default() }
    }

    #[inline]
    pub fn expectation(&self) -> Expectation {
        let interval_ms = self.usual_ms.max(0).cast_unsigned();
        Expectation {
            due_ms: self.last.time_ms.wrapping_add(interval_ms + u32::from(self.lag_ms)).wrapping_sub(EARLY_MS),
            interval_ms,
        }
    }

    /// Gives `put` the step's row, as pieces of bits with their widths.
    #[inline]
    pub fn write(&mut self, step: Step, now_ms: u32, steps_per_turn: u32, mut put: impl FnMut(u64, u32)) {
        let interval_ms = step.time_ms.wrapping_sub(self.last.time_ms).cast_signed();
        let predicted = self.predict(interval_ms, steps_per_turn);
        let residuals: [u32; FIELDS] = array::from_fn(|field| match field.checked_sub(1) {
            None => zigzag(interval_ms.wrapping_sub(self.usual_ms)),
            Some(axis) => zigzag(step.by[axis].wrapping_sub(predicted[axis])),
        });
        let wakes = |field: usize| self.levels[field].is_idle() & (residuals[field] != 0);
        let has_all = (0..FIELDS).fold(false, |any, field| any | wakes(field));
        put(has_all.into(), 1);
        for (level, residual) in self.levels.iter_mut().zip(residuals) {
            if has_all | !level.is_idle() {
                for (bits, width) in number_code(residual, level.order()) {
                    put(bits, width);
                }
                level.adapt(residual);
            }
        }
        self.remember(step, interval_ms, now_ms);
    }

    pub(super) fn read(
        &mut self,
        reader: &mut BitReader<'_>,
        now_ms: u32,
        steps_per_turn: u32,
    ) -> Result<Step, Malformed> {
        let has_all = reader.bits(1)? == 1;
        let mut residuals = [0; FIELDS];
        for (level, residual) in self.levels.iter_mut().zip(&mut residuals) {
            if has_all || !level.is_idle() {
                let value = reader.number(level.order())?;
                level.adapt(value);
                *residual = unzigzag(value);
            }
        }
        let interval_ms = self.usual_ms.wrapping_add(residuals[0]);
        let predicted = self.predict(interval_ms, steps_per_turn);
        let by = array::from_fn(|axis| predicted[axis].wrapping_add(residuals[axis + 1]));
        self.remember(Step { by, time_ms: self.last.time_ms.wrapping_add_signed(interval_ms) }, interval_ms, now_ms);
        Ok(self.last)
    }

    #[inline]
    fn remember(&mut self, step: Step, interval_ms: i32, now_ms: u32) {
        let is_steady = 2 * i64::from(interval_ms.abs_diff(self.interval_ms)) < self.interval_ms.into();
        self.usual_ms = if is_steady { interval_ms.midpoint(self.interval_ms) } else { interval_ms };
        self.last = step;
        self.interval_ms = interval_ms;
        self.lag_ms = now_ms.wrapping_sub(step.time_ms).min(MAX_LAG_MS) as u8;
    }

    /// Scales the last step to the new interval. No product passes 2^53, so JavaScript gets the very same result.
    #[inline]
    fn predict(&self, interval_ms: i32, steps_per_turn: u32) -> [i32; 6] {
        let (interval, last_interval) = (i64::from(interval_ms), i64::from(self.interval_ms));
        if last_interval <= 0 || !(0..=MAX_STRETCH * last_interval).contains(&interval) {
            return [0; 6];
        }
        let ratio = (interval << 16) / last_interval;
        array::from_fn(|axis| {
            let last = self.last.by[axis];
            let is_flick = axis >= FIRST_ANGLE && last.unsigned_abs() > steps_per_turn / FLICK_SHARE;
            if is_flick { 0 } else { ((i64::from(last) * ratio + (1 << 15)) >> 16) as i32 }
        })
    }
}
