use std::process::ExitCode;

use super::{Selection, Setup, conclude, show_notes};
use crate::report::{Exit, say};
use crate::suite::Plan;

/// Prints the names of the tests that would run.
pub fn list(setup: &Setup, selection: &Selection) -> ExitCode {
    conclude(Plan::load(setup, selection).map(|plan| {
        show_notes(&plan.notes);
        plan.jobs.iter().for_each(|job| say(&job.scenario.name));
        Exit::Passed
    }))
}
