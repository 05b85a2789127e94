//! Takes a scenario's steps in order. After a failure, only what Chainsaw's step has for that case is left.

use std::sync::Arc;
use std::time::Instant;

use super::{Failure, Job, Place, Session, StepResult, steps};
use crate::chainsaw::{Task, When};
use crate::ledger::Budget;
use crate::scenario::{Action, StepTemplate};

struct Sequence<'a> {
    session: &'a mut Session,
    job: &'a Job,
    began: Instant,
    steps: &'a mut Vec<StepResult>,
    failure: Option<Failure>,
}

pub(super) async fn perform(
    session: &mut Session,
    job: &Job,
    began: Instant,
    steps: &mut Vec<StepResult>,
) -> Result<(), Failure> {
    let (mut sequence, mut put_off) = (Sequence { session, job, began, steps, failure: None }, Vec::new());
    for (template, number) in job.scenario.steps.iter().zip(1..) {
        let action = &template.outline().action;
        let when = if let Action::Chainsaw(operation) = action { operation.when } else { When::Try };
        match (when, sequence.failure.is_some()) {
            (_, true) if matches!(action.chainsaw(), Some(Task::Step(_))) => break,
            (When::Cleanup, _) => put_off.push((number, sequence.session.chainsaw.clone())),
            (When::Try, true) | (When::Catch, false) => {}
            _ => sequence.take(number).await,
        }
    }
    sequence.finish().await;
    put_off.sort_by_key(|(_, state)| std::cmp::Reverse(state.steps_begun));
    for (number, state) in put_off {
        sequence.session.chainsaw = state;
        sequence.take(number).await;
    }
    sequence.failure.map_or(Ok(()), Err)
}

impl Sequence<'_> {
    fn place(&self, number: usize) -> Box<Place> {
        let template = &self.job.scenario.steps[number - 1];
        let step = template.outline();
        let title = step.name.clone().unwrap_or_else(|| step.title.clone());
        Box::new(Place::new(number, title, &step.location, &template.included_from))
    }

    async fn take(&mut self, number: usize) {
        let (place, start) = (self.place(number), self.began.elapsed());
        self.session.scope.enter_step(number);
        self.session.chainsaw.printed.clear();
        let outcome = self.carry_out(number).await;
        let seconds = (self.began.elapsed() - start).as_secs_f64();
        self.steps.push(StepResult {
            title: place.title.clone(),
            line: place.line,
            start: start.as_secs_f64(),
            seconds,
        });
        match &mut self.failure {
            None => self.failure = outcome.err().map(|failure| Failure { step: Some(place), ..failure }),
            Some(first) => {
                let said = outcome
                    .map_or_else(|later| format!(": {}", later.message), |()| self.session.chainsaw.printed.clone());
                first.message.extend((!said.is_empty()).then(|| format!("\nafterwards, {}{said}", place.title)));
            }
        }
    }

    async fn carry_out(&mut self, number: usize) -> Result<(), Failure> {
        let templates = &self.job.scenario.steps;
        let step = templates[number - 1].resolve(&self.session.bindings)?;
        let looks_back = |(later, _): &(&StepTemplate, _)| {
            later.outline().action.looks_back_to().any(|name| step.name.as_deref() == Some(name))
        };
        let later: Vec<_> = templates.iter().zip(1..).skip(number).filter(looks_back).collect();
        let timeout = step.timeout.unwrap_or(self.job.timeout);
        if let Some(name) = step.name.as_ref().filter(|_| !later.is_empty()) {
            self.session.note_moment(name, &later, timeout).await?;
        }
        self.session.perform(&step, number, timeout).await
    }

    /// What the last step set off can still fail the scenario: a hot loop, a refused request, a crash.
    async fn finish(&mut self) {
        if self.failure.is_some() {
            return;
        }
        let (mut budget, rig) = (Budget::new(self.job.timeout), Arc::clone(&self.session.reader.rig));
        let finished = tokio::select! {
            finished = steps::fault::await_faults(&mut self.session.reader, &mut budget) => finished,
            death = rig.died() => Err((None, death.into())),
        };
        let last = self.job.scenario.steps.len();
        self.failure =
            finished.err().map(|(step, failure)| Failure { step: Some(self.place(step.unwrap_or(last))), ..failure });
    }
}
