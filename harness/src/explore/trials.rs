//! Runs a round of fault points, and has each that fails confirmed.

use std::collections::BTreeMap;

use futures::StreamExt;
use futures::future::join_all;
use futures::stream::FuturesOrdered;

use super::Explorer;
use super::batch::{Failed, Tried};
use super::confirm::{Suspect, cause};
use super::points::Kind;
use super::sample::Trial;
use crate::report::count;
use crate::run::Cause;
use crate::suite::Priority;
use crate::yaml::InputError;

/// Each has one kind of point: the restart or the relist that one point causes would heal another kind's bug.
fn batches<'a>(trials: &[Trial<'a>]) -> Vec<Vec<Trial<'a>>> {
    let mut batches = BTreeMap::<_, Vec<_>>::new();
    for trial @ (_, point) in trials {
        // A watch lags for all scenarios, so two that lag at once would hide each other.
        let lagging = point.step["fault"]["kind"].as_str().filter(|_| point.kind == Kind::Late);
        batches.entry((point.kind, lagging)).or_default().push(*trial);
    }
    batches.into_values().collect()
}

impl Explorer<'_> {
    /// Of the points that fail alike, the finding is the first in the order of the kinds, whichever has ended first.
    pub(super) async fn try_points(&mut self, trials: &[Trial<'_>]) -> Result<(), InputError> {
        for (kind, Tried { points, took, mut failed, passed_in_company }) in self.run_round(trials).await? {
            // An earlier kind has shown that their passes prove nothing.
            if self.company.is_harmful() {
                self.tally.tried -= passed_in_company.len();
                failed.extend(self.try_alone(passed_in_company).await?.into_iter().flatten());
            }
            let (name, points, seconds) = (kind.name(), count(points, "point"), took.as_secs_f64());
            self.terminal.say(format!("{name}: {points} in {seconds:.1}s, {} to confirm", failed.len()));
            for failed in failed {
                if self.interrupt.has_come() {
                    self.tally.interrupted += 1;
                } else {
                    self.look_into(failed).await?;
                }
            }
        }
        self.discard_examined()
    }

    /// A failure is examined while the other points run, as that is one run after another.
    async fn run_round<'a>(&mut self, trials: &[Trial<'a>]) -> Result<BTreeMap<Kind, Tried<'a>>, InputError> {
        let batches =
            if self.company.is_harmful() { trials.chunks(1).map(Vec::from).collect() } else { batches(trials) };
        // The pool starts on the kinds that always run alone at once, so they do not wait for their turn here.
        let (mut sharing, mut alone) = (FuturesOrdered::new(), FuturesOrdered::new());
        for batch in batches {
            let lane = if matches!(batch[0].1.kind, Kind::Merged | Kind::Stale) { &mut alone } else { &mut sharing };
            lane.push_back(self.start_batch(&batch, Priority::Background)?);
        }
        let (mut running, mut kinds) = (futures::stream::select(sharing, alone), BTreeMap::<_, Tried>::new());
        while let Some(ran) = running.next().await {
            let (all, batch) = (kinds.entry(ran.kind).or_default(), self.assess_batch(ran));
            let failed = self.without_bystanders(batch.failed).await?;
            for failed in failed.iter().take_while(|_| !self.interrupt.has_come()) {
                self.refine(failed.trial.0).await?;
                if let Some(suspect) = self.suspect(failed) {
                    self.examine_ahead(suspect).await?;
                }
            }
            (all.points, all.took) = (all.points + batch.points, all.took + batch.took);
            all.failed.extend(failed);
            all.passed_in_company.extend(batch.passed_in_company);
        }
        Ok(kinds)
    }

    /// An exit fails every point that is running, whichever has caused it. So each of those is tried again, alone.
    async fn without_bystanders<'a>(&mut self, failed: Vec<Failed<'a>>) -> Result<Vec<Failed<'a>>, InputError> {
        if self.interrupt.has_come() {
            return Ok(failed);
        }
        let is_exit = |one: &Failed| cause(&one.run) == Some(Cause::ControllerExit);
        let shared_exit = |one: &&Failed| one.had_company && is_exit(one);
        let alone = self.try_alone(failed.iter().filter(shared_exit).map(|one| one.trial)).await?;
        let is_explained = alone.iter().flatten().any(is_exit);
        let (mut alone, mut kept) = (alone.into_iter(), Vec::new());
        for one in failed {
            match shared_exit(&&one).then(|| alone.next().flatten()) {
                None => kept.push(one),
                Some(Some(again)) => kept.push(again),
                Some(None) if is_explained || self.interrupt.has_come() => {}
                Some(None) => self.suspect(&one).iter().for_each(|suspect| self.note_disturbed(suspect)),
            }
        }
        Ok(kept)
    }

    /// Gives the failure of each, if it has one.
    async fn try_alone<'a>(
        &mut self,
        trials: impl IntoIterator<Item = Trial<'a>>,
    ) -> Result<Vec<Option<Failed<'a>>>, InputError> {
        let started = trials.into_iter().map(|trial| self.start_batch(&[trial], Priority::Awaited));
        let ran = join_all(started.collect::<Result<Vec<_>, _>>()?).await;
        Ok(ran.into_iter().map(|ran| self.assess_batch(ran).failed.pop()).collect())
    }

    /// A failure beside others proves nothing, so unless it is like a finding, the point is first tried alone.
    async fn look_into(&mut self, failed: Failed<'_>) -> Result<(), InputError> {
        self.refine(failed.trial.0).await?;
        let suspect = match self.suspect(&failed) {
            Some(suspect) if failed.had_company && !self.tally.has_finding_with(&suspect.symptom) => suspect,
            suspect => return self.conclude(suspect).await,
        };
        let tried = self.tally.tried;
        if let Some(alone) = self.try_alone([failed.trial]).await?.pop().flatten() {
            return self.conclude(self.suspect(&alone)).await;
        }
        if self.tally.tried > tried {
            self.note_disturbed(&suspect);
        }
        Ok(())
    }

    fn note_disturbed(&mut self, suspect: &Suspect) {
        if !self.company.is_harmful() {
            self.note_passed_alone(suspect);
            self.company.note_disturbed();
            if self.company.is_harmful() {
                self.terminal.say("points disturb each other, so from now on they run one at a time");
            }
        }
    }

    async fn conclude(&mut self, suspect: Option<Suspect>) -> Result<(), InputError> {
        match suspect {
            Some(suspect) => self.confirm(suspect).await?,
            None => self.tally.tried += 1,
        }
        Ok(())
    }

    /// `None` if it has passed after all, as it differs only in what clean runs differ in.
    fn suspect(&self, failed: &Failed) -> Option<Suspect> {
        let Failed { trial: (subject, point), run, checks, .. } = failed;
        let reference = self.reference(subject);
        let end = &reference.end_for(failed.trial);
        if end.is_all_that_failed(run)
            && reference.end.differences(&subject.job.scenario, &reference.clean, run).is_empty()
        {
            return None;
        }
        let (label, title) = (point.label(&subject.steps), point.title(&subject.steps));
        Some(Suspect::of(label, title, subject.comparison(Some(point), end, checks), run))
    }
}
