use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use super::{Outcome, Selection, Setup, block_on, show_notes};
use crate::explore::{Budget, Explorer, Findings, Tally};
use crate::report::{Exit, Rerun, Terminal, say};
use crate::suite::{Executor, Interrupt, Limits, Plan};
use crate::yaml::{InputError, display_path};

/// The flags of `towtank explore`.
#[derive(Debug, Clone)]
pub struct ExploreOptions {
    /// How many points run at once.
    pub jobs: usize,
    /// Every point, if there is none.
    pub budget: Option<Budget>,
    /// Where findings go.
    pub out: Option<PathBuf>,
}

/// Reruns the selected tests with a fault at each of the controller's writes.
pub fn explore(setup: &Setup, selection: &Selection, options: &ExploreOptions) -> ExitCode {
    block_on(execute(setup, selection, options))
}

async fn execute(setup: &Setup, selection: &Selection, options: &ExploreOptions) -> Outcome {
    let start = Instant::now();
    let plan = Plan::load(setup, selection)?;
    let blueprint = plan.blueprint()?;
    if plan.target.controllers.is_empty() {
        return Err(vec![InputError::plain("explore needs a `controller` in the target")]);
    }
    show_notes(&plan.notes);
    let out = options.out.clone().unwrap_or_else(|| plan.dir.join(".towtank").join("findings"));
    let findings = Findings::create(&out, &plan.dir).map_err(|error| vec![error])?;
    let scratch =
        tempfile::tempdir().map_err(|error| vec![InputError::plain(format!("no temporary folder: {error}"))])?;
    let [suite, target] = [out, plan.target.file.clone()].map(|path| Some(display_path(&path).into()));
    let replay = Setup { suite, target, ..setup.clone() }.flags();

    let (terminal, interrupt) = (Terminal::new(0, None), Interrupt::listen());
    // A controller that exits on a fault is a finding, however often it does.
    let limits = Limits { revivals: usize::MAX, ..Limits::jobs(options.jobs) };
    let mut executor = Executor::new(blueprint, limits, terminal.emit(), interrupt.clone());
    let explorer = Explorer {
        plan: &plan,
        executor: &mut executor,
        terminal: &terminal,
        interrupt: &interrupt,
        findings: &findings,
        reruns: (Rerun::Command(setup.flags()), Rerun::Finding(replay.clone())),
        scratch: scratch.path(),
        jobs: options.jobs,
        tally: Tally::default(),
    };
    let explored = explorer.explore(options.budget).await;
    let all_removed = executor.stop().await.all_removed;
    terminal.close();
    let tally = explored.map_err(|error| vec![error])?;
    say(format!("\n{}", tally.lines(start.elapsed().as_secs_f64()).join("\n")));
    if tally.has_findings() {
        say(format!("replay: towtank run{replay}"));
    }
    Ok(match tally.exit() {
        _ if interrupt.has_come() => Exit::Interrupted,
        Exit::Passed if !all_removed => Exit::Environment,
        exit => exit,
    })
}
