//! Replaces namespaces, uids and addresses with words that say what they stand for.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::Format;

static UID_OR_IP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9]+(?:\.[0-9]+){3}").expect("a valid expression")
});

/// What comes before a uid in JSON or YAML text.
static UID_KEY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?:\buid|UID|Uid)\\*["']?: ?\\*["']?$"#).expect("a valid expression"));
/// What the name of every namespace of a run starts with.
static RUN: LazyLock<Regex> = LazyLock::new(|| Regex::new("^tt-[0-9a-f]{6}").expect("a valid expression"));
const NIL_UID: &str = "00000000-0000-0000-0000-000000000000";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Identity {
    kind: String,
    namespace: String,
    name: String,
}

#[derive(Clone, Debug)]
pub(super) struct Aliases {
    pub(super) format: Format,
    /// Finds the run's other namespaces, and its name.
    of_run: Option<Regex>,
    /// Real name and alias, longest first: one name may start with another.
    namespaces: Vec<(String, String)>,
    /// Every uid seen in this scenario.
    uids: HashMap<String, Identity>,
    /// The uid that last held each name.
    holders: HashMap<Identity, String>,
    /// The Service or Pod that last held each address.
    addresses: HashMap<String, Identity>,
}

impl Aliases {
    pub(super) fn new(namespaces: BTreeMap<String, String>) -> Self {
        let mut namespaces: Vec<_> = namespaces.into_iter().filter(|(real, _)| !real.is_empty()).collect();
        namespaces.sort_by_key(|(real, _)| Reverse(real.len()));
        let run = namespaces.first().and_then(|(real, _)| RUN.find(real));
        let of_run = run.and_then(|run| Regex::new(&format!("{}(-harness|-[0-9]{{5,}})?", run.as_str())).ok());
        let (uids, holders, addresses) = Default::default();
        Self { format: Format::CURRENT, of_run, namespaces, uids, holders, addresses }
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
        let address = match own.kind.as_str() {
            "Service" => &object["spec"]["clusterIP"],
            "Pod" if object["spec"]["hostNetwork"] != true => &object["status"]["podIP"],
            _ => &Value::Null,
        };
        self.addresses.extend(address.as_str().map(|address| (address.to_owned(), own.clone())));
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

    fn title(&self, Identity { kind, namespace, name }: &Identity) -> String {
        match self.format {
            Format::Two if !namespace.is_empty() => format!("{kind}/{name} in {namespace}"),
            _ => format!("{kind}/{name}"),
        }
    }

    /// A UUID that is no object's uid is the user's data, unless its key says that it `is_uid`.
    fn replace<'a>(&self, original: &'a str, is_uid: bool) -> Cow<'a, str> {
        let is_first = self.format == Format::One;
        let mut text = UID_OR_IP.replace_all(original, |found: &Captures| {
            let (before, found) = (&original[..found.get_match().start()], &found[0]);
            let is_uid = || if is_first { is_uid } else { found != NIL_UID && (is_uid || UID_KEY.is_match(before)) };
            match (self.uids.get(found), self.addresses.get(found)) {
                (Some(identity), _) if is_first || found != NIL_UID => {
                    let replaced = self.holders.get(identity).is_some_and(|holder| holder != found);
                    format!("<uid of {}{}>", if replaced { "an earlier " } else { "" }, self.title(identity))
                }
                (_, Some(holder)) if !is_first || holder.kind == "Service" => {
                    format!("<address of {}>", self.title(holder))
                }
                _ if found.contains('-') && is_uid() => "<uid>".to_owned(),
                _ => found.to_owned(),
            }
        });
        for (real, alias) in &self.namespaces {
            if text.contains(real) {
                text = text.replace(real, &format!("<{alias}>")).into();
            }
        }
        let Some(of_run) = self.of_run.as_ref().filter(|of_run| !is_first && of_run.is_match(&text)) else {
            return text;
        };
        let alias = |found: &Captures| match found.get(1).map(|rest| rest.as_str()) {
            None => "<run>",
            Some("-harness") => "<harness>",
            Some(_) => "<another scenario>",
        };
        of_run.replace_all(&text, alias).into_owned().into()
    }
}
