//! Waits for CRDs to be served, changed or gone.

use std::time::Duration;

use futures::future::{try_join, try_join_all};
use serde_json::{Value, json};

use super::{IN_FORCE, InstallError, Installer};
use crate::api::{ApiError, Call, Kinds, MANAGER, Object, crd_path, poll};

const NO_LABEL: &str = "towtank.test/none";

pub(crate) fn is_crd(object: &Value) -> bool {
    object.kind() == "CustomResourceDefinition" && object.group() == "apiextensions.k8s.io"
}

fn served_versions(crd: &Value) -> impl Iterator<Item = &Value> {
    crd["spec"]["versions"].items().iter().filter(|version| version["served"] == true)
}

/// Whether discovery shows exactly the versions that the CRD serves.
fn is_served(kinds: &Kinds, crd: &Value) -> bool {
    let found: Vec<_> = kinds.all().iter().filter(|resource| resource.id() == crd.name()).collect();
    let has_status = |version: &Value| version["subresources"]["status"].is_object();
    let shown = |version: &Value| {
        found.iter().any(|one| version["name"] == *one.version && one.has_subresource("status") == has_status(version))
    };
    found.len() == served_versions(crd).count() && served_versions(crd).all(shown)
}

impl Installer {
    /// Waits until objects of these kinds can be written.
    pub(crate) async fn establish(&self, crds: &[&Value]) -> Result<(), InstallError> {
        let all_served = || async {
            let kinds = self.api.discover().await?;
            Ok::<_, ApiError>(crds.iter().all(|crd| is_served(&kinds, crd)).then_some(()))
        };
        if poll(IN_FORCE, all_served).await?.is_none()
            && let Some(late) = crds.iter().find(|crd| !is_served(&self.api.known_kinds(), crd))
        {
            let stored = self.api.call(Call::get(crd_path(late.name()))).await?;
            let unmet = stored["status"]["conditions"].items().iter().filter(|condition| condition["status"] != "True");
            let why: Vec<_> = unmet.filter_map(|condition| condition["message"].as_str()).collect();
            return Err(InstallError::CrdNotServed { name: late.name().to_owned(), why: why.join("; ") });
        }
        try_join_all(crds.iter().map(|crd| try_join(self.backdate(crd), self.fill_watch_cache(crd)))).await?;
        Ok(())
    }

    /// The first request for a kind starts its watch cache, and is told to come back in a second. Without this,
    /// that request would be the garbage collector's or the controller's.
    async fn fill_watch_cache(&self, crd: &Value) -> Result<(), ApiError> {
        // It may serve no version.
        let Ok(resource) = self.api.resource_by_id(crd.name()).await else { return Ok(()) };
        let resource = self.api.stored_version(&resource).await?;
        let list = Call::get(resource.path(None, None)).query("resourceVersion", 0).query("labelSelector", NO_LABEL);
        let is_filled =
            || async { self.api.send_once(list.clone()).await.map(|reply| (reply.code != 429).then_some(())) };
        // It stays empty while the kind's objects need a conversion webhook that is not running.
        poll(Duration::from_secs(1), is_filled).await.map(drop)
    }

    /// The server holds back every create for 2 s while a CRD has been established for under 5 s.
    async fn backdate(&self, crd: &Value) -> Result<(), ApiError> {
        let established = json!({"type": "Established", "status": "True", "reason": "InitialNamesAccepted",
            "message": "the initial names have been accepted", "lastTransitionTime": "2020-01-01T00:00:00Z"});
        let status = json!({"apiVersion": crd["apiVersion"], "kind": crd["kind"], "metadata": {"name": crd.name()},
            "status": {"conditions": [established]}});
        self.api
            .call(Call::apply(format!("{}/status", crd_path(crd.name())), &status, MANAGER, true).metadata_only())
            .await
            .map(drop)
    }

    /// A value that changes when the server takes up a new schema for the CRD's group.
    pub(crate) async fn published_schema(&self, crd: &Value) -> Result<Vec<Value>, ApiError> {
        let index = self.api.call(Call::get("/openapi/v3")).await?;
        let group = crd["spec"]["group"].as_str().unwrap_or_default();
        let of = |version: &Value| {
            index["paths"][format!("apis/{group}/{}", version["name"].as_str().unwrap_or_default())].clone()
        };
        Ok(served_versions(crd).map(of).collect())
    }

    /// Waits until a rewritten CRD's schema has replaced the one that was `published` before.
    pub(crate) async fn await_schema(&self, old: &Value, new: &Value, published: &[Value]) -> Result<(), InstallError> {
        let schemas = |crd| served_versions(crd).map(|version| &version["schema"]).collect::<Vec<_>>();
        if schemas(old) != schemas(new) {
            let changed =
                || async { Ok::<_, ApiError>((self.published_schema(old).await? != published).then_some(())) };
            // Not every change shows in the published schema; by then the server has long had it.
            poll(IN_FORCE / 10, changed).await?;
        }
        Ok(())
    }

    pub(crate) async fn await_removal(&self, crd: &Value) -> Result<(), InstallError> {
        let gone = || async {
            let served = self.api.discover().await?.all().iter().any(|resource| resource.id() == crd.name());
            let stored = self.api.call_if_found(Call::get(crd_path(crd.name())).metadata_only()).await?;
            Ok::<_, ApiError>((!served && stored.is_none()).then_some(()))
        };
        poll(IN_FORCE, gone).await?.ok_or_else(|| InstallError::CrdNotRemoved(crd.name().to_owned()))
    }
}
