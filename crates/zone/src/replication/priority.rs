//! Chooses what to send when not everything fits: the nearest first, and nobody starves.

/// Urgencies are sorted into this many bands, an eighth of an octave each.
const BANDS: usize = 256;

/// A claim asks for room in an update.
#[derive(Clone, Copy)]
pub(super) struct Claim {
    urgency: f32,
    bytes: u32,
}

impl Claim {
    /// `distance` is a share of the view radius. Waiting counts in full, so the farthest gets its turn.
    #[inline]
    pub(super) fn new(distance: f32, waited: u16, bytes: usize) -> Self {
        Self { urgency: (f32::from(waited) + 1.0) / (distance.min(4.0) + 0.125), bytes: bytes as u32 }
    }

    pub(super) fn bytes(self) -> usize {
        self.bytes as usize
    }

    /// A positive float's leading bits are its logarithm.
    fn band(self) -> usize {
        (self.urgency.to_bits() >> 20).saturating_sub(120 << 3).min(BANDS as u32 - 1) as usize
    }
}

/// A prioritizer takes claims on one update's bytes, and grants the most urgent. Urgency is the ticks that a change has
/// waited, over its distance. So the nearest go first, and the farthest gets its turn in the end.
#[derive(Default)]
pub(super) struct Prioritizer {
    claims: Vec<Claim>,
    borderline: Vec<usize>,
    granted: Vec<bool>,
}

impl Prioritizer {
    pub(super) fn add(&mut self, claims: impl IntoIterator<Item = Claim>) {
        self.claims.extend(claims);
    }

    /// Grants claims by urgency until one does not fit, and answers in the order claimed. Nothing overtakes the
    /// one that does not fit, so the budget builds up for it; at `is_largest_budget` it is granted regardless.
    pub(super) fn decide(&mut self, mut budget: usize, is_largest_budget: bool) -> &[bool] {
        // Sorting a crowd for every viewer is too slow, so only the band in which the budget ends is sorted.
        let mut bytes_in_band = [0; BANDS];
        for claim in &self.claims {
            bytes_in_band[claim.band()] += claim.bytes as usize;
        }
        let (mut border, whole_budget) = (BANDS - 1, budget);
        while border > 0 && bytes_in_band[border] <= budget {
            budget -= bytes_in_band[border];
            border -= 1;
        }
        self.granted.clear();
        self.granted.extend(self.claims.iter().map(|claim| claim.band() > border));
        self.borderline.clear();
        self.borderline.extend((0..self.claims.len()).filter(|&n| self.claims[n].band() == border));
        self.borderline.sort_unstable_by_key(|&n| (!self.claims[n].urgency.to_bits(), n));
        for &n in &self.borderline {
            let Some(rest) = budget.checked_sub(self.claims[n].bytes as usize) else {
                self.granted[n] = is_largest_budget && budget == whole_budget;
                break;
            };
            self.granted[n] = true;
            budget = rest;
        }
        self.claims.clear();
        &self.granted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decide(claims: &[(f32, u16, usize)], budget: usize, is_largest_budget: bool) -> Vec<bool> {
        let mut prioritizer = Prioritizer::default();
        prioritizer.add(claims.iter().map(|&(distance, waited, bytes)| Claim::new(distance, waited, bytes)));
        prioritizer.decide(budget, is_largest_budget).to_vec()
    }

    #[test]
    fn the_nearest_go_first_unless_the_far_have_waited() {
        assert_eq!(decide(&[(0.902, 0, 5), (0.1, 0, 5), (0.901, 0, 5)], 14, false), [false, true, true]);
        assert_eq!(decide(&[(1.0, 9, 5), (0.0, 0, 5)], 5, false), [true, false]);
    }

    #[test]
    fn a_claim_larger_than_any_budget_is_not_overtaken_and_goes_in_the_end() {
        let claims = [(0.1, 0, 4000), (0.9, 0, 5)];
        assert_eq!(decide(&claims, 400, false), [false, false]);
        assert_eq!(decide(&claims, 500, true), [true, false]);
    }
}
