//! Replaces namespaces, uids and cluster IPs with words that say what they stand for.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

static UID_OR_IP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9]+(?:\.[0-9]+){3}").expect("a valid expression")
});

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Identity {
    kind: String,
    namespace: String,
    name: String,
}

#[derive(Clone, Debug)]
pub(super) struct Aliases {
    /// Real name and alias, longest first: one name may start with another.
    namespaces: Vec<(String, String)>,
    /// Every uid seen in this scenario.
    uids: HashMap<String, Identity>,
    /// The uid that last held each name.
    holders: HashMap<Identity, String>,
    /// The Service that last held each address.
    cluster_ips: HashMap<String, String>,
}

impl Aliases {
    pub(super) fn new(namespaces: BTreeMap<String, String>) -> Self {
        let mut namespaces: Vec<_> = namespaces.into_iter().filter(|(real, _)| !real.is_empty()).collect();
        namespaces.sort_by_key(|(real, _)| Reverse(real.len()));
        Self { namespaces, uids: HashMap::new(), holders: HashMap::new(), cluster_ips: HashMap::new() }
    }

    pub(super) fn learn(&mut self, object: &Value) {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let metadata = &object["metadata"];
        let identity =
            |kind, name| Identity { kind: text(kind), namespace: text(&metadata["namespace"]), name: text(name) };
        for owner in metadata["ownerReferences"].as_array().into_iter().flatten() {
            self.uids.entry(text(&owner["uid"])).or_insert_with(|| identity(&owner["kind"], &owner["name"]));
        }
        let own = identity(&object["kind"], &metadata["name"]);
        if let Some(address) = object["spec"]["clusterIP"].as_str().filter(|_| own.kind == "Service") {
            self.cluster_ips.insert(address.to_owned(), own.name.clone());
        }
        self.holders.insert(own.clone(), text(&metadata["uid"]));
        self.uids.insert(text(&metadata["uid"]), own);
    }

    /// Aliases a whole object. Its own namespace cannot be mistaken for other text, so that alias goes bare.
    pub(super) fn object(&self, object: Value) -> Value {
        let own = self.namespaces.iter().find(|(real, _)| object["metadata"]["namespace"] == *real);
        let mut object = self.value(object, false);
        if let Some(((_, alias), namespace)) = own.zip(object.pointer_mut("/metadata/namespace")) {
            *namespace = alias.as_str().into();
        }
        object
    }

    fn value(&self, value: Value, is_uid: bool) -> Value {
        match value {
            Value::String(text) => self.replace(&text, is_uid).into_owned().into(),
            Value::Array(items) => items.into_iter().map(|item| self.value(item, is_uid)).collect(),
            Value::Object(map) => map
                .into_iter()
                .map(|(key, value)| {
                    let is_uid = key == "uid" || ["UID", "Uid", "-uid", "/uid"].iter().any(|end| key.ends_with(end));
                    (self.text(&key).into_owned(), self.value(value, is_uid))
                })
                .collect(),
            scalar => scalar,
        }
    }

    pub(super) fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.replace(text, false)
    }

    /// A UUID that is no object's uid is the user's data, unless its key says that it `is_uid`.
    fn replace<'a>(&self, text: &'a str, is_uid: bool) -> Cow<'a, str> {
        let mut text = UID_OR_IP.replace_all(text, |found: &Captures| {
            let found = &found[0];
            match (self.uids.get(found), self.cluster_ips.get(found)) {
                (Some(identity), _) => {
                    let replaced = self.holders.get(identity).is_some_and(|holder| holder != found);
                    format!("<uid of {}{}/{}>", if replaced { "an earlier " } else { "" }, identity.kind, identity.name)
                }
                (_, Some(service)) => format!("<address of Service/{service}>"),
                _ if is_uid && found.contains('-') => "<uid>".to_owned(),
                _ => found.to_owned(),
            }
        });
        for (real, alias) in &self.namespaces {
            if text.contains(real) {
                text = text.replace(real, &format!("<{alias}>")).into();
            }
        }
        text
    }
}
