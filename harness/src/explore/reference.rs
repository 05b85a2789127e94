//! What a scenario's points are held to.
//!
//! At first that is the end state of two clean runs, which may agree by chance, and had other scenarios beside them.
//! Before a point is blamed, it is replaced by that of more runs, each of them alone.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::Explorer;
use super::comparison::{Comparison, Side};
use super::end_state::EndState;
use super::names::generated_in;
use super::points::Kind;
use super::sample::Trial;
use super::subject::{Subject, copy_snapshots};
use crate::run::TestResult;
use crate::snapshot::Mode;
use crate::yaml::InputError;

const MORE_CLEAN_RUNS: usize = 4;

#[derive(Clone)]
pub(super) struct Reference {
    pub(super) end: EndState,
    pub(super) clean: TestResult,
    /// Holds a copy of the scenario's snapshots, and that of its end state.
    pub(super) snapshot_dir: PathBuf,
}

impl Reference {
    /// What the point must end in.
    pub(super) fn end_for(&self, (subject, point): Trial) -> Cow<'_, EndState> {
        match point.kind {
            Kind::Merged => Cow::Owned(self.end.by_another_way(&subject.job.scenario, &self.clean)),
            _ => Cow::Borrowed(&self.end),
        }
    }
}

#[derive(Default)]
pub(crate) struct Refined(HashMap<String, Arc<Reference>>);

impl Explorer<'_> {
    /// The best that there is so far.
    pub(super) fn reference(&self, subject: &Subject) -> Arc<Reference> {
        Arc::clone(self.refined.0.get(&subject.job.scenario.name).unwrap_or(&subject.reference))
    }

    pub(super) async fn refine(&mut self, subject: &Subject) -> Result<(), InputError> {
        let scenario = &subject.job.scenario;
        if self.refined.0.contains_key(&scenario.name) {
            return Ok(());
        }
        let mut refined = Reference { snapshot_dir: self.new_folder(), ..Reference::clone(&subject.reference) };
        copy_snapshots(&subject.job.snapshot_dir, &refined.snapshot_dir)?;
        let plain = Comparison::of(&subject.job, subject.steps.iter().map(|(_, step)| step.clone()));
        let job = plain.job(Side::Reference, &refined.snapshot_dir, Mode::Strict)?;
        let mut runs = self.run_apart(vec![job; MORE_CLEAN_RUNS]).await.into_iter().filter(|run| run.failure.is_none());
        refined.clean = runs.next().unwrap_or(refined.clean);
        for run in runs {
            let runs = [&refined.clean, &run];
            // If they end with other objects, the confirmation will say so.
            refined.end.reconcile(scenario, runs, &generated_in(scenario, runs)).ok();
        }
        let recording = subject.comparison(None, &refined.end, &[]);
        let recorded = self.run(vec![recording.job(Side::Reference, &refined.snapshot_dir, Mode::Complete)?]).await;
        let is_recorded = recorded.iter().all(|run| run.failure.is_none());
        let reference = if is_recorded { refined.into() } else { Arc::clone(&subject.reference) };
        self.refined.0.insert(scenario.name.clone(), reference);
        Ok(())
    }
}
