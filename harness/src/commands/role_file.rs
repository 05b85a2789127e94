//! The file that `towtank run --rbac` writes.

use std::collections::BTreeSet;
use std::path::Path;

use crate::environment::Blueprint;
use crate::install::RoleReport;
use crate::ledger::Permission;
use crate::report::{ReportFiles, say};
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

pub(super) fn write(path: &Path, used: &BTreeSet<Permission>, blueprint: &Blueprint) -> Result<(), InputError> {
    let account = blueprint.target.controller.as_ref().and_then(|spec| spec.service_account.as_ref());
    let RoleReport { role, unused } = RoleReport::new(used, &blueprint.bundle, account);
    let listed: String = unused.iter().map(|line| format!("#   {line}\n")).collect();
    let unused_part =
        if unused.is_empty() { String::new() } else { format!("# Granted, but not used in this run:\n{listed}") };
    ReportFiles::save(path, &format!("{HEADER}\n{unused_part}{}", to_yaml(&role)))?;
    say(format!("\nwrote the least role that this run needed to {}", path.display()));
    unused.iter().for_each(|line| say(format!("granted but not used: {line}")));
    Ok(())
}
