//! Holds a trial to a reference that comes to the same state by another way.

use std::collections::BTreeSet;

use super::comparison::{Comparison, Side};
use super::confirm::Suspect;
use super::end_state::{Compared, Difference, EndState};
use super::{Explorer, names};
use crate::run::{Job, TestResult};
use crate::snapshot::Mode;
use crate::yaml::InputError;

fn symptom(differences: &BTreeSet<Difference>) -> String {
    Vec::from_iter(differences.iter().map(Difference::to_string)).join(", ")
}

impl Explorer<'_> {
    pub(super) fn plain_job(&self, comparison: &Comparison, side: Side) -> Result<Job, InputError> {
        comparison.job(side, self.scratch, Mode::Strict)
    }

    /// What two runs of a reference have in common.
    pub(super) fn end_state(&mut self, job: &Job, runs: [&TestResult; 2]) -> Option<EndState> {
        let (scenario, generated) = (&job.scenario, names::generated_in(&job.scenario, runs));
        let mut end = EndState::new(scenario, runs[0], Compared::Made);
        let reconciled = end.reconcile(scenario, runs, &generated);
        reconciled.inspect_err(|why| self.skip(&scenario.name, 1, &why.to_string())).ok().map(|()| end)
    }

    /// How the objects that the controller has made differ in the two runs. The suspect gets checks for that.
    pub(super) async fn compare(
        &mut self,
        suspect: &mut Suspect,
        end: EndState,
        runs @ [reference, trial]: [&TestResult; 2],
    ) -> Result<BTreeSet<Difference>, InputError> {
        let job = suspect.comparison.job.clone();
        let mut differences = end.without_stamps(&job.scenario, &runs).differences(&job.scenario, reference, trial);
        if !differences.is_empty() && !self.tally.has_finding_with(&symptom(&differences)) {
            // This reference may have random fields of its own.
            let again = self.run(vec![self.plain_job(&suspect.comparison, Side::Reference)?]).await;
            let Some(end) = self.end_state(&job, [reference, &again[0]]) else { return Ok(BTreeSet::new()) };
            let end = end.without_stamps(&job.scenario, &runs);
            differences = end.differences(&job.scenario, reference, trial);
            let checks = end.steps().into_iter().chain(end.absence_steps(&job.scenario, runs));
            suspect.comparison = suspect.comparison.clone().and(Side::Both, checks);
        }
        (suspect.symptom, suspect.seen) = (symptom(&differences), format!("these differed: {}", symptom(&differences)));
        Ok(differences)
    }
}
