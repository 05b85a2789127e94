//! Undoes what was done outside the scenarios' namespaces, while no scenario runs.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Value, json};

use super::namespace::Contents;
use super::{Rig, StartError};
use crate::api::{ApiError, Call, MANAGER, Object, poll};
use crate::baseline::{Difference, METADATA, Since, delete_events};
use crate::install::{InstallError, Proof, is_crd};
use crate::ledger::{Budget, ScopeOptions};

/// Each round can uncover one more level of dependants.
const ROUNDS: usize = 4;
/// How long a controller has to take its finalizers off.
const RELEASE: Duration = Duration::from_secs(3);

#[derive(Debug, thiserror::Error)]
pub(crate) enum RestoreError {
    #[error("{0}")]
    Stays(Box<Difference>),
    #[error(transparent)]
    Failed(Box<StartError>),
}

/// Deleting it deletes other objects, so it goes after them.
pub(crate) fn is_container(object: &Value) -> bool {
    is_crd(object) || object.kind() == "Namespace"
}

impl Rig {
    /// Tries that beside the running controllers. If they fight it, they are stopped, and [`Self::configure`] starts them.
    pub(super) async fn restore(&self, since: Since) -> Result<(), RestoreError> {
        let running = self.controllers().and_then(|controllers| controllers.running());
        match (self.restore_in_rounds(since, running.is_some()).await, self.controllers()) {
            (Err(error), Some(controllers)) if running.is_some() => {
                tracing::debug!(%error, "stopping the controllers to restore the cluster");
                controllers.stop().await;
                self.restore_in_rounds(since, false).await
            }
            (restored, _) => restored,
        }
    }

    async fn restore_in_rounds(&self, since: Since, is_live: bool) -> Result<(), RestoreError> {
        let failed = |error: StartError| RestoreError::Failed(error.into());
        for round in 0.. {
            let differences = self.ledger.baseline.differences(since, |one| self.leaves_alone(one)).await;
            let mut differences = differences.map_err(|error| failed(error.into()))?;
            match differences.len() {
                0 => break,
                _ if round == ROUNDS => return Err(RestoreError::Stays(differences.swap_remove(0).into())),
                _ => tracing::debug!(first = %differences[0], count = differences.len(), "restoring"),
            }
            let patience = self.blueprint.target.timeout.max(RELEASE);
            let scope = self.ledger.open(ScopeOptions { namespaces: Vec::new(), alone: true, patience });
            self.undo(&differences, if is_live { RELEASE } else { Duration::ZERO }).await.map_err(failed)?;
            scope.caused();
            // What the controller does wrong about this is no scenario's failure. The next round shows what it left.
            let _ = scope.settle(&mut Budget::new(patience)).await;
        }
        Ok(())
    }

    /// On a cluster that is not ours, someone may rely on a change to an object that the run did not create.
    fn leaves_alone(&self, Difference { key, before, .. }: &Difference) -> bool {
        let is_in_ours = self.blueprint.target.namespace.as_ref().is_some_and(|(name, _)| *name == key.namespace);
        let is_foreign = |object: &Value| {
            !self.cluster.is_throwaway() && !is_in_ours && !self.installer.has_created_namesake(object)
        };
        self.ledger.ignores_changes_to(key) || before.as_ref().is_some_and(is_foreign)
    }

    async fn undo(&self, differences: &[Difference], patience: Duration) -> Result<(), StartError> {
        let objects = || differences.iter().filter_map(|one| one.before.as_ref().or(one.now.as_ref()));
        let added = differences.iter().filter(|one| one.before.is_none()).filter_map(|one| one.now.as_ref());
        // Admission rules could forbid the rest.
        let (rules, added): (Vec<_>, Vec<_>) =
            added.partition(|object| object.group() == "admissionregistration.k8s.io");
        self.discard(&rules, patience).await?;
        self.installer.prove(rules.into_iter().filter_map(Proof::of).collect()).await?;

        let mut changed: Vec<_> = differences.iter().filter_map(|one| Some((one.before.as_ref()?, &one.now))).collect();
        changed.sort_by_key(|(before, _)| (!is_container(before), !before.owners().is_empty()));
        for (before, now) in changed {
            if let Some(going) = now.as_ref().filter(|now| now.is_terminating()) {
                self.discard(&[going], patience).await?;
            }
            self.put_back(before.clone()).await?;
        }
        let (containers, contents): (Vec<_>, Vec<_>) = added.into_iter().partition(|object| is_container(object));
        self.discard(&contents, patience).await?;
        self.discard(&containers, patience).await?;
        self.installer.prove(objects().filter_map(Proof::of).collect()).await?;
        if objects().any(is_crd) {
            self.schemas.forget().await;
            self.kinds_changed().await?;
        }
        Ok(())
    }

    /// Deletes the objects, and takes off the finalizers that are still on after `patience`.
    async fn discard(&self, objects: &[&Value], patience: Duration) -> Result<(), StartError> {
        let discard = async |object: &Value| {
            self.api.remove(object).await?;
            if object.kind() == "Namespace" {
                self.force_namespace(object.name(), Contents::Unknown, patience).await?;
            }
            let get = Call::get(self.api.path_of(object).await?);
            let left = || async {
                self.api.call_if_found(get.clone()).await.map(|now| now.filter(|now| now.uid() == object.uid()))
            };
            if is_crd(object) {
                self.installer.await_removal(object).await?;
            } else if poll(patience, || async { left().await.map(|left| left.is_none().then_some(())) })
                .await?
                .is_none()
                && let Some(held) = left().await?
            {
                self.api.release(&held, |_| true).await?;
            }
            Ok::<_, StartError>(())
        };
        for object in objects {
            discard(object).await?;
        }
        Ok(())
    }

    /// Makes an object as it was. Tells whether it had to be created.
    pub(crate) async fn put_back(&self, mut original: Value) -> Result<(Value, bool), InstallError> {
        let (resource, path) = (self.api.resource_of(&original).await?, self.api.path_of(&original).await?);
        let mut current = self.api.call_if_found(Call::get(&path)).await?;
        if let Some(now) = current.as_ref().filter(|now| !is_crd(now)) {
            original["metadata"]["uid"] = now.uid().into();
            original["metadata"]["resourceVersion"] = now["metadata"]["resourceVersion"].clone();
            // What has become immutable can only be replaced.
            if self.api.send(Call::put(&path, &original).query("dryRun", "All")).await?.code == 422 {
                self.api.remove(now).await?;
                current = None;
            }
        }
        let published = match current.as_ref().filter(|object| is_crd(object)) {
            Some(crd) => self.installer.published_schema(crd).await?,
            None => Vec::new(),
        };
        for field in ["uid", "resourceVersion"] {
            original["metadata"][field] =
                current.as_ref().map_or(Value::Null, |current| current["metadata"][field].clone());
        }
        let call = match current {
            Some(_) => Call::put(&path, &original),
            None => Call::post(resource.path(original.namespace(), None), &original),
        };
        let mut restored = self.api.call(call.query("fieldManager", MANAGER)).await?;
        self.installer.note_replacement(&restored);
        if is_crd(&restored) {
            self.bring_into_force(&restored, current.as_ref().map(|old| (old, &published[..]))).await?;
        } else if resource.has_subresource("status")
            && original.get("status").is_some()
            && restored["status"] != original["status"]
        {
            restored["status"] = original.get_mut("status").map_or(json!({}), Value::take);
            self.api.call(Call::put(format!("{path}/status"), &restored)).await?;
        }
        Ok((restored, current.is_none()))
    }

    /// `replaces` is the CRD as it was, with the schema that was published for it.
    pub(crate) async fn bring_into_force(
        &self,
        crd: &Value,
        replaces: Option<(&Value, &[Value])>,
    ) -> Result<(), InstallError> {
        self.installer.establish(&[crd]).await?;
        self.schemas.forget().await;
        match replaces {
            Some((old, published)) => self.installer.await_schema(old, crd, published).await,
            None => Ok(()),
        }
    }

    /// Deletes every Event, for a test that can look at them by itself. Steps just leave out the older ones.
    pub(crate) async fn sweep_events(&self) -> Result<(), ApiError> {
        if self.cluster.is_throwaway() {
            let events = self.api.call(Call::get("/api/v1/events").header("accept", METADATA)).await?;
            self.delete_events(events["items"].items().iter().filter_map(Object::namespace).collect()).await?;
        }
        Ok(())
    }

    /// Of a cluster that is not ours, only the target's namespace is the run's.
    pub(super) async fn delete_events(&self, mut namespaces: BTreeSet<&str>) -> Result<(), ApiError> {
        let fixed = self.blueprint.target.namespace.as_ref().map(|(name, _)| name.as_str());
        namespaces.retain(|name| self.cluster.is_throwaway() || Some(*name) == fixed);
        delete_events(&self.api, namespaces.into_iter().map(str::to_owned).collect()).await
    }
}
