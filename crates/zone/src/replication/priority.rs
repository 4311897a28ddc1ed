//! Chooses what to send when not everything fits: the nearest first, and nobody starves.

/// Urgencies are sorted into this many bands, an eighth of an octave each.
const BANDS: usize = 256;

/// A claim asks for room in an update.
#[derive(Clone, Copy)]
pub(super) struct Claim {
    /// This is a squared distance, over the squared view radius.
    pub(super) remoteness: f32,
    pub(super) waited: u16,
    pub(super) bytes: u32,
}

impl Claim {
    /// Waiting counts in full, so the farthest gets its turn. The bits of positive floats sort as those do.
    fn urgency(self) -> u32 {
        ((f32::from(self.waited) + 1.0) / (self.remoteness.sqrt().min(4.0) + 0.125)).to_bits()
    }
}

/// A positive float's leading bits are its logarithm.
fn band(urgency: u32) -> usize {
    (urgency >> 20).saturating_sub(120 << 3).min(BANDS as u32 - 1) as usize
}

/// A prioritizer takes claims on one update's bytes, and grants the most urgent. Urgency is the ticks that a change has
/// waited, over its distance. So the nearest go first, and the farthest gets its turn in the end.
#[derive(Default)]
pub(super) struct Prioritizer {
    pub(super) claims: Vec<Claim>,
    urgencies: Vec<u32>,
    borderline: Vec<u64>,
    granted: Vec<bool>,
}

impl Prioritizer {
    /// Grants claims by urgency until one does not fit, and answers in the order claimed. Nothing overtakes the
    /// one that does not fit, so the budget builds up for it; at `is_largest_budget` it is granted regardless.
    pub(super) fn decide(&mut self, mut budget: usize, is_largest_budget: bool) -> &[bool] {
        // In a pass of their own, the roots and quotients are worked out several at a time.
        self.urgencies.clear();
        self.urgencies.extend(self.claims.iter().map(|claim| claim.urgency()));
        // Sorting a crowd for every viewer is too slow, so only the band in which the budget ends is sorted.
        let mut bytes_in_band = [0; BANDS];
        for (claim, &urgency) in self.claims.iter().zip(&self.urgencies) {
            bytes_in_band[band(urgency)] += claim.bytes as usize;
        }
        let (mut border, whole_budget) = (BANDS - 1, budget);
        while border > 0 && bytes_in_band[border] <= budget {
            budget -= bytes_in_band[border];
            border -= 1;
        }
        self.granted.clear();
        self.granted.extend(self.urgencies.iter().map(|&urgency| band(urgency) > border));
        // Each key has the urgency in its high half, reversed, and the claim's position in its low half.
        let keys = self.urgencies.iter().zip(0..).filter(|&(&urgency, _)| band(urgency) == border);
        self.borderline.clear();
        self.borderline.extend(keys.map(|(&urgency, position)| u64::from(!urgency) << 32 | position));
        self.borderline.sort_unstable();
        for n in self.borderline.iter().map(|&key| key as u32 as usize) {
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

    fn decide(claims: &[(f32, u16, u32)], budget: usize, is_largest_budget: bool) -> Vec<bool> {
        let mut prioritizer = Prioritizer::default();
        let claim = |&(distance, waited, bytes): &(f32, _, _)| Claim { remoteness: distance * distance, waited, bytes };
        prioritizer.claims.extend(claims.iter().map(claim));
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
