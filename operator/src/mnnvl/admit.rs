//! What admission fills in, refuses and warns of in a PodCliqueSet.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{GROUP_KEY, Legacy, OPT_OUT, Set, Settings, plan};
use crate::{
    admission::Verdict,
    defect::Defect,
    runtime::{Strings, is_dns_label},
};

const LEGACY_KEY: &str = "grove.io/auto-mnnvl";
const LONGEST_LABEL: usize = 63;

/// Works on JSON, because defaulting comes before the schema is checked.
pub(crate) fn with_defaults(mut set: Value) -> Value {
    if let Some(template) = set.pointer_mut("/spec/template").and_then(Value::as_object_mut) {
        template.entry("terminationDelay").or_insert("4h".into());
        let cliques = template.get_mut("cliques").and_then(Value::as_array_mut).into_iter().flatten();
        for spec in cliques.filter_map(|clique| clique.get_mut("spec")?.as_object_mut()) {
            if let Some(replicas) = spec.get("replicas").cloned() {
                spec.entry("minAvailable").or_insert(replicas);
            }
        }
    }
    set
}

pub(super) fn verdict(new: &Set, old: Option<&Set>, settings: Settings) -> Verdict {
    let mut verdict = Verdict::default();
    match old {
        None => check_values(new, settings, &mut verdict),
        Some(old) => {
            check_composition(new, old, &mut verdict);
            check_immutable(new, old, &mut verdict);
        }
    }
    // What is stored already stays writable, or its finalizer could never be removed.
    if old.is_none_or(|old| old.spec.replicas != new.spec.replicas) {
        check_domain_names(new, &mut verdict);
    }
    check_legacy(new, old, settings.legacy, &mut verdict);
    verdict
}

/// One place where the annotation can stand.
struct Layer<'a> {
    /// The same before and after an update, wherever the entry moves in its list.
    identity: (&'static str, String),
    path: String,
    annotations: &'a Strings,
}

impl Layer<'_> {
    fn path_of(&self, key: &str) -> String {
        format!("{}.annotations[{key}]", self.path)
    }
}

fn layers(set: &Set) -> Vec<Layer<'_>> {
    let template = &set.spec.template;
    let entry = |list, index: usize, name: String, annotations| Layer {
        identity: (list, name),
        path: format!("spec.template.{list}[{index}]"),
        annotations,
    };
    let own = Layer { identity: ("", String::new()), path: "metadata".to_owned(), annotations: &set.annotations };
    let scaling_groups = (template.pod_clique_scaling_groups.iter().enumerate())
        .map(|(index, group)| entry("podCliqueScalingGroups", index, group.name.clone(), &group.annotations));
    let cliques = template.cliques.iter().enumerate().map(|(index, clique)| {
        let name = if Defect::CliquesPairedByIndex.is_on() { index.to_string() } else { clique.name.clone() };
        entry("cliques", index, name, &clique.annotations)
    });
    [own].into_iter().chain(scaling_groups).chain(cliques).collect()
}

fn value_in<'a>(layers: &[Layer<'a>], counterpart: &Layer, key: &str) -> Option<&'a String> {
    layers.iter().find(|layer| layer.identity == counterpart.identity)?.annotations.get(key)
}

fn check_values(set: &Set, settings: Settings, verdict: &mut Verdict) {
    for layer in layers(set) {
        let Some(value) = layer.annotations.get(GROUP_KEY) else { continue };
        let path = layer.path_of(GROUP_KEY);
        if value.is_empty() {
            verdict.fault(&path, "must not be empty");
        } else if !is_dns_label(value) {
            verdict.fault(&path, format!("{value:?} is not a valid DNS-1123 label"));
        } else if plan::is_group(value) && !settings.enabled {
            verdict.fault(&path, format!("MNNVL is not enabled, so only {OPT_OUT:?} is allowed"));
        }
    }
}

fn check_domain_names(set: &Set, verdict: &mut Verdict) {
    let last = plan::Replica { set, index: set.spec.replicas.max(1) - 1, mnnvl: true };
    for name in plan::groups_in_use(set).into_iter().map(|group| last.name(group)) {
        if name.len() > LONGEST_LABEL {
            let message = format!("the ComputeDomain name {name:?} would be longer than {LONGEST_LABEL} characters");
            verdict.fault(GROUP_KEY, message);
        }
    }
}

fn check_composition(new: &Set, old: &Set, verdict: &mut Verdict) {
    let names = |set: &Set| set.spec.template.cliques.iter().map(|clique| clique.name.clone()).collect::<BTreeSet<_>>();
    if names(new) != names(old) {
        verdict.fault("spec.template.cliques", "the clique composition cannot change");
    }
}

fn check_immutable(new: &Set, old: &Set, verdict: &mut Verdict) {
    let (new, old) = (layers(new), layers(old));
    let dropped = old.iter().filter(|before| new.iter().all(|after| after.identity != before.identity));
    for layer in new.iter().chain(dropped) {
        let fault = match (value_in(&old, layer, GROUP_KEY), value_in(&new, layer, GROUP_KEY)) {
            (None, Some(_)) => "cannot be added after creation",
            (Some(_), None) if !Defect::AnnotationRemovable.is_on() => "cannot be removed after creation",
            (Some(before), Some(after)) if before != after => "is immutable",
            _ => continue,
        };
        verdict.fault(&layer.path_of(GROUP_KEY), fault);
    }
}

fn check_legacy(new: &Set, old: Option<&Set>, legacy: Legacy, verdict: &mut Verdict) {
    let old = old.map(layers).unwrap_or_default();
    for layer in layers(new) {
        if layer.annotations.contains_key(LEGACY_KEY) && value_in(&old, &layer, LEGACY_KEY).is_none() {
            let message = format!("{}: has no effect; use {GROUP_KEY}", layer.path_of(LEGACY_KEY));
            match legacy {
                Legacy::Warn => verdict.warnings.push(message),
                Legacy::Reject => verdict.faults.push(message),
            }
        }
    }
}
