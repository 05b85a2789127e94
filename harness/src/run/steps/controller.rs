//! `controller`.

use std::path::Path;

use crate::controller::{Controller, Controllers, Settings};
use crate::environment::StartError;
use crate::ledger::Budget;
use crate::run::reader::Reader;
use crate::run::{Cause, Failure};
use crate::scenario::{ControllerAction, ControllerStep, Exits};

pub(super) fn required<'a>(reader: &'a Reader, what: &str) -> Result<&'a Controllers, Failure> {
    reader.rig.controllers().ok_or_else(|| Failure::step(format!("{what} needs a `controller` in the target")))
}

pub(in crate::run) async fn run(
    reader: &mut Reader,
    step: &ControllerStep,
    budget: &mut Budget,
) -> Result<(), Failure> {
    let named = required(reader, "this step")?.named(step.of.as_deref());
    let named = named.ok_or_else(|| Failure::step("the target has no such controller"))?;
    // What the controller has done before it is stopped must not depend on timing.
    reader.settle(budget).await?;
    let controllers = match step.action {
        ControllerAction::Start => named.stopped().ok_or_else(|| Failure::step("the controller is already running"))?,
        ControllerAction::Stop => named.running().ok_or_else(|| Failure::step("the controller is already stopped"))?,
        ControllerAction::Restart => named,
    };
    controllers.stop().await;
    reader.anchor_now().await?;
    reader.wrote(None);
    match (step.action, step.exits.as_ref().zip(controllers.sole())) {
        (ControllerAction::Stop, _) => Ok(()),
        (_, Some((exits, controller))) => expect_exit(controller, exits, budget).await,
        (_, None) => {
            controllers
                .start(&controllers.settings())
                .await
                .map_err(|error| Failure::new(Cause::ControllerExit, error))?;
            reader.scope.controller_started();
            Ok(())
        }
    }
}

/// `settings` are those that the scenario gives.
pub(in crate::run) async fn switch(
    reader: &mut Reader,
    to: Option<&Path>,
    settings: &Settings,
    budget: &mut Budget,
) -> Result<(), Failure> {
    let controllers = required(reader, "this step")?.clone();
    reader.settle(budget).await?;
    reader.rig.switch_build(to, settings).await.map_err(|error| match error {
        StartError::Target(refusal) => Failure::check(refusal),
        error => error.into(),
    })?;
    reader.anchor_now().await?;
    reader.wrote(None);
    controllers.start(&controllers.settings()).await.map_err(|error| Failure::new(Cause::ControllerExit, error))?;
    reader.scope.controller_started();
    Ok(())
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
