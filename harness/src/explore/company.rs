//! Tells when points must stop running side by side.
//!
//! A controller that acts on its cache across namespaces sends no request that gives it away. All that shows is that
//! points fail beside others and pass alone.

/// Fewer can be chance.
const LEAST: usize = 3;
/// Up to one in this many, it is cheaper to repeat those that fail than to run all of them one at a time.
const TOLERATED_SHARE: usize = 10;

#[derive(Debug, Default)]
pub(crate) struct Company {
    /// The points that ran beside others.
    together: usize,
    /// Those of them that failed, and passed alone.
    disturbed: usize,
}

impl Company {
    pub(super) fn note_together(&mut self, points: usize) {
        self.together += points;
    }

    pub(super) fn note_disturbed(&mut self) {
        self.disturbed += 1;
    }

    pub(super) fn is_harmful(&self) -> bool {
        self.disturbed >= LEAST && self.disturbed * TOLERATED_SHARE > self.together
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case(0, 0, false)]
    #[case(2, 2, false)]
    #[case(8, 3, true)]
    #[case(400, 3, false)]
    #[case(400, 41, true)]
    fn only_a_large_share_of_disturbed_points_counts(
        #[case] together: usize,
        #[case] disturbed: usize,
        #[case] is_harmful: bool,
    ) {
        assert_eq!(Company { together, disturbed }.is_harmful(), is_harmful);
    }
}
