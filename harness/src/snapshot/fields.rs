//! `keep`, `drop` and `mask`: which fields of an object a snapshot records.

use serde_json::{Map, Value};

use super::volatile::MISSING_OWNER;
use crate::matcher::{FieldPath, Segment};

/// An empty `keep` keeps everything; `drop` and `mask` then apply to what is kept.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Fields {
    pub keep: Vec<FieldPath>,
    pub drop: Vec<FieldPath>,
    pub mask: Vec<FieldPath>,
    /// Those of them that may match nothing.
    pub optional: Vec<FieldPath>,
}

pub(super) const MASKED_TEXT: &str = "<string>";

impl Fields {
    pub(crate) fn paths(&self) -> impl Iterator<Item = &FieldPath> {
        self.keep.iter().chain(&self.drop).chain(&self.mask)
    }

    pub(crate) fn joined(&self, other: &Self) -> Self {
        let both = |part: fn(&Self) -> &[FieldPath]| [part(self), part(other)].concat();
        Self {
            keep: both(|fields| &fields.keep),
            drop: both(|fields| &fields.drop),
            mask: both(|fields| &fields.mask),
            optional: both(|fields| &fields.optional),
        }
    }

    pub(crate) fn apply(&self, object: Value) -> Value {
        let metadata = FieldPath::default().key("metadata");
        let identity = [FieldPath::default().key("kind"), metadata.key("name"), metadata.key("namespace")];
        let identity = kept(&object, &identity.iter().map(FieldPath::segments).collect::<Vec<_>>());

        let mut recorded = object;
        if !self.keep.is_empty() {
            // Without these marks, an object that is being deleted or has lost its owner would look healthy.
            let owners = metadata.key("ownerReferences");
            let mut marks = vec![metadata.key("deletionTimestamp")];
            if self.keep.iter().any(|path| path.segments().starts_with(owners.segments())) {
                marks.push(owners.join(Segment::Each).key(MISSING_OWNER));
            }
            let paths: Vec<_> = self.keep.iter().chain(&marks).map(FieldPath::segments).collect();
            recorded = kept(&recorded, &paths).unwrap_or_else(|| Map::new().into());
        }
        remove(&mut recorded, &self.drop.iter().map(FieldPath::segments).collect::<Vec<_>>());
        mask(&mut recorded, &self.mask.iter().map(FieldPath::segments).collect::<Vec<_>>());
        if let Some(identity) = identity {
            overlay(&mut recorded, identity);
        }
        recorded
    }
}

/// What is left of the paths that lead into this key.
fn under_key<'a>(paths: &[&'a [Segment]], key: &str) -> Vec<&'a [Segment]> {
    let leads_in = |path: &&&[Segment]| matches!(path.first(), Some(Segment::Key(name)) if name == key);
    paths.iter().filter(leads_in).map(|path| &path[1..]).collect()
}

fn under_index<'a>(paths: &[&'a [Segment]], index: usize) -> Vec<&'a [Segment]> {
    let leads_in =
        |path: &&&[Segment]| path.first().is_some_and(|first| [Segment::Each, Segment::Index(index)].contains(first));
    paths.iter().filter(leads_in).map(|path| &path[1..]).collect()
}

fn ends_here(paths: &[&[Segment]]) -> bool {
    paths.iter().any(|path| path.is_empty())
}

fn kept(value: &Value, paths: &[&[Segment]]) -> Option<Value> {
    match value {
        _ if paths.is_empty() => None,
        _ if ends_here(paths) => Some(value.clone()),
        Value::Object(map) => {
            let fields =
                map.iter().filter_map(|(key, value)| Some((key.clone(), kept(value, &under_key(paths, key))?)));
            Some(fields.collect::<Map<_, _>>()).filter(|map| !map.is_empty()).map(Value::Object)
        }
        Value::Array(items) => {
            // An item without the field stays as `{}`, which shows the items that do have it.
            let items = items.iter().enumerate().filter_map(|(index, item)| {
                let paths = under_index(paths, index);
                (!paths.is_empty()).then(|| kept(item, &paths).unwrap_or_else(|| Map::new().into()))
            });
            Some(items.collect::<Vec<_>>()).filter(|items| !items.is_empty()).map(Value::Array)
        }
        _ => None,
    }
}

/// Returns whether this emptied `value`. Its parent then lets it go, as if the dropped field had never been set.
fn remove(value: &mut Value, paths: &[&[Segment]]) -> bool {
    match value {
        Value::Object(map) if !paths.is_empty() && !map.is_empty() => {
            map.retain(|key, value| {
                let paths = under_key(paths, key);
                !ends_here(&paths) && !remove(value, &paths)
            });
            map.is_empty()
        }
        Value::Array(items) if !paths.is_empty() && !items.is_empty() => {
            let mut index = 0;
            items.retain_mut(|item| {
                let paths = under_index(paths, index);
                index += 1;
                remove(item, &paths);
                !ends_here(&paths)
            });
            items.is_empty()
        }
        _ => false,
    }
}

/// Replaces each value at or below the paths by its type. An empty string stays, as it is no value.
fn mask(value: &mut Value, paths: &[&[Segment]]) {
    let is_masked = ends_here(paths);
    match value {
        _ if paths.is_empty() => {}
        Value::Object(map) => {
            map.iter_mut()
                .for_each(|(key, value)| mask(value, &if is_masked { vec![&[][..]] } else { under_key(paths, key) }));
        }
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                mask(item, &if is_masked { vec![&[][..]] } else { under_index(paths, index) });
            }
        }
        Value::String(text) if is_masked && !text.is_empty() => *value = MASKED_TEXT.into(),
        Value::Number(_) if is_masked => *value = "<number>".into(),
        Value::Bool(_) if is_masked => *value = "<boolean>".into(),
        _ => {}
    }
}

fn overlay(target: &mut Value, source: Value) {
    match (target, source) {
        (Value::Object(target), Value::Object(source)) => {
            for (key, value) in source {
                overlay(target.entry(key).or_insert(Value::Null), value);
            }
        }
        (target, source) => *target = source,
    }
}
