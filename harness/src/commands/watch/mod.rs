//! `towtank run --watch`.

mod affected;
mod files;
mod notifier;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::process::ExitCode;

use self::affected::LoadedTests;
use self::files::Files;
use super::run::{report_errors, run_some};
use super::up::connect_or_start;
use super::{Outcome, RunOptions, Selection, Setup, block_on};
use crate::report::{Exit, count, say, warn, wrong_input};
use crate::run::Status;
use crate::suite::warm::{Client, LINGER, ServerFiles, SpawnError, Warm};
use crate::suite::{Interrupt, Plan};
use crate::yaml::display_path;

/// Runs the selected tests, and then those that each saved file affects, until it is interrupted.
pub fn watch(setup: &Setup, selection: &Selection, options: &RunOptions) -> ExitCode {
    block_on(keep_running(setup, selection, options))
}

async fn keep_running(setup: &Setup, selection: &Selection, options: &RunOptions) -> Outcome {
    let load = || Plan::load(setup, selection).inspect_err(|errors| report_errors(setup, options, errors));
    let (interrupt, mut plan) = (Interrupt::listen(), load()?);
    let mut files = Files::new(options);
    files.changes(&plan);
    let (mut loaded, mut cluster, mut failing) = (LoadedTests::of(&plan), WarmCluster::default(), BTreeMap::new());
    let mut due: BTreeSet<_> = plan.jobs.iter().map(|job| job.scenario.name.clone()).collect();
    // Changes that have not led to a run, because a file was wrong.
    let mut changed = BTreeSet::new();
    let mut is_repeat = false;
    while !interrupt.has_come() {
        let before = files.last_scan();
        if !due.is_empty() {
            cluster.renew(&plan, options).await;
            let run = run_some(setup, selection, (options, None), |job| due.contains(&job.scenario.name), &mut failing);
            match noting_changes(run, &mut files, &plan, &mut changed).await {
                Ok(Exit::Interrupted) => break,
                // Tests without a verdict run again with the next change.
                Ok(Exit::Environment) => {}
                Ok(_) => due.retain(|name| failing.get(name) == Some(&Status::Error)),
                Err(errors) => drop(wrong_input(&errors)),
            }
        }
        // The run may have read a file that was changed and then changed back. That earns one more run, but not one
        // after another: a build that removes its output and writes it again looks the same.
        let lasting = files.changes_since(&before);
        if is_repeat {
            changed.clone_from(&lasting);
        }
        is_repeat = lasting.is_empty() && !changed.is_empty();
        let mut is_pending = !changed.is_empty();
        say("\nwatching for changes; Ctrl-C ends it");
        plan = loop {
            tokio::select! {
                saved = next_changes(&mut files, &plan, std::mem::take(&mut is_pending)) => changed.extend(saved),
                () = interrupt.wait() => return Ok(cluster.release().await),
            }
            match load() {
                Ok(plan) => break plan,
                Err(errors) => drop(wrong_input(&errors)),
            }
        };
        let now = LoadedTests::of(&plan);
        due.extend(now.affected(&loaded, &changed, &plan));
        // The role file is for the whole selection.
        if options.rbac.is_some() && !due.is_empty() {
            due.extend(plan.jobs.iter().map(|job| job.scenario.name.clone()));
        }
        due.retain(|name| plan.jobs.iter().any(|job| job.scenario.name == *name));
        say(format!("\n{} changed: {} to run", listed(&changed), count(due.len(), "test")));
        (loaded, changed) = (now, BTreeSet::new());
    }
    Ok(cluster.release().await)
}

async fn noting_changes(
    run: impl Future<Output = Outcome>,
    files: &mut Files,
    plan: &Plan,
    changed: &mut BTreeSet<PathBuf>,
) -> Outcome {
    let mut run = std::pin::pin!(run);
    loop {
        let outcome = tokio::select! {
            outcome = &mut run => Some(outcome),
            () = async { files.notifier.event().await; files.notifier.quiet().await } => None,
        };
        changed.extend(files.changes(plan));
        if let Some(outcome) = outcome {
            return outcome;
        }
    }
}

/// Waits for a change, unless one `is_pending`, and then for a scan without one: editors and git write in several steps.
async fn next_changes(files: &mut Files, plan: &Plan, mut is_pending: bool) -> BTreeSet<PathBuf> {
    let mut changed = BTreeSet::new();
    loop {
        // The first scan waits for no event, as the plan may name files that have no watch yet.
        files.notifier.quiet().await;
        let more = files.changes(plan);
        if !more.is_empty() {
            is_pending = true;
            changed.extend(more);
        } else if is_pending {
            return changed;
        } else {
            files.notifier.event().await;
        }
    }
}

fn listed(changed: &BTreeSet<PathBuf>) -> String {
    let first = changed.first().map(|path| display_path(path)).unwrap_or_default();
    if changed.len() > 1 { format!("{first} and {}", count(changed.len() - 1, "other file")) } else { first }
}

/// The warm cluster that the runs use.
#[derive(Default)]
struct WarmCluster {
    client: Option<Client>,
    /// Set if it was started for this watch.
    own: Option<ServerFiles>,
}

impl WarmCluster {
    /// Before each run, as `towtank down` may have ended the last.
    async fn renew(&mut self, plan: &Plan, options: &RunOptions) {
        if options.cold || !Warm::suits(&plan.target) {
            return;
        }
        let hold = async {
            let (mut client, files, started) = connect_or_start(&plan.target, LINGER).await?;
            client.hold().await?;
            self.client = Some(client);
            self.own = self.own.take().or(started.then_some(files));
            Ok::<_, SpawnError>(())
        };
        if let Err(error) = hold.await {
            warn(format!("note: each run starts its own cluster, as none could be kept: {error}"));
        }
    }

    async fn release(self) -> Exit {
        if let Some(files) = &self.own
            && let Some(client) = Client::connect(files).await
        {
            client.down().await;
        }
        Exit::Interrupted
    }
}
