//! The state behind a [`Namespace`](super::Namespace), which its clients share.

use std::panic::Location;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde_json::{Map, Value, json};

use super::host::Shared;
use super::turns::Turn;
use super::{Error, Result};
use crate::api::Key;
use crate::ledger::Scope;
use crate::report::{self, Rerun};
use crate::run::{Cause, Failure, Session, SessionOptions};
use crate::scenario::{self, Scenario};
use crate::yaml::InputError;

/// Where in the test a call was made.
pub(super) type Caller = &'static Location<'static>;

pub(super) fn place(caller: Caller) -> String {
    format!("{}:{}", caller.file(), caller.line())
}

/// A scenario of one step, so that a call means what the step does and is checked as it is.
pub(super) fn scenario_of(step: &Value) -> Result<Scenario, InputError> {
    let loaded = scenario::load_text(Path::new("call"), "call", json!({"steps": [step]}).to_string())?;
    loaded.into_iter().next().ok_or_else(|| InputError::plain("there is no step"))
}

pub(super) struct NamespaceState {
    pub(super) name: String,
    pub(super) alone: bool,
    pub(super) shared: Arc<Shared>,
    pub(super) scope: Arc<Scope>,
    /// Held for the whole of a wait, so writes inside the namespace do without it.
    pub(super) session: tokio::sync::Mutex<Session>,
    pub(super) timeout: Duration,
    /// Its one step settles.
    settling: Scenario,
    /// The environment's count of writes when it last began to settle.
    writes_seen: AtomicU64,
    notes: Mutex<Notes>,
}

#[derive(Default)]
pub(super) struct Notes {
    pub(super) written: Vec<Key>,
    /// A write that the harness did not let through. The test may have taken that for the rejection it expected.
    pub(super) misuse: Option<Failure>,
    /// The errors that the test has been given.
    pub(super) reported: Vec<(Cause, Error)>,
    turn: Option<Turn>,
}

impl NamespaceState {
    pub(super) async fn open(shared: &Arc<Shared>, turn: Turn, alone: bool) -> Result<Arc<Self>> {
        shared.check_running().await?;
        if alone {
            shared.rig.configure(&shared.rig.blueprint.target.settings).await.map_err(Error::new)?;
            shared.rig.renew_controllers().await.map_err(Error::new)?;
        }
        let (timeout, settling) =
            (shared.rig.blueprint.target.timeout, scenario_of(&json!({"settle": {}})).map_err(Error::new)?);
        let options = SessionOptions {
            aliases: Vec::new(),
            case: Map::new(),
            alone,
            has_own_client: true,
            allowed_finalizers: Vec::new(),
            unwatched: false,
            clock_step: None,
            retry_window: None,
            settings: Default::default(),
            patience: timeout,
            snapshot_dir: PathBuf::new(),
            snapshot_mode: shared.snapshot_mode,
            source: PathBuf::new(),
        };
        let session = Session::open(&shared.rig, options).await.map_err(|failure| Error::new(failure.message))?;
        let state = Arc::new(Self {
            name: session.bindings.namespace.clone(),
            alone,
            shared: Arc::clone(shared),
            scope: Arc::clone(&session.scope),
            session: session.into(),
            timeout,
            settling,
            writes_seen: AtomicU64::new(0),
            notes: Notes { turn: Some(turn), ..Notes::default() }.into(),
        });
        shared.namespaces().insert(state.name.clone(), Arc::downgrade(&state));
        Ok(state)
    }

    pub(super) fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The session, for a check. A test may have several namespaces, and a write in one may give the controller
    /// work in another: so after any write at all, this one has to settle anew.
    pub(super) async fn begin_check(&self) -> tokio::sync::MutexGuard<'_, Session> {
        let session = self.session.lock().await;
        let writes = self.shared.writes.load(Ordering::SeqCst);
        if self.writes_seen.swap(writes, Ordering::SeqCst) != writes {
            self.scope.caused();
        }
        session
    }

    /// Carries out the scenario's one step.
    pub(super) async fn perform(&self, session: &mut Session, call: &Scenario) -> Result<(), Failure> {
        for step in &call.steps {
            session.perform(&step.resolve(&session.bindings)?, 1, self.timeout).await?;
        }
        Ok(())
    }

    pub(super) async fn settle(&self, session: &mut Session) -> Result<(), Failure> {
        self.perform(session, &self.settling).await
    }

    /// The outcome of a call, with a failure as its full report.
    pub(super) async fn verdict<T>(&self, session: &Session, caller: Caller, outcome: Result<T, Failure>) -> Result<T> {
        let failure = match (outcome, self.shared.rig.death(Duration::ZERO).await) {
            (Ok(value), None) => return Ok(value),
            (Ok(_), Some(death)) => death.into(),
            (Err(failure), _) => failure,
        };
        let cause = failure.cause;
        let mut result = session.account_for(&self.settling, failure).await;
        result.name = format!("at {}", place(caller));
        let cause = result.failure.as_ref().map_or(cause, |failure| failure.cause);
        let mut text = report::failure(&result, &Rerun::None).unwrap_or_default();
        if cause == Cause::Snapshot {
            text += "\n  accept: run the test with TOWTANK_UPDATE=1   (or: cargo insta review)";
        }
        let error = Error::new(text);
        self.notes().reported.push((cause, error.clone()));
        Err(error)
    }

    /// Lets the controller finish, cleans up, and gives the first thing that went wrong.
    pub(super) async fn end(self: Arc<Self>, caller: Caller, test_failed: bool) -> Result {
        self.shared.namespaces().remove(&self.name);
        let mut session = self.begin_check().await;
        let misuse = self.notes().misuse.take();
        let mut outcome = self.settle(&mut session).await.and(misuse.map_or(Ok(()), Err));
        if test_failed {
            outcome = outcome.and(Err(Failure::check(format!("the test panicked in the namespace {}", self.name))));
        }
        let verdict = self.verdict(&session, caller, outcome).await;

        session.note_written(std::mem::take(&mut self.notes().written));
        let cleaned = tokio::select! {
            biased;
            death = self.shared.rig.died() => Err(death.into()),
            cleaned = session.clean_up(self.timeout) => cleaned,
        };
        let verdict = if verdict.is_ok() { self.verdict(&session, caller, cleaned).await } else { verdict };
        let rig = &self.shared.rig;
        // The restoration is no part of this test, so what happens in it is not recorded here.
        self.scope.close();
        let restarted = if self.alone && rig.death(Duration::ZERO).await.is_none() {
            rig.configure(&rig.blueprint.target.settings).await
        } else {
            Ok(())
        };
        self.notes().turn = None;
        verdict.and(restarted.map_err(Error::new))
    }
}
