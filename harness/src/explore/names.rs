//! Tells, from two clean runs, which parts of names change from run to run.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::api::Object;
use crate::run::TestResult;
use crate::scenario::{OWN_ALIAS, Scenario};

const SEPARATORS: [char; 2] = ['-', '.'];
/// A longer random part is often a hash, whose length can vary.
const FIXED_LENGTH: usize = 5;

/// The namespaces of one run.
pub(super) struct Namespaces(Vec<(String, String)>);

impl Namespaces {
    pub(super) fn of(scenario: &Scenario, run: &TestResult) -> Self {
        let stem = run.namespace.as_deref().and_then(|own| own.strip_suffix(OWN_ALIAS)).unwrap_or_default();
        let aliases = scenario.namespaces.iter().map(String::as_str).chain([OWN_ALIAS]);
        let mut pairs: Vec<_> = aliases.map(|alias| (format!("{stem}{alias}"), alias.to_owned())).collect();
        // One name may start with another.
        pairs.sort_by_key(|(real, _)| Reverse(real.len()));
        Self(pairs)
    }

    pub(super) fn aliases(&self) -> BTreeMap<String, String> {
        self.0.iter().cloned().collect()
    }

    pub(super) fn alias(&self, namespace: &str) -> Option<&str> {
        self.0.iter().find(|(real, _)| real == namespace).map(|(_, alias)| alias.as_str())
    }

    /// The name as a snapshot shows it.
    pub(super) fn aliased(&self, name: &str) -> String {
        self.0.iter().fold(name.to_owned(), |name, (real, alias)| name.replace(real, &format!("<{alias}>")))
    }

    /// The name, real or aliased, as a scenario writes it.
    pub(super) fn referring(&self, name: &str) -> String {
        self.0.iter().fold(self.aliased(name), |name, (_, alias)| {
            name.replace(&format!("<{alias}>"), &format!("${{{{ namespaces.{alias} }}}}"))
        })
    }

    /// The aliased names of all that the run wrote or left.
    fn names_in(&self, run: &TestResult) -> BTreeSet<String> {
        let written = run.timeline.iter().filter(|activity| activity.write).map(|activity| activity.name.as_str());
        written.chain(run.objects.iter().map(Object::name)).map(|name| self.aliased(name)).collect()
    }
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Generated {
    /// What the name starts with in every run.
    pub(super) prefix: String,
    /// An expression for the rest.
    pub(super) suffix: String,
}

pub(super) fn generated_in(scenario: &Scenario, runs: [&TestResult; 2]) -> BTreeMap<String, Generated> {
    let [first, second] = runs.map(|run| Namespaces::of(scenario, run).names_in(run));
    generated(&first, &second)
}

/// Each name of the first run that the second has with other letters in some of its words.
fn generated(first: &BTreeSet<String>, second: &BTreeSet<String>) -> BTreeMap<String, Generated> {
    let words = |name| str::split_inclusive(name, SEPARATORS).collect::<Vec<_>>();
    let counterparts: Vec<_> = second.difference(first).map(|name| words(name)).collect();
    let describe = |name: &String| {
        let name_words: Vec<_> = name.split_inclusive(SEPARATORS).collect();
        let agreement = |other: &&Vec<&str>| name_words.iter().zip(*other).map(|(a, b)| a == b).collect::<Vec<_>>();
        let other = counterparts.iter().filter(|other| other.len() == name_words.len()).max_by_key(agreement)?;
        let fixed = name_words.iter().zip(other).take_while(|(a, b)| a == b).count();
        let prefix = name_words[..fixed].concat();
        let start = prefix.chars().last().map_or("^", |separator| if separator == '.' { r"\." } else { "-" });
        let rest: String = name_words.iter().zip(other).skip(fixed).map(|(a, b)| word_pattern(a, b)).collect();
        Some((name.clone(), Generated { prefix, suffix: format!("{start}{rest}") }))
    };
    first.difference(second).filter_map(describe).collect()
}

/// Two samples cannot tell the alphabet, so any letter or digit will do.
fn word_pattern(word: &str, other: &str) -> String {
    let literal = |text: &str| regex::escape(text).replace(r"\-", "-");
    if word == other {
        return literal(word);
    }
    let letters = word.trim_end_matches(SEPARATORS);
    let lengths = [letters.len(), other.trim_end_matches(SEPARATORS).len()];
    let (least, most) = (lengths[0].min(lengths[1]), lengths[0].max(lengths[1]));
    let length = match most {
        _ if least == most && most <= FIXED_LENGTH => most.to_string(),
        _ => format!("{},{}", least.saturating_sub(2).max(1), most + 2),
    };
    format!("[a-z0-9]{{{length}}}{}", literal(&word[letters.len()..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case("web-x7k2p", "web-x7qqq", "web-", "-[a-z0-9]{5}")]
    #[case("a.b-5d4f8c7b9", "a.b-6c9d8f7b5d", "a.b-", "-[a-z0-9]{7,12}")]
    #[case("web.abc-config", "web.xyz-config", "web.", r"\.[a-z0-9]{3}-config")]
    #[case("abcd", "wxyz", "", "^[a-z0-9]{4}")]
    fn the_words_that_differ_are_generated(
        #[case] name: &str,
        #[case] other: &str,
        #[case] prefix: &str,
        #[case] suffix: &str,
    ) {
        let first = [name, "web-fixed"].map(str::to_owned).into();
        let second = [other, "web-fixed", "zoo-b2c4d"].map(str::to_owned).into();
        let expected = Generated { prefix: prefix.into(), suffix: suffix.into() };
        assert_eq!(generated(&first, &second), [(name.to_owned(), expected)].into());
    }

    #[test]
    fn a_namespace_in_a_name_becomes_a_reference() {
        let namespaces = Namespaces(vec![("t-1-main".into(), "main".into())]);
        assert_eq!(namespaces.referring("role-t-1-main"), "role-${{ namespaces.main }}");
    }
}
