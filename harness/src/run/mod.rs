//! Carries out one scenario.

mod cleanup;
mod evidence;
mod isolation;
mod journal;
mod namespaces;
mod output;
mod query;
mod reader;
mod result;
mod secrets;
mod sequence;
mod session;
mod source;
mod steps;
mod versions;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub(crate) use isolation::runs_alone;
pub(crate) use result::{Activity, Cause, Failure, Place, Status, StepResult, TestResult};
pub(crate) use session::{Session, SessionOptions};

use self::evidence::Evidence;
use self::steps::snapshot::Round;
use crate::controller::Settings;
use crate::environment::Rig;
use crate::scenario::Scenario;
use crate::snapshot::Mode;

/// How long the news of a death may lag behind the broken connection that it causes.
const DEATH_NOTICE: Duration = Duration::from_secs(2);

/// One test to run.
#[derive(Debug, Clone)]
pub(crate) struct Job {
    pub(crate) scenario: Arc<Scenario>,
    /// All of the controller's settings for it.
    pub(crate) settings: Settings,
    /// For each waiting step that names none.
    pub(crate) timeout: Duration,
    pub(crate) snapshot_dir: PathBuf,
    pub(crate) snapshot_mode: Mode,
    /// Run it alone, even if it writes only to its own namespaces.
    pub(crate) serial: bool,
    /// Keep the timeline, log and objects of a pass too.
    pub(crate) detailed: bool,
    /// But not its log and Events.
    pub(crate) omits_output: bool,
    /// Leave its objects in the cluster if it fails.
    pub(crate) keep_on_failure: bool,
}

/// An update that has something to write runs the scenario twice, and writes only what is the same both times.
pub(crate) async fn run(rig: &Arc<Rig>, job: &Job, alone: bool) -> TestResult {
    let is_update = job.snapshot_mode == Mode::Update;
    let mut round = if is_update { Round::First { drafts: Default::default(), has_news: false } } else { Round::Only };
    let first = run_once(rig, job, alone, &mut round).await;
    let is_paused = job.keep_on_failure && first.failure.is_some();
    let Round::First { drafts, has_news: true } = round else { return first };
    if is_paused || first.status == Status::Error || rig.death(Duration::ZERO).await.is_some() {
        return first;
    }
    // A time that is written to the second would otherwise be the same by chance.
    let into_second = Duration::from_nanos(jiff::Timestamp::now().subsec_nanosecond().unsigned_abs().into());
    tokio::time::sleep(Duration::from_secs(1).saturating_sub(into_second)).await;
    if alone && let Err(error) = rig.configure(&job.settings).await {
        return TestResult::new(&job.scenario, Some(error.into()));
    }
    let second = run_once(rig, job, alone, &mut Round::Second(drafts)).await;
    let snapshots_written = second.snapshots_written.clone();
    let seconds = first.seconds + second.seconds;
    TestResult {
        snapshots_written,
        seconds,
        ..if first.failure.is_some() && second.failure.is_none() { first } else { second }
    }
}

async fn run_once(rig: &Arc<Rig>, job: &Job, alone: bool, round: &mut Round) -> TestResult {
    let (began, scenario) = (Instant::now(), &job.scenario);
    if alone && let Err(error) = rig.renew_controllers().await {
        return TestResult::new(scenario, Some(error.into()));
    }
    let is_imported = scenario.steps.iter().any(|step| step.outline().action.chainsaw().is_some());
    rig.ledger.simulate_for_imported_test(alone && is_imported);
    let timeouts = scenario.steps.iter().filter_map(|step| step.outline().timeout);
    let options = SessionOptions {
        aliases: scenario.namespaces.clone(),
        case: scenario.case.clone(),
        alone,
        has_own_client: scenario.runs_program(),
        allowed_finalizers: scenario.allowed_finalizers.clone(),
        unwatched: scenario.unwatched,
        clock_step: scenario.clock_step,
        retry_window: scenario.retry_window,
        settings: scenario.settings.iter().map(|(name, (value, _))| (name.clone(), value.clone())).collect(),
        patience: timeouts.fold(job.timeout, Duration::max),
        snapshot_dir: job.snapshot_dir.clone(),
        snapshot_mode: job.snapshot_mode,
        source: scenario.file.clone(),
    };
    let mut session = match Session::open(rig, options).await {
        Ok(session) => session,
        Err(failure) => return TestResult::new(scenario, Some(explain(rig, failure).await)),
    };
    secrets::learn_from(rig, scenario);
    session.snapshots.round = std::mem::take(round);
    let mut steps = Vec::new();
    let mut failure = match sequence::perform(&mut session, job, began, &mut steps).await {
        Ok(()) => rig.death(Duration::ZERO).await.map(Failure::from),
        Err(failure) => Some(explain(rig, failure).await),
    };
    let mut evidence = None;
    if failure.is_some() || job.detailed {
        let omits_output = failure.is_none() && job.omits_output;
        let reader = &session.reader;
        evidence = Some(if omits_output { Evidence::without_output(reader) } else { Evidence::gather(reader).await });
    }
    if !(failure.is_some() && job.keep_on_failure) {
        let cleaned = tokio::select! {
            biased;
            death = rig.died() => Err(death.into()),
            cleaned = session.clean_up(job.timeout) => cleaned,
        };
        match (cleaned, &mut failure) {
            (Err(late), None) => {
                failure = Some(explain(rig, late).await);
                evidence = Some(Evidence::gather(&session.reader).await);
            }
            (Err(late), Some(first)) => {
                first.also_at_clean_up = true;
                if late.cause == Cause::Cleanup || matches!(first.cause, Cause::Check | Cause::Snapshot) {
                    first.message += &format!("\nalso, {}", late.message);
                }
            }
            _ => {}
        }
    }
    let mut result = TestResult { steps, seconds: began.elapsed().as_secs_f64(), ..TestResult::new(scenario, failure) };
    *round = std::mem::take(&mut session.snapshots.round);
    result.snapshots_written = std::mem::take(&mut session.snapshots.written);
    evidence::finish(&session.reader, &mut result, evidence);
    result
}

/// A death, if there was one, is the real cause.
async fn explain(rig: &Rig, failure: Failure) -> Failure {
    match rig.death(if failure.is_of_broken_connection() { DEATH_NOTICE } else { Duration::ZERO }).await {
        Some(death) => Failure { step: failure.step, ..death.into() },
        None => failure,
    }
}
