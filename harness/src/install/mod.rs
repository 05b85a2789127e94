//! Installs the target's manifests in a working order, and proves them in force.

mod api_service;
mod canary;
mod cert_manager;
mod crd;
mod olm;
mod rbac;
mod sources;
mod tools;
mod wiring;

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use futures::future::try_join_all;
use serde_json::{Value, json};

pub(crate) use api_service::{ApiService, RECHECK, await_authentication};
pub(crate) use canary::Proof;
pub(crate) use crd::is_crd;
pub(crate) use rbac::RoleReport;
pub(crate) use sources::Bundle;
pub(crate) use tools::{Chart, kustomize};
pub(crate) use wiring::{client_configs, server_of};

use crate::api::{Api, ApiError, Call, MANAGER, Object};
use crate::tap::WebhookRoute;
use crate::yaml::Manifest;

const ADMISSION: &str = "admissionregistration.k8s.io";
const RBAC: &str = "rbac.authorization.k8s.io";
/// How long anything may take to come into force, on a busy machine.
const IN_FORCE: Duration = Duration::from_secs(30);
/// On every namespace of a run, with the run's prefix as its value.
pub(crate) const RUN_LABEL: &str = "towtank-run";

#[derive(Debug, thiserror::Error)]
pub(crate) enum InstallError {
    #[error("{location}: {object} could not be installed: {cause}")]
    Manifest { location: String, object: String, cause: String },
    #[error("the API server did not start to use the installed {what}: {why}")]
    NotInForce { what: &'static str, why: canary::CanaryError },
    #[error("garbage collection does not work in this cluster: an object whose owner is gone was never deleted")]
    NoGarbageCollection,
    #[error("the CRD {name} is not served: {why}")]
    CrdNotServed { name: String, why: String },
    #[error("the CRD {0} was deleted but is still there")]
    CrdNotRemoved(String),
    #[error("the target's `namespace`, {0}, was in the cluster before this run, so no scenario may run in it")]
    SharedNamespace(String),
    #[error(transparent)]
    Api(#[from] ApiError),
}

impl InstallError {
    fn about(manifest: &Manifest, cause: impl ToString) -> Self {
        Self::Manifest {
            location: manifest.location.to_string(),
            object: manifest.object.title(),
            cause: cause.to_string(),
        }
    }
}

pub(crate) struct Installer {
    api: Api,
    route: WebhookRoute,
    /// Starts the name of everything that the harness makes for itself.
    prefix: String,
    /// For each controller of ours, the Services whose webhooks it serves.
    services: Vec<Vec<String>>,
    /// Whether the cluster is ours alone.
    throwaway: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    created: Vec<Value>,
    webhook_paths: BTreeSet<(usize, String)>,
    /// The groups that our controllers serve as extension servers.
    aggregated: BTreeSet<String>,
    notes: Vec<String>,
    canaries: usize,
}

impl Installer {
    pub(crate) fn new(
        api: Api,
        route: WebhookRoute,
        prefix: &str,
        services: Vec<Vec<String>>,
        throwaway: bool,
    ) -> Self {
        Self { api, route, prefix: prefix.to_owned(), services, throwaway, state: Mutex::default() }
    }

    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The paths on a controller's webhook port that the API server will call.
    pub(crate) fn webhook_paths(&self, controller: usize) -> BTreeSet<String> {
        self.state().webhook_paths.iter().filter(|(one, _)| *one == controller).map(|(_, path)| path.clone()).collect()
    }

    pub(crate) fn take_notes(&self) -> Vec<String> {
        std::mem::take(&mut self.state().notes)
    }

    /// The value of [`RUN_LABEL`].
    fn run_id(&self) -> &str {
        self.prefix.trim_end_matches('-')
    }

    fn own_namespace(&self) -> String {
        format!("{}harness", self.prefix)
    }

    pub(crate) async fn create_namespace(&self, name: &str) -> Result<Value, ApiError> {
        let metadata = json!({"name": name, "labels": {RUN_LABEL: self.run_id()}});
        self.create(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})).await
    }

    /// Creates an object, and on a cluster that is not ours remembers to delete it.
    async fn create(&self, object: &Value) -> Result<Value, ApiError> {
        let resource = self.api.resource_of(object).await?;
        let call = Call::post(resource.path(object.namespace(), None), object).query("fieldManager", MANAGER);
        let created = self.api.call(call.query("fieldValidation", "Strict").metadata_only()).await?;
        let created =
            json!({"apiVersion": object["apiVersion"], "kind": object["kind"], "metadata": created["metadata"]});
        if !self.throwaway {
            self.state().created.push(created.clone());
        }
        Ok(created)
    }

    /// Whether the run made this object on a cluster that is not ours.
    pub(crate) fn has_created(&self, object: &Value) -> bool {
        self.state().created.iter().any(|created| created.uid() == object.uid())
    }

    /// Like `has_created`, also for an object that has since been deleted and put back.
    pub(crate) fn has_created_namesake(&self, object: &Value) -> bool {
        self.state().created.iter().any(|created| is_namesake(created, object))
    }

    /// An object that the run made has been deleted and made again.
    pub(crate) fn note_replacement(&self, object: &Value) {
        self.state()
            .created
            .iter_mut()
            .filter(|created| is_namesake(created, object))
            .for_each(|created| created["metadata"]["uid"] = object.uid().into());
    }

    /// Installs one manifest, and tells whether the cluster's copy is ours.
    async fn put(&self, manifest: &Manifest) -> Result<bool, InstallError> {
        let fail = |cause: ApiError| InstallError::about(manifest, cause);
        let mut object = manifest.object.clone();
        let paths = self.wire(&mut object).map_err(|cause| InstallError::about(manifest, cause))?;
        let namespaced = self.api.resource_of(&object).await.map_err(fail)?.namespaced;
        object["metadata"]["namespace"] = namespaced.then(|| object.namespace().unwrap_or("default")).into();
        if !self.throwaway && object.kind().ends_with("WebhookConfiguration") && !paths.is_empty() {
            // Beside the configuration of an operator that is deployed there, not in its place.
            object["metadata"]["name"] = format!("{}{}", self.prefix, object.name()).into();
        }
        match self.create(&object).await {
            Ok(_) => {}
            Err(error) if error.code() != Some(409) => return Err(fail(error)),
            Err(_) if self.throwaway => drop(self.api.apply(&object).await.map_err(fail)?),
            Err(_) => {
                self.state().notes.push(format!("{} is already in the cluster and is left as it is", object.title()));
                return Ok(false);
            }
        }
        self.state().webhook_paths.extend(paths);
        Ok(true)
    }

    async fn put_all(&self, manifests: impl Iterator<Item = &Manifest>) -> Result<Vec<bool>, InstallError> {
        try_join_all(manifests.map(|manifest| self.put(manifest))).await
    }

    /// Installs the CRDs and waits until they are served. Tells whether any of them is new.
    pub(crate) async fn install_kinds(&self, bundle: &Bundle) -> Result<bool, InstallError> {
        self.api.discover().await?;
        let crds: Vec<_> = bundle.manifests.iter().filter(|manifest| is_crd(&manifest.object)).collect();
        let ours = self.put_all(crds.iter().copied()).await?;
        let ours: Vec<_> = crds.iter().zip(ours).filter(|(_, ours)| *ours).map(|(crd, _)| &crd.object).collect();
        self.establish(&ours).await?;
        Ok(!ours.is_empty())
    }

    /// Installs everything else: namespaces, then ordinary objects, then what judges requests.
    pub(crate) async fn install_objects(&self, bundle: &Bundle) -> Result<(), InstallError> {
        let stage = |object: &Value| match (object.group(), object.kind()) {
            _ if is_crd(object) => None,
            ("", "Namespace") => Some(0),
            ("", "ServiceAccount") | (RBAC, _) => Some(1),
            (ADMISSION | "apiregistration.k8s.io", _) => Some(3),
            _ => Some(2),
        };
        self.create_namespace(&self.own_namespace()).await?;
        self.await_system_namespaces(bundle).await?;
        let mut manifests: Vec<_> =
            bundle.manifests.iter().filter(|one| stage(&one.object).is_some()).cloned().collect();
        for manifest @ Manifest { object, location } in bundle.manifests.iter().filter(|_| !self.services.is_empty()) {
            let Some(api) = ApiService::of(object) else { continue };
            server_of(&api.service, &self.services).map_err(|cause| InstallError::about(manifest, cause))?;
            manifests.retain(|manifest| !api.is_behind(&manifest.object));
            manifests.push(Manifest { object: api.service_leading_to(&self.route.host), location: location.clone() });
            self.state().aggregated.insert(api.group);
        }
        for now in 0..=3 {
            self.put_all(manifests.iter().filter(|manifest| stage(&manifest.object) == Some(now))).await?;
        }
        Ok(())
    }

    /// Marks the namespace that every scenario runs in as the run's, which only one that the run made can be.
    pub(crate) async fn claim_namespace(&self, name: &str) -> Result<(), InstallError> {
        let path = format!("/api/v1/namespaces/{name}");
        if self.throwaway {
            return Ok(self.api.await_ready().await?);
        }
        if !self.has_created(&self.api.call(Call::get(&path)).await?) {
            return Err(InstallError::SharedNamespace(name.to_owned()));
        }
        let labels = json!({RUN_LABEL: self.run_id()});
        Ok(self.api.call(Call::merge(path, &json!({"metadata": {"labels": labels}}))).await.map(drop)?)
    }

    /// A server that has only just started may not have made `default` and `kube-system` yet.
    async fn await_system_namespaces(&self, bundle: &Bundle) -> Result<(), InstallError> {
        let used = bundle.manifests.iter().filter_map(|manifest| {
            let namespaced =
                self.api.known_kinds().typed(manifest.object.api_version(), manifest.object.kind()).ok()?.namespaced;
            namespaced.then(|| manifest.object.namespace().unwrap_or("default"))
        });
        let system = used.filter(|namespace| matches!(*namespace, "default" | "kube-system" | "kube-public"));
        for namespace in system.collect::<BTreeSet<_>>() {
            let path = format!("/api/v1/namespaces/{namespace}");
            crate::api::poll(IN_FORCE, || self.api.call_if_found(Call::get(&path))).await?;
        }
        Ok(())
    }

    /// Deletes what was created on a cluster that is not ours, latest first. Gives what it could not.
    pub(crate) async fn uninstall(&self, also: Vec<Value>) -> Vec<String> {
        let mut created = std::mem::take(&mut self.state().created);
        created.extend(also);
        // Webhooks go first: with the controller gone they would refuse the other deletions.
        created.sort_by_key(|object| object.group() == ADMISSION);
        let mut left = Vec::new();
        for object in created.iter().rev() {
            if let Err(error) = self.api.remove(object).await {
                left.push(format!("{} could not be deleted: {error}", object.title()));
            }
        }
        // A run that follows at once must not find CRDs that are still going.
        for crd in created.iter().filter(|object| is_crd(object)) {
            if let Err(error) = self.await_removal(crd).await {
                left.push(error.to_string());
            }
        }
        left
    }
}

fn new_object(api_version: &str, kind: &str, name: &str, mut fields: Value) -> Value {
    (fields["apiVersion"], fields["kind"]) = (api_version.into(), kind.into());
    fields["metadata"]["name"] = name.into();
    fields
}

fn is_namesake(one: &Value, other: &Value) -> bool {
    one.title() == other.title() && one.namespace() == other.namespace()
}
