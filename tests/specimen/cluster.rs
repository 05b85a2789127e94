//! The specimen's requests, each after its pause for thought.

use std::time::Duration;

use kube::api::{Api, ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams};
use serde_json::{Value, json};

use crate::Result;

#[derive(Clone)]
pub struct Cluster {
    client: kube::Client,
    think: Duration,
    namespace: String,
}

fn resource(kind: &str) -> ApiResource {
    ApiResource::from_gvk(&GroupVersionKind::gvk(if kind == "Widget" { "specimen.test" } else { "" }, "v1", kind))
}

impl Cluster {
    pub async fn connect(think: Duration) -> Result<Self> {
        let mut config = kube::Config::infer().await?;
        config.default_retry = false;
        Ok(Self { client: config.try_into()?, think, namespace: String::new() })
    }

    pub fn within(&self, namespace: &str) -> Self {
        Self { namespace: namespace.to_owned(), ..self.clone() }
    }

    pub fn all_widgets(&self) -> Api<DynamicObject> {
        Api::all_with(self.client.clone(), &resource("Widget"))
    }

    async fn api(&self, kind: &str) -> Api<DynamicObject> {
        tokio::time::sleep(self.think).await;
        Api::namespaced_with(self.client.clone(), &self.namespace, &resource(kind))
    }

    pub async fn get(&self, kind: &str, name: &str) -> Result<Option<Value>> {
        Ok(self.api(kind).await.get_opt(name).await?.map(|object| json!(object)))
    }

    /// Gives the new object's name.
    pub async fn create(&self, object: Value) -> Result<String> {
        let api = self.api(object["kind"].as_str().unwrap_or_default()).await;
        Ok(api.create(&Default::default(), &serde_json::from_value(object)?).await?.metadata.name.unwrap_or_default())
    }

    pub async fn merge(&self, kind: &str, name: &str, patch: Value) -> Result {
        Ok(self.api(kind).await.patch(name, &PatchParams::default(), &Patch::Merge(patch)).await.map(drop)?)
    }

    /// Changes a Widget, by a request that the API server gives up on after `deadline`.
    pub async fn label_within(&self, deadline: &str, name: &str) -> Result<Value> {
        let url = format!("/apis/specimen.test/v1/namespaces/{}/widgets/{name}?timeout={deadline}", self.namespace);
        let request = http::Request::patch(url).header("content-type", "application/merge-patch+json");
        let patch = json!({"metadata": {"labels": {"seen": "yes"}}});
        Ok(self.client.request(request.body(patch.to_string().into_bytes())?).await?)
    }

    pub async fn set_status(&self, name: &str, status: Value) -> Result {
        let patch = Patch::Merge(json!({"status": status}));
        Ok(self.api("Widget").await.patch_status(name, &PatchParams::default(), &patch).await.map(drop)?)
    }

    pub async fn delete(&self, kind: &str, name: &str) -> Result {
        match self.api(kind).await.delete(name, &Default::default()).await {
            Err(kube::Error::Api(status)) if status.code == 404 => Ok(()),
            outcome => Ok(outcome.map(drop)?),
        }
    }
}
