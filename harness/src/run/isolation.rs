//! Tells from a scenario's steps whether it reaches beyond its own namespaces.

use super::Job;
use crate::api::{Kinds, Object, Resource};
use crate::chainsaw::{Start, Task};
use crate::environment::Rig;
use crate::scenario::{Action, OUTLINE_NAMESPACE, OWN_ALIAS, Operation, Patch, Scenario, Selector, Subject};

pub(crate) fn runs_alone(job: &Job, rig: &Rig) -> bool {
    job.serial
        || rig.blueprint.target.namespace.is_some()
        || rig.blueprint.target.services.iter().any(|service| service.process().is_some())
        || reaches_outside(&job.scenario, &rig.api.known_kinds(), rig.ledger.baseline.are_namespaces_listed())
}

/// A controller that `lists_namespaces` may pick one by its name or its labels, and give it what another scenario has made.
fn reaches_outside(scenario: &Scenario, kinds: &Kinds, lists_namespaces: bool) -> bool {
    if lists_namespaces && !scenario.namespaces.is_empty() {
        return true;
    }
    let is_own = |namespace: &str| {
        [OUTLINE_NAMESPACE, OWN_ALIAS].contains(&namespace)
            || scenario.namespaces.iter().any(|alias| alias == namespace)
    };
    let is_outside = |resource: &Resource, namespace: Option<&str>, name: &str, writes: bool| match &*resource.id() {
        _ if resource.namespaced => !namespace.is_none_or(is_own) || resource.is_review(),
        "namespaces" if is_own(name) => writes && lists_namespaces,
        _ => writes || !name.contains(OUTLINE_NAMESPACE),
    };
    // A step with an unknown kind fails, unless the CRD is written first, which is outside itself.
    let selects_outside = |selector: &Selector, writes| {
        let (namespace, name) = (selector.namespace.as_deref(), selector.name.as_deref().unwrap_or_default());
        kinds.named(&selector.kind).is_ok_and(|resource| is_outside(&resource, namespace, name, writes))
    };
    let stores_outside = |object: &serde_json::Value| {
        let receiver = kinds.receiving(object, None);
        (lists_namespaces && selects_namespaces(object))
            || receiver.is_ok_and(|(resource, _)| is_outside(&resource, object.namespace(), object.name(), true))
    };
    scenario.steps.iter().any(|step| match &step.outline().action {
        Action::Write(write) => match &write.operation {
            Operation::Apply { objects, .. } | Operation::Create { objects, .. } => {
                objects.iter().any(|manifest| stores_outside(&manifest.object))
            }
            Operation::Patch { selector, patch: Patch::Merge(patch) | Patch::Json(patch), .. } => {
                selects_outside(selector, true) || (lists_namespaces && selects_namespaces(patch))
            }
            Operation::Delete { selector, .. } => selects_outside(selector, true),
        },
        Action::Chainsaw(operation) => {
            let is_named =
                |start: &Start| start.namespace.as_ref().is_some_and(|one| !one.name().is_empty() || lists_namespaces);
            let is_elsewhere = |object: &serde_json::Value| {
                let namespace = object.namespace().filter(|namespace| *namespace != "($namespace)");
                // The kind may be an expression.
                let resource = kinds.typed(object.api_version(), object.kind());
                (lists_namespaces && selects_namespaces(object))
                    || resource.map_or(true, |resource| is_outside(&resource, namespace, object.name(), true))
            };
            operation.reads_cluster
                || operation.task.resource().is_some_and(is_elsewhere)
                || matches!(&operation.task, Task::Test(start) if is_named(start))
        }
        Action::Simulate(selector, _) => selects_outside(selector, true),
        // Only a call into a Pod shows which scenario it is for.
        action => {
            action.subjects().iter().filter_map(Subject::objects).any(|selector| selects_outside(selector, false))
                || action.outputs().any(|output| output.calls().is_none())
                || action.calls().iter().any(|calls| !calls.are_into_pods())
        }
    })
}

/// Kubernetes' API conventions name a field that picks other namespaces so, as in `ruleNamespaceSelector`.
fn selects_namespaces(object: &serde_json::Value) -> bool {
    object.to_string().to_lowercase().contains("namespaceselector")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[rstest::rstest]
    #[case("absent: things", false)]
    #[case("absent: {kind: things, namespace: other}", false)]
    #[case("absent: {kind: things, namespace: default}", true)]
    #[case("absent: {kind: things, namespace: '*'}", true)]
    #[case("absent: globals", true)]
    #[case("absent: {calls: pods/exec}", false)]
    #[case("absent: {calls: cloud}", true)]
    #[case("stub: {calls: cloud}, respond: 200", true)]
    #[case("fault: {calls: cloud}, respond: 500", true)]
    #[case("absent: {log: panic}", true)]
    #[case("expect: {metric: up}", true)]
    #[case("expect: global/a", true)]
    #[case("expect: 'global/of-${{ namespace }}'", false)]
    #[case("delete: 'global/of-${{ namespace }}'", true)]
    #[case("capture: global/a, path: spec, as: a", true)]
    #[case("snapshot: a, of: [things, globals]", true)]
    #[case("apply: {apiVersion: a.test/v1, kind: Thing, metadata: {name: a}}", false)]
    #[case("apply: {apiVersion: a.test/v1, kind: Thing, metadata: {name: a, namespace: ops}}", true)]
    fn what_reaches_outside(#[case] step: &str, #[case] is_outside: bool) {
        let crd = |kind: &str, scope: &str| {
            let names = json!({"kind": kind, "plural": format!("{}s", kind.to_lowercase())});
            json!({"spec": {"group": "a.test", "scope": scope, "names": names, "versions": [{"name": "v1", "served": true}]}})
        };
        let kinds = Kinds::of_crds([crd("Thing", "Namespaced"), crd("Global", "Cluster")].iter());
        let text = format!("namespaces: [other]\nsteps: [{{{step}}}]");
        let scenario = crate::scenario::load_text("a.yaml".as_ref(), "a", text).unwrap().remove(0);
        assert_eq!([false, true].map(|lists| reaches_outside(&scenario, &kinds, lists)), [is_outside, true]);
    }

    #[rstest::rstest]
    #[case("apply: {apiVersion: a.test/v1, kind: Thing, metadata: {name: a}, spec: {ruleNamespaceSelector: {}}}", true)]
    #[case("patch: thing/a, json: [{op: add, path: /spec/namespaceSelector, value: {}}]", true)]
    #[case("patch: thing/a, merge: {spec: {selector: {}}}", false)]
    fn an_object_may_select_other_namespaces(#[case] step: &str, #[case] does: bool) {
        let scenario = crate::scenario::load_text("a.yaml".as_ref(), "a", format!("steps: [{{{step}}}]")).unwrap();
        let kinds = Kinds::of_crds([].iter());
        assert_eq!([false, true].map(|lists| reaches_outside(&scenario[0], &kinds, lists)), [false, does]);
    }
}
