//! Waiting for a check to pass, and to keep passing.

use std::time::{Duration, Instant};

use serde_json::Value;

use super::query::Query;
use super::{Cause, Failure, Session};
use crate::api::{Api, ApiError, Object, Watch};
use crate::ledger::{Budget, Mark};
use crate::matcher::FieldPath;

/// A read that a timer disturbs just as time runs out is no sign of a restless controller; several are.
const LEAST_READS: usize = 3;

/// Judges the objects that a query selects.
pub(super) trait Check: Fn(&[Value]) -> Result<(), Failure> + Sync {}
impl<F: Fn(&[Value]) -> Result<(), Failure> + Sync> Check for F {}

impl Session {
    /// Waits for the scenario's next change. Tells whether there was time for one.
    pub(super) async fn next_change(&self, mark: &mut Mark, budget: &mut Budget) -> bool {
        self.scope.within(budget, mark.changed()).await.is_some()
    }

    /// Reads the queries at a moment when the scenario is settled.
    pub(super) async fn read_settled(
        &mut self,
        queries: &[Query],
        budget: &mut Budget,
    ) -> Result<(Vec<Vec<Value>>, Mark), Failure> {
        for attempt in 1.. {
            self.settle(budget).await?;
            let (mark, start) = (self.scope.mark(), Instant::now());
            let read = futures::future::try_join_all(queries.iter().map(|query| query.read(self.api()))).await?;
            if self.scope.is_still_settled(&mark) {
                self.anchor = read.iter().map(|(_, revision)| *revision).fold(self.anchor, u64::max);
                return Ok((read.into_iter().map(|(objects, _)| objects).collect(), mark));
            }
            self.scope.spend(budget, start.elapsed());
            if budget.left().is_zero() && attempt >= LEAST_READS {
                break;
            }
        }
        Err(Failure::new(Cause::Unsettled, "it never stayed settled for long enough to be read"))
    }

    /// Waits for a settled moment at which the check passes, and gives the objects as they were then.
    pub(super) async fn wait_settled(
        &mut self,
        query: &Query,
        budget: &mut Budget,
        check: impl Check,
    ) -> Result<Vec<Value>, Failure> {
        self.wait_for_fields(query, &[], budget, check).await
    }

    /// Like `wait_settled`, but does not wait for `paths` that the kind cannot have.
    pub(super) async fn wait_for_fields(
        &mut self,
        query: &Query,
        paths: &[FieldPath],
        budget: &mut Budget,
        check: impl Check,
    ) -> Result<Vec<Value>, Failure> {
        loop {
            let (mut read, mut mark) = self.read_settled(std::slice::from_ref(query), budget).await?;
            let objects = read.pop().unwrap_or_default();
            let Err(miss) = check(&objects) else { return Ok(objects) };
            self.check_paths(&query.resource, paths).await?;
            if !self.next_change(&mut mark, budget).await {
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
        let mut versions = Versions::since(self.api(), query, self.anchor).await?;
        while let Err(miss) = check(&versions.objects) {
            self.scope.within(budget, versions.advance()).await.ok_or_else(|| miss.after(budget.total))??;
        }
        self.anchor = self.anchor.max(versions.revision);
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

    /// Checks every version from revision `from` until `duration` from now.
    pub(super) async fn hold(
        &mut self,
        query: &Query,
        from: u64,
        duration: Duration,
        check: impl Check,
    ) -> Result<(), Failure> {
        let mut versions = Versions::since(self.api(), query, from).await?;
        let (start, length) = (tokio::time::Instant::now(), humantime::format_duration(duration));
        let broke = |miss: Failure| {
            Failure { message: format!("it did not hold for {length}: {}", miss.message), ..miss }
                .after(start.elapsed())
        };
        loop {
            check(&versions.objects).map_err(broke)?;
            match tokio::time::timeout_at(start + duration, versions.advance()).await {
                Ok(advanced) => advanced?,
                Err(_) => break,
            }
        }
        let (objects, revision) = query.read(self.api()).await?;
        self.anchor = self.anchor.max(revision);
        check(&objects).map_err(broke)
    }
}

/// Every state that a query's objects go through, in order.
pub(super) struct Versions {
    api: Api,
    query: Query,
    /// Sorted by name, as a list is.
    pub(super) objects: Vec<Value>,
    pub(super) revision: u64,
    watch: Option<Watch>,
}

impl Versions {
    pub(super) async fn now(api: &Api, query: &Query) -> Result<Self, ApiError> {
        Ok(Self::new(api, query, query.read(api).await?))
    }

    async fn since(api: &Api, query: &Query, revision: u64) -> Result<Self, ApiError> {
        match query.read_at(api, revision).await {
            // The server keeps five minutes of history.
            Err(error) if error.code() == Some(410) => Self::now(api, query).await,
            read => Ok(Self::new(api, query, read?)),
        }
    }

    fn new(api: &Api, query: &Query, (objects, revision): (Vec<Value>, u64)) -> Self {
        Self { api: api.clone(), query: query.clone(), objects, revision, watch: None }
    }

    /// Waits for the next change.
    pub(super) async fn advance(&mut self) -> Result<(), ApiError> {
        match self.next_event().await {
            // A watch cache has no history from before it took up the kind, as it does for a new CRD.
            Err(error) if error.code() == Some(410) => *self = Self::now(&self.api, &self.query).await?,
            advanced => advanced?,
        }
        Ok(())
    }

    async fn next_event(&mut self) -> Result<(), ApiError> {
        loop {
            let watch = match &mut self.watch {
                Some(watch) => watch,
                None => self.watch.insert(self.api.watch(self.query.list_call(), self.revision).await?),
            };
            let Some(change) = watch.next().await? else {
                self.watch = None;
                continue;
            };
            self.revision = change.object.revision();
            self.objects.retain(|object| object.name() != change.object.name());
            if !change.deleted && self.query.admits(&change.object) {
                let at = self.objects.partition_point(|object| object.name() < change.object.name());
                self.objects.insert(at, change.object);
            }
            return Ok(());
        }
    }
}
