//! The entry point under `cargo test`: each scenario is a named test, and all share one cluster.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Arc, mpsc};

use libtest_mimic::{Arguments, Failed, Trial};

use super::options::variable;
use super::warm::{self, Test, Warm};
use super::{Bundles, DEFAULT_JOBS, Executor, Interrupt, Limits, Plan, Selection, Setup};
use crate::report::{self, Exit, Rerun, Terminal};
use crate::run::{Job, TestResult};
use crate::scenario::Scenario;
use crate::snapshot::Mode;
use crate::yaml::InputError;

/// The [`Suite`] in the folder of the calling crate's `Cargo.toml`, or in a folder relative to it.
#[macro_export]
macro_rules! suite {
    () => {
        $crate::Suite::new(::std::env!("CARGO_MANIFEST_DIR"))
    };
    ($dir:expr) => {
        $crate::Suite::new(::std::path::Path::new(::std::env!("CARGO_MANIFEST_DIR")).join($dir))
    };
}

/// A folder of scenarios, run as the tests of a target with `harness = false`.
///
/// ```no_run
/// fn main() -> std::process::ExitCode {
///     towtank::suite!().run()
/// }
/// ```
#[derive(Debug)]
#[must_use]
pub struct Suite {
    setup: Setup,
}

impl Suite {
    /// The suite in `dir`, which holds `scenarios/`, `snapshots/` and `towtank.yaml`.
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        Self { setup: Setup { suite: Some(dir.into()), ..Setup::default() } }
    }

    /// Runs or lists the tests that the command line selects. Return the result from `main`.
    #[must_use]
    pub fn run(self) -> ExitCode {
        if let Some(code) = warm::serve_if_asked() {
            return code;
        }
        let arguments = Arguments::from_args();
        match self.trial_under_nextest(&arguments) {
            Some(trial) => libtest_mimic::run(&arguments, vec![trial]).exit_code(),
            None => self.try_run(&arguments).unwrap_or_else(|errors| report::wrong_input(&errors).into()),
        }
    }

    /// nextest starts a process for each test. It reads no file, and leaves its test to the server that they share.
    fn trial_under_nextest(&self, arguments: &Arguments) -> Option<Trial> {
        let is_one_test = arguments.exact && !arguments.list && !arguments.ignored;
        let (run_id, name) =
            (crate::caller::text("NEXTEST_RUN_ID")?, arguments.filter.clone().filter(|_| is_one_test)?);
        let (setup, test) = (
            self.setup.clone(),
            Test { name: name.clone(), snapshot_mode: snapshot_mode().ok()?, detailed: false, serial: false },
        );
        Some(Trial::test(name, move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            verdict(Some(runtime.block_on(warm::run_shared(&run_id, &setup, test))?))
        }))
    }

    fn try_run(&self, arguments: &Arguments) -> Result<ExitCode, Vec<InputError>> {
        let plan = Plan::load(&self.setup, &Selection::default())?;
        let snapshot_mode = snapshot_mode().map_err(|error| vec![error])?;
        let (mut trials, mut selected) = (Vec::new(), Vec::new());
        for job in &plan.jobs {
            let (sender, receiver) = mpsc::channel();
            let trial = Trial::test(&job.scenario.name, move || verdict(receiver.recv().ok()));
            if !arguments.list && !arguments.is_filtered_out(&trial) && !arguments.is_ignored(&trial) {
                selected.push((sender, Job { snapshot_mode, ..job.clone() }));
            }
            trials.push(trial);
        }
        let ignored = |scenario: &Scenario, why: &'static str| {
            Trial::test(&scenario.name, move || Err(why.into())).with_ignored_flag(true)
        };
        trials.extend(plan.unclaimed.iter().map(|one| ignored(one, "the target does not claim this behaviour")));
        trials.extend(plan.skipped.iter().map(|one| ignored(one, "this system has no virtual clock")));
        if let Some(why) = plan.target.skips_clock().filter(|_| !arguments.list) {
            report::warn(format!(
                "note: there is no virtual clock, as {why}; the controller's timers are not fired before checks"
            ));
        }
        if selected.is_empty() {
            return Ok(libtest_mimic::run(arguments, trials).exit_code());
        }

        let (blueprint, limits) =
            (plan.blueprint()?, Limits::jobs(arguments.test_threads.unwrap_or(DEFAULT_JOBS).max(1)));
        let (setup, bundles) = (self.setup.clone(), Bundles::new(&plan.dir, None));
        let serve = async move {
            let (emit, interrupt) = (Terminal::start_up_only(), Interrupt::listen());
            if let Some(mut warm) = Warm::find(&blueprint.target, Arc::clone(&emit)).await {
                let (senders, jobs): (Vec<_>, Vec<_>) = selected.into_iter().unzip();
                let deliver = |position: usize, result| drop(senders[position].send(result));
                warm.serve(&setup, &jobs, limits.jobs, &interrupt, deliver).await;
                return true;
            }
            let (queue, inbox) = tokio::sync::mpsc::unbounded_channel();
            selected.into_iter().for_each(|job| drop(queue.send(job)));
            drop(queue);
            let mut executor = Executor::new(blueprint, limits, emit, interrupt).with_bundles(bundles);
            executor.serve(inbox, |sender: mpsc::Sender<TestResult>, result| drop(sender.send(result))).await;
            executor.stop().await.all_removed
        };
        let executor = std::thread::spawn(move || super::runtime().is_ok_and(|runtime| runtime.block_on(serve)));
        let conclusion = libtest_mimic::run(arguments, trials);
        Ok(if executor.join().unwrap_or(false) { conclusion.exit_code() } else { Exit::Environment.into() })
    }
}

/// Under `cargo test` there is no `--update`, so a variable says it.
pub(crate) fn snapshot_mode() -> Result<Mode, InputError> {
    let update = variable::<String>("TOWTANK_UPDATE")?.is_some_and(|value| value == "1" || value == "true");
    Ok(if update { Mode::Update } else { Mode::Review })
}

fn verdict(result: Option<TestResult>) -> Result<(), Failed> {
    let result = result.ok_or("the environment ended before this test did")?;
    report::annotate_test(&result);
    report::failure(&result, &Rerun::CargoTest).map_or(Ok(()), |text| Err(text.into()))
}
