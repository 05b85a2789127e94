use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

use super::{Outcome, Selection, Setup, block_on, role_file, show_notes};
use crate::environment::Blueprint;
use crate::report::{Exit, Format, ReportFiles, Rerun, Summary, Terminal, say, shell_word, warn};
use crate::run::{Job, Status};
use crate::snapshot::Mode;
use crate::suite::warm::Warm;
use crate::suite::{Bundles, Executor, Interrupt, Limits, Plan, Rounds};
use crate::yaml::InputError;

/// The flags of `towtank run`.
#[derive(Debug, Clone)]
pub struct RunOptions {
    /// How many tests run at once.
    pub jobs: usize,
    /// How often each test runs.
    pub repeat: usize,
    /// Write snapshots instead of comparing them.
    pub update: bool,
    /// Where to write the JUnit report.
    pub junit: Option<PathBuf>,
    /// Where to write the JSON report.
    pub json: Option<PathBuf>,
    /// Where to write the HTML report.
    pub html: Option<PathBuf>,
    /// Where to write the least role that the run needed.
    pub rbac: Option<PathBuf>,
    /// Where failures leave their bundles.
    pub bundles: Option<PathBuf>,
    /// Exit as `git bisect run` expects.
    pub bisect: bool,
    /// Keep the cluster after the first failure.
    pub pause_on_failure: bool,
    /// Start a new cluster even if there is a warm one.
    pub cold: bool,
}

/// Runs the selected tests.
pub fn run(setup: &Setup, selection: &Selection, options: &RunOptions) -> ExitCode {
    run_in_order(setup, selection, options, None)
}

/// Runs the selected tests in the order that the seed gives, or a new seed that it prints.
pub fn run_shuffled(setup: &Setup, selection: &Selection, options: &RunOptions, seed: Option<u64>) -> ExitCode {
    let seed = seed.unwrap_or_else(|| fastrand::u64(..1_000_000));
    warn(format!("note: shuffled; `--shuffle {seed}` gives this order again"));
    run_in_order(setup, selection, options, Some(seed))
}

fn run_in_order(setup: &Setup, selection: &Selection, options: &RunOptions, seed: Option<u64>) -> ExitCode {
    let code = block_on(run_some(setup, selection, (options, seed), |_| true, &mut BTreeMap::new()));
    // Git takes any other code for a bad commit. An old one may lack a file or a setting that the target names.
    let untested = [Exit::Input, Exit::Environment].map(ExitCode::from).contains(&code);
    if options.bisect && untested { Exit::Skip.into() } else { code }
}

fn report_files(options: &RunOptions) -> Result<ReportFiles, InputError> {
    let files = [
        (Format::Junit, options.junit.clone()),
        (Format::Json, options.json.clone()),
        (Format::Html, options.html.clone()),
    ];
    ReportFiles::create(files)
}

/// Puts wrong input in the reports, in the place of any earlier verdict.
pub(super) fn report_errors(setup: &Setup, options: &RunOptions, errors: &[InputError]) {
    let mut summary = Summary::new(Vec::new());
    summary.problems = errors.iter().map(InputError::to_string).collect();
    // The wrong input is the error to show.
    let _ = report_files(options).map(|files| files.write(&summary, &Rerun::Command(setup.flags())));
}

/// Runs those of the selected tests that are `wanted`. `failing` names the tests whose latest run did not pass.
pub(super) async fn run_some(
    setup: &Setup,
    selection: &Selection,
    (options, seed): (&RunOptions, Option<u64>),
    wanted: impl Fn(&Job) -> bool,
    failing: &mut BTreeMap<String, Status>,
) -> Outcome {
    let files = report_files(options)?;
    let loaded = Plan::load(setup, selection).and_then(|plan| Ok((plan.blueprint()?, plan)));
    let (blueprint, mut plan) = loaded.inspect_err(|errors| report_errors(setup, options, errors))?;
    if let Some(path) = &options.rbac {
        role_file::check(path, &plan.target)?;
    }
    show_notes(&plan.notes);
    failing.retain(|name, _| plan.jobs.iter().any(|job| job.scenario.name == *name && !wanted(job)));
    plan.jobs.retain(wanted);
    execute(setup, &plan, &blueprint, (options, seed), &files, failing).await
}

async fn execute(
    setup: &Setup,
    plan: &Plan,
    blueprint: &Arc<Blueprint>,
    (options, seed): (&RunOptions, Option<u64>),
    files: &ReportFiles,
    failing: &mut BTreeMap<String, Status>,
) -> Outcome {
    let (start, rerun) = (Instant::now(), Rerun::Command(setup.flags()));
    let snapshot_mode = if options.update { Mode::Update } else { Mode::Review };
    let job = |job: &Job| Job {
        snapshot_mode,
        detailed: options.html.is_some(),
        keep_on_failure: options.pause_on_failure,
        ..job.clone()
    };
    let rounds = Rounds { tests: plan.jobs.len(), repeat: options.repeat, seed };
    let (positions, jobs) = rounds.jobs(&Vec::from_iter(plan.jobs.iter().map(job)));
    let (terminal, interrupt) = (Terminal::new(jobs.len(), Some(rerun.clone())), Interrupt::listen());
    let mut executor =
        Executor::new(Arc::clone(blueprint), Limits::jobs(options.jobs), terminal.emit(), interrupt.clone())
            .with_bundles(Bundles::new(&plan.dir, options.bundles.as_deref()));

    // A pause and the record of the controller's rights need the environment in this process.
    let cold = options.cold || options.pause_on_failure || options.rbac.is_some();
    let mut warm = if cold { None } else { Warm::find(&plan.target, terminal.emit()).await };
    let results = match &mut warm {
        Some(warm) => warm.with_bundles_in(options.bundles.clone()).run(setup, &jobs, options.jobs, &interrupt).await,
        None => executor.run(jobs).await,
    };
    let in_order: BTreeMap<_, _> = positions.into_iter().zip(results).collect();
    let results: Vec<_> = in_order.into_values().collect();
    let differences = rounds.differences(&results);
    let mut summary = Summary::new(results);
    summary.skipped = plan.skipped.iter().map(|scenario| scenario.name.clone()).collect();
    if let Some((backend, version)) = warm.and_then(|warm| warm.cluster) {
        summary.ran_on(backend, &version);
    }
    let interrupted = interrupt.has_come();
    if let Some(rig) = executor.rig().filter(|_| options.pause_on_failure && summary.failed > 0 && !interrupted) {
        terminal.close();
        pause(rig.cluster.kubeconfig(), &summary, &interrupt).await;
    }
    let permissions = executor.stop_and_report(&mut summary).await.permissions;
    summary.seconds = start.elapsed().as_secs_f64();
    if let Some(path) = options.rbac.as_ref().filter(|_| summary.passed + summary.failed > 0) {
        terminal.close();
        let roles = role_file::write(path, &permissions, blueprint)?;
        let has_passed = |job: &&Job| {
            summary.tests.iter().all(|test| test.name != job.scenario.name || test.status == Status::Passed)
        };
        let (passed, limits) = (plan.jobs.iter().filter(has_passed).cloned().collect(), Limits::jobs(options.jobs));
        if !interrupted {
            let problem = role_file::prove(roles, blueprint, passed, limits, interrupt.clone()).await;
            summary.problems.extend(problem.inspect(|problem| warn(format!("error: {problem}"))));
        }
    }
    terminal.close();
    show_notes(&differences);
    crate::report::annotate_run(&summary);
    terminal.conclude(&summary, options.repeat);
    let exit = if interrupted || (options.rbac.is_some() && interrupt.has_come()) {
        Exit::Interrupted
    } else {
        summary.exit()
    };
    for name in failing.keys() {
        let reminder = format!("{name} failed earlier, and no change has affected it");
        say(&reminder);
        summary.problems.push(reminder);
    }
    let unpassed = summary.tests.iter().filter(|test| test.status != Status::Passed);
    failing.extend(unpassed.map(|test| (test.name.clone(), test.status)));
    files.write(&summary, &rerun)?;
    Ok(exit)
}

async fn pause(kubeconfig: &Path, summary: &Summary, interrupt: &Interrupt) {
    say(format!("The cluster is still up:\n\n  export KUBECONFIG={}\n", shell_word(&kubeconfig.to_string_lossy())));
    for test in summary.tests.iter().filter(|test| test.status == Status::Failed) {
        say(format!("{} ran in the namespace {}", test.name, test.namespace.as_deref().unwrap_or_default()));
    }
    say("Press Ctrl-C to end it.");
    interrupt.wait().await;
}
