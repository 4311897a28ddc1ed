//! Keeps a warning that repeats from flooding the log.

use std::{
    fmt,
    time::{Duration, Instant},
};

const MIN_PAUSE: Duration = Duration::from_secs(1);
const MAX_PAUSE: Duration = Duration::from_secs(60);

/// A `ThrottledLog` logs the first warning at once, and later ones after ever longer pauses.
#[derive(Debug, Default)]
pub struct ThrottledLog {
    last: Option<(Instant, Duration)>,
    unsaid: u64,
}

impl ThrottledLog {
    pub const MODULE: &str = module_path!();

    pub fn warn(&mut self, warning: fmt::Arguments<'_>) {
        match self.admit(Instant::now()) {
            Some(0) => log::warn!("{warning}"),
            Some(unsaid) => log::warn!("{warning} (and {unsaid} more like it)"),
            None => {}
        }
    }

    pub fn is_holding_back(&self) -> bool {
        self.unsaid > 0
    }

    /// If it is time to log, returns how many warnings were held back.
    pub fn admit(&mut self, now: Instant) -> Option<u64> {
        let pause = match self.last {
            Some((said, pause)) if now < said + pause => {
                self.unsaid += 1;
                return None;
            }
            Some((_, pause)) if self.unsaid > 0 => (pause * 2).min(MAX_PAUSE),
            _ => MIN_PAUSE,
        };
        self.last = Some((now, pause));
        Some(std::mem::take(&mut self.unsaid))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_steady_warning_is_said_ever_more_rarely_and_all_are_counted() {
        let (mut throttled_log, start) = (ThrottledLog::default(), Instant::now());
        let said: Vec<_> =
            (0..80).filter_map(|n| Some((n, throttled_log.admit(start + Duration::from_millis(n * 100))?))).collect();
        assert_eq!(said, [(0, 0), (10, 9), (30, 19), (70, 39)]);
    }
}
