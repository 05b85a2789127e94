//! Decides whether a trial that failed is a finding, and reports each cause once.

use std::path::PathBuf;

use super::comparison::{Comparison, Side};
use super::tally::Finding;
use super::{Explorer, symptom};
use crate::report::failure;
use crate::run::{Cause, Job, Status, TestResult};
use crate::snapshot::Mode;
use crate::yaml::InputError;

const DIFF_LINES: usize = 30;

/// A trial that has failed once.
pub(super) struct Suspect {
    /// What tells it from the test's other trials, as part of a file's name.
    pub(super) label: String,
    pub(super) title: String,
    /// With the checks that it failed.
    pub(super) comparison: Comparison,
    pub(super) symptom: String,
    /// What was seen, for when it does not fail again.
    pub(super) seen: String,
}

/// A suspect whose files are written, and of which nothing has been said.
pub(crate) struct Examined {
    suspect: Suspect,
    verdict: Verdict,
}

enum Verdict {
    /// With the symptom of each run that failed alone.
    Fails(Box<TestResult>, Vec<String>),
    Passes,
    NotReached,
    /// The reference fails too.
    Unfair(String),
    Broken,
}

pub(super) fn cause(run: &TestResult) -> Option<Cause> {
    run.failure.as_ref().map(|failure| failure.cause)
}

/// What a failure says, without the path of a snapshot that is gone by the time that it is read.
pub(super) fn gist(run: &TestResult) -> String {
    match &run.failure {
        Some(crate::run::Failure { diff: Some(diff), .. }) => {
            format!("the objects differ:\n{}", Vec::from_iter(diff.lines().take(DIFF_LINES)).join("\n"))
        }
        Some(failure) => failure.first_line().trim_end_matches("; the end of its log:").chars().take(200).collect(),
        None => "it left objects of another kind".to_owned(),
    }
}

impl Suspect {
    pub(super) fn of(label: String, title: String, comparison: Comparison, run: &TestResult) -> Self {
        let last_step = || comparison.steps.last().map(|(_, step)| step.to_string()).unwrap_or_default();
        let symptom = run.failure.as_ref().map_or_else(last_step, symptom::of);
        Self { label, title, symptom, seen: gist(run), comparison }
    }

    fn has_same_files(&self, other: &Self) -> bool {
        self.label == other.label && self.comparison.job.scenario.name == other.comparison.job.scenario.name
    }
}

impl Explorer<'_> {
    /// An empty folder for a reference's snapshots.
    pub(super) fn new_folder(&mut self) -> PathBuf {
        self.folders += 1;
        self.scratch.join(format!("run-{}", self.folders))
    }

    pub(super) async fn confirm(&mut self, suspect: Suspect) -> Result<(), InputError> {
        let test = suspect.comparison.job.scenario.name.clone();
        let place = format!("{test}, {}", suspect.title);
        if let Some(known) = self.tally.finding_with(&suspect.symptom) {
            known.also.push(place);
            self.tally.tried += 1;
            return Ok(());
        }
        let earlier = self.examined.extract_if(.., |one| one.suspect.has_same_files(&suspect)).next();
        let verdict = match earlier {
            Some(earlier) if earlier.suspect.comparison.steps == suspect.comparison.steps => earlier.verdict,
            _ => self.examine(&suspect).await?,
        };
        match verdict {
            Verdict::Fails(run, symptoms) => return self.report(suspect, &run, symptoms, place),
            Verdict::Passes => {
                self.tally.tried += 1;
                self.note_passed_alone(&suspect);
            }
            Verdict::NotReached => self.tally.not_reached += 1,
            Verdict::Unfair(why) => self.skip(&test, 1, &format!("the run that it is compared with fails too: {why}")),
            Verdict::Broken => self.tally.errors += 1,
        }
        self.findings.retract(&suspect)
    }

    /// Makes the runs that [`Self::confirm`] will need, if the suspect is the first with its symptom.
    pub(super) async fn examine_ahead(&mut self, suspect: Suspect) -> Result<(), InputError> {
        let is_alike = |other: &Examined| other.suspect.symptom == suspect.symptom;
        if !self.tally.has_finding_with(&suspect.symptom) && !self.examined.iter().any(is_alike) {
            let verdict = self.examine(&suspect).await?;
            self.examined.push(Examined { suspect, verdict });
        }
        Ok(())
    }

    /// Removes the files of those that were examined ahead, and then not confirmed.
    pub(super) fn discard_examined(&mut self) -> Result<(), InputError> {
        self.examined.drain(..).try_for_each(|one| self.findings.retract(&one.suspect))
    }

    /// Judges it, and shrinks it if it fails in a new way.
    async fn examine(&mut self, suspect: &Suspect) -> Result<Verdict, InputError> {
        let (run, symptoms) = match self.judge(suspect, &suspect.comparison).await? {
            Verdict::Fails(run, symptoms) if !self.tally.has_finding_with(&symptoms[0]) => (run, symptoms),
            verdict => return Ok(verdict),
        };
        let smaller = self.shrink(&suspect.comparison, &run).await?;
        if smaller.steps != suspect.comparison.steps && !self.interrupt.has_come() {
            match self.judge(suspect, &smaller).await? {
                Verdict::Fails(again, more) if cause(&again) == cause(&run) => {
                    return Ok(Verdict::Fails(again, [symptoms, more].concat()));
                }
                // Its file has to be written again.
                _ => drop(self.judge(suspect, &suspect.comparison).await?),
            }
        }
        Ok(Verdict::Fails(run, symptoms))
    }

    pub(super) fn note_passed_alone(&mut self, Suspect { comparison, title, seen, .. }: &Suspect) {
        self.tally.unconfirmed += 1;
        self.terminal.say(format!("{}, {title}: passed alone; the first time, {seen}", comparison.job.scenario.name));
    }

    /// Writes it as a scenario file. That must fail alone, and its reference must pass three times.
    async fn judge(&mut self, suspect: &Suspect, comparison: &Comparison) -> Result<Verdict, InputError> {
        let folder = self.new_folder();
        let reference = |mode| comparison.job(Side::Reference, &folder, mode);
        if let Some(verdict) = self.objection(vec![reference(Mode::Complete)?]).await {
            return Ok(verdict);
        }
        let job = self.findings.write(&self.plan.target, suspect, comparison, &folder)?;
        let Some(run) = self.run(vec![job]).await.pop() else { return Ok(Verdict::Broken) };
        Ok(match cause(&run) {
            None => Verdict::Passes,
            Some(Cause::UnfiredFault) => Verdict::NotReached,
            Some(Cause::Environment | Cause::UnansweredCall) => Verdict::Broken,
            Some(_) => {
                let symptoms = run.failure.iter().map(symptom::of).collect();
                self.objection(vec![reference(Mode::Strict)?; 2]).await.unwrap_or(Verdict::Fails(run.into(), symptoms))
            }
        })
    }

    async fn objection(&mut self, references: Vec<Job>) -> Option<Verdict> {
        let failed = self.run_apart(references).await.into_iter().find(|run| run.status != Status::Passed)?;
        Some(if failed.status == Status::Error { Verdict::Broken } else { Verdict::Unfair(gist(&failed)) })
    }

    fn report(
        &mut self,
        suspect: Suspect,
        run: &TestResult,
        mut symptoms: Vec<String>,
        place: String,
    ) -> Result<(), InputError> {
        self.tally.tried += 1;
        // Beside others it may have failed for another reason than it does alone.
        if let Some(known) = self.tally.finding_with(&symptoms[0]) {
            known.also.push(place);
            return self.findings.retract(&suspect);
        }
        symptoms.push(suspect.symptom.clone());
        let report = format!("with {}:\n{}\n", suspect.title, failure(run, &self.reruns.1).unwrap_or_default());
        self.findings.save_report(&suspect, &report)?;
        self.terminal.say(format!("\n{report}"));
        self.tally.findings.push(Finding {
            title: format!("{}: {}", run.name, suspect.title),
            symptoms,
            also: Vec::new(),
        });
        Ok(())
    }
}
