//! Replaces references in parsed strings and keys.
//!
//! It takes two passes. Loading puts in a case's values, escaped, which gives a step that stands alone. Running
//! puts in namespaces and captured values, and undoes the escapes. So no value is ever searched for references.
//! A parameter of included steps is put in by the first pass too, but as it was written, with its own references.

use std::collections::HashSet;

use serde_json::json;

use super::row::Row;
use crate::matcher::is_matcher;
use crate::yaml::{Content, Entry, InputError, Location, Node, Part, Reference, Template};

#[derive(Clone, Copy)]
pub(super) enum Pass<'a> {
    Case(&'a Row),
    /// With a map that holds everything that a reference may name.
    Final(&'a Node),
}

/// What the value being substituted is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Position {
    Step,
    /// An object or a patch that goes to the server.
    Body,
    Pattern,
    /// A pattern that a case may also leave out as a whole.
    OptionalPattern,
    /// What a step is about, such as some calls.
    Subject,
    /// The argument of `$exact`.
    Exact,
    /// The argument of `$regex`.
    Regex,
    Other,
}

impl Position {
    fn under(self, key: &str) -> Self {
        match (self, key) {
            (Self::Step, "apply" | "create" | "merge" | "json" | "respond") => Self::Body,
            (Self::Step, "match" | "all" | "any") => Self::Pattern,
            (Self::Step, "expect" | "absent" | "capture" | "of" | "stub" | "fault" | "after") => Self::Subject,
            (Self::Step, "answer") | (Self::Subject, "log" | "body" | "query" | "headers") => Self::OptionalPattern,
            (Self::OptionalPattern, _) => Self::Pattern.under(key),
            (Self::Pattern | Self::Other, "$exact") => Self::Exact,
            (Self::Pattern | Self::Other, "$regex") => Self::Regex,
            (Self::Step | Self::Subject, _) => Self::Other,
            _ => self,
        }
    }
}

impl<'a> Pass<'a> {
    pub(super) fn apply(self, node: &Node, position: Position) -> Result<Node, InputError> {
        let substituted = self.node(node, position)?;
        substituted.ok_or_else(|| node.error("this value cannot be left out with `$absent`"))
    }

    fn find(self, reference: &Reference, location: &Location) -> Result<&'a Node, InputError> {
        let values = match self {
            Self::Case(row) => {
                if reference.root() == "case" {
                    row.note_read(reference.path.get(1).map(String::as_str));
                }
                &row.values
            }
            Self::Final(values) => values,
        };
        reference.find(values, location)
    }

    /// `None` if the node is to be left out.
    fn node(self, node: &Node, position: Position) -> Result<Option<Node>, InputError> {
        Ok(Some(match &node.content {
            // Most of a fixture has no reference, so every case can share it.
            _ if is_literal(node) => node.clone(),
            Content::String(text) => return self.string(text, &node.location, position),
            Content::Plain { .. } => node.clone(),
            Content::List(items) => {
                let items = items.iter().filter_map(|item| self.node(item, position).transpose());
                node.with_items(items.collect::<Result<_, _>>()?)
            }
            Content::Map(_) if position == Position::Body && matches!(self, Self::Case(_)) && is_absent(node) => {
                let error = node.error("`$absent` in a write works only as the value of a case");
                return Err(error.hint("leave the key out; in `merge`, `null` removes it"));
            }
            Content::Map(entries) => node.with_entries(self.entries(entries, position)?),
        }))
    }

    fn entries(self, entries: &[Entry], position: Position) -> Result<Vec<Entry>, InputError> {
        let mut substituted = Vec::new();
        let mut renamed = false;
        for entry in entries {
            let mut key = entry.key.clone();
            if Template::is_in(entry.name()) {
                let template = Template::parse(entry.name(), &key.location)?;
                key.content = Content::String(self.text(&template, &key.location, Position::Other)?);
                renamed = true;
                if position == Position::Step || (position != Position::Body && key.as_str().is_some_and(is_matcher)) {
                    return Err(key.error("a reference cannot supply a step's key or a matcher's name"));
                }
            }
            let value = self.node(&entry.value, position.under(entry.name()))?;
            substituted.extend(value.map(|value| Entry { key, value }));
        }
        let mut seen = HashSet::new();
        match substituted.iter().find(|entry| renamed && !entry.key.is_pending() && !seen.insert(entry.json_key())) {
            Some(entry) => {
                Err(entry.key.error(format!("duplicate key `{}` once references are replaced", entry.name())))
            }
            None => Ok(substituted),
        }
    }

    fn string(self, text: &str, location: &Location, position: Position) -> Result<Option<Node>, InputError> {
        let template = Template::parse(text, location)?;
        Ok(match (self, template.whole()) {
            (Self::Case(_), Some(reference)) if reference.root() == "case" => {
                case_value(self.find(reference, location)?, location, position)
            }
            (Self::Case(_), Some(reference)) if reference.root() == "params" => {
                param_value(self.find(reference, location)?, position)
            }
            (Self::Final(_), Some(reference)) if position != Position::Regex => {
                let value = Node::from_json(&self.find(reference, location)?.to_json(), location);
                Some(
                    if matches!(
                        position,
                        Position::Pattern | Position::OptionalPattern | Position::Subject | Position::Other
                    ) {
                        never_a_matcher(&value)
                    } else {
                        value
                    },
                )
            }
            _ => Some(Node::string(self.text(&template, location, position)?, location)),
        })
    }

    fn text(self, template: &Template, location: &Location, position: Position) -> Result<String, InputError> {
        let text_of = |reference: &Reference| {
            let text = reference.text(self.find(reference, location)?, location)?;
            Ok(if position == Position::Regex { regex::escape(&text) } else { text })
        };
        if let Self::Final(_) = self {
            return template.render(text_of);
        }
        let mut partial = Template::default();
        for part in template.parts() {
            match part {
                Part::Reference(reference) if reference.root() == "case" => {
                    partial.push(Part::Text(text_of(reference)?))
                }
                Part::Reference(reference) if reference.root() == "params" => {
                    let written = reference.text(self.find(reference, location)?, location)?;
                    Template::parse(&written, location)?.parts().iter().for_each(|part| match part {
                        Part::Text(text) if position == Position::Regex => {
                            partial.push(Part::Text(regex::escape(text)))
                        }
                        part => partial.push(part.clone()),
                    });
                }
                kept => partial.push(kept.clone()),
            }
        }
        // An empty value, or one that ends in `$`, can change what its neighbour means. Then it waits for the last pass.
        let text = partial.to_string();
        let means_the_same = Template::parse(&text, location).is_ok_and(|reparsed| reparsed == partial)
            && (partial.whole().is_none() || template.whole().is_some());
        Ok(if means_the_same { text } else { template.to_string() })
    }
}

/// A case's value as it stands in a step: escaped, and outside patterns without its `$absent` parts.
fn case_value(value: &Node, location: &Location, position: Position) -> Option<Node> {
    if position != Position::Pattern && is_absent(value) {
        return None;
    }
    let content = match &value.content {
        Content::String(text) => Content::String(Template::escape(text)),
        Content::Plain { .. } => value.content.clone(),
        Content::List(items) => {
            Content::List(items.iter().filter_map(|item| case_value(item, location, position)).collect())
        }
        Content::Map(entries) => {
            let entry = |entry: &Entry| {
                let value = case_value(&entry.value, location, position.under(entry.name()))?;
                Some(Entry { key: case_value(&entry.key, location, position)?, value })
            };
            Content::Map(entries.iter().filter_map(entry).collect())
        }
    };
    Some(Node { location: location.clone(), content })
}

/// A parameter keeps its place, so that a path in it is relative to the file that gives it.
fn param_value(value: &Node, position: Position) -> Option<Node> {
    Some(match &value.content {
        _ if position != Position::Pattern && is_absent(value) => return None,
        Content::List(items) => value.with_items(items.iter().filter_map(|item| param_value(item, position)).collect()),
        Content::Map(entries) => {
            let entry = |Entry { key, value }: &Entry| {
                Some(Entry {
                    key: key.clone(),
                    value: param_value(value, position.under(key.written().unwrap_or_default()))?,
                })
            };
            value.with_entries(entries.iter().filter_map(entry).collect())
        }
        Content::String(_) | Content::Plain { .. } => value.clone(),
    })
}

/// Captured data can have keys such as `$ref`. In a pattern, a map with one is compared as it is.
fn never_a_matcher(value: &Node) -> Node {
    match &value.content {
        Content::Map(entries) if entries.iter().any(|entry| is_matcher(entry.name())) => {
            Node::from_json(&json!({"$exact": value.to_json()}), &value.location)
        }
        Content::Map(entries) => {
            let entry = |entry: &Entry| Entry { key: entry.key.clone(), value: never_a_matcher(&entry.value) };
            value.with_entries(entries.iter().map(entry).collect())
        }
        Content::List(items) => value.with_items(items.iter().map(never_a_matcher).collect()),
        Content::String(_) | Content::Plain { .. } => value.clone(),
    }
}

fn is_literal(node: &Node) -> bool {
    match &node.content {
        Content::String(text) => !Template::is_in(text),
        Content::Plain { .. } => true,
        Content::List(items) => items.iter().all(is_literal),
        Content::Map(entries) => {
            !is_absent(node) && entries.iter().all(|entry| is_literal(&entry.key) && is_literal(&entry.value))
        }
    }
}

fn is_absent(node: &Node) -> bool {
    matches!(node.entries(), Some([only]) if only.name() == "$absent" && only.value.to_json() == true)
}
