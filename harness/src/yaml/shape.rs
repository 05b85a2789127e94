//! Tables of the keys that a file may have. The parsers and the JSON Schemas both read them.

use serde_json::{Map, Value, json};

use super::{Content, Node};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Key {
    pub(crate) name: &'static str,
    pub(crate) shape: Shape,
    pub(crate) required: bool,
    pub(crate) doc: &'static str,
}

pub(crate) const fn key(name: &'static str, shape: Shape, doc: &'static str) -> Key {
    Key { name, shape, required: false, doc }
}

pub(crate) const fn required(name: &'static str, shape: Shape, doc: &'static str) -> Key {
    Key { name, shape, required: true, doc }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Shape {
    Any,
    Null,
    /// Any scalar, taken as it was written.
    Text,
    Bool,
    Integer,
    Duration,
    Choice(&'static [&'static str]),
    /// A map that is data, read as kubectl would.
    Object,
    List(&'static Shape),
    /// A map whose keys the user names.
    Named(&'static Shape),
    Record(&'static [Key]),
    Either(&'static [Shape]),
}

impl Shape {
    /// A JSON Schema for a file of this shape. With `references`, one may stand for any value.
    pub(crate) fn document_schema(&self, title: &str, references: bool) -> Value {
        let mut schema = self.own_schema(references);
        schema["$schema"] = json!("http://json-schema.org/draft-07/schema#");
        schema["title"] = json!(title);
        if references {
            schema["definitions"] = json!({"reference": {"type": "string", "pattern": r"\$\{\{.+\}\}"}});
        }
        schema
    }

    fn schema(&self, references: bool) -> Value {
        let own = self.own_schema(references);
        if !references || matches!(self, Self::Any | Self::Text) {
            return own;
        }
        let mut options = own["anyOf"].as_array().cloned().unwrap_or_else(|| vec![own]);
        options.push(json!({"$ref": "#/definitions/reference"}));
        json!({"anyOf": options})
    }

    fn own_schema(&self, references: bool) -> Value {
        match self {
            Self::Any => json!({}),
            Self::Null => json!({"type": "null"}),
            Self::Text => json!({"type": ["string", "number", "boolean"]}),
            Self::Bool => json!({"type": "boolean"}),
            Self::Integer => json!({"type": "integer", "minimum": 0}),
            Self::Duration => json!({"type": "string", "pattern": r"^([0-9.]+ *[a-zµ]+ *)+$"}),
            Self::Choice(choices) => json!({"enum": choices}),
            Self::Object => json!({"type": "object"}),
            Self::List(item) => json!({"type": "array", "items": item.schema(references)}),
            Self::Named(value) => json!({"type": "object", "additionalProperties": value.schema(references)}),
            Self::Record(keys) => {
                let property = |key: &Key| {
                    let mut schema = key.shape.schema(references);
                    schema["description"] = json!(key.doc);
                    (key.name.to_owned(), schema)
                };
                let properties: Map<_, _> = keys.iter().map(property).collect();
                let required: Vec<_> = keys.iter().filter(|key| key.required).map(|key| key.name).collect();
                json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
            }
            Self::Either(shapes) => json!({"anyOf": Value::from_iter(shapes.iter().map(|s| s.own_schema(references)))}),
        }
    }

    /// `node` as JSON that means the same: what is read as text or as a name stays as it was written.
    pub(crate) fn json_of(&self, node: &Node) -> Value {
        match (self, &node.content) {
            (Self::Text, _) => node.written().map_or_else(|| node.to_json(), Value::from),
            (Self::List(item), Content::List(items)) => items.iter().map(|node| item.json_of(node)).collect(),
            (Self::Named(value), Content::Map(entries)) => {
                entries.iter().map(|entry| (entry.name(), value.json_of(&entry.value))).collect()
            }
            (Self::Record(keys), Content::Map(entries)) => {
                let shape = |name| keys.iter().find(|key| key.name == name).map_or(Self::Any, |key| key.shape);
                entries.iter().map(|entry| (entry.name(), shape(entry.name()).json_of(&entry.value))).collect()
            }
            (Self::Either(shapes), _) => {
                shapes.iter().find(|shape| shape.fits(node)).unwrap_or(&Self::Any).json_of(node)
            }
            _ => node.to_json(),
        }
    }

    fn fits(&self, node: &Node) -> bool {
        match (self, &node.content) {
            (Self::Either(shapes), _) => shapes.iter().any(|shape| shape.fits(node)),
            (Self::Record(keys), Content::Map(entries)) => {
                entries.iter().all(|entry| keys.iter().any(|key| key.name == entry.name()))
            }
            (Self::Object | Self::Named(_), Content::Map(_)) | (Self::List(_), Content::List(_)) => true,
            (Self::Text, _) => node.written().is_some(),
            _ => false,
        }
    }
}
