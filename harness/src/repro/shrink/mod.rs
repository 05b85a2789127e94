//! Drops parts of a failing scenario for as long as it fails in the same way.

mod parts;
mod preconditions;
mod symptom;

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use parts::{Dropped, Part, Size, ends_stopped, without};
use preconditions::Preconditions;
use symptom::{Symptom, breaks_invariant};

use crate::controller::Settings;
use crate::report::{Terminal, count};
use crate::run::{Cause, Failure, Job, Status, TestResult};
use crate::scenario;
use crate::suite::Executor;

/// A check that fails waits out its timeout, so candidates get a short one.
const SHORTEST_TIMEOUT: Duration = Duration::from_secs(1);
/// More parts than this are first tried in groups.
const GROUPS: usize = 16;

pub(crate) struct Shrunk {
    pub(crate) scenario: Value,
    pub(crate) failure: Failure,
    /// How much went, such as `2 steps, 1 object and 0 list items`.
    pub(crate) dropped: String,
    /// Nothing showed that a sound operator passes it.
    pub(crate) is_guess: bool,
}

/// Why there is no result.
pub(crate) enum Stop {
    Unsuitable(String),
    Environment(String),
}

struct Shrinker<'a> {
    executor: &'a mut Executor,
    terminal: &'a Terminal,
    job: &'a Job,
    original: Value,
    passes_with: Option<&'a Settings>,
    /// The failing step, which stays.
    failing: Option<usize>,
    /// Whether the controller must be left stopped, if that matters.
    stopped: Option<bool>,
    alone: bool,
}

/// `passes_with` is the settings with which the scenario passes, if there are any.
pub(crate) async fn shrink(
    executor: &mut Executor,
    terminal: &Terminal,
    job: &Job,
    passes_with: Option<&Settings>,
) -> Result<Shrunk, Stop> {
    let original = job.scenario.standalone();
    let mut shrinker =
        Shrinker { executor, terminal, job, original, passes_with, failing: None, stopped: None, alone: false };
    let (first, symptom) = shrinker.run_one(&Dropped::new(), None).await?;
    let (Some(failure), Some(symptom)) = (&first.failure, symptom) else {
        return Err(Stop::Unsuitable("it passes".into()));
    };
    if matches!(failure.cause, Cause::Step | Cause::UnansweredCall)
        || failure.message.starts_with("there is no snapshot")
    {
        return Err(Stop::Unsuitable(format!("it would fail with any operator: {}", failure.message)));
    }
    let mut dropped = shrinker.aim(failure);
    let slowest = first.steps.iter().rev().skip(1).map(|step| step.seconds).fold(0.0, f64::max);
    let short = SHORTEST_TIMEOUT.max(Duration::from_secs_f64(slowest * 3.0));
    let (symptom, timeout) =
        shrinker.calibrate(&symptom, &dropped, Some(short).filter(|short| *short < job.timeout)).await?;
    if shrinker.passing(vec![dropped.clone()], None).await?.is_empty() {
        return Err(Stop::Unsuitable("it does not pass with the settings of --passes-with".into()));
    }

    let all = parts::parts(&shrinker.original);
    let mut droppable = all.clone();
    let failing = shrinker.failing.map(|position| format!("/steps/{position}"));
    droppable.retain(|part| failing.as_ref().is_none_or(|step| !part.pointers.contains(step)));
    let guessed = shrinker.failing.filter(|_| passes_with.is_none());
    if let Some(position) = guessed {
        let preconditions =
            Preconditions::new(&shrinker.original, &shrinker.original["steps"][position], failure, &first.objects);
        droppable.retain(|part| !preconditions.include(part));
    }
    let mut history = vec![dropped.clone()];
    while let Some(smaller) = shrinker.smaller(&symptom, &droppable, &dropped, timeout).await? {
        history.push(smaller.clone());
        dropped = smaller;
    }
    // A short timeout or a neighbour may have misled a round, so the result must also stand alone.
    for dropped in history.iter().rev() {
        let (result, seen) = shrinker.run_one(dropped, None).await?;
        if let Some(failure) = result.failure.filter(|_| seen.is_some_and(|seen| symptom.shows_in(&seen))) {
            let gone = |size| all.iter().filter(|part| part.size == size && part.pointers.is_subset(dropped)).count();
            let (scenario, _) = without(&shrinker.original, dropped);
            let steps = job.scenario.steps.len() - scenario["steps"].as_array().map_or(0, Vec::len);
            let dropped = format!(
                "{}, {} and {}",
                count(steps, "step"),
                count(gone(Size::Object), "object"),
                count(gone(Size::Item), "list item")
            );
            return Ok(Shrunk { scenario, failure, dropped, is_guess: guessed.is_some() });
        }
    }
    Err(flaky())
}

fn flaky() -> Stop {
    Stop::Unsuitable("it does not fail in the same way each time".into())
}

impl Shrinker<'_> {
    /// Fixes what must stay, and gives the steps after the failing one, which never ran.
    fn aim(&mut self, failure: &Failure) -> Dropped {
        self.alone = failure.cause == Cause::ControllerExit;
        self.failing = failure.step.as_ref().filter(|_| !breaks_invariant(failure.cause)).map(|place| place.number - 1);
        let last = self.failing.filter(|_| failure.cause != Cause::UnfiredFault);
        let later = last.into_iter().flat_map(|last| last + 1..self.job.scenario.steps.len());
        let dropped = later.map(|position| format!("/steps/{position}")).collect();
        self.stopped = self.failing.map(|_| ends_stopped(&without(&self.original, &dropped).0));
        dropped
    }

    /// Runs it again to learn which words of the failure vary, and whether the short timeout changes it.
    async fn calibrate(
        &mut self,
        first: &Symptom,
        dropped: &Dropped,
        short: Option<Duration>,
    ) -> Result<(Symptom, Option<Duration>), Stop> {
        for timeout in short.map(Some).into_iter().chain([None]) {
            if let Some(shared) = self.run_one(dropped, timeout).await?.1.and_then(|second| first.shared_with(&second))
            {
                return Ok((shared, timeout));
            }
        }
        Err(flaky())
    }

    /// Drops as many parts as one round can, of the largest size that has any to spare.
    async fn smaller(
        &mut self,
        symptom: &Symptom,
        parts: &[Part],
        dropped: &Dropped,
        timeout: Option<Duration>,
    ) -> Result<Option<Dropped>, Stop> {
        for size in [Size::Step, Size::Object, Size::Item, Size::Namespace] {
            let left: Vec<_> = parts.iter().filter(|part| part.size == size && !part.is_gone(dropped)).collect();
            let mut group = left.len().div_ceil(GROUPS);
            while group > 0 {
                let and = |parts: &[&Part]| parts.iter().fold(dropped.clone(), |all, part| &all | &part.pointers);
                let each = self.failing_alike(symptom, left.chunks(group).map(and).collect(), timeout).await?;
                if let Some((first, others)) = each.split_first() {
                    // Parts that can each go may not all go together.
                    let unions = others.iter().scan(first.clone(), |all, next| {
                        all.extend(next.iter().cloned());
                        Some(all.clone())
                    });
                    let mut together = self.failing_alike(symptom, unions.collect(), timeout).await?;
                    return Ok(together.pop().or(Some(first.clone())));
                }
                group /= 2;
            }
        }
        Ok(None)
    }

    async fn failing_alike(
        &mut self,
        symptom: &Symptom,
        candidates: Vec<Dropped>,
        timeout: Option<Duration>,
    ) -> Result<Vec<Dropped>, Stop> {
        let runs = self.run(candidates, timeout, &self.job.settings).await?;
        let alike = runs.into_iter().filter(|(.., seen)| seen.as_ref().is_some_and(|seen| symptom.shows_in(seen)));
        self.passing(alike.map(|(dropped, ..)| dropped).collect(), timeout).await
    }

    /// The candidates that pass with `passes_with`, or all of them if there is none.
    async fn passing(&mut self, candidates: Vec<Dropped>, timeout: Option<Duration>) -> Result<Vec<Dropped>, Stop> {
        let Some(settings) = self.passes_with else { return Ok(candidates) };
        let runs = self.run(candidates, timeout, settings).await?;
        Ok(runs
            .into_iter()
            .filter(|(_, result, _)| result.status == Status::Passed)
            .map(|(dropped, ..)| dropped)
            .collect())
    }

    async fn run_one(
        &mut self,
        dropped: &Dropped,
        timeout: Option<Duration>,
    ) -> Result<(TestResult, Option<Symptom>), Stop> {
        let run = self.run(vec![dropped.clone()], timeout, &self.job.settings).await?.pop();
        run.map(|(_, result, symptom)| (result, symptom))
            .ok_or_else(|| Stop::Unsuitable("it cannot be written as one file".into()))
    }

    /// Runs the candidates that still load, all at once.
    async fn run(
        &mut self,
        candidates: Vec<Dropped>,
        timeout: Option<Duration>,
        settings: &Settings,
    ) -> Result<Vec<(Dropped, TestResult, Option<Symptom>)>, Stop> {
        let prepared = candidates.into_iter().filter_map(|dropped| {
            let (job, origins) = self.candidate(&dropped, timeout, settings)?;
            Some((job, (dropped, origins)))
        });
        let (jobs, candidates): (Vec<_>, Vec<_>) = prepared.unzip();
        self.terminal.expect_more(jobs.len());
        let results = self.executor.run(jobs).await;
        if let Some(broken) = results.iter().find(|result| result.status == Status::Error) {
            return Err(Stop::Environment(broken.failure.iter().map(|failure| failure.message.as_str()).collect()));
        }
        let judged = |((dropped, origins), result): ((Dropped, Vec<_>), TestResult)| {
            let symptom = Symptom::of(&result, &origins, self.passes_with.is_some());
            (dropped, result, symptom)
        };
        Ok(candidates.into_iter().zip(results).map(judged).collect())
    }

    fn candidate(
        &self,
        dropped: &Dropped,
        timeout: Option<Duration>,
        settings: &Settings,
    ) -> Option<(Job, Vec<Option<usize>>)> {
        let (value, origins) = without(&self.original, dropped);
        if self.stopped.is_some_and(|stopped| stopped != ends_stopped(&value)) {
            return None;
        }
        let original = &self.job.scenario;
        let scenario = scenario::load_text(&original.file, &original.path_name, value.to_string()).ok()?.pop()?;
        let job = Job {
            scenario: Arc::new(scenario),
            settings: settings.clone(),
            timeout: timeout.unwrap_or(self.job.timeout),
            serial: self.job.serial || self.alone,
            ..self.job.clone()
        };
        Some((job, origins))
    }
}
