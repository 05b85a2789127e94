//! A session whose steps are the calls of a Rust test.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::wait::Check;
use super::{Failure, Session, TestResult, explain};
use crate::api::Key;
use crate::ledger::Budget;
use crate::scenario::{Scenario, Selector};

impl Session {
    /// Waits for a settled moment at which the check passes, unless the test fails for another reason first.
    pub(crate) async fn wait_until(
        &mut self,
        selector: &Selector,
        timeout: Duration,
        check: impl Fn(&[Value]) -> Result<(), Failure> + Sync,
    ) -> Result<Vec<Value>, Failure> {
        let (scope, rig) = (Arc::clone(&self.scope), Arc::clone(&self.rig));
        tokio::select! {
            biased;
            death = rig.died() => Err(death.into()),
            trouble = scope.troubled() => Err(trouble.into()),
            outcome = self.find(selector, timeout, check) => scope.trouble().map_or(outcome, |trouble| Err(trouble.into())),
        }
    }

    async fn find(&mut self, selector: &Selector, timeout: Duration, check: impl Check) -> Result<Vec<Value>, Failure> {
        let query = self.query(selector).await?;
        self.wait_settled(&query, &mut Budget::new(timeout), check).await
    }

    /// Says where the snapshots from now on are, and which file takes them.
    pub(crate) fn keep_snapshots(&mut self, folder: PathBuf, source: PathBuf) {
        (self.options.snapshot_dir, self.options.source) = (folder, source);
    }

    /// Clean-up deletes these before anything that the controller made.
    pub(crate) fn note_written(&mut self, keys: Vec<Key>) {
        self.written.extend(keys);
    }

    /// The failure with its real cause, its evidence, and no Secret values.
    pub(crate) async fn account_for(&self, scenario: &Scenario, failure: Failure) -> TestResult {
        let mut result = TestResult::new(scenario, Some(explain(&self.rig, failure).await));
        self.finish(&mut result, Some(self.evidence().await));
        result
    }
}
