use std::process::ExitCode;

use super::{Outcome, Selection, Setup, conclude, show_notes};
use crate::report::{Exit, count, say};
use crate::suite::{Plan, field_errors};

/// Validates every file, with no cluster.
pub fn check(setup: &Setup, selection: &Selection) -> ExitCode {
    conclude(validate(setup, selection))
}

fn validate(setup: &Setup, selection: &Selection) -> Outcome {
    let plan = Plan::load(setup, selection)?;
    let blueprint = plan.blueprint()?;
    let errors = field_errors(&plan, &blueprint.bundle);
    if !errors.is_empty() {
        return Err(errors);
    }
    show_notes(&plan.notes);
    show_notes(&blueprint.bundle.notes);
    say(format!(
        "{} and {} are valid",
        count(plan.jobs.len(), "test"),
        count(blueprint.bundle.manifests.len(), "manifest")
    ));
    Ok(Exit::Passed)
}
