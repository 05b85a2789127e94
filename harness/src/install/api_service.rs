//! Leads the API server to an extension server that a controller runs.
//!
//! The APIService keeps its Service, which becomes another name for the tap. So the server name stays the one that the
//! operator's own certificate has, if it makes one.

use std::time::Duration;

use serde_json::{Value, json};

use super::Bundle;
use crate::api::{Api, ApiError, Call, Object, poll};

/// A change to this annotation makes the API server try an APIService at once, and not after its back-off.
pub(crate) const RECHECK: &str = "towtank.test/recheck";

#[derive(Debug, Clone)]
pub(crate) struct ApiService {
    pub(crate) name: String,
    pub(crate) group: String,
    version: String,
    /// Has `namespace` and `name`.
    pub(crate) service: Value,
}

impl Bundle {
    pub(crate) fn api_services(&self) -> impl Iterator<Item = ApiService> {
        self.objects().filter_map(ApiService::of)
    }
}

impl ApiService {
    pub(super) fn of(object: &Value) -> Option<Self> {
        let text = |field: &str| object["spec"][field].as_str().unwrap_or_default().to_owned();
        let service = object["spec"]["service"].clone();
        (object.qualified_kind() == "APIService.apiregistration.k8s.io" && service.is_object()).then(|| Self {
            name: object.name().to_owned(),
            group: text("group"),
            version: text("version"),
            service,
        })
    }

    /// What the API server asks for in its handshake.
    pub(crate) fn server_name(&self) -> String {
        let [name, namespace] = ["name", "namespace"].map(|field| self.service[field].as_str().unwrap_or_default());
        format!("{name}.{namespace}.svc")
    }

    pub(super) fn is_behind(&self, object: &Value) -> bool {
        object.qualified_kind() == "Service"
            && self.service["name"] == object.name()
            && self.service["namespace"] == object.namespace().unwrap_or("default")
    }

    pub(super) fn service_leading_to(&self, host: &str) -> Value {
        let metadata = json!({"name": self.service["name"], "namespace": self.service["namespace"]});
        json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata,
            "spec": {"type": "ExternalName", "externalName": host}})
    }

    /// Waits until its kinds can be used. Gives the API server's reason if they cannot.
    pub(crate) async fn await_served(&self, api: &Api, limit: Duration) -> Result<Result<(), String>, ApiError> {
        let path = format!("/apis/apiregistration.k8s.io/v1/apiservices/{}", self.name);
        let is_served = || async {
            let root = api.send(Call::get(format!("/apis/{}/{}", self.group, self.version))).await?;
            if root.accepted() && api.has_discovered(&self.group, &self.version).await? {
                api.discover().await?;
                return Ok(Some(()));
            }
            let annotations = json!({RECHECK: jiff::Timestamp::now().to_string()});
            api.call(Call::merge(&path, &json!({"metadata": {"annotations": annotations}}))).await.map(|_| None)
        };
        if poll(limit, is_served).await?.is_some() {
            return Ok(Ok(()));
        }
        let stored = api.call(Call::get(&path)).await?;
        Ok(Err(stored["status"]["conditions"][0]["message"].as_str().unwrap_or_default().to_owned()))
    }
}

/// An extension server reads from this how to recognise the API server, and gives up if it is not there yet.
pub(crate) async fn await_authentication(api: &Api) -> Result<(), ApiError> {
    api.await_ready().await?;
    let path = "/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication";
    poll(super::IN_FORCE, || api.call_if_found(Call::get(path))).await.map(drop)
}
