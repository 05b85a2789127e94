//! Takes live objects through each stage of normalisation.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt;
use std::time::Duration;

use jiff::Timestamp;
use regex::Regex;
use serde_json::Value;

use super::aliases::Aliases;
use super::fields::MASKED_TEXT;
use super::generated::GeneratedNames;
use super::numbering::Numbering;
use super::times::times_in;
use super::volatile::{Circumstances, without_volatile};
use super::{Fields, Format, layout};
use crate::matcher::{FieldPath, redacted};

/// What one selector found. Each object has its `apiVersion` and `kind`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Group {
    pub title: String,
    pub objects: Vec<Value>,
    pub fields: Fields,
}

/// What one snapshot is made from.
#[derive(Clone, Debug)]
pub(crate) struct Request<'a> {
    pub format: Format,
    pub now: Timestamp,
    pub groups: Vec<Group>,
    /// Other live objects of the scenario, so that their names and uids are recognised when referenced.
    pub context: &'a [Value],
    /// The uids of the owners that exist.
    pub live_owners: &'a HashSet<String>,
    /// Suffixes that the controller draws itself, each anchored at the end of a name.
    pub generated: &'a [Regex],
    /// Whether every list is sorted.
    pub any_order: bool,
}

/// Normalises the snapshots of one scenario.
///
/// Every call counts as a snapshot and uses up placeholders: render a trial on a clone.
#[derive(Clone)]
pub(crate) struct Normaliser {
    aliases: Aliases,
    names: GeneratedNames,
    numbering: Numbering,
    given_times: BTreeSet<Timestamp>,
    /// How far the controller's clock has been advanced.
    pub(crate) time_ahead: Duration,
}

/// The numbering remembers the values of Secrets.
impl fmt::Debug for Normaliser {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Normaliser").finish_non_exhaustive()
    }
}

impl Normaliser {
    /// `aliases` maps each real namespace of the scenario to its alias.
    pub(crate) fn new(aliases: BTreeMap<String, String>) -> Self {
        Self {
            aliases: Aliases::new(aliases),
            names: GeneratedNames::default(),
            numbering: Numbering::default(),
            given_times: BTreeSet::new(),
            time_ahead: Duration::ZERO,
        }
    }

    /// Notes what a step has written. The times in it are the same in every run.
    pub(crate) fn note_input(&mut self, written: &Value) {
        self.given_times.extend(times_in(&written.to_string()));
    }

    fn circumstances<'a>(&'a self, request: &Request<'a>) -> Circumstances<'a> {
        let &Request { format, now, live_owners, .. } = request;
        Circumstances { format, live_owners, now, time_ahead: self.time_ahead, given_times: &self.given_times }
    }

    /// The first path of `fields` that does nothing to any object of these groups, with the key that it is under.
    pub(crate) fn unmatched<'a>(
        &self,
        request: &Request,
        groups: &[&Group],
        fields: &'a Fields,
    ) -> Option<(&'static str, &'a FieldPath)> {
        let run = self.circumstances(request);
        let live: Vec<_> =
            groups.iter().flat_map(|group| group.objects.iter().map(move |object| (group, object))).collect();
        let keys = [("keep", &fields.keep), ("drop", &fields.drop), ("mask", &fields.mask)];
        let mut paths = keys.into_iter().flat_map(|(key, paths)| paths.iter().map(move |path| (key, path)));
        paths.find(|(key, path)| {
            let matches = |(group, object): &(&&Group, &Value)| match *key {
                "keep" => !path.select(&without_volatile(object, &run)).is_empty(),
                "mask" => !path.select(&group.fields.apply(without_volatile(object, &run))).is_empty(),
                _ => !path.select(object).is_empty(),
            };
            !live.is_empty() && !fields.optional.contains(path) && !live.iter().any(matches)
        })
    }

    pub(crate) fn render(&mut self, request: &Request) -> String {
        layout::render(&self.normalise(request))
    }

    /// The objects that [`Self::render`] would write, in the same order.
    pub(crate) fn objects(&mut self, request: &Request) -> Vec<Value> {
        self.normalise(request).into_iter().flat_map(|(_, objects)| objects).collect()
    }

    fn normalise(&mut self, request: &Request) -> Vec<(String, Vec<Value>)> {
        let live = || request.context.iter().chain(request.groups.iter().flat_map(|group| &group.objects));
        (self.aliases.format, self.names.sees_escapes) = (request.format, request.format != Format::One);
        live().for_each(|object| self.aliases.learn(object));
        live().for_each(|object| self.names.learn_event(object, &self.aliases));
        live().for_each(|object| self.names.learn_scheduled(object, &self.aliases));
        live().for_each(|object| self.names.learn_from_server(object, &self.aliases));
        live().for_each(|object| self.names.learn_from_patterns(object, &self.aliases, request.generated));

        // Once before names are numbered, which goes by content, and once after, as the names decide the order too.
        let ordered = |object| if request.any_order { layout::with_sorted_lists(object) } else { object };
        let mut groups = Vec::new();
        for (index, group) in request.groups.iter().enumerate() {
            let title = self.aliases.text(&group.title).into_owned();
            let recorded = |object| {
                self.aliases.object(group.fields.apply(without_volatile(object, &self.circumstances(request))))
            };
            let objects: Vec<_> = group.objects.iter().map(recorded).map(ordered).collect();
            for value in [Value::from(title.as_str())].iter().chain(&objects) {
                self.numbering.record(&self.names, index, value);
            }
            groups.push((title, objects));
        }

        let placeholders = self.numbering.finish(&self.names);
        let finished = groups.into_iter().map(|(title, objects)| {
            let mut objects: Vec<_> =
                objects.into_iter().map(|object| digested(&ordered(placeholders.value(object)))).collect();
            layout::sort(&mut objects);
            (placeholders.text(&title), objects)
        });
        finished.collect()
    }
}

/// A Secret with digests in place of its values, except for those that are masked.
fn digested(object: &Value) -> Value {
    let mut digested = redacted(object);
    for (key, _) in object["data"].as_object().into_iter().flatten().filter(|(_, value)| *value == MASKED_TEXT) {
        digested["data"][key] = MASKED_TEXT.into();
    }
    digested
}
