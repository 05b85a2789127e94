//! The schemas of the cluster's kinds, fetched when a field path first needs checking.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::sync::Mutex;

use crate::api::{Api, ApiError, Call, KindError, Resource, crd_path};
use crate::matcher::Schema;

#[derive(Default)]
pub(crate) struct Schemas(Mutex<HashMap<(String, String), Arc<Schema>>>);

impl Schemas {
    pub(crate) async fn of(&self, api: &Api, resource: &Resource) -> Result<Arc<Schema>, ApiError> {
        let mut known = self.0.lock().await;
        let key = (resource.id(), resource.version.clone());
        if let Some(schema) = known.get(&key) {
            return Ok(Arc::clone(schema));
        }
        let crd = Call::get(crd_path(&resource.id()));
        let schema = if let Some(crd) = api.call_if_found(crd).await? {
            Schema::from_crd(&crd, &resource.version)
        } else {
            let document = api.call(Call::get(format!("/openapi/v3{}", resource.root()))).await?;
            Schema::from_openapi(Arc::new(document), &resource.group, &resource.version, &resource.kind)
        };
        let schema = schema.ok_or_else(|| ApiError::Kind(KindError::NoSchema { kind: resource.kind.clone() }))?;
        Ok(Arc::clone(known.entry(key).or_insert(Arc::new(schema))))
    }

    pub(crate) async fn forget(&self) {
        self.0.lock().await.clear();
    }
}
