//! Follows a query's objects through every version.

use serde_json::Value;

use super::query::Query;
use crate::api::{Api, ApiError, Object, Watch};

/// Keeps `is_behind` true if `advance` is cancelled before it has read the present revision.
const UNKNOWN: u64 = u64::MAX;

/// Every state that a query's objects go through, in order.
pub(super) struct Versions {
    api: Api,
    query: Query,
    /// Sorted by namespace and name, as a list is.
    pub(super) objects: Vec<Value>,
    pub(super) revision: u64,
    watch: Option<Watch>,
    /// Up to this revision no watch has the changes, so each revision is listed.
    unwatched_until: u64,
}

impl Versions {
    pub(super) async fn now(api: &Api, query: &Query) -> Result<Self, ApiError> {
        Ok(Self::new(api, query, query.read(api).await?))
    }

    pub(super) async fn since(api: &Api, query: &Query, revision: u64) -> Result<Self, ApiError> {
        match query.read_at(api, revision).await {
            // The server keeps five minutes of history.
            Err(error) if error.code() == Some(410) => Self::now(api, query).await,
            read => Ok(Self::new(api, query, read?)),
        }
    }

    fn new(api: &Api, query: &Query, (objects, revision): (Vec<Value>, u64)) -> Self {
        Self { api: api.clone(), query: query.clone(), objects, revision, watch: None, unwatched_until: 0 }
    }

    /// Waits for the next change. While it [is behind](Self::is_behind), it may also go to a revision that changed nothing.
    pub(super) async fn advance(&mut self) -> Result<(), ApiError> {
        if !self.is_behind() {
            match self.next_event().await {
                // A watch cache starts afresh when its CRD changes. etcd still has the history.
                Err(error) if error.code() == Some(410) => (self.watch, self.unwatched_until) = (None, UNKNOWN),
                advanced => return advanced,
            }
        }
        if self.unwatched_until == UNKNOWN {
            self.unwatched_until = self.query.read(&self.api).await?.1;
        }
        let next = Self::since(&self.api, &self.query, self.unwatched_until.min(self.revision + 1)).await?;
        (self.objects, self.revision) = (next.objects, next.revision);
        Ok(())
    }

    /// Whether there are past revisions that `advance` has yet to go through.
    pub(super) fn is_behind(&self) -> bool {
        self.revision < self.unwatched_until
    }

    /// A server that is filling its cache for the kind keeps this waiting for a second.
    pub(super) async fn open_watch(&mut self) -> Result<&mut Watch, ApiError> {
        let watch = match self.watch.take() {
            Some(watch) => watch,
            None => self.api.watch(self.query.list_call(), self.revision).await?,
        };
        Ok(self.watch.insert(watch))
    }

    async fn next_event(&mut self) -> Result<(), ApiError> {
        loop {
            let Some(change) = self.open_watch().await?.next().await? else {
                self.watch = None;
                continue;
            };
            self.revision = change.object.revision();
            self.objects.retain(|object| place(object) != place(&change.object));
            if !change.deleted && self.query.admits(&change.object) {
                let at = self.objects.partition_point(|object| place(object) < place(&change.object));
                self.objects.insert(at, change.object);
            }
            return Ok(());
        }
    }
}

fn place(object: &Value) -> (Option<&str>, &str) {
    (object.namespace(), object.name())
}
