//! Follows a query's objects through every version.

use serde_json::Value;

use super::query::Query;
use crate::api::{Api, ApiError, Object, Watch};

/// Every state that a query's objects go through, in order.
pub(super) struct Versions {
    api: Api,
    query: Query,
    /// Sorted by namespace and name, as a list is.
    pub(super) objects: Vec<Value>,
    pub(super) revision: u64,
    watch: Option<Watch>,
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
