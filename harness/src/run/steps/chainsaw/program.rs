//! Chainsaw's `command` and `script`, and kuttl's `commands`.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use super::{State, evaluate};
use crate::chainsaw::{Dialect, Program, Scope, expanded};
use crate::ledger::Budget;
use crate::run::Failure;
use crate::run::reader::Reader;
use crate::run::steps::exec::{quote, run_program};
use crate::run::steps::retries::Retries;
use crate::{caller, controller};

pub(super) async fn run(
    reader: &mut Reader,
    state: &mut State,
    program: &Program,
    budget: &mut Budget,
) -> Result<(), Failure> {
    // Its time is its own.
    reader.settle_after_writes(&mut Budget::new(budget.total)).await?;
    let mut retries = Retries::new(program.retry);
    while let Err(miss) = attempt(reader, state, program, budget).await {
        retries.after(miss, reader, budget).await?;
    }
    Ok(())
}

async fn attempt(
    reader: &mut Reader,
    state: &mut State,
    program: &Program,
    budget: &mut Budget,
) -> Result<(), Failure> {
    let mut scope = state.scope(reader, program.compiler, &program.bindings).await?;
    let command = command(reader, state, program, &scope).await?;
    let outcome = run_program(reader, command, budget).await?;
    let is_cut_short = outcome.is_none();
    let (error, stdout, stderr) = match outcome {
        None => (Some("signal: killed, as its time was over".to_owned()), Vec::new(), Vec::new()),
        Some(Err(error)) => (Some(format!("it could not be run: {error}")), Vec::new(), Vec::new()),
        Some(Ok(output)) => {
            let error = output.status.code().map_or(output.status.to_string(), |code| format!("exit status {code}"));
            ((!output.status.success()).then_some(error), output.stdout, output.stderr)
        }
    };
    reader.anchor_now().await?;
    let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    state.printed = quote("stdout", &stdout) + &quote("stderr", &stderr);
    scope.extend(
        [("stdout", stdout.into()), ("stderr", stderr.into()), ("error", error.clone().into())]
            .map(|(name, value)| (name.to_owned(), value)),
    );
    let failure = |what: &str| {
        let failure = Failure::check(format!("`{}` {what}{}", program.entrypoint, state.printed));
        if is_cut_short { failure.after(budget.total) } else { failure }
    };
    match (&program.check, error) {
        (None, Some(error)) => return Err(failure(&format!("ended with {error}"))),
        (None, None) => {}
        (Some(tree), _) => {
            let mismatches =
                evaluate(reader, program.compiler, |one| one.mismatches(Dialect::Chainsaw, tree, &Value::Null, &scope))
                    .await?;
            if !mismatches.is_empty() {
                return Err(failure("does not pass its `check`").with(mismatches));
            }
        }
    }
    state
        .step
        .extend(evaluate(reader, program.compiler, |one| one.bind(&program.outputs, &Value::Null, &scope)).await?);
    Ok(())
}

async fn command(reader: &Reader, state: &State, program: &Program, scope: &Scope) -> Result<Command, Failure> {
    let mut variables = BTreeMap::from([("NAMESPACE".to_owned(), state.namespace.clone())]);
    for (name, value) in evaluate(reader, program.compiler, |one| one.bind(&program.env, &Value::Null, scope)).await? {
        let text = value
            .as_str()
            .ok_or_else(|| Failure::step(format!("the variable {name} must be a string, not {value}")))?;
        variables.insert(name, text.to_owned());
    }
    variables
        .entry("KUBECONFIG".to_owned())
        .or_insert_with(|| reader.rig.cluster.kubeconfig().to_string_lossy().into());
    let (kubectl, cache) = reader.rig.kubectl().await?;
    // kuttl looks in `bin` too.
    let first =
        kubectl.as_deref().and_then(Path::parent).map(Path::to_owned).into_iter().chain(std::path::absolute("bin"));
    let inherited = caller::variable("PATH").unwrap_or_default();
    let path = std::env::join_paths(first.chain(std::env::split_paths(&inherited))).map_err(Failure::step)?;
    let expand = |text: &String| expanded(text, |name| variables.get(name).cloned().or_else(|| caller::text(name)));
    let mut command = controller::command(&expand(&program.entrypoint), &program.work_dir);
    command.args(program.args.iter().map(expand)).args(&program.content);
    command.env("PATH", path).env("KUBECACHEDIR", cache).envs(variables);
    Ok(command)
}
