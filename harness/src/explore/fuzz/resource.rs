//! The custom resources that scenarios create, and the pairs of runs that must end alike when one is changed.

use serde_json::{Value, json};

use crate::api::Object;
use crate::explore::comparison::{Comparison, Side, is_check, settle};
use crate::install::{Bundle, is_crd};
use crate::run::Job;

/// What must hold of a change, with no expected values.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Rule {
    /// An update ends as a creation with the same `spec` does.
    Update,
    /// To undo the update restores the state.
    Undo,
    /// A deletion leaves nothing.
    Delete,
}

pub(super) struct Resource {
    pub(super) job: Job,
    /// The steps that come before it, and the other objects of its own step.
    setup: Vec<Value>,
    pub(super) object: Value,
    /// Of its `spec`.
    pub(super) schema: Value,
}

fn objects(step: &Value) -> &[Value] {
    let objects =
        step.get("apply").or(step.get("create")).filter(|_| step.get("subresource").is_none() && !is_check(step));
    objects.map_or(&[], |objects| objects.as_array().map_or(std::slice::from_ref(objects), Vec::as_slice))
}

fn spec_schema<'a>(object: &Value, bundle: &'a Bundle) -> Option<&'a Value> {
    let defines = |crd: &&Value| {
        is_crd(crd) && crd["spec"]["group"] == object.group() && crd["spec"]["names"]["kind"] == object.kind()
    };
    let (versions, name) =
        (bundle.objects().find(defines)?["spec"]["versions"].items(), object.api_version().rsplit('/').next()?);
    crate::openapi::property(
        crate::openapi::of_version(versions.iter().find(|version| version["name"] == name)?)?,
        "spec",
    )
}

/// Where a schema says nothing, the types of the value's own fields stand in for it.
fn inferred(schema: &Value, value: &Value) -> Value {
    let mut schema = if schema.is_object() { schema.clone() } else { json!({}) };
    let kind = match value {
        Value::Object(fields) => {
            for (name, field) in fields.iter().filter(|_| schema["additionalProperties"].is_null()).collect::<Vec<_>>()
            {
                schema["properties"][name] = inferred(&schema["properties"][name], field);
            }
            "object"
        }
        Value::Array(items) => {
            schema["items"] = inferred(&schema["items"], items.first().unwrap_or(&Value::Null));
            "array"
        }
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Null => return schema,
    };
    if schema["type"].is_null() && schema["x-kubernetes-int-or-string"].is_null() {
        schema["type"] = kind.into();
    }
    schema
}

impl Resource {
    /// The last custom resource that the scenario writes before it first checks one, as the others are likely its parts.
    pub(super) fn of(job: &Job, bundle: &Bundle) -> Option<Self> {
        let steps: Vec<_> = job.scenario.steps.iter().map(|step| step.standalone()).collect();
        let is_custom = |object: &Value| !object.name().is_empty() && spec_schema(object, bundle).is_some();
        let first = steps.iter().position(|step| objects(step).iter().any(is_custom))?;
        let end = first + steps[first..].iter().take_while(|step| !objects(step).is_empty()).count();
        let object = steps[first..end].iter().flat_map(objects).rfind(|object| is_custom(object))?.clone();
        let is_other = |other: &&Value| (other.title(), other.namespace()) != (object.title(), object.namespace());
        let others: Vec<_> = steps[first..end].iter().flat_map(objects).filter(is_other).collect();
        let is_setup = |step: &&Value| !is_check(step) && step.get("fault").or(step.get("clear")).is_none();
        let mut setup: Vec<_> = steps[..first].iter().filter(is_setup).cloned().collect();
        for other in others {
            setup.push(json!({if other.name().is_empty() { "create" } else { "apply" }: other}));
        }
        setup.extend((!setup.is_empty()).then(settle));
        Some(Self { job: job.clone(), setup, schema: inferred(spec_schema(&object, bundle)?, &object["spec"]), object })
    }

    pub(super) fn is_same(&self, other: &Self) -> bool {
        (&self.setup, &self.object, &self.job.settings) == (&other.setup, &other.object, &other.job.settings)
    }

    /// Server-side apply would turn an object that it empties into `null`, which a schema refuses.
    fn update(&self, from: &Value, to: &Value) -> Value {
        json!({"patch": selector_of(&self.object), "merge": {"spec": merge_patch(from, to)}})
    }

    pub(super) fn change_and_undo(&self, spec: &Value) -> [Value; 3] {
        [self.update(&self.object["spec"], spec), settle(), self.update(spec, &self.object["spec"])]
    }

    /// Without the checks of the end state.
    pub(super) fn comparison(&self, rule: Rule, spec: &Value) -> Comparison {
        let selector = selector_of(&self.object);
        let (mut changed, original) = (self.object.clone(), &self.object["spec"]);
        changed["spec"] = spec.clone();
        let (first, changed) = (json!({"apply": self.object}), json!({"apply": changed}));
        let comparison = Comparison::of(&self.job, self.setup.clone());
        match rule {
            Rule::Update => comparison
                .and(Side::Trial, [first, settle(), self.update(original, spec)])
                .and(Side::Reference, [changed]),
            Rule::Undo => comparison
                .and(Side::Both, [first])
                .and(Side::Trial, [settle()].into_iter().chain(self.change_and_undo(spec))),
            Rule::Delete => comparison.and(Side::Trial, [changed, json!({"delete": selector})]),
        }
    }
}

/// It names the object's version, as the preferred one may have other fields.
pub(in crate::explore) fn selector_of(object: &Value) -> Value {
    let version = object.api_version().rsplit('/').next().unwrap_or_default();
    let mut selector =
        json!({"kind": format!("{}.{version}.{}", object.kind(), object.group()), "name": object.name()});
    object.namespace().into_iter().for_each(|namespace| selector["namespace"] = namespace.into());
    selector
}

/// The merge patch that turns one value into the other.
fn merge_patch(from: &Value, to: &Value) -> Value {
    let Some((old, new)) = from.as_object().zip(to.as_object()) else { return to.clone() };
    let changed = old.keys().chain(new.keys()).filter(|key| from[key] != to[key]);
    changed.map(|key| (key.clone(), merge_patch(&from[key], &to[key]))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_is_made_in_the_version_that_the_scenario_writes() {
        let object = json!({"apiVersion": "a.test/v1", "kind": "Box", "metadata": {"name": "b"}});
        assert_eq!(selector_of(&object), json!({"kind": "Box.v1.a.test", "name": "b"}));
    }

    #[rstest::rstest]
    #[case("{type: object}", "{a: [1]}", "{type: object, properties: {a: {type: array, items: {type: integer}}}}")]
    #[case("{type: number}", "1", "{type: number}")]
    #[case("{type: object, additionalProperties: {}}", "{a: b}", "{type: object, additionalProperties: {}}")]
    fn a_value_fills_the_gaps_of_its_schema(#[case] schema: &str, #[case] value: &str, #[case] expected: &str) {
        let [schema, value, expected] =
            [schema, value, expected].map(|text| serde_yaml::from_str::<Value>(text).unwrap());
        assert_eq!(inferred(&schema, &value), expected);
    }

    #[test]
    fn an_update_names_only_what_changes() {
        let from = json!({"same": 1, "gone": {"a": 1}, "map": {"a": 1, "b": 2}, "list": [1, 2]});
        let to = json!({"same": 1, "map": {"a": 1, "c": 3}, "list": [1]});
        assert_eq!(merge_patch(&from, &to), json!({"gone": null, "map": {"b": null, "c": 3}, "list": [1]}));
    }
}
