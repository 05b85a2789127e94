//! Which of a run's objects belong to its end state.

use serde_json::Value;

use super::Compared;
use crate::api::Object;
use crate::explore::names::Namespaces;
use crate::run::{Activity, TestResult};
use crate::scenario::Scenario;

/// A kind, and the namespace if it is not one of the scenario's.
pub(super) type Collection = (String, Option<String>);

/// What is in the scenario's namespaces at the end, and what the controller wrote outside them.
pub(super) fn left<'a>(scenario: &Scenario, run: &'a TestResult, compared: &Compared) -> Vec<(Collection, &'a Value)> {
    let namespaces = Namespaces::of(scenario, run);
    let place = |object: &'a Value| {
        let inside = is_inside(&namespaces, object);
        let written = || run.timeline.iter().any(|activity| activity.write && activity.name == object.name());
        let outside = object.namespace().filter(|_| !inside).map(|namespace| namespaces.referring(namespace));
        let is_lease = object.group() == "coordination.k8s.io";
        let is_made = || writes_to(run, object).any(|write| write.status == 201);
        let counts = if *compared == Compared::Made { is_made() } else { inside || written() };
        (!is_lease && counts).then(|| ((object.qualified_kind(), outside), object))
    };
    run.objects.iter().filter_map(place).collect()
}

pub(super) fn writes_to<'a>(run: &'a TestResult, object: &'a Value) -> impl Iterator<Item = &'a Activity> {
    let stem = object.kind().to_lowercase().trim_end_matches('y').to_owned();
    run.timeline.iter().filter(move |one| one.write && one.name == object.name() && one.resource.starts_with(&stem))
}

/// The name by which a step can select an object outside the scenario's namespaces, among others of its kind.
pub(super) fn outside_name(namespaces: &Namespaces, object: &Value) -> Option<String> {
    (!is_inside(namespaces, object) && object["metadata"]["generateName"].is_null())
        .then(|| namespaces.referring(object.name()))
}

fn is_inside(namespaces: &Namespaces, object: &Value) -> bool {
    object.namespace().is_some_and(|namespace| namespaces.alias(namespace).is_some())
}
