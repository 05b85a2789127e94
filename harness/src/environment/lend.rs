//! Lends the cluster to a program that installs and runs an operator by itself, such as an envtest suite.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Contents, Rig, StartError};
use crate::api::{Call, Object, crd_path};
use crate::install::is_crd;

const NAMESPACE_PATIENCE: Duration = Duration::from_secs(10);
const DISCOVERY_PATIENCE: Duration = Duration::from_secs(5);

impl Rig {
    /// Removes what the target installed, with the controller stopped. The environment is of no more use to scenarios.
    pub(crate) async fn vacate(&self) -> Result<(), StartError> {
        let is_ours = |object: &&Value| object.kind() != "Namespace" || !is_built_in(object.name());
        let mut installed: Vec<_> = self.blueprint.bundle.objects().filter(is_ours).cloned().collect();
        // An object can be found only while its kind exists, and refused while its webhooks do.
        installed.sort_by_key(|object| (object.group() != "admissionregistration.k8s.io", is_crd(object)));
        for object in &mut installed {
            object["metadata"]["namespace"] = object.namespace().unwrap_or("default").into();
            self.api.remove(object).await?;
        }
        for object in &installed {
            if is_crd(object) {
                self.installer.await_removal(object).await?;
            } else if object.kind() == "Namespace" {
                self.remove_namespace(object.name(), Contents::Unknown, NAMESPACE_PATIENCE).await?;
            }
        }
        // A collector that is still waiting to list a kind that has gone collects nothing.
        Ok(self.cluster.kinds_changed().await?)
    }

    /// Looks after the cluster while the program runs. Resolves, with the reason, only if it breaks.
    pub(crate) async fn serve_guest(&self) -> String {
        tokio::select! {
            biased;
            death = self.cluster.died() => death.to_string(),
            error = self.follow_crds() => error.to_string(),
        }
    }

    /// Makes each CRD that appears usable at once, and has its objects' garbage collected. Ends only by an error.
    async fn follow_crds(&self) -> StartError {
        let (all, mut known) = (crd_path("").trim_end_matches('/').to_owned(), BTreeSet::new());
        let follow = async {
            loop {
                let list = self.api.call(Call::get(&all)).await?;
                let served: Vec<_> = list["items"].items().iter().filter(|crd| is_established(crd)).collect();
                let now: BTreeSet<_> = served.iter().map(|crd| crd.uid().to_owned()).collect();
                if now == known {
                    // An ended or expired watch is as good a reason to list again as a change.
                    let _ = self.api.watch(Call::get(&all), list.revision()).await?.next().await;
                    continue;
                }
                let typed = |crd: &Value| {
                    json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
                        "metadata": {"name": crd.name()}, "spec": crd["spec"]})
                };
                let new: Vec<_> = served.into_iter().filter(|crd| !known.contains(crd.uid())).map(typed).collect();
                // The program may have changed or deleted one meanwhile, and the next list shows that.
                let _ = tokio::time::timeout(DISCOVERY_PATIENCE, self.installer.establish(&Vec::from_iter(&new))).await;
                self.cluster.kinds_changed().await?;
                known = now;
            }
        };
        let Err(error): Result<std::convert::Infallible, StartError> = follow.await;
        error
    }
}

fn is_built_in(namespace: &str) -> bool {
    namespace == "default" || namespace.starts_with("kube-")
}

fn is_established(crd: &Value) -> bool {
    crd["status"]["conditions"].items().iter().any(|one| one["type"] == "Established" && one["status"] == "True")
}
