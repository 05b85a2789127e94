//! Recognises generated names, and finds them in text in one pass.

use std::collections::{HashMap, HashSet};

use regex::Regex;
use serde_json::Value;

use super::Format;
use super::aliases::Aliases;

/// The API server appends five of these to a `generateName`, which it first cuts to `MAX_PREFIX` bytes.
const ALPHABET: &str = "bcdfghjklmnpqrstvwxz2456789";
const SUFFIX_LENGTH: usize = 5;
const MAX_PREFIX: usize = 58;

/// client-go names an Event after its object and the time in nanoseconds.
const EVENT_SUFFIX_LENGTH: usize = 16;

pub(super) type NameId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Piece<'a> {
    Text(&'a str),
    Name(NameId),
    /// The suffix of these names on its own, as in a `pod-template-hash` label.
    Suffix(&'a [NameId]),
}

/// Every generated name seen in a scenario. All text here has its namespaces aliased already.
#[derive(Clone, Debug, Default)]
pub(super) struct GeneratedNames {
    /// A name may start right after an escape such as `\n`.
    pub(super) sees_escapes: bool,
    names: HashMap<String, NameId>,
    /// The part of each name that is not random, or not by this name's doing.
    prefixes: Vec<String>,
    suffixes: HashMap<String, Vec<NameId>>,
    /// Each name and suffix, cut after each of its words: a search stops as soon as it leaves this set.
    stems: HashSet<String>,
}

impl GeneratedNames {
    /// Learns the object's name if the server generated it. This goes first, since it knows the exact prefix.
    pub(super) fn learn_from_server(&mut self, object: &Value, aliases: &Aliases) {
        let metadata = &object["metadata"];
        let Some((name, prefix)) = metadata["name"].as_str().zip(metadata["generateName"].as_str()) else { return };
        let Some(suffix) = name.strip_prefix(prefix.get(..MAX_PREFIX).unwrap_or(prefix)) else { return };
        let name = aliases.text(name);
        // A StatefulSet's pods have a `generateName` too, but end in an ordinal.
        if suffix.len() == SUFFIX_LENGTH && suffix.chars().all(|c| ALPHABET.contains(c)) && name.ends_with(suffix) {
            self.insert(&name, &aliases.text(prefix));
        }
    }

    pub(super) fn learn_event(&mut self, object: &Value, aliases: &Aliases) {
        let name = aliases.text(object["metadata"]["name"].as_str().unwrap_or_default());
        if let Some(prefix) = name.rfind('.').map(|dot| &name[..=dot])
            && aliases.format != Format::One
            && object["kind"] == "Event"
            && name.len() == prefix.len() + EVENT_SUFFIX_LENGTH
            && name[prefix.len()..].chars().all(|c| c.is_ascii_hexdigit())
        {
            self.insert(&name, prefix);
        }
    }

    /// A CronJob names each Job after the minute for which it was due.
    pub(super) fn learn_scheduled(&mut self, object: &Value, aliases: &Aliases) {
        let name = aliases.text(object["metadata"]["name"].as_str().unwrap_or_default());
        let is_scheduled = object["kind"] == "Job" && object["metadata"]["ownerReferences"][0]["kind"] == "CronJob";
        let prefix = name.trim_end_matches(|c: char| c.is_ascii_digit());
        if is_scheduled && aliases.format != Format::One && prefix.len() < name.len() {
            self.insert(&name, prefix);
        }
    }

    /// Learns the names of the object and its owners that end in one of the `patterns`.
    pub(super) fn learn_from_patterns(&mut self, object: &Value, aliases: &Aliases, patterns: &[Regex]) {
        let metadata = &object["metadata"];
        let owners = metadata["ownerReferences"].as_array().into_iter().flatten();
        for name in owners.chain([metadata]).filter_map(|named| named["name"].as_str()) {
            let name = aliases.text(name);
            let ends =
                patterns.iter().filter_map(|pattern| pattern.find(&name)).filter(|found| found.end() == name.len());
            let longest = ends.map(|found| found.as_str().trim_start_matches(['-', '.'])).max_by_key(|end| end.len());
            let Some(suffix) = longest.filter(|suffix| !suffix.is_empty()) else { continue };
            let id = self.insert(&name, &name[..name.len() - suffix.len()]);
            let labels = metadata["labels"].as_object().into_iter().chain(metadata["annotations"].as_object());
            if suffix.len() >= SUFFIX_LENGTH && labels.flatten().any(|(_, value)| value == suffix) {
                self.add_stems(suffix);
                let names = self.suffixes.entry(suffix.to_owned()).or_default();
                if !names.contains(&id) {
                    names.push(id);
                }
            }
        }
    }

    fn insert(&mut self, name: &str, prefix: &str) -> NameId {
        if let Some(&id) = self.names.get(name) {
            return id;
        }
        self.add_stems(name);
        self.names.insert(name.to_owned(), self.prefixes.len());
        self.prefixes.push(prefix.to_owned());
        self.prefixes.len() - 1
    }

    fn add_stems(&mut self, text: &str) {
        self.stems.extend(word_ends(text).map(|end| text[..end].to_owned()));
    }

    pub(super) fn prefix(&self, id: NameId) -> &str {
        &self.prefixes[id]
    }

    /// Splits `text` at each generated name that is not part of a longer word.
    pub(super) fn pieces<'a>(&'a self, text: &'a str) -> Vec<Piece<'a>> {
        if self.names.is_empty() {
            return vec![Piece::Text(text)];
        }
        let mut pieces = Vec::new();
        let mut done = 0;
        let mut previous = ' ';
        for (start, c) in text.char_indices() {
            let is_apart = !previous.is_ascii_alphanumeric() || (self.sees_escapes && ends_in_escape(&text[..start]));
            let starts_word = c == '<' || (c.is_ascii_alphanumeric() && is_apart);
            if start >= done
                && starts_word
                && let Some((length, piece)) = self.longest_at(&text[start..], previous)
            {
                pieces.extend([Piece::Text(&text[done..start]), piece]);
                done = start + length;
            }
            previous = c;
        }
        pieces.push(Piece::Text(&text[done..]));
        pieces
    }

    fn longest_at(&self, text: &str, previous: char) -> Option<(usize, Piece<'_>)> {
        word_ends(text)
            .take_while(|&end| self.stems.contains(&text[..end]))
            .filter_map(|end| {
                let (found, rest) = text.split_at(end);
                let alone = previous != '-' && !rest.starts_with('-');
                let suffix = || self.suffixes.get(found).filter(|_| alone).map(|names| Piece::Suffix(names));
                Some((end, self.names.get(found).map(|&id| Piece::Name(id)).or_else(suffix)?))
            })
            .last()
    }
}

/// Of JSON, or of a URL.
fn ends_in_escape(text: &str) -> bool {
    match text.as_bytes() {
        [.., b'\\', b'n' | b'r' | b't'] => true,
        [.., b'\\', b'u', _, _, high, low] | [.., b'%', high, low] => {
            high.is_ascii_hexdigit() && low.is_ascii_hexdigit()
        }
        _ => false,
    }
}

/// The offsets at which a run of letters and digits ends.
fn word_ends(text: &str) -> impl Iterator<Item = usize> {
    let bytes = text.as_bytes();
    (1..=bytes.len())
        .filter(|&end| bytes[end - 1].is_ascii_alphanumeric() && !bytes.get(end).is_some_and(u8::is_ascii_alphanumeric))
}
