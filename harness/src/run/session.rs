//! One scenario while it runs. It holds the parts, and gives each step only those that the step needs.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, PoisonError};
use std::time::Duration;

use serde_json::{Map, Value};

use super::cleanup::CleanUp;
use super::evidence::Evidence;
use super::journal::{Before, Journal};
use super::namespaces::Namespaces;
use super::output::Moment;
use super::reader::{Expectation, Reader};
use super::source::Source;
use super::steps::capture::Captured;
use super::steps::snapshot::{Round, Snapshots};
use super::steps::write::Writer;
use super::steps::{advance, chainsaw, controller, exec, expect, fault, settle, simulate, unchanged, write};
use super::{Failure, TestResult, explain};
use crate::api::{Key, Object, Resource};
use crate::controller::{LogMark, Settings};
use crate::environment::Rig;
use crate::ledger::{ArmedFault, Budget, Scope, ScopeOptions};
use crate::scenario::{Action, Bindings, Scenario, Selector, Step, StepTemplate};
use crate::snapshot::{Mode, Normaliser};

pub(crate) struct SessionOptions {
    /// The namespaces to make beside its own.
    pub(crate) aliases: Vec<String>,
    pub(crate) case: Map<String, Value>,
    pub(crate) alone: bool,
    /// It can read the cluster without steps.
    pub(crate) has_own_client: bool,
    pub(crate) allowed_finalizers: Vec<String>,
    /// The controller is not meant to see its writes.
    pub(crate) unwatched: bool,
    pub(crate) clock_step: Option<Duration>,
    pub(crate) retry_window: Option<Duration>,
    /// Those that the scenario gives.
    pub(crate) settings: Settings,
    /// How long the controller may work for it without progress.
    pub(crate) patience: Duration,
    pub(crate) snapshot_dir: PathBuf,
    pub(crate) snapshot_mode: Mode,
    /// The file that snapshots name as their source.
    pub(crate) source: PathBuf,
}

pub(crate) struct Session {
    pub(crate) scope: Arc<Scope>,
    pub(crate) bindings: Bindings,
    pub(super) reader: Reader,
    journal: Journal,
    captured: Captured,
    pub(super) chainsaw: chainsaw::State,
    settings: Settings,
    /// For each `unchanged` step, by its number: the objects as they were.
    earlier_objects: HashMap<usize, Vec<Value>>,
    /// It includes what was logged while no scenario ran.
    log_unsearched: LogMark,
    pub(super) snapshots: Snapshots,
}

impl Session {
    /// Makes the scenario's namespaces.
    pub(crate) async fn open(rig: &Arc<Rig>, options: SessionOptions) -> Result<Self, Failure> {
        let SessionOptions {
            aliases,
            case,
            alone,
            has_own_client,
            allowed_finalizers,
            unwatched,
            clock_step,
            retry_window,
            settings,
            patience,
            snapshot_dir,
            snapshot_mode,
            source,
        } = options;
        let fixed = rig.blueprint.target.namespace.as_ref().map(|(name, _)| name.clone());
        let namespaces = Namespaces::new(rig.next_namespace_stem(), &aliases, fixed);
        if alone && has_own_client {
            rig.sweep_events().await?;
        }
        let names = namespaces.aliases.keys().cloned().collect();
        let (scope, mut anchor) = (Arc::new(rig.ledger.open(ScopeOptions { namespaces: names, alone, patience })), 0);
        for namespace in namespaces.fresh() {
            anchor = scope.write("namespaces", rig.installer.create_namespace(namespace)).await.1?.revision();
        }
        if anchor == 0 {
            anchor = rig.api.present_revision().await?;
        }
        scope.checked();
        let by_alias = namespaces.aliases.iter().map(|(name, alias)| (alias.clone(), name.clone())).collect();
        let normaliser =
            Normaliser::new(namespaces.lasting_aliases().into_iter().chain(rig.services.aliases()).collect());
        Ok(Self {
            chainsaw: chainsaw::State::new(namespaces.own()),
            bindings: Bindings {
                namespace: namespaces.own(),
                namespaces: by_alias,
                case,
                vars: Map::new(),
                services: rig.services.values.clone(),
            },
            snapshots: Snapshots {
                dir: snapshot_dir,
                mode: snapshot_mode,
                round: Round::Only,
                source,
                normaliser,
                written: Vec::new(),
            },
            journal: Journal::new(alone, patience, allowed_finalizers),
            captured: Captured::default(),
            settings,
            earlier_objects: HashMap::new(),
            log_unsearched: rig.log_searched.lock().unwrap_or_else(PoisonError::into_inner).clone(),
            reader: Reader::new(
                rig,
                &scope,
                namespaces,
                anchor,
                unwatched,
                (clock_step, retry_window.filter(|_| alone)),
            ),
            scope,
        })
    }

    /// Carries out a step, unless the scenario fails for another reason first.
    pub(crate) async fn perform(&mut self, step: &Step, number: usize, timeout: Duration) -> Result<(), Failure> {
        let (rig, scope, budget) = (Arc::clone(&self.reader.rig), Arc::clone(&self.scope), &mut Budget::new(timeout));
        let outcome = guarded(&rig, &scope, Box::pin(self.dispatch(step, number, budget))).await;
        if !step.action.causes_work() && !matches!(step.action, Action::Fault(_) | Action::Advance(_) | Action::Stub(_))
        {
            scope.checked();
        }
        self.reader.end_step(step.action.causes_work() || matches!(step.action, Action::Settle(_)));
        outcome
    }

    async fn dispatch(&mut self, step: &Step, number: usize, budget: &mut Budget) -> Result<(), Failure> {
        let reader = &mut self.reader;
        match &step.action {
            Action::Write(step) => {
                self.snapshots.note_input(&step.operation);
                write::run(&mut Writer { reader, journal: &mut self.journal }, step, budget).await
            }
            Action::Expect(step) => expect::expect(reader, (&self.bindings, &self.captured), step, budget).await,
            Action::Absent(step) => expect::absent(reader, step, budget).await,
            Action::Snapshot(step) => self.snapshots.take(reader, step, budget).await,
            Action::Capture(step) => {
                let value = self.captured.take(reader, (step, &self.journal.answer), budget).await?;
                self.bindings.vars.insert(step.name.clone(), value);
                Ok(())
            }
            Action::Simulate(selector, state) => simulate::run(reader, (selector, *state), number, budget).await,
            Action::Switch(to) => controller::switch(reader, to.as_deref(), &self.settings, budget).await,
            Action::Unchanged(step) => {
                unchanged::check(reader, step, &self.earlier_objects.remove(&number).unwrap_or_default(), budget).await
            }
            Action::Chainsaw(step) => {
                chainsaw::run(
                    &mut Writer { reader, journal: &mut self.journal },
                    &mut self.chainsaw,
                    &step.task,
                    budget,
                )
                .await
            }
            Action::Exec(step) => exec::run(reader, step, budget).await,
            Action::Controller(step) => controller::run(reader, step, budget).await,
            Action::Fault(fault) => {
                fault::arm(reader, ArmedFault { fault: fault.clone(), step: number, name: step.name.clone() }, budget)
                    .await
            }
            Action::Clear(name) => fault::clear(reader, name, budget).await,
            Action::Stub(stub) => {
                // Otherwise it would be chance whether it answers calls that earlier steps set off.
                reader.settle_after_writes(budget).await?;
                reader.scope.stub(stub.clone());
                Ok(())
            }
            Action::Settle(step) => settle::run(reader, step, budget).await,
            Action::Advance(length) => advance::run(reader, *length).await,
        }
    }

    /// Notes how things stand for the `later` steps, each with its number, that look back to the step of this name.
    pub(super) async fn note_moment(
        &mut self,
        name: &str,
        later: &[(&StepTemplate, usize)],
        timeout: Duration,
    ) -> Result<(), Failure> {
        let (rig, reader) = (Arc::clone(&self.reader.rig), &mut self.reader);
        guarded(&rig, &self.scope, reader.settle(&mut Budget::new(timeout))).await?;
        let outputs = later.iter().flat_map(|(step, _)| step.outline().action.outputs());
        let moment = Moment::now(reader, &Vec::from_iter(outputs)).await?;
        reader.named_moments.insert(name.to_owned(), moment);
        for (template, number) in later.iter().filter(|(step, _)| matches!(step.outline().action, Action::Unchanged(_)))
        {
            if let Action::Unchanged(step) = &template.resolve(&self.bindings)?.action {
                self.earlier_objects.insert(*number, unchanged::read(reader, step).await?);
            }
        }
        Ok(())
    }

    /// Fails on a line that the target forbids, unless it is about another scenario.
    fn search_log(&self) -> Result<(), Failure> {
        let Reader { rig, namespaces, .. } = &self.reader;
        let Some(controllers) = rig.controllers() else { return Ok(()) };
        let (end, is_own) =
            (controllers.log_end(), |line: &str| self.journal.alone || namespaces.may_be_meant(line, &rig.prefix));
        let found = controllers.forbidden_line(&self.log_unsearched, is_own);
        *rig.log_searched.lock().unwrap_or_else(PoisonError::into_inner) = end;
        match found.map_err(|error| Failure::step(format!("the controller's log cannot be read: {error}")))? {
            Some(line) => Err(Failure::check(format!("the controller logged what `failOnLog` forbids: {line:.2000}"))),
            None => Ok(()),
        }
    }

    /// Leaves the cluster and the controllers as the scenario found them.
    pub(crate) async fn clean_up(&mut self, timeout: Duration) -> Result<(), Failure> {
        let cleaned = CleanUp { reader: &mut self.reader, journal: &mut self.journal }.run(timeout).await;
        self.search_log().and(cleaned)
    }

    // The rest is for a session whose steps are the calls of a Rust test.

    /// Waits for a settled moment at which the check passes, unless the test fails for another reason first.
    pub(crate) async fn wait_until(
        &mut self,
        selector: &Selector,
        (timeout, is_negative): (Duration, bool),
        check: impl Fn(&[Value]) -> Result<(), Failure> + Sync,
    ) -> Result<Vec<Value>, Failure> {
        let (rig, reader) = (Arc::clone(&self.reader.rig), &mut self.reader);
        let find = async {
            let (query, expectation) =
                (Source::Cluster(reader.query(selector).await?), Expectation { paths: &[], is_negative });
            reader.wait_for(&query, expectation, &mut Budget::new(timeout), check).await
        };
        let outcome = guarded(&rig, &self.scope, find).await;
        self.scope.checked();
        outcome
    }

    pub(crate) async fn before_write(
        &self,
        resource: &Arc<Resource>,
        key: &Key,
        deletes: bool,
    ) -> Result<Option<Before>, Failure> {
        self.journal.before_write(&self.reader, resource, key, deletes).await
    }

    pub(crate) async fn after_write(
        &mut self,
        resource: &Arc<Resource>,
        key: &Key,
        before: Option<Before>,
        stored: Option<&Value>,
    ) -> Result<(), Failure> {
        self.journal.after_write(&mut self.reader, resource, key, before, stored).await
    }

    /// Says where the snapshots from now on are, and which file takes them.
    pub(crate) fn keep_snapshots(&mut self, folder: PathBuf, source: PathBuf) {
        (self.snapshots.dir, self.snapshots.source) = (folder, source);
    }

    /// Clean-up deletes these before anything that the controller made.
    pub(crate) fn note_written(&mut self, keys: Vec<Key>) {
        self.journal.written.extend(keys);
    }

    /// The failure with its real cause, its evidence, and no Secret values.
    pub(crate) async fn account_for(&self, scenario: &Scenario, failure: Failure) -> TestResult {
        let mut result = TestResult::new(scenario, Some(explain(&self.reader.rig, failure).await));
        super::evidence::finish(&self.reader, &mut result, Some(Evidence::gather(&self.reader).await));
        result
    }
}

/// The outcome of `work`, unless something else fails the scenario first or meanwhile.
async fn guarded<T>(rig: &Rig, scope: &Scope, work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    tokio::select! {
        biased;
        death = rig.died() => Err(death.into()),
        trouble = scope.troubled() => Err(trouble.into()),
        outcome = work => scope.trouble().map_or(outcome, |trouble| Err(trouble.into())),
    }
}
