//! Maps a client's clock onto the zone's, so that motion keeps its own timing through network jitter.
//!
//! The quickest recent trip sets the offset between the clocks, and any slower move is dated back by its lateness.

/// Lateness that lasts through a whole window is not jitter: the route or the client's clock has changed.
const WINDOW_MS: u64 = 2000;
const WINDOW_MOVES: u32 = 4;

/// Lasting lateness up to this is absorbed too gradually to see; more is absorbed at once.
const GRADUAL_MS: u64 = 100;
const MS_TO_ABSORB_ONE: u64 = 50;

/// A move that seems later than this means that the client's clock has jumped.
const MAX_LATE_MS: u64 = 10_000;

/// A client clock dates each move. Say that a client samples its pose at 0, 100 and 200 ms, and those moves arrive at
/// 5000, 5170 and 5200. The second is 70 ms later than the first's trip predicts, so it is dated 5100, and viewers see
/// an even walk.
#[derive(Default)]
pub(crate) struct ClientClock {
    /// The anchor is a client time, and the zone time that it stands for.
    anchor: Option<(u32, u64)>,
    window: Window,
    to_absorb_ms: u64,
    absorbed_at_ms: u64,
}

#[derive(Default)]
struct Window {
    opened_ms: u64,
    moves: u32,
    least_late_ms: u64,
}

impl ClientClock {
    /// Returns when a pose was true on the zone's clock.
    pub(crate) fn true_at(&mut self, client_ms: u32, arrived_ms: u64) -> u64 {
        if client_ms == 0 {
            return arrived_ms;
        }
        let expected_ms = self.anchor.map_or(arrived_ms, |(anchor_client_ms, anchor_ms)| {
            anchor_ms.saturating_add_signed((client_ms.wrapping_sub(anchor_client_ms) as i32).into())
        });
        let mut late_ms = arrived_ms.saturating_sub(expected_ms);
        if late_ms > MAX_LATE_MS {
            late_ms = 0;
        }
        late_ms -= self.absorb(late_ms, arrived_ms);
        self.anchor = Some((client_ms, arrived_ms - late_ms));
        arrived_ms - late_ms
    }

    /// Returns how much of `late_ms` to move into the offset for good.
    fn absorb(&mut self, late_ms: u64, now_ms: u64) -> u64 {
        let window = &mut self.window;
        if window.moves == 0 {
            *window = Window { opened_ms: now_ms, moves: 0, least_late_ms: late_ms };
        }
        window.moves += 1;
        window.least_late_ms = window.least_late_ms.min(late_ms);
        if window.moves >= WINDOW_MOVES && now_ms >= window.opened_ms + WINDOW_MS {
            self.to_absorb_ms = window.least_late_ms;
            self.absorbed_at_ms = now_ms;
            window.moves = 0;
        }
        self.to_absorb_ms = self.to_absorb_ms.min(late_ms);
        let absorbed_ms = match self.to_absorb_ms {
            abrupt if abrupt > GRADUAL_MS => abrupt,
            gradual => gradual.min(now_ms.saturating_sub(self.absorbed_at_ms) / MS_TO_ABSORB_ONE),
        };
        if absorbed_ms > 0 {
            self.to_absorb_ms -= absorbed_ms;
            self.absorbed_at_ms = now_ms;
            window.least_late_ms = window.least_late_ms.saturating_sub(absorbed_ms);
        }
        absorbed_ms
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns how long before its arrival each of 600 moves is dated, sent 100 ms apart on the client's clock.
    fn lateness(first_client_ms: u32, arrival: impl Fn(u64) -> u64) -> Vec<u64> {
        let mut clock = ClientClock::default();
        let client_ms = |n: u64| first_client_ms.wrapping_add(n as u32 * 100);
        (0..600).map(|n| arrival(n) - clock.true_at(client_ms(n), arrival(n))).collect()
    }

    #[test]
    fn jitter_is_taken_out_even_across_the_clocks_wrap() {
        let jitter = |n: u64| [0, 70, 30, 0, 90][n as usize % 5];
        let late = lateness(u32::MAX - 30_001, |n| 5000 + n * 100 + jitter(n));
        assert_eq!(late, (0..600).map(jitter).collect::<Vec<_>>());
    }

    #[test]
    fn a_slower_route_or_clock_does_not_age_moves_for_good() {
        for extra in [60, 900] {
            let late = lateness(1, |n| n * 100 + if n < 100 { 0 } else { extra });
            assert_eq!((late[100], late[599]), (extra, 0));
        }
        assert!(lateness(1, |n| n * 101).iter().all(|&late| late <= 60));
    }

    #[test]
    fn a_clock_that_jumps_or_is_absent_dates_moves_on_arrival() {
        let mut clock = ClientClock::default();
        assert_eq!(clock.true_at(900_000, 50_000), 50_000);
        assert_eq!(clock.true_at(5, 50_100), 50_100);
        assert_eq!(clock.true_at(7_000_000, 50_200), 50_200);
        assert_eq!(clock.true_at(0, 50_300), 50_300);
    }
}
