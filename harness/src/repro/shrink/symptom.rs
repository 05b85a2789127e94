//! Tells whether two runs failed in the same way.

use crate::run::{Cause, Failure, TestResult};
use crate::scenario::OWN_ALIAS;

#[derive(Debug, Clone)]
pub(super) struct Symptom {
    cause: Cause,
    /// The failing step's position in the original scenario.
    step: Option<usize>,
    /// What the failure says, with `None` for a word that changes from run to run.
    words: Vec<Option<String>>,
}

/// Whether the controller is at fault whatever the scenario expects. Such a failure shows at whichever step is running.
pub(super) fn breaks_invariant(cause: Cause) -> bool {
    !matches!(cause, Cause::Check | Cause::Step | Cause::Snapshot | Cause::UnfiredFault | Cause::Environment)
}

/// The lines of a snapshot's diff that differ.
pub(super) fn changed_lines(failure: &Failure) -> impl Iterator<Item = &str> {
    failure.diff.iter().flat_map(|diff| diff.lines()).filter(|line| line.starts_with(['+', '-']))
}

impl Symptom {
    /// `origins` says where each step that ran is in the original. If passing settings show that the check is fair,
    /// it does not matter how many objects it found.
    pub(super) fn of(result: &TestResult, origins: &[Option<usize>], has_passing_settings: bool) -> Option<Self> {
        let failure = result.failure.as_ref()?;
        let step = failure.step.as_ref().and_then(|place| *origins.get(place.number - 1)?);
        let mut text = failure.message.clone();
        if breaks_invariant(failure.cause) {
            text.truncate(text.find('\n').unwrap_or(text.len()));
        }
        if has_passing_settings {
            text.truncate(text.find(", found ").unwrap_or(text.len()));
        }
        for mismatch in &failure.mismatches {
            // Lists get shorter as items are dropped.
            let seen = if mismatch.seen.starts_with(['[', '{']) { "" } else { &mismatch.seen };
            let path = mismatch.path.split('[').map(|part| part.trim_start_matches(char::is_numeric));
            text += &format!(" {} {} {seen}", path.collect::<String>(), mismatch.expected);
        }
        text.extend(changed_lines(failure).flat_map(|line| [" ", line]));
        if let Some(stem) = result.namespace.as_ref().and_then(|namespace| namespace.strip_suffix(OWN_ALIAS)) {
            text = text.replace(stem, "");
        }
        if matches!(failure.cause, Cause::HotLoop | Cause::Unsettled | Cause::Cleanup) {
            text.retain(|c| !c.is_numeric());
        }
        // A write of several objects names the file and line of the one that failed.
        let text = text.replace(&crate::yaml::display_path(&result.file), "\0");
        let words = text.split_whitespace().filter(|word| !word.starts_with('\0')).map(|word| Some(word.to_owned()));
        Some(Self {
            cause: failure.cause,
            step: step.filter(|_| !breaks_invariant(failure.cause)),
            words: words.collect(),
        })
    }

    fn is_like(&self, other: &Self) -> bool {
        (self.cause, self.step, self.words.len()) == (other.cause, other.step, other.words.len())
    }

    /// What two runs of one scenario have in common, if they failed alike.
    pub(super) fn shared_with(&self, other: &Self) -> Option<Self> {
        let words = self.words.iter().zip(&other.words).map(|(ours, theirs)| ours.clone().filter(|_| ours == theirs));
        self.is_like(other).then(|| Self { words: words.collect(), ..*self })
    }

    pub(super) fn shows_in(&self, other: &Self) -> bool {
        self.is_like(other)
            && self.words.iter().zip(&other.words).all(|(ours, theirs)| ours.is_none() || ours == theirs)
    }
}
