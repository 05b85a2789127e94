//! Fields that differ from run to run.

use serde_json::{Value, json};

use crate::api::Object;
use crate::matcher::{FieldPath, Segment};
use crate::scenario::{OWN_ALIAS, Scenario};
use crate::snapshot::TIMESTAMP;

/// The step that expects an object of this kind to have the field, if this one does and a step can say so.
pub(super) fn presence(scenario: &Scenario, object: &Value, path: &FieldPath) -> Option<Value> {
    path.select(object).first().filter(|value| !value.is_null())?;
    let namespace =
        object.namespace().filter(|alias| *alias == OWN_ALIAS || scenario.namespaces.iter().any(|own| own == alias))?;
    let wrap = |inner: Value, segment: &Segment| match segment {
        // A key with a placeholder in it is not the key that the object has.
        Segment::Key(key) => (!key.contains(['<', '$'])).then(|| json!({key: inner})),
        _ => Some(json!([inner])),
    };
    let pattern = path.segments().iter().rev().try_fold(json!({"$present": true}), wrap)?;
    Some(
        json!({"name": format!("{path} is set"), "expect": {"kind": object.qualified_kind(), "namespace": namespace}, "any": pattern}),
    )
}

/// The annotations of a normalised object, and of the templates in it, that hold the time of the run.
pub(super) fn stamps(path: &FieldPath, value: &Value) -> Vec<FieldPath> {
    let is_annotations = matches!(path.segments().last(), Some(Segment::Key(key)) if key == "annotations");
    match value {
        Value::Object(fields) if is_annotations => {
            fields.iter().filter(|(_, text)| *text == TIMESTAMP).map(|(key, _)| path.key(key)).collect()
        }
        Value::Object(fields) => fields.iter().flat_map(|(key, field)| stamps(&path.key(key), field)).collect(),
        Value::Array(items) => items.iter().flat_map(|item| stamps(&path.join(Segment::Each), item)).collect(),
        _ => Vec::new(),
    }
}

/// Which item of a list differs can be chance too.
pub(super) fn in_every_item(path: &FieldPath) -> FieldPath {
    let is_index = |segment: &Segment| matches!(segment, Segment::Index(_));
    let length = path.segments().iter().rposition(|segment| !is_index(segment)).map_or(0, |last| last + 1);
    path.segments()[..length].iter().map(|one| if is_index(one) { Segment::Each } else { one.clone() }).collect()
}
