use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use super::{Outcome, Selection, Setup, block_on, show_notes};
use crate::cluster::version_to_repeat;
use crate::conform::{self, Conformance, Sources, Verdict, check_target, markdown};
use crate::report::{self, Emit, Event, Exit, ReportFiles, Rerun, Summary, Terminal, count, say, warn};
use crate::run::{Job, Status};
use crate::snapshot::Mode;
use crate::suite::{Executor, Interrupt, Limits, Plan};
use crate::target::Backend;
use crate::yaml::display_path;

/// The flags of `towtank conform`.
#[derive(Debug, Clone)]
pub struct ConformOptions {
    /// How many tests run at once.
    pub jobs: usize,
    /// Where to write the Markdown report.
    pub markdown: PathBuf,
    /// Where to write the JSON report.
    pub json: PathBuf,
}

/// Runs the whole suite, and gives its verdict on the target.
pub fn conform(setup: &Setup, options: &ConformOptions) -> ExitCode {
    block_on(judge(setup, options))
}

async fn judge(setup: &Setup, options: &ConformOptions) -> Outcome {
    let files = [&options.markdown, &options.json];
    // An earlier verdict must not outlive a run that gives none.
    files.into_iter().filter(|file| file.is_file()).map(PathBuf::as_path).try_for_each(ReportFiles::clear)?;
    let plan = Plan::load(setup, &Selection::default())?;
    check_target(&plan)?;
    let (blueprint, sources) = (plan.blueprint()?, Sources::read(&plan)?);
    files.into_iter().map(PathBuf::as_path).try_for_each(ReportFiles::clear)?;
    show_notes(&plan.notes);

    let (terminal, interrupt) = (Terminal::new(plan.jobs.len(), None), Interrupt::listen());
    let mut limits = Limits::jobs(options.jobs);
    // A deviation may be that the controller exits. It runs alone, so that it takes no other test with it.
    let job = |job: &Job| {
        let deviates = conform::deviation(&plan.target, &job.scenario).is_some();
        limits.revivals += usize::from(deviates);
        Job { snapshot_mode: Mode::Strict, serial: job.serial || deviates, ..job.clone() }
    };
    let jobs = plan.jobs.iter().map(job).collect();
    let mut executor = Executor::new(blueprint, limits, progress(&plan, &terminal), interrupt.clone());
    let mut summary = Summary::new(executor.run(jobs).await);
    executor.stop_and_report(&mut summary).await;
    terminal.close();

    let command = command(setup, &plan, &summary);
    let report = Conformance::new(&plan, sources, summary, command);
    show(&report);
    ReportFiles::save(&options.markdown, &markdown(&report))?;
    ReportFiles::save(&options.json, &format!("{:#}\n", serde_json::json!(report)))?;
    say(format!("wrote {} and {}", display_path(&options.markdown), display_path(&options.json)));
    Ok(if interrupt.has_come() { Exit::Interrupted } else { report.exit() })
}

/// Reports failures as they come, but for those that the target expects.
fn progress(plan: &Plan, terminal: &Arc<Terminal>) -> Emit {
    let deviates = |job: &Job| (job.scenario.name.clone(), conform::deviation(&plan.target, &job.scenario).cloned());
    let deviates: HashMap<_, _> = plan.jobs.iter().map(deviates).collect();
    let (terminal, emit) = (Arc::clone(terminal), terminal.emit());
    Arc::new(move |event| {
        if let Event::Finished(result) = &event
            && result.status == Status::Failed
            && let Some(failure) = &result.failure
            && !deviates.get(&result.name).and_then(Option::as_ref).is_some_and(|one| conform::explains(one, failure))
        {
            terminal.say(format!("\n{}", report::failure(result, &Rerun::None).unwrap_or_default()));
        }
        emit(event);
    })
}

/// The command that repeats the run, with what came from variables and defaults spelt out.
fn command(setup: &Setup, plan: &Plan, summary: &Summary) -> String {
    let cluster = &plan.target.cluster;
    let is_existing = cluster.backend == Backend::Existing;
    let setup = Setup {
        target: Some(display_path(&plan.target.file).into()),
        backend: Some(summary.backend.as_ref().and_then(|name| name.parse().ok()).unwrap_or(cluster.backend)),
        kube_version: summary
            .kubernetes
            .as_deref()
            .map(|found| version_to_repeat(cluster.version.as_deref(), found))
            .or(cluster.version.clone())
            .filter(|_| !is_existing),
        context: cluster.context.clone().filter(|_| is_existing),
        timeout: Some(plan.target.timeout),
        ..setup.clone()
    };
    format!("towtank conform{}", setup.flags())
}

fn show(report: &Conformance) {
    let not_run = report.tests.iter().filter(|test| test.verdict == Verdict::NotRun);
    let causes: BTreeSet<_> = not_run.filter_map(|test| Some(&test.failure.as_ref()?.message)).collect();
    causes.into_iter().for_each(|cause| warn(format!("error: {cause}")));
    say("");
    for test in report.tests.iter().filter(|test| matches!(test.verdict, Verdict::Failed | Verdict::Deviates)) {
        say(format!("{} {}: {}", test.verdict.to_string().to_uppercase(), test.name, test.why()));
    }
    let width = report.behaviours.iter().map(|row| row.behaviour().chars().count()).max().unwrap_or_default();
    for row in &report.behaviours {
        let tests = count(row.tests, "test");
        let tally =
            if row.verdict == Verdict::NotClaimed { tests } else { format!("{} of {tests} passed", row.passed) };
        say(format!("{:width$}  {:8}  {:11}  {tally}", row.behaviour(), row.level, row.verdict));
    }
    say(format!("\nverdict: {}\nsuite:   {}\nrepeat:  {}", report.verdict, report.suite.digest, report.command));
}
