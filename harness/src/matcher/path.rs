//! Field paths: `spec`, `metadata.labels["a.b/c"]`, `spec.containers[*].name`.

use std::fmt;

use serde_json::Value;

/// One step of a [`FieldPath`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Segment {
    Key(String),
    Index(usize),
    /// `[*]`: every item of a list.
    Each,
}

/// A place in an object. The default is the object itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct FieldPath(Vec<Segment>);

#[derive(Debug, thiserror::Error)]
#[error("`{text}` is not a field path: {source}")]
pub(crate) struct PathError {
    text: String,
    source: SyntaxError,
}

#[derive(Debug, thiserror::Error)]
enum SyntaxError {
    #[error("a field name is missing")]
    NoName,
    #[error("`*` goes in brackets, as in `containers[*].name`")]
    BareWildcard,
    #[error("unexpected `{0}`; quote such a key, as in `labels[\"a.b/c\"]`")]
    Unexpected(char),
    #[error("a quoted key is not a complete JSON string")]
    QuotedKey(#[source] Option<serde_json::Error>),
    #[error("a quote is not closed")]
    OpenQuote,
    #[error("brackets hold `*`, an index or a quoted key")]
    BracketContent,
    #[error("a `]` is missing")]
    OpenBracket,
}

impl FieldPath {
    /// A leading dot, as kubectl writes it, is allowed.
    pub(crate) fn parse(text: &str) -> Result<Self, PathError> {
        let text = text.trim();
        segments(text.strip_prefix('.').unwrap_or(text))
            .map(Self)
            .map_err(|source| PathError { text: text.to_owned(), source })
    }

    pub(crate) fn segments(&self) -> &[Segment] {
        &self.0
    }

    pub(crate) fn join(&self, segment: Segment) -> Self {
        self.0.iter().cloned().chain([segment]).collect()
    }

    pub(crate) fn key(&self, key: &str) -> Self {
        self.join(Segment::Key(key.to_owned()))
    }

    pub(crate) fn has_wildcard(&self) -> bool {
        self.0.contains(&Segment::Each)
    }

    /// Every value at this path, in document order.
    pub(crate) fn select<'a>(&self, root: &'a Value) -> Vec<&'a Value> {
        self.0.iter().fold(vec![root], |values, segment| match segment {
            Segment::Key(key) => values.into_iter().filter_map(|value| value.get(key)).collect(),
            Segment::Index(index) => values.into_iter().filter_map(|value| value.get(index)).collect(),
            Segment::Each => values.into_iter().filter_map(Value::as_array).flatten().collect(),
        })
    }
}

impl FromIterator<Segment> for FieldPath {
    fn from_iter<I: IntoIterator<Item = Segment>>(segments: I) -> Self {
        Self(segments.into_iter().collect())
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return f.write_str(".");
        }
        for (position, segment) in self.0.iter().enumerate() {
            match segment {
                Segment::Key(key) if key.is_empty() || !key.chars().all(is_bare) => {
                    write!(f, "[{}]", Value::from(key.as_str()))?;
                }
                Segment::Key(key) if position == 0 => f.write_str(key)?,
                Segment::Key(key) => write!(f, ".{key}")?,
                Segment::Index(index) => write!(f, "[{index}]")?,
                Segment::Each => f.write_str("[*]")?,
            }
        }
        Ok(())
    }
}

fn is_bare(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-' | '$')
}

fn segments(mut rest: &str) -> Result<Vec<Segment>, SyntaxError> {
    let mut segments = Vec::new();
    loop {
        let (segment, after) = match (rest.strip_prefix('['), rest.strip_prefix('.')) {
            (Some(inside), _) => bracketed(inside)?,
            _ if segments.is_empty() => bare(rest)?,
            (_, Some(name)) => bare(name)?,
            _ => return Err(unexpected(rest)),
        };
        segments.push(segment);
        if after.is_empty() {
            return Ok(segments);
        }
        rest = after;
    }
}

fn unexpected(rest: &str) -> SyntaxError {
    match rest.chars().next() {
        None | Some('.' | '[') => SyntaxError::NoName,
        Some('*') => SyntaxError::BareWildcard,
        Some(c) => SyntaxError::Unexpected(c),
    }
}

fn bare(text: &str) -> Result<(Segment, &str), SyntaxError> {
    let (name, rest) = text.split_at(text.find(|c| !is_bare(c)).unwrap_or(text.len()));
    if name.is_empty() { Err(unexpected(rest)) } else { Ok((Segment::Key(name.to_owned()), rest)) }
}

fn bracketed(text: &str) -> Result<(Segment, &str), SyntaxError> {
    let text = text.trim_start();
    let (segment, rest) = if text.starts_with('"') {
        let mut strings = serde_json::Deserializer::from_str(text).into_iter::<String>();
        let key = match strings.next() {
            Some(Ok(key)) => key,
            other => return Err(SyntaxError::QuotedKey(other.and_then(Result::err))),
        };
        (Segment::Key(key), &text[strings.byte_offset()..])
    } else if let Some(quoted) = text.strip_prefix('\'') {
        let (key, rest) = quoted.split_once('\'').ok_or(SyntaxError::OpenQuote)?;
        (Segment::Key(key.to_owned()), rest)
    } else {
        let (inside, rest) = text.split_at(text.find(']').unwrap_or(text.len()));
        match (inside.trim(), inside.trim().parse()) {
            ("*", _) => (Segment::Each, rest),
            (_, Ok(index)) => (Segment::Index(index), rest),
            _ => return Err(SyntaxError::BracketContent),
        }
    };
    Ok((segment, rest.trim_start().strip_prefix(']').ok_or(SyntaxError::OpenBracket)?))
}
