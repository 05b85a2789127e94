//! Typed, strict reading of nodes, with errors that name the key.

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;

use super::{Content, Entry, InputError, Key, Location, Node, display_path, listed, unknown};

/// Far more than any test waits, and far less than would overflow a clock.
pub(crate) const MAX_DURATION: Duration = Duration::from_secs(24 * 60 * 60);
const MAX_LONG_DURATION: Duration = Duration::from_secs(10 * 31_557_600);

/// A value, and the key that it is under.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Field<'a> {
    pub(crate) name: &'a str,
    pub(crate) node: &'a Node,
    /// The key's line, or the item's.
    pub(crate) location: &'a Location,
}

impl<'a> Field<'a> {
    pub(crate) fn new(name: &'a str, node: &'a Node) -> Self {
        Self { name, node, location: &node.location }
    }

    pub(crate) fn of(entry: &'a Entry) -> Self {
        Self { name: entry.name(), node: &entry.value, location: &entry.key.location }
    }

    pub(crate) fn error(self, message: impl Into<String>) -> InputError {
        InputError::at(self.location, message)
    }

    pub(crate) fn wrap(self, error: impl Error + Send + Sync + 'static) -> InputError {
        InputError::wrap_at(self.location, error)
    }

    pub(crate) fn expected(self, what: impl Display) -> InputError {
        if self.node.is_null() {
            let error = self.error(format!("`{}` has no value", self.name));
            return error.hint(format!("it takes {what}; indent the lines that belong to it"));
        }
        self.error(format!("`{}` takes {what}, not {}", self.name, self.node.describe()))
    }

    /// A scalar as it was written, which may be empty.
    pub(crate) fn any_text(self) -> Result<String, InputError> {
        self.node.written().map(str::to_owned).ok_or_else(|| self.expected("text"))
    }

    pub(crate) fn text(self) -> Result<String, InputError> {
        let text = self.any_text()?;
        if text.trim().is_empty() { Err(self.error(format!("`{}` is empty", self.name))) } else { Ok(text) }
    }

    pub(crate) fn texts(self) -> Result<Vec<String>, InputError> {
        self.list()?.into_iter().map(Self::text).collect()
    }

    pub(crate) fn parsed<T, E>(self, parse: impl FnOnce(&str) -> Result<T, E>) -> Result<T, InputError>
    where
        E: Error + Send + Sync + 'static,
    {
        parse(&self.text()?).map_err(|cause| self.wrap(cause))
    }

    pub(crate) fn boolean(self) -> Result<bool, InputError> {
        match &self.node.content {
            Content::Plain { value: Value::Bool(value), .. } => Ok(*value),
            _ if self.node.is_pending() => Ok(true),
            _ => Err(self.expected("`true` or `false`")),
        }
    }

    pub(crate) fn integer<T>(self, range: RangeInclusive<T>) -> Result<T, InputError>
    where
        T: Copy + Display + PartialOrd + TryFrom<u64>,
    {
        if self.node.is_pending() {
            return Ok(*range.start());
        }
        let number = self.node.to_json().as_u64().and_then(|number| T::try_from(number).ok());
        let number = number.filter(|number| range.contains(number));
        number.ok_or_else(|| self.expected(format!("a whole number from {} to {}", range.start(), range.end())))
    }

    pub(crate) fn at_least(self, least: usize) -> Result<usize, InputError> {
        self.integer(least..=usize::MAX).map_err(|_| self.expected(format!("a whole number, {least} or more")))
    }

    pub(crate) fn duration(self) -> Result<Duration, InputError> {
        self.duration_up_to(MAX_DURATION, "24h, such as `500ms` or `10s`")
    }

    /// One that a virtual clock may skip.
    pub(crate) fn long_duration(self) -> Result<Duration, InputError> {
        self.duration_up_to(MAX_LONG_DURATION, "10 years, such as `2s`, `59m` or `30d`")
    }

    fn duration_up_to(self, most: Duration, limit: &str) -> Result<Duration, InputError> {
        if self.node.is_pending() {
            return Ok(Duration::from_secs(1));
        }
        let duration = self.node.as_str().and_then(|text| humantime::parse_duration(text).ok());
        let duration = duration.filter(|duration| !duration.is_zero() && *duration <= most);
        duration.ok_or_else(|| self.expected(format!("a duration above zero and up to {limit}")))
    }

    /// One of `choices`, in any letter case.
    pub(crate) fn choice(self, choices: &[&'static str]) -> Result<&'static str, InputError> {
        let text = self.node.written().ok_or_else(|| self.expected(listed(choices.iter().copied())))?;
        let found = choices.iter().copied().find(|choice| self.node.is_pending() || choice.eq_ignore_ascii_case(text));
        found.ok_or_else(|| unknown(self.location, &format!("`{}` value", self.name), text, choices.iter().copied()))
    }

    /// A file or folder that exists, written relative to the file that names it.
    pub(crate) fn path(self) -> Result<PathBuf, InputError> {
        let path: PathBuf = self.location.folder().join(self.text()?).components().collect();
        if path.exists() {
            return Ok(path);
        }
        let error = self.error(format!("`{}` does not exist", display_path(&path)));
        Err(error.hint("a path is relative to the file that it is written in"))
    }

    /// A program and its arguments.
    pub(crate) fn command(self) -> Result<Vec<String>, InputError> {
        if self.node.written().is_some() && !self.node.is_pending() {
            let error = self.error(format!("`{}` takes a list of arguments, not a string", self.name));
            return Err(error.hint("no shell is involved: write `[program, argument]`, or `[sh, -ec, script]`"));
        }
        let arguments = self.non_empty(self.list()?)?;
        arguments[0].text()?;
        arguments.into_iter().map(Self::any_text).collect()
    }

    pub(crate) fn list(self) -> Result<Vec<Self>, InputError> {
        match self.node.items() {
            Some(items) => Ok(items.iter().map(|item| Self::new(self.name, item)).collect()),
            None if self.node.is_pending() => Ok(vec![self]),
            None => Err(self.expected("a list")),
        }
    }

    /// The items of a list that is not empty, or this value alone.
    pub(crate) fn one_or_more(self) -> Result<Vec<Self>, InputError> {
        self.non_empty(if self.node.items().is_some() { self.list()? } else { vec![self] })
    }

    pub(crate) fn non_empty<T>(self, items: Vec<T>) -> Result<Vec<T>, InputError> {
        if items.is_empty() { Err(self.error(format!("`{}` is empty", self.name))) } else { Ok(items) }
    }

    /// The entries of a map whose keys the user names.
    pub(crate) fn named(self) -> Result<Vec<Self>, InputError> {
        Ok(self.node.entries().ok_or_else(|| self.expected("a map"))?.iter().map(Self::of).collect())
    }

    /// Such a map, with each of its values read.
    pub(crate) fn by_name<T>(
        self,
        read: impl Fn(Self) -> Result<T, InputError>,
    ) -> Result<BTreeMap<String, T>, InputError> {
        self.named()?.into_iter().map(|entry| Ok((entry.name.to_owned(), read(entry)?))).collect()
    }

    pub(crate) fn record(self, keys: &'static [Key]) -> Result<Record<'a>, InputError> {
        let names = || keys.iter().map(|key| key.name);
        let entries = self.node.entries().ok_or_else(|| self.expected(format!("a map with {}", listed(names()))))?;
        if let Some(entry) = entries.iter().find(|entry| !names().any(|name| name == entry.name())) {
            let error = unknown(&entry.key.location, "key", entry.name(), names());
            return Err(if entry.name().contains(':') { error.hint("put a space after the colon") } else { error });
        }
        Ok(Record { field: self, entries, keys })
    }
}

/// A map whose keys are all in a table.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Record<'a> {
    pub(crate) field: Field<'a>,
    entries: &'a [Entry],
    keys: &'static [Key],
}

impl<'a> Record<'a> {
    pub(crate) fn get(self, name: &str) -> Option<Field<'a>> {
        debug_assert!(self.keys.iter().any(|key| key.name == name), "`{name}` is not in the table");
        self.entries.iter().find(|entry| entry.name() == name).map(Field::of)
    }

    pub(crate) fn optional<T>(
        self,
        name: &str,
        read: impl FnOnce(Field<'a>) -> Result<T, InputError>,
    ) -> Result<Option<T>, InputError> {
        self.get(name).map(read).transpose()
    }

    pub(crate) fn required(self, name: &str) -> Result<Field<'a>, InputError> {
        self.get(name).ok_or_else(|| self.field.error(format!("`{}` needs `{name}`", self.field.name)))
    }
}
