//! Tells from a scenario's steps whether it reaches beyond its own namespaces.

use crate::api::{Kinds, Object};
use crate::scenario::{Action, OUTLINE_NAMESPACE, OWN_ALIAS, Operation, Scenario};

pub(crate) fn writes_outside(scenario: &Scenario, kinds: &Kinds) -> bool {
    let is_own = |namespace: &str| {
        [OUTLINE_NAMESPACE, OWN_ALIAS].contains(&namespace)
            || scenario.namespaces.iter().any(|alias| alias == namespace)
    };
    let outside = |resource: Result<std::sync::Arc<crate::api::Resource>, crate::api::KindError>,
                   namespace: Option<&str>,
                   name: &str| match resource {
        Ok(resource) if resource.namespaced => !namespace.is_none_or(is_own),
        Ok(resource) => !(resource.id() == "namespaces" && is_own(name)),
        // The step fails, unless an earlier one writes the CRD, which is outside itself.
        Err(_) => false,
    };
    scenario.steps.iter().any(|step| match &step.outline().action {
        Action::Write(write) => match &write.operation {
            Operation::Apply { objects, .. } | Operation::Create { objects } => objects.iter().any(|manifest| {
                let object = &manifest.object;
                outside(kinds.typed(object.api_version(), object.kind()), object.namespace(), object.name())
            }),
            Operation::Patch { selector, .. } | Operation::Delete { selector, .. } => outside(
                kinds.named(&selector.kind),
                selector.namespace.as_deref(),
                selector.name.as_deref().unwrap_or_default(),
            ),
        },
        _ => false,
    })
}
