//! The parts of a scenario that can be dropped, and the scenario without some of them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::api::Object;

const WAITS: [&str; 6] = ["expect", "absent", "snapshot", "capture", "settle", "unchanged"];

/// JSON pointers into the original scenario.
pub(super) type Dropped = BTreeSet<String>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Size {
    Step,
    Object,
    Item,
    Namespace,
}

#[derive(Debug, Clone)]
pub(super) struct Part {
    pub(super) size: Size,
    /// The same item in every version of its object goes at once, or a later write would bring it back.
    pub(super) pointers: Dropped,
    /// The name of the object that an item is in.
    pub(super) within: String,
}

pub(super) fn is_wait(step: &Value) -> bool {
    WAITS.iter().any(|verb| step.get(verb).is_some())
}

/// The objects that a step applies or creates, each with its pointer from the step.
pub(super) fn objects(step: &Value) -> Vec<(String, &Value)> {
    fn flatten<'a>(pointer: String, value: &'a Value, found: &mut Vec<(String, &'a Value)>) {
        match value {
            Value::Array(items) => {
                (0..).zip(items).for_each(|(at, item)| flatten(format!("{pointer}/{at}"), item, found))
            }
            list if list.kind().ends_with("List") && list["items"].is_array() => {
                flatten(pointer + "/items", &list["items"], found)
            }
            Value::Object(_) => found.push((pointer, value)),
            _ => {}
        }
    }
    let mut found = Vec::new();
    ["apply", "create"].into_iter().for_each(|verb| flatten(format!("/{verb}"), &step[verb], &mut found));
    found
}

/// The name in a selector, if it has one.
pub(super) fn selected_name(selector: &Value) -> Option<&str> {
    selector.as_str().map_or(selector["name"].as_str(), |text| Some(text.split_once('/')?.1))
}

pub(super) fn name_of(object: &Value) -> &str {
    object["metadata"]["name"].as_str().or(object["metadata"]["generateName"].as_str()).unwrap_or_default()
}

pub(super) fn parts(scenario: &Value) -> Vec<Part> {
    let single = |size, pointer| Part { size, pointers: Dropped::from([pointer]), within: String::new() };
    let (mut parts, mut items) = (Vec::new(), BTreeMap::new());
    for (position, step) in scenario["steps"].items().iter().enumerate() {
        let (at, objects) = (format!("/steps/{position}"), objects(step));
        parts.push(single(Size::Step, at.clone()));
        for (pointer, object) in &objects {
            parts.extend((objects.len() > 1).then(|| single(Size::Object, format!("{at}{pointer}"))));
            list_items(object, &format!("{at}{pointer}"), (name_of(object), String::new()), &mut items);
        }
        let patched = selected_name(&step["patch"]).unwrap_or_default();
        list_items(&step["merge"], &format!("{at}/merge"), (patched, String::new()), &mut items);
    }
    parts.extend(items.into_iter().map(|((name, _), pointers)| Part {
        size: Size::Item,
        pointers,
        within: name.to_owned(),
    }));
    parts.extend(
        (0..scenario["namespaces"].items().len()).map(|at| single(Size::Namespace, format!("/namespaces/{at}"))),
    );
    parts
}

/// An object's name, and a path in it on which items go by their name or content.
type Identity<'a> = (&'a str, String);

fn list_items<'a>(
    value: &Value,
    pointer: &str,
    (name, path): Identity<'a>,
    found: &mut BTreeMap<Identity<'a>, Dropped>,
) {
    for (key, field) in value.as_object().into_iter().flatten() {
        list_items(field, &below(pointer, key), (name, below(&path, key)), found);
    }
    for (position, item) in value.items().iter().enumerate() {
        let (pointer, path) =
            (format!("{pointer}/{position}"), format!("{path}[{}]", item.get("name").unwrap_or(item)));
        list_items(item, &pointer, (name, path.clone()), found);
        found.entry((name, path)).or_default().insert(pointer);
    }
}

fn below(pointer: &str, key: &str) -> String {
    format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"))
}

impl Part {
    pub(super) fn is_gone(&self, dropped: &Dropped) -> bool {
        let is_gone = |pointer: &String| {
            dropped.contains(pointer) || pointer.match_indices('/').any(|(end, _)| dropped.contains(&pointer[..end]))
        };
        self.pointers.iter().all(is_gone)
    }
}

/// The scenario without the dropped parts, and where each of its steps was in the original.
///
/// Where a dropped check stood between two writes a `settle` takes its place, or the second would race the controller.
pub(super) fn without(scenario: &Value, dropped: &Dropped) -> (Value, Vec<Option<usize>>) {
    let (mut steps, mut origins, mut waited) = (Vec::new(), Vec::new(), false);
    for (position, step) in scenario["steps"].items().iter().enumerate() {
        let pointer = format!("/steps/{position}");
        let kept = pruned(step, &pointer, dropped);
        if dropped.contains(&pointer) || (objects(&kept).is_empty() && !objects(step).is_empty()) {
            waited |= is_wait(step);
            continue;
        }
        if std::mem::take(&mut waited) && !is_wait(step) && steps.last().is_some_and(|last| !is_wait(last)) {
            steps.push(json!({"settle": {}}));
            origins.push(None);
        }
        steps.push(kept);
        origins.push(Some(position));
    }
    let mut smaller = pruned(scenario, "", dropped);
    smaller["steps"] = steps.into();
    if let Some(header) = smaller.as_object_mut() {
        header.retain(|key, value| key != "namespaces" || *value != json!([]));
    }
    (smaller, origins)
}

fn pruned(value: &Value, pointer: &str, dropped: &Dropped) -> Value {
    match value {
        Value::Object(map) => {
            map.iter().map(|(key, field)| (key.clone(), pruned(field, &below(pointer, key), dropped))).collect()
        }
        Value::Array(items) => {
            let items = (0..).zip(items).map(|(position, item)| (format!("{pointer}/{position}"), item));
            items
                .filter(|(pointer, _)| !dropped.contains(pointer))
                .map(|(pointer, item)| pruned(item, &pointer, dropped))
                .collect()
        }
        other => other.clone(),
    }
}

/// Whether the scenario's steps leave the controller stopped.
pub(super) fn ends_stopped(scenario: &Value) -> bool {
    let last = scenario["steps"].items().iter().rfind(|step| step.get("controller").is_some());
    last.is_some_and(|step| step["controller"] == "stop" || step.get("exits").is_some())
}
