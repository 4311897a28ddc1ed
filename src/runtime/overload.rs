//! Decides how much work a zone should shed, from how its ticks have gone.

use std::time::Duration;

use sightgrid_zone::MAX_OVERLOAD;

/// One slow tick is no overload.
const HARD_TICKS_TO_SHED: u32 = 3;

/// How long ticks must be easy before the zone takes on more. It doubles each time that proves too soon.
const MIN_HOLD_TIME: Duration = Duration::from_millis(250);
const MAX_HOLD_TIME: Duration = Duration::from_secs(16);

pub(super) struct OverloadLevel {
    pub(super) degree: u8,
    period: Duration,
    hard_ticks: u32,
    easy_for: Duration,
    hold_time: Duration,
    /// Since it last took on more, if that is on trial still.
    trial: Option<Duration>,
}

impl OverloadLevel {
    pub(super) fn new(period: Duration) -> Self {
        Self { degree: 0, period, hard_ticks: 0, easy_for: Duration::ZERO, hold_time: MIN_HOLD_TIME, trial: None }
    }

    /// `is_late` if the tick could not start on time, or its sockets are behind. Returns whether the degree changed.
    pub(super) fn note(&mut self, took: Duration, is_late: bool) -> bool {
        // A zone that takes little time has nothing to gain by shedding, whatever has made it late.
        let is_hard = took > self.period || (is_late && took > self.period / 4);
        let is_easy = !is_hard && took < self.period / 2;
        self.hard_ticks = if is_hard { self.hard_ticks + 1 } else { self.hard_ticks.saturating_sub(1) };
        self.easy_for =
            if is_easy { self.easy_for + self.period } else { self.easy_for.saturating_sub(4 * self.period) };
        self.trial = self.trial.map(|time| time + self.period);
        if self.trial.take_if(|time| *time > 8 * MIN_HOLD_TIME).is_some() {
            self.hold_time = MIN_HOLD_TIME;
        }
        let before = self.degree;
        if self.hard_ticks >= HARD_TICKS_TO_SHED {
            if self.trial.take().is_some() {
                self.hold_time = (2 * self.hold_time).min(MAX_HOLD_TIME);
            }
            self.degree = (before + 1).min(MAX_OVERLOAD);
            self.hard_ticks = 0;
            self.easy_for = Duration::ZERO;
        } else if before > 0 && self.easy_for >= self.hold_time {
            self.degree = before - 1;
            self.easy_for = Duration::ZERO;
            self.trial = Some(Duration::ZERO);
        }
        self.degree != before
    }

    /// The zone has gone to sleep. Returns whether the degree changed.
    pub(super) fn relax(&mut self) -> bool {
        std::mem::replace(self, Self::new(self.period)).degree != 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PERIOD: Duration = Duration::from_millis(50);

    /// The degree after each tick, if each degree halves the work.
    fn run(overload: &mut OverloadLevel, work_ms: u64, ticks: usize) -> Vec<u8> {
        let mut tick = || {
            overload.note(Duration::from_millis(work_ms >> overload.degree), false);
            overload.degree
        };
        (0..ticks).map(|_| tick()).collect()
    }

    #[test]
    fn it_sheds_until_ticks_fit_and_recovers_by_itself() {
        let mut overload = OverloadLevel::new(PERIOD);
        assert_eq!(run(&mut overload, 300, 100)[9..], [3; 91]);
        assert_eq!(run(&mut overload, 10, 20).last(), Some(&0));
    }

    #[test]
    fn a_hiccup_or_another_zones_fault_sheds_nothing() {
        let mut overload = OverloadLevel::new(PERIOD);
        for tick in 0..100 {
            assert!(!overload.note(if tick % 5 == 0 { 10 * PERIOD } else { PERIOD / 10 }, true));
        }
    }

    #[test]
    fn it_tries_ever_more_rarely_what_keeps_proving_too_much() {
        let (mut overload, mut changes) = (OverloadLevel::new(PERIOD), 0);
        for _ in 0..2000 {
            changes += u32::from(overload.note(if overload.degree == 0 { 2 * PERIOD } else { PERIOD / 10 }, false));
        }
        assert!((5..30).contains(&changes), "{changes}");
    }
}
