//! The file that `towtank run --rbac` writes, and the run that proves it.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use crate::environment::Blueprint;
use crate::install::RoleReport;
use crate::ledger::Permission;
use crate::report::{ReportFiles, count, say};
use crate::run::{Job, Status};
use crate::snapshot::Mode;
use crate::suite::{Executor, Interrupt, Limits};
use crate::target::Target;
use crate::yaml::{InputError, to_yaml};

const HEADER: &str = "# The least role that this run needed.";

/// Refuses, before the run, what `write` must not do after it.
pub(super) fn check(path: &Path, target: &Target) -> Result<(), InputError> {
    if std::fs::read(path).is_ok_and(|text| !text.is_empty() && !text.starts_with(HEADER.as_bytes())) {
        return Err(InputError::in_file(
            path,
            "--rbac would overwrite this file, which it did not write; name another",
        ));
    }
    if target.controller.is_none() {
        return Err(InputError::plain("--rbac needs a `controller` in the target"));
    }
    Ok(())
}

/// Gives the role.
pub(super) fn write(path: &Path, used: &BTreeSet<Permission>, blueprint: &Blueprint) -> Result<Value, InputError> {
    let account = blueprint.target.controller.as_ref().and_then(|spec| spec.service_account.as_ref());
    let RoleReport { role, unused } = RoleReport::new(used, &blueprint.bundle, account);
    let listed: String = unused.iter().map(|line| format!("#   {line}\n")).collect();
    let unused_part =
        if unused.is_empty() { String::new() } else { format!("# Granted, but not used in this run:\n{listed}") };
    ReportFiles::save(path, &format!("{HEADER}\n{unused_part}{}", to_yaml(&role)))?;
    say(format!("\nwrote the least role that this run needed to {}", path.display()));
    unused.iter().for_each(|line| say(format!("granted but not used: {line}")));
    Ok(role)
}

/// Runs the tests that passed again, with `role` as the controller's only one. Gives why that failed, if it did.
pub(super) async fn prove(
    role: Value,
    blueprint: &Blueprint,
    passed: Vec<Job>,
    limits: Limits,
    interrupt: Interrupt,
) -> Option<String> {
    let mut target = blueprint.target.clone();
    let account = &mut target.controller.as_mut()?.service_account;
    let account = account.get_or_insert_with(|| ("default".to_owned(), "controller".to_owned()));
    let bundle = blueprint.bundle.with_only_role(role, account, &passed.first()?.scenario.location);
    let strict = |job| Job { snapshot_mode: Mode::Strict, detailed: false, keep_on_failure: false, ..job };
    let mut executor = Executor::new(Arc::new(Blueprint { target, bundle }), limits, Arc::new(|_| {}), interrupt);
    let results = executor.run(passed.into_iter().map(strict).collect()).await;
    executor.stop().await;
    let Some(failed) = results.iter().find(|result| result.status != Status::Passed) else {
        say(format!("{} passed again under that role alone", count(results.len(), "test")));
        return None;
    };
    let why = failed.failure.as_ref().and_then(|failure| failure.message.lines().next()).unwrap_or_default();
    Some(format!("the role that --rbac wrote is not enough: under it alone, {} fails: {why}", failed.name))
}
