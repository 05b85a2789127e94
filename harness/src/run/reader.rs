//! Reads the cluster for a scenario, at moments at which that means something.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::namespaces::Namespaces;
use super::output::{self, Moment};
use super::query::Query;
use super::source::Source;
use super::versions::Versions;
use super::{Cause, Failure};
use crate::api::{Api, Call, Key, Resource};
use crate::controller::Controllers;
use crate::environment::Rig;
use crate::ledger::{Budget, Mark, Scope, Unseen};
use crate::matcher::FieldPath;
use crate::scenario::Selector;
use crate::settle::timing::DOUBT;

/// A read that a timer disturbs just as time runs out is no sign of a restless controller; several are.
const LEAST_READS: usize = 3;
const FIRST_ADVANCE: Duration = Duration::from_secs(20);
/// How often a log or a metric is read while a step waits for it.
pub(super) const POLL: Duration = Duration::from_millis(50);

/// Judges the objects that a query selects.
pub(super) trait Check: Fn(&[Value]) -> Result<(), Failure> + Sync {}
impl<F: Fn(&[Value]) -> Result<(), Failure> + Sync> Check for F {}

/// What is known of a check beforehand.
#[derive(Clone, Copy, Default)]
pub(super) struct Expectation<'a> {
    /// It is not waited for if the kind cannot have these.
    pub(super) paths: &'a [FieldPath],
    /// A controller that has done nothing satisfies it.
    pub(super) is_negative: bool,
}

pub(super) struct Reader {
    pub(super) rig: Arc<Rig>,
    pub(super) scope: Arc<Scope>,
    pub(super) namespaces: Namespaces,
    /// Steps have added kinds that the garbage collector has not taken up.
    pub(super) has_new_kinds: bool,
    /// The revision of the last write or passed check. No check looks at an older state.
    anchor: u64,
    /// The revision at which the scenario began.
    pub(super) opened: u64,
    /// The anchors from the last write or `settle` step on: how far back a `for` may look.
    moments: Vec<u64>,
    /// A write was accepted that the controller may not have seen yet.
    wrote_since_settled: bool,
    /// The objects that steps have stored since anything last waited for the controller.
    pub(super) just_stored: HashSet<Key>,
    /// The controller is not meant to see the scenario's writes.
    unwatched: bool,
    pub(super) clock_step: Option<Duration>,
    /// How far the virtual clock is advanced for a check that does not hold.
    retry_window: Option<Duration>,
    /// The controller's output when the scenario began, and when each step that a `since` names did.
    pub(super) start: Moment,
    pub(super) named_moments: HashMap<String, Moment>,
}

impl Reader {
    pub(super) fn new(
        rig: &Arc<Rig>,
        scope: &Arc<Scope>,
        namespaces: Namespaces,
        anchor: u64,
        unwatched: bool,
        (clock_step, retry_window): (Option<Duration>, Option<Duration>),
    ) -> Self {
        let retry_window = retry_window.filter(|_| rig.blueprint.target.skipping().is_some());
        let start = Moment::at(rig.controllers().map(Controllers::log_end).unwrap_or_default());
        let (rig, scope, moments) = (Arc::clone(rig), Arc::clone(scope), vec![anchor]);
        Self {
            rig,
            scope,
            namespaces,
            has_new_kinds: false,
            anchor,
            opened: anchor,
            moments,
            wrote_since_settled: false,
            just_stored: HashSet::new(),
            unwatched,
            clock_step,
            retry_window,
            start,
            named_moments: HashMap::new(),
        }
    }

    pub(super) fn api(&self) -> &Api {
        &self.rig.api
    }

    /// Resolves the kind and the namespace, and makes sure that changes to the kind wake the scenario.
    pub(super) async fn query(&self, selector: &Selector) -> Result<Query, Failure> {
        let resource = self.api().resource_named(&selector.kind).await?;
        let namespace = (resource.namespaced && !selector.is_everywhere())
            .then(|| self.namespaces.meant(selector.namespace.as_deref()));
        if !resource.namespaced && selector.namespace.is_some() {
            return Err(Failure::step(format!(
                "{} is cluster-scoped, so its selector takes no namespace",
                resource.kind
            )));
        }
        match &namespace {
            Some(namespace) => self.require_namespace(namespace).await?,
            None => self.api().await_ready().await?,
        }
        let query = self.followed(resource, namespace).await?;
        Ok(Query { labels: selector.labels.clone(), name: selector.name.clone(), ..query })
    }

    /// All objects of the kind, whose changes wake the scenario from now on.
    pub(super) async fn followed(&self, resource: Arc<Resource>, namespace: Option<String>) -> Result<Query, Failure> {
        self.scope.reads(&Key {
            resource: resource.id(),
            namespace: namespace.clone().unwrap_or_default(),
            name: String::new(),
        });
        self.rig.ledger.follow(&resource).await?;
        Ok(self.query_of(resource, namespace))
    }

    pub(super) fn query_of(&self, resource: Arc<Resource>, namespace: Option<String>) -> Query {
        Query {
            is_aggregated: self.rig.installer.is_aggregated(&resource),
            has_defaults: false,
            opened: self.opened,
            resource,
            namespace,
            name: None,
            labels: None,
            prefixes: (self.rig.prefix.clone(), self.namespaces.stem.clone()),
        }
    }

    pub(super) async fn require_namespace(&self, namespace: &str) -> Result<(), Failure> {
        if self.namespaces.aliases.contains_key(namespace) {
            return Ok(());
        }
        if matches!(namespace, "default" | "kube-system" | "kube-public") {
            self.rig.api.await_ready().await?;
        }
        let path = self.api().resource_named("namespaces.").await?.path(None, Some(namespace));
        let hint = "to have one made, list it under the scenario's `namespaces`";
        let missing = || Failure::step(format!("the namespace `{namespace}` does not exist; {hint}"));
        self.api().call_if_found(Call::get(path)).await?.map(drop).ok_or_else(missing)
    }

    pub(super) async fn check_paths(&self, resource: &Arc<Resource>, paths: &[FieldPath]) -> Result<(), Failure> {
        Source::Cluster(self.query_of(Arc::clone(resource), None)).check_paths(self, paths).await
    }

    /// Notes that the controller has been given work, at this revision if it is known.
    pub(super) fn wrote(&mut self, revision: Option<u64>) {
        (self.anchor, self.wrote_since_settled) = (self.anchor.max(revision.unwrap_or(0)), true);
    }

    fn saw(&mut self, query: &Query, revision: u64) {
        self.anchor = self.anchor.max(if query.is_aggregated { 0 } else { revision });
    }

    pub(super) fn anchor(&self) -> u64 {
        self.anchor
    }

    /// Moves the anchor past changes whose revisions are not known.
    pub(super) async fn anchor_now(&mut self) -> Result<(), Failure> {
        self.anchor = self.anchor.max(self.api().present_revision().await?);
        Ok(())
    }

    /// A later `for` does not look back past a step that `starts_afresh`.
    pub(super) fn end_step(&mut self, starts_afresh: bool) {
        if starts_afresh {
            self.moments.clear();
        }
        self.moments.push(self.anchor);
    }

    pub(super) async fn settle(&mut self, budget: &mut Budget) -> Result<(), Failure> {
        self.collect_new_kinds().await?;
        self.scope.settle(budget).await?;
        self.wrote_since_settled = false;
        self.just_stored.clear();
        Ok(())
    }

    /// Lets the controller finish with earlier writes, if there are any.
    pub(super) async fn settle_after_writes(&mut self, budget: &mut Budget) -> Result<(), Failure> {
        if self.wrote_since_settled { self.settle(budget).await } else { Ok(()) }
    }

    /// Two writes in a row could reach the controller as one, and a test of an update would then test a creation.
    pub(super) async fn settle_before_update(&mut self, key: &Key, budget: &mut Budget) -> Result<(), Failure> {
        // Settling would end a fault that is meant to merge them.
        if self.just_stored.contains(key) && !self.scope.withholds_events() {
            self.settle(budget).await
        } else {
            Ok(())
        }
    }

    /// Has the garbage collector take up the kinds that steps have added. That is slow, so it is
    /// done once for all of them, when something may depend on it.
    pub(super) async fn collect_new_kinds(&mut self) -> Result<(), Failure> {
        if std::mem::take(&mut self.has_new_kinds) {
            self.rig.kinds_changed().await?;
        }
        Ok(())
    }

    /// Whether a negative check at the settled moment `mark` is to be believed. If the controller has seen none of the
    /// writes before it, this waits for it to look, and the check has to be made again.
    pub(super) async fn has_had_its_turn(
        &self,
        query: Option<&Query>,
        mark: &mut Mark,
        budget: &mut Budget,
    ) -> Result<bool, Failure> {
        let Some(Unseen { message, has_watched_kind }) = self.scope.unseen_writes().filter(|_| !self.unwatched) else {
            // It may have looked just now.
            return Ok(self.scope.is_still_settled(mark));
        };
        // To read back a step's own object, after writes of kinds that the controller has no use for, tests the cluster.
        let is_own =
            |query: &Query| query.name.clone().is_some_and(|name| self.scope.has_written(query.resource.id(), name));
        if !has_watched_kind && query.is_some_and(is_own) {
            let start = Instant::now();
            let nothing_came = tokio::time::timeout(DOUBT.min(budget.left()), mark.changed()).await.is_err();
            self.scope.spend(budget, start.elapsed());
            return Ok(nothing_came);
        }
        if self.next_change(mark, budget).await {
            return Ok(false);
        }
        let hint = "if the controller is not meant to see it, give the scenario `unwatched: true`";
        Err(Failure::step(format!("{message}\n{hint}")).after(budget.total))
    }

    /// Waits for the scenario's next change. Tells whether there was time for one.
    pub(super) async fn next_change(&self, mark: &mut Mark, budget: &mut Budget) -> bool {
        self.scope.within(budget, mark.changed()).await.is_some()
    }

    /// Waits until a check that does not hold is worth making again. Tells whether there was time for that.
    pub(super) async fn next_chance(&self, is_polled: bool, mark: &mut Mark, budget: &mut Budget) -> bool {
        match self.advance_for_retries(budget).await {
            Some(has_advanced) => has_advanced,
            None if is_polled => self.scope.within(budget, tokio::time::sleep(POLL)).await.is_some(),
            None => self.next_change(mark, budget).await,
        }
    }

    /// Takes the next part of the retry window, and tells whether there was one. `None` without a window.
    pub(super) async fn advance_for_retries(&self, budget: &mut Budget) -> Option<bool> {
        // In parts that grow, so that a quick retry does not cost the whole window.
        let part = (budget.advanced * 3).max(FIRST_ADVANCE).min(self.retry_window? - budget.advanced);
        budget.advanced += part;
        Some(!part.is_zero() && self.scope.advance(part, self.clock_step).await.is_ok())
    }

    /// Reads the sources at a moment when the scenario is settled.
    pub(super) async fn read_settled(
        &mut self,
        sources: &[Source],
        budget: &mut Budget,
    ) -> Result<(Vec<Vec<Value>>, Mark), Failure> {
        for attempt in 1.. {
            self.settle(budget).await?;
            let (mark, start) = (self.scope.mark(), Instant::now());
            let read = futures::future::try_join_all(sources.iter().map(|source| source.read(self))).await?;
            if self.scope.is_still_settled(&mark) {
                for ((_, revision), source) in read.iter().zip(sources) {
                    source.query().into_iter().for_each(|query| self.saw(query, *revision));
                }
                return Ok((read.into_iter().map(|(objects, _)| objects).collect(), mark));
            }
            self.scope.spend(budget, start.elapsed());
            if budget.left().is_zero() && attempt >= LEAST_READS {
                break;
            }
        }
        Err(Failure::new(
            Cause::Unsettled,
            "the controller became active again each time that the objects were read; if it polls, list that under `controller.ignore`",
        ))
    }

    /// Waits for a settled moment at which the check passes, and gives the objects as they were then.
    pub(super) async fn wait_for(
        &mut self,
        source: &Source,
        Expectation { paths, is_negative }: Expectation<'_>,
        budget: &mut Budget,
        check: impl Check,
    ) -> Result<Vec<Value>, Failure> {
        loop {
            let (mut read, mut mark) = self.read_settled(std::slice::from_ref(source), budget).await?;
            let objects = read.pop().unwrap_or_default();
            let Err(miss) = check(&objects) else {
                if !is_negative || self.has_had_its_turn(source.query(), &mut mark, budget).await? {
                    if let (Source::Controller(output), []) = (source, &objects[..]) {
                        output::check_possible(self, output)?;
                    }
                    return Ok(objects);
                }
                continue;
            };
            source.check_paths(self, paths).await?;
            if miss.cause == Cause::Step {
                return Err(miss);
            }
            if !self.next_chance(source.is_polled(), &mut mark, budget).await {
                return Err(miss.after(budget.total));
            }
        }
    }

    /// Waits for any version since the anchor that passes the check, settled or not.
    pub(super) async fn wait_unsettled(
        &mut self,
        query: &Query,
        budget: &mut Budget,
        check: impl Check,
    ) -> Result<(), Failure> {
        // The scenario has chosen the moment for its next write.
        self.just_stored.clear();
        let mut versions = Versions::since(self.api(), query, self.anchor).await?;
        while let Err(miss) = check(&versions.objects) {
            self.scope.within(budget, versions.advance()).await.ok_or_else(|| miss.after(budget.total))??;
        }
        self.saw(query, versions.revision);
        Ok(())
    }

    /// Where a `for` must hold from, if that is before the wait: a check that was true at the last
    /// write, and whenever a step has looked since, may not break while the controller reacts.
    pub(super) async fn holds_already(&self, query: &Query, check: impl Check) -> Result<Option<u64>, Failure> {
        let mut from = None;
        for moment in self.moments.iter().rev() {
            let versions = Versions::since(self.api(), query, *moment).await?;
            if check(&versions.objects).is_err() {
                break;
            }
            from = Some(versions.revision);
        }
        Ok(from)
    }

    /// Checks every version from revision `from`, or from the anchor, until `duration` from now.
    pub(super) async fn hold(
        &mut self,
        query: &Query,
        from: Option<u64>,
        duration: Duration,
        check: impl Check,
    ) -> Result<(), Failure> {
        let mut versions = Versions::since(self.api(), query, from.unwrap_or(self.anchor)).await?;
        versions.open_watch().await?;
        let (start, length) = (tokio::time::Instant::now(), humantime::format_duration(duration));
        let broke = |miss: Failure| {
            Failure { message: format!("it did not hold for {length}: {}", miss.message), ..miss }
                .after(start.elapsed())
        };
        loop {
            check(&versions.objects).map_err(broke)?;
            match tokio::time::timeout_at(start + duration, versions.advance()).await {
                Ok(advanced) => advanced?,
                Err(_) if versions.is_behind() => versions.advance().await?,
                Err(_) => break,
            }
        }
        // The time may be over before the watch has delivered the past.
        for revision in self.scope.revisions_of(|key| query.may_select(key)).split_off(&(versions.revision + 1)) {
            check(&query.read_at(self.api(), revision).await?.0).map_err(broke)?;
        }
        let (objects, revision) = query.read(self.api()).await?;
        self.saw(query, revision);
        check(&objects).map_err(broke)
    }
}
