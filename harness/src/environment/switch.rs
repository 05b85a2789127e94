//! Puts another build of the operator, with its manifests, in the place of the one that runs.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::{Blueprint, Rig, StartError};
use crate::api::{Call, Object, crd_path, poll};
use crate::controller::{Build, Settings};
use crate::install::{Bundle, InstallError, Proof, is_crd};
use crate::target::{LaunchValues, Target};
use crate::yaml::{InputError, Manifest};

/// How long the rules of an aggregated role take to be filled in, on a busy machine.
const AGGREGATION: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct OtherBuilds {
    /// By target file, each with its controllers' executables.
    built: HashMap<PathBuf, (Arc<Blueprint>, Vec<Option<PathBuf>>)>,
    installed: Option<Arc<Blueprint>>,
}

fn is_namesake(one: &Value, other: &Value) -> bool {
    (one.group(), one.title(), one.namespace()) == (other.group(), other.title(), other.namespace())
}

impl Rig {
    /// Leaves the controllers stopped. `settings` are those that the scenario gives.
    pub(crate) async fn switch_build(&self, to: Option<&Path>, settings: &Settings) -> Result<(), StartError> {
        let (Some(controllers), mut others) = (self.controllers(), self.other_builds.lock().await) else {
            return Ok(());
        };
        if let Some(file) = to.filter(|file| !others.built.contains_key(*file)) {
            let target = Target::load(file)?;
            let blueprint = Arc::new(Blueprint { bundle: Bundle::load(&target)?, target });
            others.built.insert(file.to_owned(), (Arc::clone(&blueprint), blueprint.build().await?));
        }
        let other = to.and_then(|file| others.built.get(file)).cloned();
        let old = std::mem::replace(&mut others.installed, other.as_ref().map(|(blueprint, _)| Arc::clone(blueprint)));
        let (old, new) =
            (old.as_ref().unwrap_or(&self.blueprint), others.installed.as_ref().unwrap_or(&self.blueprint));
        // With everything on record, the next scenario's restore installs the target's own manifests again.
        self.ledger.baseline.before_unseen_writes().await?;
        self.remove_crds_in_the_way(&new.bundle).await?;
        controllers.stop().await;
        let paths = self.replace_manifests(&old.bundle, &new.bundle).await?;
        for (index, controller) in controllers.iter().enumerate() {
            let Some((Blueprint { target, .. }, executables)) = other.as_ref().map(|(one, built)| (&**one, built))
            else {
                controller.use_own_build();
                continue;
            };
            let (spec, mut own) = (&target.controllers[index], target.settings.clone());
            own.extend(
                settings
                    .iter()
                    .filter(|(name, _)| target.settings.contains_key(*name))
                    .map(|(a, b)| (a.clone(), b.clone())),
            );
            controller.use_build(Build {
                spec: spec.clone(),
                dir: target.dir_of(spec).to_owned(),
                values: LaunchValues { build_executable: executables[index].clone(), ..LaunchValues::default() },
                settings: Some(own),
                webhook_paths: paths.iter().filter(|(one, _)| *one == index).map(|(_, path)| path.clone()).collect(),
            })?;
        }
        Ok(())
    }

    /// Stops controllers that run another build. Its manifests are undone with all else that a scenario left.
    pub(crate) async fn return_to_own_build(&self) {
        if let Some((controllers, _)) = self.controllers().zip(self.other_builds.lock().await.installed.take()) {
            controllers.stop().await;
            controllers.iter().for_each(|controller| controller.use_own_build());
        }
    }

    /// The files of the other builds may have changed since the last run.
    pub(crate) async fn forget_other_builds(&self) {
        self.return_to_own_build().await;
        self.other_builds.lock().await.built.clear();
    }

    /// The server does not let a CRD drop a version that it has ever stored. One with no objects can be made anew.
    async fn remove_crds_in_the_way(&self, new: &Bundle) -> Result<(), StartError> {
        for crd in new.objects().filter(|object| is_crd(object)) {
            let Some(live) = self.api.call_if_found(Call::get(crd_path(crd.name()))).await? else { continue };
            let is_kept = |stored: &Value| crd["spec"]["versions"].items().iter().any(|one| one["name"] == *stored);
            if live["status"]["storedVersions"].items().iter().all(is_kept) {
                continue;
            }
            let resource = self.api.resource_by_id(crd.name()).await?;
            if self.api.list(&resource, Call::get(resource.path(None, None))).await?.0.is_empty() {
                self.api.remove(&live).await?;
                self.installer.await_removal(&live).await?;
            }
        }
        Ok(())
    }

    /// As Helm does, this removes what only the old build has, but for CRDs and namespaces. Gives the webhooks' paths.
    async fn replace_manifests(&self, old: &Bundle, new: &Bundle) -> Result<Vec<(usize, String)>, StartError> {
        let (mut paths, mut proofs, mut has_new_kinds) = (Vec::new(), BTreeSet::new(), false);
        let mut manifests: Vec<_> = new.manifests.iter().collect();
        manifests.sort_by_key(|one| {
            (!is_crd(&one.object), one.object.kind() != "Namespace", Proof::of(&one.object).is_some())
        });
        for Manifest { object, location } in manifests {
            let failed = |error: &dyn std::fmt::Display| {
                InputError::at(location, format!("{} could not be installed: {error}", object.title()))
            };
            let mut wired = self.placed(object).await?;
            paths.extend(self.installer.wire(&mut wired).map_err(|error| failed(&error))?);
            if old.objects().all(|other| other != object) {
                let (_, is_new) = self.put_back(wired).await.map_err(|error| failed(&error))?;
                has_new_kinds |= is_new && is_crd(object);
                proofs.extend(Proof::of(object));
            }
        }
        for object in old.objects().filter(|object| !super::is_container(object)) {
            if !new.objects().any(|other| is_namesake(other, object)) {
                self.api.remove(&self.placed(object).await?).await?;
                proofs.extend(Proof::of(object));
            }
        }
        for role in new.objects().filter(|object| object["aggregationRule"].is_object()) {
            let get = Call::get(self.api.path_of(role).await?);
            poll(AGGREGATION, || async {
                self.api.call(get.clone()).await.map(|live| live["rules"].as_array().map(drop))
            })
            .await?;
        }
        self.installer.prove(proofs).await?;
        if has_new_kinds {
            self.kinds_changed().await?;
        }
        Ok(paths)
    }

    /// The object in the namespace in which it is installed.
    async fn placed(&self, object: &Value) -> Result<Value, InstallError> {
        let (mut placed, is_namespaced) = (object.clone(), self.api.resource_of(object).await?.namespaced);
        placed["metadata"]["namespace"] = is_namespaced.then(|| object.namespace().unwrap_or("default")).into();
        Ok(placed)
    }
}
