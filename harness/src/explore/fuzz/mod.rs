//! Changes a resource's `spec` as its schema allows, and holds the controller to rules that need no expected values.

mod changes;
mod resource;

use std::time::Instant;

use serde_json::Value;

use self::changes::{Change, in_turns};
pub(super) use self::resource::selector_of;
use self::resource::{Resource, Rule};
use super::comparison::Side;
use super::confirm::{Suspect, gist};
use super::end_state::EndState;
use super::{Budget, Explorer, Tally};
use crate::api::Object;
use crate::install::Bundle;
use crate::matcher::FieldPath;
use crate::report::count;
use crate::run::{Cause, Job, Status, TestResult};
use crate::yaml::InputError;

const RULES: [Rule; 3] = [Rule::Update, Rule::Undo, Rule::Delete];
/// Each input is this many runs: a creation, and a trial for each rule.
const RUNS: usize = RULES.len() + 1;

/// A resource, and how runs end that create it as it is, or not at all.
struct Base {
    resource: Resource,
    created: TestResult,
    without: TestResult,
    end: EndState,
}

/// Whether the controller could do nothing with a `spec`, so that there is no state to compare with.
fn is_unusable(created: &TestResult, base: &TestResult) -> bool {
    let warnings = |run: &TestResult| run.events.iter().any(|event| event.starts_with("Warning"));
    let makes = |run: &TestResult| run.timeline.iter().any(|one| one.status == 201);
    (has_refused_writes(created) && !has_refused_writes(base))
        || (warnings(created) && !warnings(base))
        || (makes(base) && !makes(created))
}

pub(super) fn has_refused_writes(run: &TestResult) -> bool {
    run.timeline.iter().any(|one| one.write && matches!(one.status, 400 | 403 | 422))
}

/// For some changes of the test's resource: the steps that make one and undo it.
pub(super) fn undone_changes(job: &Job, bundle: &Bundle, most: usize) -> Vec<[Value; 3]> {
    let Some(resource) = Resource::of(job, bundle) else { return Vec::new() };
    let changes = changes::of(&resource.schema, resource.object["spec"].clone(), FieldPath::default().key("spec"), 0);
    changes.take(most).map(|change| resource.change_and_undo(&change.value)).collect()
}

fn is_refused(run: &TestResult) -> bool {
    run.failure.as_ref().is_some_and(|failure| failure.is_refusal)
}

impl Explorer<'_> {
    pub(crate) async fn fuzz(mut self, bundle: &Bundle, seed: u64, budget: Budget) -> Result<Tally, InputError> {
        let mut resources: Vec<Resource> = Vec::new();
        for resource in self.plan.jobs.iter().filter_map(|job| Resource::of(&self.prepared(job), bundle)) {
            if !resources.iter().any(|known| known.is_same(&resource)) {
                resources.push(resource);
            }
        }
        if resources.is_empty() {
            return Err(InputError::plain(
                "no selected test creates an object of one of the target's CRDs that has a `spec`",
            ));
        }
        let (most, limit) = match budget {
            Budget::Points(most) => (most, None),
            Budget::Time(limit) => (usize::MAX, Some(limit)),
        };
        // A resource costs three clean runs, so a budget is not spread thinner than this.
        let wanted = most.div_ceil(8).min(self.jobs);
        fastrand::Rng::with_seed(seed).shuffle(&mut resources);
        self.tally.unvisited = resources.len().saturating_sub(wanted);
        resources.truncate(wanted);
        let bases = self.bases(resources).await?;
        self.add_clusters(if bases.is_empty() { 0 } else { most.saturating_mul(RUNS) }).await;
        let start = Instant::now();
        let lanes = bases.iter().zip(seed..).map(|(base, seed)| -> Box<dyn Iterator<Item = _>> {
            let Resource { schema, object, .. } = &base.resource;
            let unchanged = Change { title: "no change".to_owned(), value: object["spec"].clone() };
            let changes = changes::of(schema, object["spec"].clone(), FieldPath::default().key("spec"), seed);
            Box::new(
                [unchanged].into_iter().chain(changes).zip(0..).map(move |(change, number)| (base, change, number)),
            )
        });
        let mut inputs = in_turns(lanes.collect()).take(most.saturating_add(bases.len())).peekable();
        while inputs.peek().is_some() && !self.interrupt.has_come() && limit.is_none_or(|limit| start.elapsed() < limit)
        {
            let round: Vec<_> = inputs.by_ref().take(self.jobs.div_ceil(2)).collect();
            self.try_inputs(&round).await?;
        }
        self.tally.fault_seconds = start.elapsed().as_secs_f64();
        Ok(self.tally)
    }

    async fn bases(&mut self, resources: Vec<Resource>) -> Result<Vec<Base>, InputError> {
        self.terminal.say(format!("clean runs of {}", count(resources.len(), "resource")));
        let mut jobs = Vec::new();
        for resource in &resources {
            for rule in [Rule::Undo, Rule::Undo, Rule::Delete] {
                jobs.push(self.plain_job(&resource.comparison(rule, &resource.object["spec"]), Side::Reference)?);
            }
        }
        let (runs, mut bases) = (self.run(jobs).await, Vec::new());
        for (resource, [created, again, without]) in resources.into_iter().zip(runs.as_chunks().0) {
            match [created, again, without].into_iter().find(|run| run.status != Status::Passed) {
                Some(run) if run.status == Status::Error => self.tally.errors += 1,
                Some(run) => {
                    self.tally.failing += 1;
                    self.terminal.say(format!(
                        "{}: creating {} fails: {}",
                        run.name,
                        resource.object.title(),
                        gist(run)
                    ));
                }
                None => {
                    if let Some(end) = self.end_state(&resource.job, [created, again]) {
                        bases.push(Base { resource, created: created.clone(), without: without.clone(), end });
                    }
                }
            }
        }
        Ok(bases)
    }

    async fn try_inputs(&mut self, inputs: &[(&Base, Change, usize)]) -> Result<(), InputError> {
        let mut jobs = Vec::new();
        for (base, change, _) in inputs {
            jobs.push(self.plain_job(&base.resource.comparison(Rule::Update, &change.value), Side::Reference)?);
            for rule in RULES {
                jobs.push(self.plain_job(&base.resource.comparison(rule, &change.value), Side::Trial)?);
            }
        }
        let runs = self.run(jobs).await;
        for ((base, change, number), [created, trials @ ..]) in inputs.iter().zip(runs.as_chunks::<RUNS>().0) {
            if self.interrupt.has_come() {
                break;
            } else if trials.iter().chain([created]).any(|run| run.status == Status::Error) {
                self.tally.errors += 1;
                continue;
            } else if is_refused(created) {
                self.tally.not_reached += 1;
                continue;
            }
            let (tried, unstable) = (self.tally.tried, self.tally.unstable);
            let is_usable = created.failure.is_none() && !is_unusable(created, &base.created);
            for ((rule, trial), reference) in RULES.into_iter().zip(trials).zip([created, &base.created, &base.without])
            {
                // An update that goes wrong may show in the other trials too.
                if !is_refused(trial)
                    && (is_usable || rule != Rule::Update)
                    && self.judge_rule((base, change, *number), rule, [reference, trial]).await?
                {
                    break;
                }
            }
            let is_update_refused = is_refused(&trials[0]);
            // The resource as it is goes first. That is no change, so it alone shows too little for a pass.
            let is_tried = !is_update_refused && *number > 0 && self.tally.unstable == unstable;
            self.tally.tried = tried + usize::from(is_tried);
            self.tally.unusable += usize::from(is_tried && !is_usable && created.failure.is_none());
            self.tally.not_reached += usize::from(is_update_refused);
        }
        Ok(())
    }

    /// Tells whether the trial breaks the rule.
    async fn judge_rule(
        &mut self,
        (base, change, number): (&Base, &Change, usize),
        rule: Rule,
        [reference, trial]: [&TestResult; 2],
    ) -> Result<bool, InputError> {
        let object = &base.resource.object;
        let (label, title) = match rule {
            Rule::Update => {
                ("update", format!("an update of {} in place of a creation, with {}", object.title(), change.title))
            }
            Rule::Undo => ("undo", format!("an update of {} that is undone, with {}", object.title(), change.title)),
            Rule::Delete => ("delete", format!("the deletion of {}, with {}", object.title(), change.title)),
        };
        let mut suspect =
            Suspect::of(format!("{label}-{number}"), title, base.resource.comparison(rule, &change.value), trial);
        match trial.failure.as_ref().map(|failure| failure.cause) {
            Some(Cause::UnansweredCall) => {
                self.tally.errors += 1;
                self.terminal.say(format!("{}, {}: no verdict, as {}", trial.name, suspect.title, suspect.seen));
                return Ok(true);
            }
            Some(_) => {
                // The controller is at fault whatever the reference does.
                suspect.title = format!("{} with {}", object.title(), change.title);
                suspect.comparison.steps.retain(|(side, _)| *side != Side::Reference);
                return self.confirm(suspect).await.map(|()| true);
            }
            None => {}
        }
        let differences = self.compare(&mut suspect, base.end.clone(), [reference, trial]).await?;
        if differences.is_empty() { Ok(false) } else { self.confirm(suspect).await.map(|()| true) }
    }
}
