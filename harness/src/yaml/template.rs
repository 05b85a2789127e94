//! The `${{ reference }}` syntax inside a string.

use std::fmt;

use super::{InputError, Location, Node, unknown};

const OPEN: &str = "${{";
const CLOSE: &str = "}}";

/// A string, cut into literal text and references.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Template {
    parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    Text(String),
    Reference(Reference),
}

/// A path such as `vars.uids["a.b"]` or `case.names[0]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Reference {
    source: String,
    pub(crate) path: Vec<String>,
}

impl Template {
    /// Whether `text` has a reference or an escape in it.
    pub(crate) fn is_in(text: &str) -> bool {
        text.contains(OPEN)
    }

    pub(crate) fn parse(text: &str, location: &Location) -> Result<Self, InputError> {
        let error = |cause| InputError::at(location, cause).hint("write `$${{` for a literal `${{`");
        let mut template = Self::default();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once(OPEN) {
            if let Some(before) = before.strip_suffix('$') {
                template.push(Part::Text(format!("{before}{OPEN}")));
                rest = after;
                continue;
            }
            let (inside, after) =
                after.split_once(CLOSE).ok_or_else(|| error("`${{` has no closing `}}`".to_owned()))?;
            let source = inside.trim().to_owned();
            let Some(path) = path(&source) else {
                return Err(error(format!("`{source}` is not a reference, which is a path such as `a.b[\"c.d\"]`")));
            };
            template.push(Part::Text(before.to_owned()));
            template.push(Part::Reference(Reference { source, path }));
            rest = after;
        }
        template.push(Part::Text(rest.to_owned()));
        Ok(template)
    }

    pub(crate) fn push(&mut self, part: Part) {
        match (self.parts.last_mut(), part) {
            (_, Part::Text(text)) if text.is_empty() => {}
            (Some(Part::Text(last)), Part::Text(text)) => last.push_str(&text),
            (_, part) => self.parts.push(part),
        }
    }

    pub(crate) fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// The reference, if the string is exactly one.
    pub(crate) fn whole(&self) -> Option<&Reference> {
        match self.parts.as_slice() {
            [Part::Reference(reference)] => Some(reference),
            _ => None,
        }
    }

    pub(crate) fn render(
        &self,
        mut text_of: impl FnMut(&Reference) -> Result<String, InputError>,
    ) -> Result<String, InputError> {
        let render = |part: &Part| match part {
            Part::Text(text) => Ok(text.clone()),
            Part::Reference(reference) => text_of(reference),
        };
        self.parts.iter().map(render).collect()
    }

    /// A string that stands for exactly `text`.
    pub(crate) fn escape(text: &str) -> String {
        text.replace(OPEN, "$${{")
    }
}

/// The source form. It parses to the same template, unless text that ends in `$` comes just before a reference.
impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.parts.iter().try_for_each(|part| match part {
            Part::Text(text) => f.write_str(&Self::escape(text)),
            Part::Reference(reference) => write!(f, "{OPEN} {reference} {CLOSE}"),
        })
    }
}

impl Reference {
    pub(crate) fn to(root: &str, name: &str) -> Self {
        Self { source: format!("{root}.{name}"), path: vec![root.to_owned(), name.to_owned()] }
    }

    pub(crate) fn root(&self) -> &str {
        self.path.first().map_or("", String::as_str)
    }

    /// The part of `values` that this names.
    pub(crate) fn find<'a>(&self, values: &'a Node, location: &Location) -> Result<&'a Node, InputError> {
        let mut node = values;
        for (depth, segment) in self.path.iter().enumerate() {
            if node.is_pending() {
                break;
            }
            let item = || node.items()?.get(segment.parse::<usize>().ok()?);
            node = node.get(segment).or_else(item).ok_or_else(|| {
                let parent = self.path[..depth].join(".");
                let Some(entries) = node.entries() else {
                    let what =
                        node.items().map_or_else(|| node.describe(), |items| format!("a list of {}", items.len()));
                    return InputError::at(location, format!("`{self}` does not exist: `{parent}` is {what}"));
                };
                let prefix = if depth == 0 { String::new() } else { format!("{parent}.") };
                let names: Vec<_> = entries.iter().map(|entry| format!("{prefix}{}", entry.name())).collect();
                let error =
                    unknown(location, "reference", &format!("{prefix}{segment}"), names.iter().map(String::as_str));
                if names.is_empty() {
                    error.hint(format!("nothing is defined under `{parent}` at this point"))
                } else {
                    error
                }
            })?;
        }
        Ok(node)
    }

    /// How `value`, which this names, reads inside a longer string.
    pub(crate) fn text(&self, value: &Node, location: &Location) -> Result<String, InputError> {
        let text = value.written().map(str::to_owned);
        text.ok_or_else(|| {
            InputError::at(location, format!("`{self}` is {}, so it cannot be part of a text", value.describe()))
        })
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source)
    }
}

fn path(source: &str) -> Option<Vec<String>> {
    fn word(text: &str) -> Option<(&str, &str)> {
        let end = text.find(|c: char| !c.is_alphanumeric() && c != '_' && c != '-').unwrap_or(text.len());
        (end > 0).then(|| text.split_at(end))
    }
    fn bracketed(text: &str) -> Option<(&str, &str)> {
        let (segment, rest) = match text.chars().next()? {
            quote @ ('"' | '\'') => text[1..].split_once(quote)?,
            _ => word(text).filter(|(index, _)| index.parse::<usize>().is_ok())?,
        };
        Some((segment, rest.strip_prefix(']')?))
    }
    let (root, mut rest) = word(source)?;
    let mut path = vec![root.to_owned()];
    while !rest.is_empty() {
        let (segment, after) = match rest.strip_prefix('.') {
            Some(after) => word(after)?,
            None => bracketed(rest.strip_prefix('[')?)?,
        };
        path.push(segment.to_owned());
        rest = after;
    }
    Some(path)
}
