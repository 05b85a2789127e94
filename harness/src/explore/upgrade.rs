//! Plays each scenario on an older build, and then switches to the target's.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Instant;

use serde_json::{Value, json};

use super::comparison::{Comparison, Side, in_turn, is_check, is_write, without_check};
use super::confirm::{Suspect, cause, gist};
use super::end_state::{Compared, Difference, EndState};
use super::fuzz::{has_refused_writes, selector_of, undone_changes};
use super::{Explorer, Tally};
use crate::api::Object;
use crate::install::{Bundle, is_crd};
use crate::report::count;
use crate::run::{Cause, Job, TestResult};
use crate::yaml::{InputError, Template};

const UPGRADE: &str = "the upgrade";
/// Admission may refuse some.
const MOST_CHANGES: usize = 4;

fn is_deletion(step: &Value) -> bool {
    step.get("delete").or(step["chainsaw"].get("delete")).is_some()
}

/// The scenario on the old build, without the checks and faults that were written for the new one, and then the switch.
fn upgraded(job: &Job, from: &Path) -> Comparison {
    let steps = job.scenario.steps.iter().map(|step| step.standalone());
    let steps = steps.filter(|step| step.get("fault").or(step.get("clear")).is_none()).map(|mut step| {
        step.as_object_mut()
            .into_iter()
            .for_each(|step| step.retain(|key, _| !matches!(key.as_str(), "warns" | "answer")));
        without_check(&step)
    });
    let mut steps = Vec::from_iter(steps);
    // Many scenarios end by deleting what they made, which would leave nothing to upgrade.
    let last_write = steps.iter().rposition(|step| is_write(step) && !is_deletion(step)).unwrap_or(0);
    let first_deletion = steps.iter().skip(last_write).position(is_deletion);
    steps.truncate(first_deletion.map_or(steps.len(), |position| last_write + position));
    let old = json!({"controller": "switch", "to": Template::escape(&from.to_string_lossy())});
    Comparison::of(job, [old].into_iter().chain(in_turn(&steps).into_iter().map(|(_, step)| step)))
        .and(Side::Trial, [json!({"name": UPGRADE, "controller": "switch"})])
        .and(Side::Reference, [json!({"name": UPGRADE, "settle": {}})])
}

/// The manifests of the custom resources that the scenario left.
fn resources<'a>(comparison: &'a Comparison, run: &TestResult, bundle: &Bundle) -> Vec<&'a Value> {
    let stored = comparison.steps.iter().filter(|(_, step)| !is_check(step) && step.get("subresource").is_none());
    let stored = stored.filter_map(|(_, step)| step.get("apply").or(step.get("create")));
    let mut manifests: Vec<&Value> = Vec::new();
    for manifest in stored.flat_map(|one| one.as_array().map_or(std::slice::from_ref(one), Vec::as_slice)) {
        let is_custom = bundle.objects().any(|crd| is_crd(crd) && crd["spec"]["group"] == manifest.group());
        let is_left = run.objects.iter().any(|object| object.title() == manifest.title() && !object.is_terminating());
        let is_known = manifests
            .iter()
            .any(|known| (known.title(), known.namespace()) == (manifest.title(), manifest.namespace()));
        manifests.extend((is_custom && is_left && !is_known).then_some(manifest));
    }
    manifests
}

/// The new build must take an update of each resource, its deletion, and its manifest.
fn admissions(manifests: &[&Value], run: &TestResult) -> Vec<Value> {
    let touch = |one: &&Value| json!({"patch": selector_of(one), "merge": {"metadata": {"annotations": {"towtank.test/upgraded": "true"}}}});
    // An object that has an owner may be gone with it by the time of its own turn.
    let is_owned = |manifest: &Value| {
        run.objects.iter().any(|object| object.title() == manifest.title() && !object.owners().is_empty())
    };
    let deletions = manifests.iter().rev().filter(|one| !is_owned(one)).map(|one| json!({"delete": selector_of(one)}));
    manifests.iter().map(touch).chain(deletions).chain(manifests.iter().map(|one| json!({"apply": one}))).collect()
}

impl Explorer<'_> {
    pub(crate) async fn upgrade(mut self, from: &Path, bundle: &Bundle) -> Result<Tally, InputError> {
        let mut comparisons: Vec<Comparison> = Vec::new();
        for comparison in self.plan.jobs.iter().map(|job| upgraded(&self.prepared(job), from)) {
            if !comparisons
                .iter()
                .any(|known| (&known.steps, &known.job.settings) == (&comparison.steps, &comparison.job.settings))
            {
                comparisons.push(comparison);
            }
        }
        self.terminal.say(format!(
            "upgrading after {}; those that differ only in their checks count as one",
            count(comparisons.len(), "test")
        ));
        let start = Instant::now();
        for comparison in comparisons {
            if !self.interrupt.has_come() {
                self.try_upgrade(comparison, bundle).await?;
            }
        }
        self.tally.fault_seconds = start.elapsed().as_secs_f64();
        Ok(self.tally)
    }

    async fn try_upgrade(&mut self, upgraded: Comparison, bundle: &Bundle) -> Result<(), InputError> {
        let (switch, tried) = (upgraded.steps.len() - 1, self.tally.tried);
        let rewrites =
            upgraded.clone().and(Side::Both, [json!({"unchanged": "*", "since": UPGRADE, "drop": "status?"})]);
        let Some(run) = self.run_trial(&rewrites).await? else { return Ok(()) };
        let failing_step = run.failure.as_ref().and_then(|failure| failure.step.as_ref()).map(|step| step.number);
        if failing_step.is_some_and(|number| number < switch) || cause(&run) == Some(Cause::Step) {
            self.tally.not_reached += 1;
            self.terminal.say(format!("{} leaves nothing to upgrade on the old build: {}", run.name, gist(&run)));
            return Ok(());
        }
        let resources = resources(&upgraded, &run, bundle);
        let admissions = admissions(&resources, &run);
        if run.failure.is_some() {
            self.confirm(Suspect::of("upgrade".into(), "an upgrade".into(), rewrites, &run)).await?;
        } else {
            self.compare_with_new(&upgraded, &run, (&resources, bundle)).await?;
        }
        // A deletion that hangs has been reported, and would only hang again.
        if failing_step != Some(switch) && cause(&run) != Some(Cause::Cleanup) && !admissions.is_empty() {
            let refusals = upgraded.and(Side::Both, admissions);
            if let Some(run) = self.run_trial(&refusals).await?.filter(|run| run.failure.is_some()) {
                self.confirm(Suspect::of(
                    "after-upgrade".into(),
                    "the same objects after an upgrade".into(),
                    refusals,
                    &run,
                ))
                .await?;
            }
        }
        self.tally.tried = tried + 1;
        Ok(())
    }

    /// Objects that stay as they were may be ones that the new build cannot update, has forgotten, or will rewrite later.
    async fn compare_with_new(
        &mut self,
        upgraded: &Comparison,
        run: &TestResult,
        (resources, bundle): (&[&Value], &Bundle),
    ) -> Result<(), InputError> {
        let (mut comparison, scenario) = (upgraded.clone(), &upgraded.job.scenario);
        comparison.steps[0].0 = Side::Trial;
        let Some(new) = self.run(vec![self.plain_job(&comparison, Side::Reference)?]).await.pop() else {
            return Ok(());
        };
        let is_default = |difference: &Difference| match difference {
            Difference::Field { kind, path } => {
                path.starts_with("spec") && resources.iter().any(|one| one.kind() == kind)
            }
            Difference::Less(_) | Difference::More(_) => false,
        };
        let default = EndState::new(scenario, &new, Compared::Everything)
            .differences(scenario, &new, run)
            .into_iter()
            .find(is_default);
        let why = match default {
            _ if new.failure.is_some() => format!("that fails: {}", gist(&new)),
            Some(field) => format!("the versions give {field} different defaults"),
            None => {
                let title = "an upgrade in place of a new installation".into();
                let mut suspect = Suspect::of("against-new".into(), title, comparison, run);
                let end = EndState::new(scenario, &new, Compared::Made);
                let differences = self.compare(&mut suspect, end, [&new, run]).await?;
                if differences.is_empty() {
                    return Ok(());
                }
                let is_stuck = has_refused_writes(run) && !has_refused_writes(&new);
                let has_orphan = differences.iter().any(|one| matches!(one, Difference::More(_)));
                if is_stuck || has_orphan || !self.keeps(upgraded, &new, &differences, bundle).await? {
                    return self.confirm(suspect).await;
                }
                format!(
                    "the new version keeps what the old one made, also when the `spec` changes: {}",
                    suspect.symptom
                )
            }
        };
        self.tally.errors += usize::from(cause(&new) == Some(Cause::Environment));
        self.terminal.say(format!("{}: not held to a new installation, as {why}", run.name));
        Ok(())
    }

    /// Whether the differences from a `new` installation are all still there once the resource has been changed.
    async fn keeps(
        &mut self,
        upgraded: &Comparison,
        new: &TestResult,
        differences: &BTreeSet<Difference>,
        bundle: &Bundle,
    ) -> Result<bool, InputError> {
        let scenario = &upgraded.job.scenario;
        for steps in undone_changes(&upgraded.job, bundle, MOST_CHANGES) {
            let changed = self.run_trial(&upgraded.clone().and(Side::Trial, steps)).await?;
            if let Some(changed) = changed.filter(|run| run.failure.is_none()) {
                let after = EndState::new(scenario, new, Compared::Made).differences(scenario, new, &changed);
                return Ok(differences.is_subset(&after) && (has_refused_writes(new) || !has_refused_writes(&changed)));
            }
        }
        Ok(false)
    }

    /// `None` if it has no verdict.
    async fn run_trial(&mut self, comparison: &Comparison) -> Result<Option<TestResult>, InputError> {
        let run = self.run(vec![self.plain_job(comparison, Side::Trial)?]).await.pop();
        let run = run.filter(|run| cause(run) != Some(Cause::Environment));
        self.tally.errors += usize::from(run.is_none());
        Ok(run)
    }
}
