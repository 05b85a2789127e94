//! The namespaces of one scenario.

use std::collections::BTreeMap;

use crate::api::Key;
use crate::scenario::OWN_ALIAS;

pub(super) struct Namespaces {
    /// What the names of those that are made for it start with.
    pub(super) stem: String,
    /// From each name to its alias.
    pub(super) aliases: BTreeMap<String, String>,
    /// The target's, which takes the place of a fresh one of its own.
    pub(super) fixed: Option<String>,
}

impl Namespaces {
    /// The scenario's own, and one for each alias.
    pub(super) fn new(stem: String, aliases: &[String], fixed: Option<String>) -> Self {
        let own = (fixed.clone().unwrap_or_else(|| format!("{stem}{OWN_ALIAS}")), OWN_ALIAS.to_owned());
        let aliases = aliases.iter().map(|alias| (format!("{stem}{alias}"), alias.clone())).chain([own]).collect();
        Self { aliases, stem, fixed }
    }

    pub(super) fn own(&self) -> String {
        self.meant(None)
    }

    /// The namespace that a selector or an object means: the scenario's own if it names none.
    pub(super) fn meant(&self, written: Option<&str>) -> String {
        let written = written.unwrap_or(OWN_ALIAS);
        self.aliases.iter().find(|(_, alias)| *alias == written).map_or(written, |(name, _)| name).to_owned()
    }

    pub(super) fn fresh(&self) -> impl Iterator<Item = &String> {
        self.aliases.keys().filter(|name| self.fixed.as_ref() != Some(name))
    }

    /// For snapshots. A fixed namespace has the same name in every run, and that may be an ordinary word.
    pub(super) fn lasting_aliases(&self) -> BTreeMap<String, String> {
        self.aliases.values().map(|alias| (format!("{}{alias}", self.stem), alias.clone())).collect()
    }

    /// Whether a line of a log names one of them, or no namespace of the run.
    pub(super) fn may_be_meant(&self, line: &str, run: &str) -> bool {
        line.contains(&self.stem) || !line.contains(run)
    }

    /// Whether the object is in a fresh one, or is one.
    pub(super) fn contain(&self, key: &Key) -> bool {
        self.fresh().any(|name| name == if key.resource == "namespaces" { &key.name } else { &key.namespace })
    }
}
