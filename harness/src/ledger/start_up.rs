//! Which watches a controller opens as it starts. Between two of them it may sleep, and so look settled.

use std::collections::BTreeSet;

/// Kinds are the ids of resources.
#[derive(Default)]
pub(super) struct StartUp {
    /// It is expected to watch one of these.
    custom: BTreeSet<String>,
    /// It is expected to watch each of these, as an earlier process did.
    earlier: BTreeSet<String>,
    /// It watches these only once it needs them.
    lazy: BTreeSet<String>,
}

impl StartUp {
    pub(super) fn of(custom: BTreeSet<String>) -> Self {
        Self { custom, ..Self::default() }
    }

    pub(super) fn has_watched<'a>(&mut self, kinds: impl Iterator<Item = &'a String>) {
        self.earlier.extend(kinds.filter(|kind| !self.lazy.contains(*kind)).cloned());
    }

    pub(super) fn is_complete(&self, open: &BTreeSet<String>) -> bool {
        self.earlier.is_subset(open) && (self.custom.is_empty() || !self.custom.is_disjoint(open))
    }

    pub(super) fn give_up(&mut self, open: &BTreeSet<String>) {
        self.lazy.extend(self.earlier.extract_if(.., |kind| !open.contains(kind)));
        self.custom.retain(|kind| open.contains(kind));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kinds(names: &str) -> BTreeSet<String> {
        names.split_whitespace().map(str::to_owned).collect()
    }

    #[rstest::rstest]
    #[case("", "", "pods", true)]
    #[case("as bs", "", "pods", false)]
    #[case("as bs", "", "pods bs", true)]
    #[case("as bs", "as bs", "pods bs", false)]
    fn what_is_waited_for(#[case] custom: &str, #[case] earlier: &str, #[case] open: &str, #[case] is_complete: bool) {
        let mut start_up = StartUp::of(kinds(custom));
        start_up.has_watched(kinds(earlier).iter());
        assert_eq!(start_up.is_complete(&kinds(open)), is_complete);
        start_up.give_up(&kinds(open));
        start_up.has_watched(kinds(earlier).iter());
        assert!(start_up.is_complete(&kinds(open)), "no watch is waited for in vain twice");
    }
}
