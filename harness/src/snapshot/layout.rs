//! Sorts normalised objects and writes them as YAML.

use serde::{Serialize, Serializer};
use serde_json::Value;

/// Starts the line above each object. In YAML's output nothing else starts a line with it.
pub(super) const HEADING: &str = "# ";

pub(super) fn sort(objects: &mut [Value]) {
    for object in objects.iter_mut() {
        if let Some(Value::Array(owners)) = object.pointer_mut("/metadata/ownerReferences") {
            owners.sort_by_cached_key(|owner| (padded(&owner["kind"]), padded(&owner["name"]), json(owner)));
        }
    }
    objects.sort_by_cached_key(|object| {
        let metadata = &object["metadata"];
        (padded(&object["kind"]), padded(&metadata["namespace"]), padded(&metadata["name"]), json(object))
    });
}

/// Items go by what names them first, so that one keeps its place when another of its fields changes.
pub(crate) fn with_sorted_lists(value: Value) -> Value {
    match value {
        Value::Array(items) => {
            let mut items = Vec::from_iter(items.into_iter().map(with_sorted_lists));
            items.sort_by_cached_key(|item| (["name", "type", "key"].map(|key| padded(&item[key])), json(item)));
            items.into()
        }
        Value::Object(fields) => fields.into_iter().map(|(key, field)| (key, with_sorted_lists(field))).collect(),
        scalar => scalar,
    }
}

fn json(value: &Value) -> String {
    serde_json::to_string(&Sorted(value, &[])).unwrap_or_default()
}

/// The text with its numbers padded, so that `web-2` sorts before `web-10`.
fn padded(text: &Value) -> Vec<u8> {
    let runs = text.as_str().unwrap_or_default().as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let mut padded = Vec::new();
    for run in runs {
        if run[0].is_ascii_digit() {
            padded.resize(padded.len() + 10_usize.saturating_sub(run.len()), b'0');
        }
        padded.extend(run);
    }
    padded
}

pub(super) fn render(groups: &[(String, Vec<Value>)]) -> String {
    let mut text = String::new();
    for (title, objects) in groups {
        if !text.is_empty() {
            text.push('\n');
        }
        text.push_str(yaml(&title.replace(char::is_control, " ")).trim_end());
        text.push_str(if objects.is_empty() { ": []\n" } else { ":\n" });
        for object in objects {
            text.extend([
                HEADING,
                &heading(object),
                "\n",
                &yaml(&[Sorted(object, &["apiVersion", "kind", "metadata"])]),
            ]);
        }
    }
    // Snapshot files lose their trailing white space, which here would be the end of a value.
    if text.trim_end().len() + 1 < text.len() {
        text.push_str("...\n");
    }
    text
}

fn heading(object: &Value) -> String {
    let metadata = &object["metadata"];
    let name: Vec<_> = [&metadata["namespace"], &metadata["name"]].into_iter().filter_map(Value::as_str).collect();
    format!("{} {}", object["kind"].as_str().unwrap_or("Object"), name.join("/")).replace(char::is_control, " ")
}

fn yaml(value: &impl Serialize) -> String {
    serde_yaml::to_string(value).expect("JSON is YAML")
}

/// Writes the given keys first and the rest in order, even if some crate turns on serde_json's `preserve_order`.
struct Sorted<'a>(&'a Value, &'a [&'a str]);

impl Serialize for Sorted<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Array(items) => serializer.collect_seq(items.iter().map(|item| Sorted(item, &[]))),
            Value::Object(map) => {
                let mut entries: Vec<_> = map.iter().collect();
                entries
                    .sort_by_key(|(key, _)| (self.1.iter().position(|first| first == key).unwrap_or(usize::MAX), *key));
                serializer.collect_map(entries.into_iter().map(|(key, value)| {
                    (key, Sorted(value, if key == "metadata" { &["name", "namespace"] } else { &[] }))
                }))
            }
            scalar => scalar.serialize(serializer),
        }
    }
}
