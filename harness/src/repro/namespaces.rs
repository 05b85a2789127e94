//! Moves a report's objects from its namespaces into a scenario's.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::api::Object;
use crate::scenario::OWN_ALIAS;
use crate::yaml::Template;

/// Leaves room for a number within the limit on an alias.
const MAX_STEM: usize = 26;

/// From each of the report's namespaces to its alias.
pub(super) struct Namespaces(BTreeMap<String, String>);

impl Namespaces {
    /// `default`, or else the first namespace, becomes the scenario's own.
    pub(super) fn of(objects: &[&Value]) -> Self {
        let declared = objects.iter().filter(|object| is_namespace(object)).map(|object| object.name());
        let names: Vec<_> = objects.iter().filter_map(|object| object.namespace()).chain(declared).collect();
        let own = names.first().copied().filter(|_| !names.contains(&"default")).unwrap_or("default");
        let mut aliases = BTreeMap::from([(own.to_owned(), OWN_ALIAS.to_owned())]);
        for name in names {
            if aliases.contains_key(name) {
                continue;
            }
            let plain = name.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
            let is_reserved =
                plain == "default" || !plain.starts_with(char::is_alphanumeric) || plain.starts_with("kube");
            let stem: String =
                if is_reserved { "ns-" } else { "" }.chars().chain(plain.chars()).take(MAX_STEM).collect();
            let stem = stem.trim_end_matches('-');
            let mut candidates = std::iter::once(stem.to_owned()).chain((2..).map(|number| format!("{stem}-{number}")));
            let alias = candidates.find(|alias| !aliases.values().any(|taken| taken == alias));
            aliases.insert(name.to_owned(), alias.unwrap_or_default());
        }
        Self(aliases)
    }

    pub(super) fn further(&self) -> Vec<&str> {
        self.0.values().map(String::as_str).filter(|alias| *alias != OWN_ALIAS).collect()
    }

    /// The alias of the object's namespace, unless that is the scenario's own.
    pub(super) fn alias_for(&self, object: &Value) -> Option<&str> {
        self.0.get(object.namespace()?).map(String::as_str).filter(|alias| *alias != OWN_ALIAS)
    }

    fn reference(&self, name: &str) -> Option<String> {
        Some(match self.0.get(name)?.as_str() {
            OWN_ALIAS => "${{ namespace }}".to_owned(),
            alias => format!("${{{{ namespaces.{alias} }}}}"),
        })
    }

    /// The object as a scenario writes it: in its new namespace, and with the rest of its text standing for itself.
    pub(super) fn moved(&self, object: &Value) -> Value {
        let mut moved = self.rewritten("", object);
        if let Some(metadata) = moved["metadata"].as_object_mut() {
            metadata.remove("namespace");
            metadata.extend(self.alias_for(object).map(|alias| ("namespace".to_owned(), alias.into())));
            let name = self.reference(object.name()).filter(|_| is_namespace(object));
            metadata.extend(name.map(|name| ("name".to_owned(), name.into())));
        }
        moved
    }

    fn rewritten(&self, key: &str, value: &Value) -> Value {
        match value {
            Value::Object(map) => {
                map.iter().map(|(key, value)| (Template::escape(key), self.rewritten(key, value))).collect()
            }
            Value::Array(items) => items.iter().map(|item| self.rewritten(key, item)).collect(),
            Value::String(text) => {
                let key = key.to_lowercase();
                let names_one =
                    ["namespace", "namespaces", "kubernetes.io/metadata.name"].iter().any(|end| key.ends_with(end));
                self.reference(text)
                    .filter(|_| names_one)
                    .unwrap_or_else(|| self.with_hosts(&Template::escape(text)))
                    .into()
            }
            other => other.clone(),
        }
    }

    /// Moves each `SERVICE.NAMESPACE.svc`.
    fn with_hosts(&self, text: &str) -> String {
        self.0.keys().fold(text.to_owned(), |text, name| {
            text.replace(&format!(".{name}.svc"), &format!(".{}.svc", self.reference(name).unwrap_or_default()))
        })
    }
}

pub(super) fn is_namespace(object: &Value) -> bool {
    object.api_version() == "v1" && object.kind() == "Namespace"
}
