//! The Events of finished scenarios. towtank finalizes a namespace itself, so nothing else deletes them.
//!
//! Steps leave them out, so they cost a request only once a controller reads Events.

use futures::{StreamExt, TryStreamExt};
use serde_json::json;
use tokio::sync::Mutex;

use crate::api::{Api, ApiError, Call};

const PARALLEL_DELETES: usize = 16;

pub(crate) struct OldEvents {
    api: Api,
    /// The deleted namespaces that may still have some. `None` once a controller reads Events.
    namespaces: Mutex<Option<Vec<String>>>,
}

impl OldEvents {
    pub(super) fn new(api: Api) -> Self {
        Self { api, namespaces: Mutex::new(Some(Vec::new())) }
    }

    pub(crate) async fn namespace_deleted(&self, name: &str) -> Result<(), ApiError> {
        if let Some(namespaces) = &mut *self.namespaces.lock().await {
            namespaces.push(name.to_owned());
            return Ok(());
        }
        delete_events(&self.api, vec![name.to_owned()]).await
    }

    pub(crate) async fn before_controller_reads(&self) -> Result<(), ApiError> {
        let mut namespaces = self.namespaces.lock().await;
        delete_events(&self.api, namespaces.clone().unwrap_or_default()).await?;
        *namespaces = None;
        Ok(())
    }
}

pub(crate) async fn delete_events(api: &Api, namespaces: Vec<String>) -> Result<(), ApiError> {
    let delete = |name| api.call(Call::delete(format!("/api/v1/namespaces/{name}/events"), &json!({})));
    futures::stream::iter(namespaces).map(delete).buffer_unordered(PARALLEL_DELETES).map_ok(drop).try_collect().await
}
