//! Builds nodes from the events of serde-saphyr's parser.
//!
//! The events are used rather than its serde interface, because only they say how a scalar was written.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use serde_saphyr::granit_parser::{ErrorKind, Event, Options, Parser, ScalarStyle, ScanError, Span, StrInput, Tag};

use super::mapping::{check_unique, merge_into};
use super::scalar::ScalarError;
use super::slips::{has_misplaced_space, with_syntax_hint};
use super::{Content, Entry, InputError, Location, Node, not_text, scalar};

const MAX_DEPTH: usize = 100;
const MAX_VALUES: usize = 5_000_000;
const MAX_ALIASED_VALUES: usize = 1_000_000;
const MAX_ALIASED_MIB: usize = 64;

const STANDARD_TAGS: &str = "tag:yaml.org,2002:";

/// Every document of `text` that is not empty.
pub(crate) fn parse(file: &Path, text: String) -> Result<Vec<Node>, InputError> {
    parse_within(file, text, MAX_VALUES)
}

pub(super) fn parse_within(file: &Path, text: String, max_values: usize) -> Result<Vec<Node>, InputError> {
    // UTF-16 without a byte-order mark is valid UTF-8, and the parser would stop at its first zero.
    if text.contains('\0') {
        return Err(not_text(file, "UTF-8"));
    }
    let start = Location::start_of(file, text);
    let mut options = Options::default();
    options.emit_comments = false;
    options.block_scalar_eof_without_line_feed = true;
    let parser = Parser::new_from_str_with_options(start.text(), options);
    let (total, aliased) = Default::default();
    Builder { parser, start: &start, anchors: HashMap::new(), max_values, total, aliased, deepest: 0 }.documents()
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
    max_values: usize,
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
            Some(Err(error)) => Err(syntax_error(self.start, &error).with_source(error)),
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
        // kubectl drops these in silence, which would turn `cel: ! object.ready` into its opposite.
        if let Some(tag) = event.tag().filter(|tag| tag.suffix_in_namespace(STANDARD_TAGS).is_none()) {
            let error = InputError::at(&location, format!("YAML reads `{}` as a tag", tag.original()));
            return Err(error.hint("put a value that starts with `!` in quotes"));
        }
        let (before, deepest_outside) = (self.total, self.deepest);
        self.deepest = depth;
        self.total.values += 1;
        self.check_limits(&location)?;
        let (content, anchor) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                self.total.bytes += text.len();
                let text = if span.is_empty() && style == ScalarStyle::Plain { Cow::default() } else { text };
                let content = scalar_content(text, style, tag.as_deref());
                (content.map_err(|cause| InputError::wrap_at(&location, cause))?, anchor)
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
        } else if self.total.values > self.max_values {
            format!("the file has more than the limit of {} values", self.max_values)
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

fn scalar_content(text: Cow<'_, str>, style: ScalarStyle, tag: Option<&Tag>) -> Result<Content, ScalarError> {
    let Some(tag) = tag else {
        if style != ScalarStyle::Plain {
            return Ok(Content::String(text.into_owned()));
        }
        if !text.is_ascii() && has_misplaced_space(&text) {
            return Err(ScalarError::NonBreakingSpace);
        }
        return Ok(match scalar::resolve(&text)? {
            Some(value) => Content::Plain { value, written: text.into_owned() },
            None => Content::String(text.into_owned()),
        });
    };
    let mismatch = |source| ScalarError::TagMismatch { tag: tag.original().to_string(), source };
    let fits: fn(&Value) -> bool = match tag.suffix_in_namespace(STANDARD_TAGS).as_deref() {
        Some("null") => Value::is_null,
        Some("bool") => Value::is_boolean,
        Some("int") => |value| value.is_i64() || value.is_u64(),
        Some("float") => Value::is_number,
        Some("binary") => {
            let bytes = BASE64_STANDARD.decode(text.replace(['\n', ' '], "")).map_err(|error| mismatch(Some(error)))?;
            return Ok(Content::String(String::from_utf8_lossy(&bytes).into_owned()));
        }
        _ => return Ok(Content::String(text.into_owned())),
    };
    let value = scalar::resolve(&text)?.filter(fits).ok_or_else(|| mismatch(None))?;
    Ok(Content::Plain { value, written: text.into_owned() })
}

fn syntax_error(start: &Location, error: &ScanError) -> InputError {
    let location = start.with_line(error.marker().line().min(start.text().lines().count()).max(1));
    let cause = match error.kind() {
        ErrorKind::RecursionLimitExceeded => format!("values are nested deeper than the limit of {MAX_DEPTH}"),
        _ => format!("invalid YAML: {}", error.info()),
    };
    with_syntax_hint(InputError::at(&location, cause), &location)
}
