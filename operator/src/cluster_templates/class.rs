//! Makes a class an owner of its templates, and says when Clusters may use it.

use std::sync::Arc;

use kube::ResourceExt;
use serde_json::json;

use super::{ProviderKind, providers::Providers, types::ClusterClassSpec};
use crate::{
    error::{Error, Result},
    runtime::{Cache, Condition, Object, ObjectExt, Reconciler},
};

const VARIABLES_READY: &str = "VariablesReady";
const REFERENCES: &str = "RefVersionsUpToDate";

pub(super) fn is_reconciled(class: &Object) -> bool {
    class.data["status"]["observedGeneration"].as_i64() == class.metadata.generation
        && Condition::find(class, VARIABLES_READY).is_some_and(|condition| condition.status == "True")
}

pub(super) struct Classes {
    pub classes: Arc<Cache>,
    pub providers: Providers,
}

impl Reconciler for Classes {
    fn subjects(&self) -> &Cache {
        &self.classes
    }

    fn inputs(&self) -> Vec<&Cache> {
        self.providers.caches(&[ProviderKind::Source, ProviderKind::Copied])
    }

    async fn reconcile(&self, class: Arc<Object>) -> Result<()> {
        if class.is_deleting() {
            return Ok(());
        }
        let (references, observed) = match self.own_templates(&class).await {
            Ok(()) => (Condition::new(REFERENCES, "True", REFERENCES, ""), class.metadata.generation),
            Err(Error::Blocked(cause)) => (
                Condition::new(REFERENCES, "Unknown", "InternalError", cause),
                class.data["status"]["observedGeneration"].as_i64(),
            ),
            Err(error) => return Err(error),
        };
        let variables = Condition::new(VARIABLES_READY, "True", VARIABLES_READY, "");
        let status = observed.map_or(json!({}), |generation| json!({"observedGeneration": generation}));
        self.classes.set_status(&class, vec![variables, references], status).await
    }
}

impl Classes {
    async fn own_templates(&self, class: &Object) -> Result<()> {
        for reference in class.spec::<ClusterClassSpec>()?.templates() {
            let (cache, template) = self.providers.template(class.ns(), reference)?;
            if !template.is_owned_by(class) {
                let mut owners = template.owner_references().to_vec();
                owners.push(self.classes.plain_owner(class));
                // Classes that share a template reach it in any order.
                owners.sort_by(|left, right| left.name.cmp(&right.name));
                cache.merge(&template, json!({"metadata": {"ownerReferences": owners}})).await?;
            }
        }
        Ok(())
    }
}
