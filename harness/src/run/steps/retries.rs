//! Paces a program that is run again until it passes.

use std::time::Duration;

use crate::ledger::Budget;
use crate::run::reader::Reader;
use crate::run::{Cause, Failure};

const PAUSE: Duration = Duration::from_millis(100);

pub(super) struct Retries {
    are_wanted: bool,
    last: Option<Failure>,
}

impl Retries {
    pub(super) fn new(are_wanted: bool) -> Self {
        Self { are_wanted, last: None }
    }

    /// Waits until the next attempt is due, or gives the failure if there is to be none.
    pub(super) async fn after(&mut self, miss: Failure, reader: &Reader, budget: &mut Budget) -> Result<(), Failure> {
        if !self.are_wanted || miss.cause != Cause::Check {
            return Err(miss);
        }
        // An attempt that was cut short says less than the one before it.
        let miss = self.last.take().filter(|_| miss.waited_seconds.is_some()).unwrap_or(miss);
        if budget.left() <= PAUSE {
            return Err(miss.after(budget.total));
        }
        tokio::time::sleep(PAUSE).await;
        reader.scope.spend(budget, PAUSE);
        self.last = Some(miss);
        Ok(())
    }
}
