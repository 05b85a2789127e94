//! Drops the steps and objects that a finding does without.
//!
//! Each candidate's reference has to pass, so a write that makes the failing check fair stays.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::Value;

use super::comparison::{Comparison, Side, Steps, is_check, settle, without_check};
use super::confirm::cause;
use super::{Explorer, symptom};
use crate::run::{Cause, Job, Status, TestResult};
use crate::snapshot::Mode;
use crate::yaml::InputError;

/// A check that fails waits out its timeout.
const TIMEOUT: Duration = Duration::from_secs(1);
const MOST_PARTS: usize = 24;

/// A step, or one of its objects.
type Part = (usize, Option<usize>);

fn objects_key(step: &Value) -> Option<&'static str> {
    ["apply", "create"].into_iter().find(|verb| step[verb].as_array().is_some_and(|objects| objects.len() > 1))
}

/// The last step stays, and so does one that another looks back to.
fn parts(steps: &Steps) -> Vec<Part> {
    let is_needed =
        |step: &Value| step.get("name").is_some_and(|name| steps.iter().any(|(_, one)| one["since"] == *name));
    let droppable = steps[..steps.len() - 1].iter().enumerate();
    let droppable = droppable.filter(|(_, (side, step))| *side == Side::Both && !is_check(step) && !is_needed(step));
    let of_step = |(position, (_, step)): (usize, &(Side, Value))| {
        let objects = objects_key(step).and_then(|verb| step[verb].as_array()).map_or(0, Vec::len);
        [(position, None)].into_iter().chain((0..objects).map(move |object| (position, Some(object))))
    };
    droppable.flat_map(of_step).take(MOST_PARTS).collect()
}

/// Every check but the last step becomes a `settle`, and of several in a row one stays.
fn without(steps: &Steps, dropped: &BTreeSet<Part>) -> Steps {
    let mut kept = Steps::new();
    for (position, (side, step)) in steps.iter().enumerate().filter(|(at, _)| !dropped.contains(&(*at, None))) {
        let mut step = if position + 1 == steps.len() { step.clone() } else { without_check(step) };
        if let Some(objects) = objects_key(&step).and_then(|verb| step[verb].as_array_mut()) {
            let mut index = 0..;
            objects.retain(|_| !dropped.contains(&(position, index.next())));
            if objects.is_empty() {
                continue;
            }
        }
        if step["settle"].is_object() && !steps.iter().any(|(_, one)| one.to_string().contains("\"since\"")) {
            step = settle();
        }
        let is_settled = kept.last().is_none_or(|last| *last == (Side::Both, settle()));
        if position + 1 < steps.len() && step == settle() && is_settled {
            continue;
        }
        if is_check(&step) && step.get("rejected").is_none() && kept.last() == Some(&(*side, settle())) {
            kept.pop();
        }
        kept.push((*side, step));
    }
    kept
}

impl Explorer<'_> {
    /// `run` is the trial's.
    pub(super) async fn shrink(&mut self, comparison: &Comparison, run: &TestResult) -> Result<Comparison, InputError> {
        let place = run.failure.as_ref().and_then(|failure| failure.step.as_ref());
        let whole = place.map_or_else(|| comparison.clone(), |place| comparison.up_to(place.number));
        let each = parts(&whole.steps).into_iter().map(|part| BTreeSet::from([part]));
        let each = self.failing_alike(&whole, [BTreeSet::new()].into_iter().chain(each).collect(), run).await?;
        // Parts that can each go may not all go together.
        let unions = each.iter().scan(BTreeSet::new(), |all, next| {
            all.extend(next);
            Some(all.clone())
        });
        let together = self.failing_alike(&whole, unions.filter(|all| all.len() > 1).collect(), run).await?;
        let best = together.last().or(each.last());
        Ok(Comparison { steps: best.map_or(whole.steps.clone(), |dropped| without(&whole.steps, dropped)), ..whole })
    }

    async fn failing_alike(
        &mut self,
        whole: &Comparison,
        candidates: Vec<BTreeSet<Part>>,
        run: &TestResult,
    ) -> Result<Vec<BTreeSet<Part>>, InputError> {
        let (mut pairs, mut references) = (Vec::new(), Vec::new());
        for dropped in candidates {
            let (smaller, folder) =
                (Comparison { steps: without(&whole.steps, &dropped), ..whole.clone() }, self.new_folder());
            // One that lacks a step that another needs does not load.
            if let (Ok(reference), Ok(trial)) =
                (smaller.job(Side::Reference, &folder, Mode::Complete), smaller.job(Side::Trial, &folder, Mode::Strict))
            {
                let serial = trial.serial || cause(run) == Some(Cause::ControllerExit);
                references.push(Job { timeout: TIMEOUT, ..reference });
                pairs.push((dropped, Job { serial, timeout: TIMEOUT, ..trial }));
            }
        }
        let fair = pairs.into_iter().zip(self.run(references).await).filter(|(_, run)| run.status == Status::Passed);
        let (candidates, trials): (Vec<_>, Vec<_>) = fair.map(|(pair, _)| pair).unzip();
        let lengths: Vec<_> = trials.iter().map(|trial| trial.scenario.steps.len()).collect();
        // No reference shows that such a step can still pass: without its object it fails too, in another way.
        let is_trials_own = whole.steps.last().is_some_and(|(side, _)| *side == Side::Trial);
        let symptom = |run: &TestResult| run.failure.as_ref().filter(|_| is_trials_own).map(symptom::of);
        let is_alike = |(other, length): (&TestResult, usize)| {
            let place = other.failure.as_ref().and_then(|failure| failure.step.as_ref());
            cause(other) == cause(run)
                && symptom(other) == symptom(run)
                && place.is_none_or(|place| place.number == length)
        };
        let alike: Vec<_> = self.run(trials).await.iter().zip(lengths).map(is_alike).collect();
        Ok(candidates.into_iter().zip(alike).filter_map(|(dropped, is_alike)| is_alike.then_some(dropped)).collect())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[rstest::rstest]
    #[case(&[], r#"{"apply":[1,2]} {"settle":{}} {"fault":1} {"patch":1} {"snapshot":1}"#)]
    #[case(&[(0, Some(0)), (4, None)], r#"{"apply":[2]} {"settle":{}} {"fault":1} {"snapshot":1}"#)]
    #[case(&[(0, Some(0)), (0, Some(1))], r#"{"fault":1} {"patch":1} {"snapshot":1}"#)]
    fn what_is_left(#[case] dropped: &[Part], #[case] left: &str) {
        let steps = [
            json!({"apply": [1, 2]}),
            json!({"expect": 1}),
            json!({"absent": 1}),
            json!({"fault": 1}),
            json!({"patch": 1}),
            json!({"expect": 2}),
            json!({"snapshot": 1}),
        ];
        let steps: Steps = steps.map(|step| (if step["fault"] == 1 { Side::Trial } else { Side::Both }, step)).into();
        assert_eq!(parts(&steps), [(0, None), (0, Some(0)), (0, Some(1)), (4, None)]);
        let kept = without(&steps, &dropped.iter().copied().collect());
        assert_eq!(Vec::from_iter(kept.iter().map(|(_, step)| step.to_string())).join(" "), left);
    }
}
