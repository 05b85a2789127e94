//! Which watches a controller opens as it starts. Between two of them it may sleep, and so look settled.

use std::collections::{BTreeMap, BTreeSet};

use crate::target::Settings;

/// Kinds are the ids of resources.
#[derive(Default)]
pub(super) struct StartUp {
    /// It is expected to watch one of these.
    custom: BTreeSet<String>,
    /// Those of the latest process. A setting may turn a watch off.
    settings: Settings,
    known: BTreeMap<Settings, Known>,
}

#[derive(Default)]
struct Known {
    /// It is expected to watch each of these, as an earlier process did.
    earlier: BTreeSet<String>,
    /// It watches these only once it needs them.
    lazy: BTreeSet<String>,
}

impl StartUp {
    pub(super) fn of(custom: BTreeSet<String>) -> Self {
        Self { custom, ..Self::default() }
    }

    pub(super) fn starts_with(&mut self, settings: &Settings) {
        self.settings.clone_from(settings);
    }

    fn known(&mut self) -> &mut Known {
        self.known.entry(self.settings.clone()).or_default()
    }

    pub(super) fn has_watched<'a>(&mut self, kinds: impl Iterator<Item = &'a String>) {
        let Known { earlier, lazy } = self.known();
        earlier.extend(kinds.filter(|kind| !lazy.contains(*kind)).cloned());
    }

    pub(super) fn is_complete(&self, open: &BTreeSet<String>) -> bool {
        self.known.get(&self.settings).is_none_or(|known| known.earlier.is_subset(open))
            && (self.custom.is_empty() || !self.custom.is_disjoint(open))
    }

    pub(super) fn give_up(&mut self, open: &BTreeSet<String>) {
        let Known { earlier, lazy } = self.known();
        lazy.extend(earlier.extract_if(.., |kind| !open.contains(kind)));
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

    #[test]
    fn an_earlier_process_counts_only_with_the_same_settings() {
        let mut start_up = StartUp::default();
        start_up.has_watched(kinds("as bs").iter());
        start_up.starts_with(&[("bs".to_owned(), "off".to_owned())].into());
        assert!(start_up.is_complete(&kinds("as")));
        start_up.starts_with(&Settings::new());
        assert!(!start_up.is_complete(&kinds("as")));
    }
}
