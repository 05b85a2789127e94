//! `towtank exec`: an empty cluster for a program that would otherwise start one with envtest.

mod go_test;

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::sync::Arc;
use std::time::Duration;

use self::go_test::Outer;
use super::{Outcome, Setup, block_on, environment_error};
use crate::cluster::{WorkDir, foreground};
use crate::environment::{Blueprint, Rig, StartError};
use crate::install::Bundle;
use crate::report::{self, Exit, Terminal};
use crate::suite::Interrupt;
use crate::suite::warm::Warm;
use crate::target::{Backend, Target};
use crate::yaml::InputError;

/// How long the program has to end by itself, once we have been asked to.
const GRACE: Duration = Duration::from_secs(10);

/// Runs the program with `KUBECONFIG` and `USE_EXISTING_CLUSTER` set, and exits as it does.
pub fn exec(setup: &Setup, program: &OsString, arguments: &[OsString]) -> ExitCode {
    let mut command = crate::caller::command(program);
    command.args(arguments);
    block_on(async {
        let outer = Outer::find();
        if outer.as_ref().is_some_and(|outer| outer.suffices_for(program)) {
            return run(command, &Interrupt::listen(), std::future::pending()).await;
        }
        let setup = outer.as_ref().map_or(setup, |outer| &outer.setup);
        let target = setup.load_target(&mut Vec::new())?;
        if target.cluster.backend == Backend::Existing {
            return Err(vec![InputError::plain("an existing cluster is up already; run the command as it is")]);
        }
        let claims = WorkDir::create().map_err(InputError::wrap)?;
        if outer.is_none() {
            let absolute = |path: &Path| std::path::absolute(path).ok();
            let target = absolute(&target.file).filter(|file| file.exists());
            let setup = Setup { suite: setup.suite_dir().ok(), target, ..setup.clone() };
            Outer { setup, claim: claims.path().join("claimed") }.announce(&mut command);
        }
        // A `towtank run` inside the program must neither wait for this cluster nor take it for an existing one.
        command.env("USE_EXISTING_CLUSTER", "true").env("TOWTANK_COLD", "1");
        command.env("TOWTANK_BACKEND", target.cluster.backend.to_string());
        let interrupt = Interrupt::listen();
        let warm = if outer.is_none() { Warm::find(&target, Terminal::start_up_only()).await } else { None };
        if let Some(mut warm) = warm
            && let Some(kubeconfig) = warm.borrow(setup, &target, &interrupt).await
        {
            command.env("KUBECONFIG", kubeconfig);
            return run(command, &interrupt, warm.lost()).await;
        }
        on_new_cluster(command, target, &interrupt).await
    })
}

async fn on_new_cluster(mut command: Command, target: Target, interrupt: &Interrupt) -> Outcome {
    let target = Target { install: Vec::new(), controllers: Vec::new(), ..target };
    let blueprint = Arc::new(Blueprint { target, bundle: Bundle::default() });
    let progress = report::progress(Terminal::start_up_only());
    let rig = match Rig::start(&blueprint, &blueprint.target.settings, &progress, interrupt.wait()).await {
        Ok(rig) => rig,
        Err(StartError::Interrupted) => return Ok(Exit::Interrupted),
        Err(error) => return Ok(environment_error(error)),
    };
    command.env("KUBECONFIG", rig.cluster.kubeconfig());
    let outcome = match rig.api.await_ready().await {
        Ok(()) => run(command, interrupt, rig.serve_guest()).await,
        Err(error) => Ok(environment_error(error)),
    };
    rig.stop().await;
    outcome
}

/// `lost` resolves, with the reason, if the cluster breaks.
async fn run(command: Command, interrupt: &Interrupt, lost: impl Future<Output = String>) -> Outcome {
    let program = command.get_program().display().to_string();
    let unrunnable = |error| InputError::plain(format!("`{program}` could not be run: {error}"));
    let mut child = tokio::process::Command::from(command).kill_on_drop(true).spawn().map_err(unrunnable)?;
    let exit = tokio::select! {
        biased;
        () = interrupt.wait() => Exit::Interrupted,
        status = child.wait() => return Ok(Exit::Of(foreground::exit_code(status.map_err(unrunnable)?))),
        why = lost => environment_error(why),
    };
    child.id().into_iter().for_each(foreground::ask_to_end);
    let _killed_on_drop = tokio::time::timeout(GRACE, child.wait()).await;
    Ok(exit)
}
