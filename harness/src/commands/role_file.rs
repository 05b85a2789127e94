//! The file that `towtank run --rbac` writes, and the run that proves it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use crate::environment::Blueprint;
use crate::install::RoleReport;
use crate::ledger::Permission;
use crate::report::{ReportFiles, count, say};
use crate::run::{Failure, Job, Status};
use crate::snapshot::Mode;
use crate::suite::{Executor, Interrupt, Limits};
use crate::target::{ControllerSpec, Target};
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
    if target.controllers.is_empty() {
        return Err(InputError::plain("--rbac needs a `controller` in the target"));
    }
    Ok(())
}

/// A namespace and a name.
type Account = (String, String);

/// A controller that runs as admin gets an account for the proof.
fn account_of(spec: &ControllerSpec) -> Account {
    spec.service_account
        .clone()
        .unwrap_or_else(|| ("default".to_owned(), spec.name.as_deref().unwrap_or("controller").to_owned()))
}

/// Writes one role for each account, and gives them.
pub(super) fn write(
    path: &Path,
    used: &BTreeSet<(usize, Permission)>,
    blueprint: &Blueprint,
) -> Result<Vec<(Account, Value)>, InputError> {
    let mut by_account = BTreeMap::<Account, BTreeSet<Permission>>::new();
    for (index, spec) in blueprint.target.controllers.iter().enumerate() {
        let own = used.iter().filter(|(controller, _)| *controller == index);
        by_account.entry(account_of(spec)).or_default().extend(own.map(|(_, permission)| permission.clone()));
    }
    let (mut documents, mut roles, mut all_unused) = (Vec::new(), Vec::new(), Vec::new());
    for (account, used) in &by_account {
        let RoleReport { role, unused } = RoleReport::new(used, &blueprint.bundle, Some(account));
        let listed: String = unused.iter().map(|line| format!("#   {line}\n")).collect();
        let unused_part =
            if unused.is_empty() { String::new() } else { format!("# Granted, but not used in this run:\n{listed}") };
        documents.push(format!("{unused_part}{}", to_yaml(&role)));
        let whose = if by_account.len() > 1 { format!(" by {}/{}", account.0, account.1) } else { String::new() };
        all_unused.extend(unused.iter().map(|line| format!("granted but not used{whose}: {line}")));
        roles.push((account.clone(), role));
    }
    ReportFiles::save(path, &format!("{HEADER}\n{}", documents.join("---\n")))?;
    say(format!("\nwrote the smallest role that this run needed to {}", path.display()));
    all_unused.iter().for_each(say);
    Ok(roles)
}

/// Runs the tests that passed again, with each account bound to its role alone. Gives why that failed, if it did.
pub(super) async fn prove(
    roles: Vec<(Account, Value)>,
    blueprint: &Blueprint,
    passed: Vec<Job>,
    limits: Limits,
    interrupt: Interrupt,
) -> Option<String> {
    let (mut target, location) = (blueprint.target.clone(), &passed.first()?.scenario.location);
    target.controllers.iter_mut().for_each(|spec| spec.service_account = Some(account_of(spec)));
    let bundle = (roles.into_iter())
        .fold(blueprint.bundle.clone(), |bundle, (account, role)| bundle.with_only_role(role, &account, location));
    let strict = |job| Job { snapshot_mode: Mode::Strict, detailed: false, keep_on_failure: false, ..job };
    let mut executor = Executor::new(Arc::new(Blueprint { target, bundle }), limits, Arc::new(|_| {}), interrupt);
    let results = executor.run(passed.into_iter().map(strict).collect()).await;
    executor.stop().await;
    let Some(failed) = results.iter().find(|result| result.status != Status::Passed) else {
        say(format!("{} passed again under that role alone", count(results.len(), "test")));
        return None;
    };
    let why = failed.failure.as_ref().map(Failure::first_line).unwrap_or_default();
    Some(format!("the role that --rbac wrote is not enough: under it alone, {} fails: {why}", failed.name))
}
