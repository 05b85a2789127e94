//! `exec`.

use std::io;
use std::process::{Command, Output};
use std::time::Instant;

use super::retries::Retries;
use crate::cluster::run_to_end;
use crate::controller::command;
use crate::ledger::Budget;
use crate::run::Failure;
use crate::run::reader::Reader;
use crate::scenario::Exec;

pub(in crate::run) async fn run(reader: &mut Reader, exec: &Exec, budget: &mut Budget) -> Result<(), Failure> {
    let mut retries = Retries::new(exec.retry);
    while let Err(miss) = attempt(reader, exec, budget).await {
        retries.after(miss, reader, budget).await?;
    }
    Ok(())
}

/// `None` if it was killed when the time was over.
pub(super) async fn run_program(
    reader: &mut Reader,
    command: Command,
    budget: &mut Budget,
) -> Result<Option<io::Result<Output>>, Failure> {
    // The program may write any kind, and must see the controller's answer to earlier steps.
    reader.rig.follow_everything().await;
    reader.settle_after_writes(budget).await?;
    reader.rig.ledger.baseline.before_unseen_writes().await?;
    let turn = reader.rig.programs.acquire().await;
    let _running = reader.scope.admit_program().await;
    let start = Instant::now();
    let output = tokio::time::timeout(budget.left(), run_to_end(command)).await;
    reader.scope.spend(budget, start.elapsed());
    drop(turn);
    reader.scope.caused();
    reader.wrote(None);
    Ok(output.ok())
}

async fn attempt(reader: &mut Reader, exec: &Exec, budget: &mut Budget) -> Result<(), Failure> {
    let (program, arguments) = exec.command.split_first().ok_or_else(|| Failure::step("there is no program to run"))?;
    let mut command = command(program, &exec.dir);
    command
        .args(arguments)
        .env("KUBECONFIG", reader.rig.cluster.kubeconfig())
        .env("NAMESPACE", reader.namespaces.own());
    let output = run_program(reader, command, budget).await?;
    let output = output
        .ok_or_else(|| Failure::check(format!("`{program}` did not finish")).after(budget.total))?
        .map_err(|error| Failure::step(format!("`{program}` could not be run: {error}")))?;
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    let fail = |what: String| {
        Err(Failure::check(format!("`{program}` {what}{}{}", quote("stdout", &stdout), quote("stderr", &stderr))))
    };
    if output.status.code() != Some(exec.exit_code) {
        return fail(format!("ended with {}, not with exit code {}", output.status, exec.exit_code));
    }
    // As in a shell's `$(...)`, the last line end is not part of the text.
    let matches = |wanted: &&crate::matcher::TextPattern| {
        wanted.matches(&stdout) || wanted.matches(stdout.trim_end_matches(['\r', '\n']))
    };
    match exec.stdout.as_ref().filter(|wanted| !matches(wanted)) {
        Some(wanted) => fail(format!("did not print {wanted}")),
        None => reader.anchor_now().await,
    }
}

pub(super) fn quote(stream: &str, text: &str) -> String {
    let lines: Vec<_> = text.lines().collect();
    lines[lines.len().saturating_sub(20)..].iter().map(|line| format!("\n{stream}: {line}")).collect()
}
