//! One file per kind of step.

mod capture;
mod controller;
mod delete;
mod exec;
mod expect;
mod fault;
mod patch;
mod snapshot;
mod store;
mod write;

use std::sync::Arc;
use std::time::Duration;

use super::{Failure, Session};
use crate::ledger::Budget;
use crate::scenario::{Action, Operation, Settle, Step};

impl Session {
    /// Carries out a step, unless the scenario fails for another reason first.
    pub(crate) async fn perform(&mut self, step: &Step, number: usize, timeout: Duration) -> Result<(), Failure> {
        let (scope, rig) = (Arc::clone(&self.scope), Arc::clone(&self.rig));
        let budget = &mut Budget::new(timeout);
        let outcome = tokio::select! {
            biased;
            death = rig.died() => Err(death.into()),
            trouble = scope.troubled() => Err(trouble.into()),
            outcome = Box::pin(self.dispatch(step, number, budget)) => scope.trouble().map_or(outcome, |trouble| Err(trouble.into())),
        };
        if matches!(step.action, Action::Write(_) | Action::Exec(_) | Action::Controller(_) | Action::Settle(_)) {
            self.moments.clear();
        }
        self.moments.push(self.anchor);
        outcome
    }

    async fn dispatch(&mut self, step: &Step, number: usize, budget: &mut Budget) -> Result<(), Failure> {
        match &step.action {
            Action::Write(write) => {
                self.prepare_write(write, budget).await?;
                match &write.operation {
                    Operation::Apply { objects, .. } | Operation::Create { objects } => {
                        self.store(write, objects).await
                    }
                    Operation::Patch { selector, patch, subresource, manager } => {
                        self.patch(write, selector, patch, (subresource.as_deref(), manager.as_deref()), budget).await
                    }
                    Operation::Delete { selector, propagation, wait } => {
                        self.delete(write, selector, (propagation.as_deref(), *wait), budget).await
                    }
                }
            }
            Action::Expect(expect) => self.expect(expect, budget).await,
            Action::Absent(absent) => self.absent(absent, budget).await,
            Action::Snapshot(snapshot) => self.snapshot(snapshot, budget).await,
            Action::Capture(capture) => self.capture(capture, budget).await,
            Action::Exec(exec) => self.exec(exec, budget).await,
            Action::Controller(step) => self.control(step, budget).await,
            Action::Fault(fault) => self.arm(fault, number, budget).await,
            Action::Settle(settle) => self.settle_step(settle, budget).await,
        }
    }

    async fn settle_step(&mut self, settle: &Settle, budget: &mut Budget) -> Result<(), Failure> {
        if settle.max_writes.is_some() {
            self.require_controller("`maxWrites`")?;
        }
        self.settle(budget).await?;
        self.anchor_now().await?;
        let writes = self.scope.take_writes();
        match settle.max_writes {
            Some(most) if writes > most => Err(Failure::check(format!(
                "the controller made {writes} writes since the last `settle` step, and at most {most} are allowed"
            ))),
            _ => Ok(()),
        }
    }
}
