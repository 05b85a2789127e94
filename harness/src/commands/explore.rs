use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

use super::{Outcome, Selection, Setup, block_on, show_notes};
use crate::explore::{Budget, Explorer, Findings, Search, Tally};
use crate::install::Bundle;
use crate::report::{Exit, Rerun, Terminal, say};
use crate::suite::{Executor, Interrupt, Limits, Plan, Pool, check_switch};
use crate::target::Target;
use crate::yaml::{InputError, display_path};

const FUZZ_BUDGET: Budget = Budget::Points(100);

/// The flags of `towtank explore` and `towtank fuzz`.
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
    block_on(execute(setup, selection, options, Task::Explore))
}

/// Changes the resources of the selected tests as their schemas allow. Without a seed, one is drawn.
pub fn fuzz(setup: &Setup, selection: &Selection, options: &ExploreOptions, seed: Option<u32>) -> ExitCode {
    block_on(execute(setup, selection, options, Task::Fuzz(seed.unwrap_or_else(|| fastrand::u32(..)))))
}

/// Plays the selected tests on the build of another target file, and then switches to this target's.
pub fn upgrade(setup: &Setup, selection: &Selection, out: Option<PathBuf>, from: &Path) -> ExitCode {
    block_on(execute(setup, selection, &ExploreOptions { jobs: 1, budget: None, out }, Task::Upgrade(from)))
}

#[derive(Clone, Copy)]
enum Task<'a> {
    Explore,
    Fuzz(u32),
    Upgrade(&'a Path),
}

async fn execute(setup: &Setup, selection: &Selection, options: &ExploreOptions, task: Task<'_>) -> Outcome {
    let start = Instant::now();
    let plan = Plan::load(setup, selection)?;
    let blueprint = plan.blueprint()?;
    let (search, command, folder) = match task {
        Task::Explore => (Search::Explore, "explore", "findings"),
        Task::Fuzz(_) => (Search::Fuzz, "fuzz", "fuzz"),
        Task::Upgrade(_) => (Search::Upgrade, "upgrade", "upgrade"),
    };
    if plan.target.controllers.is_empty() {
        return Err(vec![InputError::plain(format!("{command} needs a `controller` in the target"))]);
    }
    if let Task::Upgrade(from) = task {
        let old = Target::load(from)?;
        check_switch(&plan.target, &old).map_err(|why| InputError::wrap_in_file(from, why))?;
        Bundle::load(&old)?;
    }
    show_notes(&plan.notes);
    let out = options.out.clone().unwrap_or_else(|| plan.dir.join(".towtank").join(folder));
    let findings = Findings::create(&out, &plan.dir)?;
    let scratch = tempfile::tempdir().map_err(|error| InputError::plain(format!("no temporary folder: {error}")))?;
    let [suite, target] = [out, plan.target.file.clone()].map(|path| Some(display_path(&path).into()));
    let replay = Setup { suite, target, ..setup.clone() }.flags();

    let (terminal, interrupt) = (Terminal::new(0, None), Interrupt::listen());
    // A controller that exits on a fault is a finding, however often it does.
    let limits = Limits { revivals: usize::MAX, ..Limits::jobs(options.jobs) };
    let pool = Pool::new(Executor::new(Arc::clone(&blueprint), limits, terminal.emit(), interrupt.clone()));
    let explorer = Explorer {
        plan: &plan,
        pool: &pool,
        terminal: &terminal,
        interrupt: &interrupt,
        findings: &findings,
        reruns: (Rerun::Command(setup.flags()), Rerun::Finding(replay.clone())),
        scratch: scratch.path(),
        jobs: options.jobs,
        folders: 0,
        company: Default::default(),
        refined: Default::default(),
        examined: Vec::new(),
        tally: Tally::of(search),
    };
    let explored = match task {
        Task::Explore => explorer.explore(options.budget).await,
        Task::Fuzz(seed) => {
            terminal.say(format!("`--seed {seed}` gives these inputs again"));
            explorer.fuzz(&blueprint.bundle, seed.into(), options.budget.unwrap_or(FUZZ_BUDGET)).await
        }
        Task::Upgrade(from) => {
            explorer.upgrade(&std::path::absolute(from).unwrap_or(from.to_owned()), &blueprint.bundle).await
        }
    };
    let all_removed = pool.stop().await;
    terminal.close();
    let tally = explored?;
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
