//! `controller`.

use std::sync::Arc;

use crate::controller::Controller;
use crate::ledger::Budget;
use crate::run::{Cause, Failure, Session};
use crate::scenario::{ControllerAction, ControllerStep, Exits};

impl Session {
    pub(super) fn require_controller(&self, what: &str) -> Result<Arc<Controller>, Failure> {
        self.rig
            .controller()
            .cloned()
            .ok_or_else(|| Failure::step(format!("{what} needs a `controller` in the target")))
    }

    pub(super) async fn control(&mut self, step: &ControllerStep, budget: &mut Budget) -> Result<(), Failure> {
        let controller = self.require_controller("this step")?;
        // What the controller has done before it is stopped must not depend on timing.
        self.settle(budget).await?;
        match (&step.action, controller.is_running()) {
            (ControllerAction::Start, true) => return Err(Failure::step("the controller is already running")),
            (ControllerAction::Stop, false) => return Err(Failure::step("the controller is already stopped")),
            _ => controller.stop().await,
        }
        self.anchor_now().await?;
        self.wrote_since_settled = true;
        match (&step.action, &step.exits) {
            (ControllerAction::Stop, _) => Ok(()),
            (_, Some(exits)) => expect_exit(&controller, exits, budget).await,
            (_, None) => {
                controller
                    .start(&controller.settings())
                    .await
                    .map_err(|error| Failure::new(Cause::ControllerExit, error))?;
                self.scope.caused();
                Ok(())
            }
        }
    }
}

async fn expect_exit(controller: &Controller, exits: &Exits, budget: &Budget) -> Result<(), Failure> {
    let exit = tokio::time::timeout(budget.left(), controller.run_to_exit()).await;
    controller.stop().await;
    let (status, log) = exit
        .map_err(|_| {
            Failure::check("the controller should have failed to start, but kept running").after(budget.total)
        })?
        .map_err(Failure::step)?;
    if status.success() {
        Err(Failure::check("the controller should have failed to start, but exited with success"))
    } else if exits.log.matches(&log) {
        Ok(())
    } else {
        Err(Failure::check(format!(
            "the controller failed to start ({status}), but its log does not have {}",
            exits.log
        )))
    }
}
