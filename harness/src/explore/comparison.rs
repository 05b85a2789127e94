//! Two scenarios that share most of their steps and must end alike: a trial, and the reference that it is held to.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::run::Job;
use crate::scenario::{self, Action};
use crate::snapshot::Mode;
use crate::yaml::InputError;

const WRITES: [&str; 5] = ["apply", "create", "patch", "delete", "update"];
const CHECKS: [&str; 6] = ["expect", "absent", "snapshot", "unchanged", "assert", "error"];

pub(super) const NOTHING_LEFT: &str = "nothing is left that the clean run does not leave";

/// Which of the two a step is in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Both,
    Trial,
    Reference,
}

pub(super) type Steps = Vec<(Side, Value)>;

#[derive(Clone)]
pub(super) struct Comparison {
    /// The test that it was made from.
    pub(super) job: Job,
    pub(super) steps: Steps,
}

pub(super) fn settle() -> Value {
    json!({"settle": {}})
}

pub(super) fn is_write(step: &Value) -> bool {
    WRITES.iter().any(|verb| step.get(verb).or(step["chainsaw"].get(verb)).is_some())
}

/// A write that must be refused changes nothing, so it is a check too.
pub(super) fn is_check(step: &Value) -> bool {
    CHECKS.iter().any(|verb| step.get(verb).or(step["chainsaw"].get(verb)).is_some())
        || step.get("rejected").is_some()
        || step["settle"].is_object()
}

/// The step, or a `settle` in the place of a check. Later steps may look back to its name.
pub(super) fn without_check(step: &Value) -> Value {
    match step.get("name") {
        _ if !is_check(step) => step.clone(),
        Some(name) => json!({"settle": {}, "name": name}),
        None => settle(),
    }
}

/// With a `settle` between any two writes, so that it is no race which of them the controller sees.
/// Each step comes with its position among those that were given.
pub(super) fn in_turn(steps: &[Value]) -> Vec<(usize, Value)> {
    let mut ordered: Vec<(usize, Value)> = Vec::new();
    for (position, step) in steps.iter().enumerate() {
        match ordered.last() {
            Some((_, last)) if is_write(last) && is_write(step) => ordered.push((position - 1, settle())),
            Some((_, last)) if *last == settle() && *step == settle() => continue,
            _ => {}
        }
        ordered.push((position, step.clone()));
    }
    ordered
}

impl Comparison {
    pub(super) fn of(job: &Job, steps: impl IntoIterator<Item = Value>) -> Self {
        Self { job: job.clone(), steps: steps.into_iter().map(|step| (Side::Both, step)).collect() }
    }

    pub(super) fn and(mut self, side: Side, steps: impl IntoIterator<Item = Value>) -> Self {
        self.steps.extend(steps.into_iter().map(|step| (side, step)));
        self
    }

    /// The scenario file of one side.
    pub(super) fn file(&self, side: Side) -> Value {
        let mut file = self.job.scenario.standalone();
        let own = self.steps.iter().filter(|(one, _)| [Side::Both, side].contains(one)).map(|(_, step)| step.clone());
        let steps: Vec<_> = own.collect();
        // These are about the whole end state, not about what the controller does with one write.
        if steps.iter().any(|step| step["unchanged"] == "*" || step["name"] == NOTHING_LEFT) {
            file["unwatched"] = true.into();
        }
        file["steps"] = if steps.is_empty() { json!([settle()]) } else { steps.into() };
        file
    }

    /// A crash, or events that are withheld for a moment, do not make it run alone.
    pub(super) fn job(&self, side: Side, snapshot_dir: &Path, snapshot_mode: Mode) -> Result<Job, InputError> {
        let original = &self.job.scenario;
        let loaded = scenario::load_text(&original.file, &original.path_name, format!("{:#}", self.file(side)));
        let loaded = loaded.map_err(|error| error.context(format!("in a variant of {}", original.name)))?;
        let scenario = loaded.into_iter().next().map_or_else(|| Arc::clone(original), Arc::new);
        let disturbs_others = |action: &Action| match action {
            Action::Fault(fault) => fault.respond.is_of_cache() && fault.times.is_none(),
            action => matches!(action, Action::Controller(_) | Action::Switch(_)),
        };
        let serial = self.job.serial || scenario.steps.iter().any(|step| disturbs_others(&step.outline().action));
        Ok(Job {
            scenario,
            serial,
            snapshot_dir: snapshot_dir.to_owned(),
            snapshot_mode,
            detailed: true,
            ..self.job.clone()
        })
    }

    /// Without the steps that follow the trial's step of this number.
    pub(super) fn up_to(&self, number: usize) -> Self {
        let mut in_trial = self.steps.iter().enumerate().filter(|(_, (side, _))| *side != Side::Reference);
        let end = in_trial.nth(number - 1).map_or(self.steps.len(), |(position, _)| position + 1);
        Self { steps: self.steps[..end].to_vec(), ..self.clone() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case("apply patch expect", "0:apply 0:settle 1:patch 2:expect")]
    #[case("apply expect delete", "0:apply 1:expect 2:delete")]
    #[case("apply settle settle patch", "0:apply 1:settle 3:patch")]
    fn writes_take_turns(#[case] verbs: &str, #[case] ordered: &str) {
        let steps: Vec<_> = verbs.split(' ').map(|verb| json!({verb: {}})).collect();
        let shown = in_turn(&steps)
            .into_iter()
            .map(|(at, step)| format!("{at}:{}", step.as_object().unwrap().keys().next().unwrap()));
        assert_eq!(Vec::from_iter(shown).join(" "), ordered);
    }
}
