//! The namespaces that are made for one scenario.

use std::collections::BTreeMap;

use crate::api::Key;
use crate::scenario::OWN_ALIAS;

pub(super) struct Namespaces {
    /// What their names start with.
    pub(super) stem: String,
    /// From each name to its alias.
    pub(super) aliases: BTreeMap<String, String>,
}

impl Namespaces {
    /// The scenario's own, and one for each alias.
    pub(super) fn new(stem: String, aliases: &[String]) -> Self {
        let aliases = aliases.iter().map(String::as_str).chain([OWN_ALIAS]);
        Self { aliases: aliases.map(|alias| (format!("{stem}{alias}"), alias.to_owned())).collect(), stem }
    }

    pub(super) fn own(&self) -> String {
        self.meant(None)
    }

    /// The namespace that a selector or an object means: the scenario's own if it names none.
    pub(super) fn meant(&self, written: Option<&str>) -> String {
        let written = written.unwrap_or(OWN_ALIAS);
        let aliased = format!("{}{written}", self.stem);
        if self.aliases.contains_key(&aliased) { aliased } else { written.to_owned() }
    }

    /// Whether the object is in one of them, or is one.
    pub(super) fn contain(&self, key: &Key) -> bool {
        self.aliases.contains_key(if key.resource == "namespaces" { &key.name } else { &key.namespace })
    }
}
