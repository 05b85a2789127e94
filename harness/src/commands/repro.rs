use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::{Outcome, Selection, Setup, block_on, conclude, environment_error, show_notes};
use crate::controller::Settings;
use crate::report::{Exit, Terminal, count, say, shell_word, warn};
use crate::repro::{self, Shrunk, Stop};
use crate::run::Job;
use crate::scenario::{self, Scenario, file_text};
use crate::snapshot::Mode;
use crate::suite::{Executor, Interrupt, Limits, Plan};
use crate::yaml::{InputError, display_path, listed};

/// The arguments of `towtank repro FILE...`.
#[derive(Debug, Clone)]
pub struct ReproOptions {
    /// The bug report's manifests, in order.
    pub files: Vec<PathBuf>,
    /// The scenario to write.
    pub output: Option<PathBuf>,
    /// The kinds whose status is written too.
    pub keep_status: Vec<String>,
    /// End with a snapshot.
    pub snapshot: bool,
}

/// The arguments of `towtank repro --shrink`.
#[derive(Debug, Clone)]
pub struct ShrinkOptions {
    /// A test's name, or a scenario's path.
    pub test: String,
    /// The scenario to write.
    pub output: Option<PathBuf>,
    /// Settings with which the test passes.
    pub passes_with: Vec<(String, String)>,
    /// How many candidates run at once.
    pub jobs: usize,
}

/// Writes a scenario that applies a bug report's manifests.
pub fn repro(setup: &Setup, options: &ReproOptions) -> ExitCode {
    conclude(import(setup, options))
}

/// Writes the smallest scenario that fails as the given one does.
pub fn shrink(setup: &Setup, options: &ShrinkOptions) -> ExitCode {
    block_on(minimise(setup, options))
}

fn import(setup: &Setup, options: &ReproOptions) -> Outcome {
    let (suite, imported) =
        (setup.suite_dir()?, repro::import(&options.files, &options.keep_status, options.snapshot)?);
    let stem = options.files.first().and_then(|file| file.file_stem()).unwrap_or("report".as_ref()).to_string_lossy();
    let name = stem.replace(|c: char| !c.is_alphanumeric(), "-");
    let file = options.output.clone().unwrap_or_else(|| suite.join("scenarios").join("repro").join(name + ".yaml"));
    let header = "# Add the check that shows the bug: an `expect`, an `absent`, or `rejected` on a write.\n";
    let scenario = create(&suite, &file, &format!("{header}{}", file_text(&imported.scenario)))?;
    show_notes(&imported.notes);
    say(format!("wrote {}, with {}", display_path(&file), count(scenario.steps.len(), "step")));
    say_how_to_run(setup, &scenario, &file);
    Ok(Exit::Passed)
}

async fn minimise(setup: &Setup, options: &ShrinkOptions) -> Outcome {
    let plan = Plan::load(setup, &Selection { filters: vec![options.test.clone()], ..Selection::default() })?;
    let job = Job { snapshot_mode: Mode::Strict, ..only_job(&plan, &options.test)?.clone() };
    let passes_with = changed_settings(&job, &options.passes_with)?;
    let file = options.output.clone().unwrap_or_else(|| beside(&job.scenario));
    if file.symlink_metadata().is_ok() {
        return Err(vec![exists(&file)]);
    }
    let (terminal, interrupt) = (Terminal::new(0, None), Interrupt::listen());
    let limits = Limits { revivals: usize::MAX, ..Limits::jobs(options.jobs) };
    let mut executor = Executor::new(plan.blueprint()?, limits, terminal.emit(), interrupt.clone());
    let shrunk = repro::shrink(&mut executor, &terminal, &job, passes_with.as_ref()).await;
    executor.stop().await;
    terminal.close();
    match shrunk {
        Ok(shrunk) => save(setup, &plan, &job, &file, &shrunk),
        Err(_) if interrupt.has_come() => Ok(Exit::Interrupted),
        Err(Stop::Unsuitable(why)) => {
            warn(format!("error: {} cannot be shrunk, as {why}", job.scenario.name));
            Ok(Exit::Failed)
        }
        Err(Stop::Environment(why)) => Ok(environment_error(why)),
    }
}

fn only_job<'a>(plan: &'a Plan, test: &str) -> Result<&'a Job, InputError> {
    match (plan.jobs.iter().find(|job| job.scenario.name == test), plan.jobs.as_slice()) {
        (Some(job), _) | (None, [job]) => Ok(job),
        (None, jobs) => Err(InputError::plain(format!("`{test}` selects {}", count(jobs.len(), "test")))
            .hint(format!("name one, such as {}", listed(jobs.iter().take(3).map(|job| job.scenario.name.as_str()))))),
    }
}

fn changed_settings(job: &Job, changes: &[(String, String)]) -> Result<Option<Settings>, InputError> {
    let mut settings = job.settings.clone();
    for (name, value) in changes {
        let undeclared = || InputError::plain(format!("--passes-with {name}: the target declares no such setting"));
        value.clone_into(settings.get_mut(name).ok_or_else(undeclared)?);
    }
    Ok((!changes.is_empty()).then_some(settings))
}

/// In the same folder, where its `exec` steps run.
fn beside(scenario: &Scenario) -> PathBuf {
    let stem = scenario.file.file_stem().unwrap_or_default().to_string_lossy();
    let case = scenario.case_name.as_ref().map(|case| format!("-{case}")).unwrap_or_default();
    scenario.file.with_file_name(format!("{stem}{case}-shrunk.yaml"))
}

fn save(setup: &Setup, plan: &Plan, job: &Job, file: &Path, shrunk: &Shrunk) -> Outcome {
    let scenario = create(&plan.dir, file, &file_text(&shrunk.scenario))?;
    if !scenario.path_name.is_empty() {
        let snapshots = scenario.snapshot_dir(&plan.dir);
        let copied = scenario.copy_snapshots(&job.snapshot_dir, &snapshots);
        copied.map_err(|error| InputError::unwritable(&snapshots, error))?;
    }
    say(format!("wrote {}, with {}", display_path(file), count(scenario.steps.len(), "step")));
    say(format!("dropped {}", shrunk.dropped));
    say(format!("it still fails: {}", shrunk.failure.first_line()));
    if shrunk.is_guess {
        warn(
            "note: towtank guessed which writes the failing check needs; if a setting cures the failure, give it as --passes-with for a smaller result",
        );
    }
    say_how_to_run(setup, &scenario, file);
    Ok(Exit::Passed)
}

fn say_how_to_run(setup: &Setup, scenario: &Scenario, file: &Path) {
    if scenario.path_name.is_empty() {
        warn("note: move it under the suite's scenarios/ to run it");
    } else {
        say(format!("run:  towtank run{} {}", setup.flags(), shell_word(&display_path(file))));
    }
}

/// Writes a scenario that loads, to a new file. Outside the suite's `scenarios/` it has no test name.
fn create(suite: &Path, file: &Path, text: &str) -> Result<Scenario, InputError> {
    let unwritable = |error: std::io::Error| match error.kind() {
        std::io::ErrorKind::AlreadyExists => exists(file),
        _ => InputError::unwritable(file, error),
    };
    let absolute = std::path::absolute(file).map_err(unwritable)?;
    let folder = absolute.parent().unwrap_or(suite);
    std::fs::create_dir_all(folder).map_err(unwritable)?;
    let real = folder.canonicalize().map_err(unwritable)?.join(absolute.file_stem().unwrap_or_default());
    let inside = suite.join("scenarios").canonicalize().ok().and_then(|root| real.strip_prefix(root).ok());
    let name: Vec<_> = inside.into_iter().flatten().map(|part| part.to_string_lossy()).collect();
    let loaded = scenario::load_text(file, &name.join("/"), text)?.pop();
    std::fs::File::create_new(file).and_then(|mut new| new.write_all(text.as_bytes())).map_err(unwritable)?;
    loaded.ok_or_else(|| InputError::in_file(file, "it holds no test"))
}

fn exists(file: &Path) -> InputError {
    InputError::in_file(file, "it already exists").hint("remove it, or name another file with --output")
}
