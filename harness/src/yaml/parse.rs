//! Builds nodes from the events of serde-saphyr's parser.
//!
//! The events are used rather than its serde interface, because only they say how a scalar was written.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use serde_saphyr::granit_parser::{ErrorKind, Event, Options, Parser, ScalarStyle, ScanError, Span, StrInput, Tag};

use super::{Content, Entry, InputError, Location, Node, not_utf8, scalar};

const MAX_DEPTH: usize = 100;
const MAX_VALUES: usize = 5_000_000;
const MAX_ALIASED_VALUES: usize = 1_000_000;
const MAX_ALIASED_MIB: usize = 64;

const NO_BREAK_SPACE: char = '\u{a0}';

/// Every document of `text` that is not empty.
pub(crate) fn parse(file: &Path, text: String) -> Result<Vec<Node>, InputError> {
    // UTF-16 without a byte-order mark is valid UTF-8, and the parser would stop at its first zero.
    if text.contains('\0') {
        return Err(not_utf8(file));
    }
    let start = Location::start_of(file, text);
    let mut options = Options::default();
    options.emit_comments = false;
    options.block_scalar_eof_without_line_feed = true;
    let parser = Parser::new_from_str_with_options(start.text(), options);
    let (total, aliased) = Default::default();
    Builder { parser, start: &start, anchors: HashMap::new(), total, aliased, deepest: 0 }.documents()
}

/// The only document of `text`; an empty map if it has none.
pub(crate) fn parse_one(file: &Path, text: String) -> Result<Node, InputError> {
    only_document(file, parse(file, text)?)
}

pub(crate) fn only_document(file: &Path, documents: Vec<Node>) -> Result<Node, InputError> {
    let mut documents = documents.into_iter();
    match (documents.next(), documents.next()) {
        (_, Some(second)) => Err(second.error("a second YAML document starts here, but this file must hold one")),
        (Some(only), None) => Ok(only),
        (None, None) => Ok(Node::from_json(&serde_json::json!({}), &Location::start_of(file, String::new()))),
    }
}

#[derive(Clone, Copy, Default)]
struct Size {
    values: usize,
    bytes: usize,
}

struct Anchored {
    node: Node,
    size: Size,
    height: usize,
}

struct Builder<'a> {
    parser: Parser<'a, StrInput<'a>>,
    start: &'a Location,
    anchors: HashMap<usize, Anchored>,
    /// Everything so far, with aliases expanded.
    total: Size,
    aliased: Size,
    /// The greatest depth inside the node being built.
    deepest: usize,
}

impl<'a> Builder<'a> {
    fn documents(mut self) -> Result<Vec<Node>, InputError> {
        let mut documents = Vec::new();
        loop {
            match self.event()? {
                (Event::StreamEnd, _) => return Ok(documents),
                (Event::DocumentStart(..), _) => documents.extend(self.node(0)?.filter(|node| !node.is_null())),
                _ => {}
            }
        }
    }

    fn event(&mut self) -> Result<(Event<'a>, Span), InputError> {
        match self.parser.next_event() {
            Some(Ok(event)) => Ok(event),
            Some(Err(error)) => Err(syntax_error(self.start, &error)),
            None => Err(InputError::at(self.start, "the YAML ends too early")),
        }
    }

    /// The next node, or `None` at the end of the enclosing collection.
    fn node(&mut self, depth: usize) -> Result<Option<Node>, InputError> {
        let (event, span) = self.event()?;
        if matches!(event, Event::SequenceEnd | Event::MappingEnd) {
            return Ok(None);
        }
        let location = self.start.with_line(span.start.line());
        let (before, deepest_outside) = (self.total, self.deepest);
        self.deepest = depth;
        self.total.values += 1;
        self.check_limits(&location)?;
        let (content, anchor) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                self.total.bytes += text.len();
                let text = if span.is_empty() && style == ScalarStyle::Plain { Cow::default() } else { text };
                (scalar_content(text, style, tag.as_deref()).map_err(|cause| InputError::at(&location, cause))?, anchor)
            }
            Event::SequenceStart(_, anchor, _) => (self.list(depth + 1)?, anchor),
            Event::MappingStart(_, anchor, _) => (self.map(depth + 1)?, anchor),
            Event::Alias(anchor) => (self.alias(anchor, depth, &location)?, 0),
            _ => return Err(InputError::at(&location, "expected a value")),
        };
        let node = Node { location, content };
        if anchor != 0 {
            let size = Size { values: self.total.values - before.values, bytes: self.total.bytes - before.bytes };
            self.anchors.insert(anchor, Anchored { node: node.clone(), size, height: self.deepest - depth });
        }
        self.deepest = self.deepest.max(deepest_outside);
        Ok(Some(node))
    }

    fn check_limits(&self, location: &Location) -> Result<(), InputError> {
        let cause = if self.deepest > MAX_DEPTH {
            format!("values are nested deeper than the limit of {MAX_DEPTH}")
        } else if self.aliased.values > MAX_ALIASED_VALUES {
            format!("aliases expand to more than the limit of {MAX_ALIASED_VALUES} values")
        } else if self.aliased.bytes > MAX_ALIASED_MIB << 20 {
            format!("aliases expand to more than the limit of {MAX_ALIASED_MIB} MiB")
        } else if self.total.values > MAX_VALUES {
            format!("the file has more than the limit of {MAX_VALUES} values")
        } else {
            return Ok(());
        };
        Err(InputError::at(location, cause))
    }

    fn alias(&mut self, anchor: usize, depth: usize, location: &Location) -> Result<Content, InputError> {
        let anchored = self.anchors.get(&anchor);
        let anchored = anchored.ok_or_else(|| InputError::at(location, "an alias cannot be inside its own anchor"))?;
        for size in [&mut self.total, &mut self.aliased] {
            size.values += anchored.size.values;
            size.bytes += anchored.size.bytes;
        }
        self.deepest = depth + anchored.height;
        self.check_limits(location)?;
        Ok(anchored.node.content.clone())
    }

    fn list(&mut self, depth: usize) -> Result<Content, InputError> {
        let mut items = Vec::new();
        while let Some(item) = self.node(depth)? {
            items.push(item);
        }
        Ok(Content::List(items.into()))
    }

    fn map(&mut self, depth: usize) -> Result<Content, InputError> {
        let mut entries = Vec::new();
        let mut merge = None;
        loop {
            let is_merge =
                matches!(self.parser.peek(), Some(Ok((Event::Scalar(key, ScalarStyle::Plain, ..), _))) if key == "<<");
            let Some(key) = self.node(depth)? else { break };
            let mut value = self.node(depth)?.ok_or_else(|| key.error("this key has no value"))?;
            if key.written().is_none() {
                let error = key.error(format!("a key must be text, not {}", key.describe()));
                return Err(with_syntax_hint(error, &key.location));
            }
            if value.is_blank() {
                value.location = key.location.clone();
            }
            if !is_merge {
                entries.push(Entry { key, value });
            } else if merge.replace((entries.len(), value)).is_some() {
                return Err(key.error("duplicate key `<<`").hint("merge several maps with `<<: [*a, *b]`"));
            }
        }
        check_unique(&entries)?;
        if let Some((position, sources)) = merge {
            merge_into(&mut entries, position, &sources)?;
        }
        Ok(Content::Map(entries.into()))
    }
}

fn check_unique(entries: &[Entry]) -> Result<(), InputError> {
    let mut keys: Vec<_> = entries.iter().map(|entry| (entry.json_key(), entry)).collect();
    keys.sort_by(|a, b| a.0.cmp(&b.0));
    let Some([(key, first), (_, second)]) = keys.windows(2).find(|pair| pair[0].0 == pair[1].0) else { return Ok(()) };
    let error = second.key.error(format!("duplicate key `{}`", second.name()));
    let line = first.key.location.line();
    Err(error.hint(if first.name() == second.name() {
        format!("it is also on line {line}")
    } else {
        format!("YAML reads both it and `{}` on line {line} as `{key}`; put them in quotes", first.name())
    }))
}

/// Applies a `<<` that was written after the first `position` entries.
fn merge_into(entries: &mut Vec<Entry>, position: usize, sources: &Node) -> Result<(), InputError> {
    let mut index: HashMap<String, usize> =
        entries.iter().enumerate().map(|(index, entry)| (entry.json_key().into(), index)).collect();
    for source in sources.items().unwrap_or(std::slice::from_ref(sources)) {
        let merged = source.entries().ok_or_else(|| source.error("`<<` takes a map or a list of maps"))?;
        for entry in merged {
            let own = *index.entry(entry.json_key().into()).or_insert(entries.len());
            match entries.get(own) {
                None => entries.push(entry.clone()),
                Some(earlier) if own < position && earlier.value.to_json() != entry.value.to_json() => {
                    let error = earlier.key.error(format!("`{}` is set again by the `<<` after it", entry.name()));
                    return Err(
                        error.hint("kubectl would use the merged value, and other tools this one; put `<<` first")
                    );
                }
                Some(_) => {}
            }
        }
    }
    Ok(())
}

fn scalar_content(text: Cow<'_, str>, style: ScalarStyle, tag: Option<&Tag>) -> Result<Content, String> {
    let Some(tag) = tag else {
        if style != ScalarStyle::Plain {
            return Ok(Content::String(text.into_owned()));
        }
        if !text.is_ascii() && has_misplaced_space(&text) {
            return Err("a non-breaking space (U+00A0) stands where YAML needs an ordinary one".to_owned());
        }
        return Ok(match scalar::resolve(&text)? {
            Some(value) => Content::Plain { value, written: text.into_owned() },
            None => Content::String(text.into_owned()),
        });
    };
    let mismatch = || format!("the value is not a valid `{}`", tag.original());
    let fits: fn(&Value) -> bool = match tag.suffix_in_namespace("tag:yaml.org,2002:").as_deref() {
        Some("null") => Value::is_null,
        Some("bool") => Value::is_boolean,
        Some("int") => |value| value.is_i64() || value.is_u64(),
        Some("float") => Value::is_number,
        Some("binary") => {
            let bytes = BASE64_STANDARD.decode(text.replace(['\n', ' '], "")).map_err(|_| mismatch())?;
            return Ok(Content::String(String::from_utf8_lossy(&bytes).into_owned()));
        }
        _ => return Ok(Content::String(text.into_owned())),
    };
    let value = scalar::resolve(&text)?.filter(fits).ok_or_else(mismatch)?;
    Ok(Content::Plain { value, written: text.into_owned() })
}

/// Text pasted from a web page has these for indentation, and YAML takes them as part of a key or value.
fn has_misplaced_space(text: &str) -> bool {
    text.trim_start_matches('-').starts_with(NO_BREAK_SPACE)
        || text.ends_with(NO_BREAK_SPACE)
        || text.contains(":\u{a0}")
        || text.contains("\u{a0}#")
}

fn syntax_error(start: &Location, error: &ScanError) -> InputError {
    let location = start.with_line(error.marker().line().min(start.text().lines().count()).max(1));
    let cause = match error.kind() {
        ErrorKind::RecursionLimitExceeded => format!("values are nested deeper than the limit of {MAX_DEPTH}"),
        _ => format!("invalid YAML: {}", error.info()),
    };
    with_syntax_hint(InputError::at(&location, cause), &location)
}

fn with_syntax_hint(error: InputError, location: &Location) -> InputError {
    let line = location.source_line();
    let indentation = &line[..line.len() - line.trim_start().len()];
    let has_bare_reference = line.match_indices("${{").any(|(at, _)| line[..at].matches(['"', '\'']).count() % 2 == 0);
    if line.contains(NO_BREAK_SPACE) {
        error.hint("this line has a non-breaking space (U+00A0); use an ordinary one")
    } else if indentation.contains('\t') {
        error.hint("indent with spaces, not tabs")
    } else if has_bare_reference {
        error.hint("inside `{...}` and `[...]` a reference needs quotes, as in `{replicas: \"${{ case.n }}\"}`")
    } else if line.contains("{{") && !line.contains("${{") {
        error.hint("this looks like a template: a reference starts with `${{`, and a chart is installed with `helm`")
    } else {
        error
    }
}
