//! Finds the Secret values that a scenario spells out, which a report would quote with the step's line.

use serde_json::{Value, json};

use crate::api::Object;
use crate::environment::Rig;
use crate::matcher::{Cel, Segment, quoted_texts};
use crate::scenario::{Action, Expect, Operation, Patch, Scenario, Selector, Subject, Write};

/// Also those that never reach the cluster: expected values, and writes that were refused or not reached.
pub(super) fn learn_from(rig: &Rig, scenario: &Scenario) {
    let (ledger, kinds) = (&rig.ledger, rig.api.known_kinds());
    let of_secrets = |selector: &Selector| kinds.named(&selector.kind).is_ok_and(|kind| kind.id() == "secrets");
    for step in &scenario.steps {
        match &step.outline().action {
            Action::Expect(Expect { subject: Subject::Objects(selector), cel, .. }) if of_secrets(selector) => {
                let written = step.standalone();
                ["match", "all", "any"].iter().for_each(|key| ledger.learn_secret_fields(&written[key]));
                for value in cel.iter().flat_map(compared_values) {
                    ledger.learn_secret_fields(&json!({"data": {"": value}}));
                }
            }
            Action::Write(Write { operation, .. }) => match operation {
                Operation::Apply { objects, .. } | Operation::Create { objects, .. } => {
                    objects.iter().for_each(|manifest| ledger.learn_secret(&manifest.object));
                }
                Operation::Patch { selector, patch: Patch::Merge(fields), .. } if of_secrets(selector) => {
                    ledger.learn_secret_fields(fields);
                }
                Operation::Patch { selector, patch: Patch::Json(list), .. } if of_secrets(selector) => {
                    list.items().iter().for_each(|operation| ledger.learn_secret_fields(&as_fields(operation)));
                }
                _ => {}
            },
            action => {
                action.chainsaw().and_then(|task| task.resource()).into_iter().for_each(|one| ledger.learn_secret(one))
            }
        }
    }
}

/// The literals, as they are spelt, of an expression that reads `data` or something captured. Keys are no secret.
fn compared_values(cel: &Cel) -> Vec<&str> {
    let paths = cel.paths();
    let selects = |key: &str| paths.iter().any(|path| path.segments().contains(&Segment::Key(key.to_owned())));
    let texts = quoted_texts(cel.source()).into_iter();
    texts.filter(|text| (selects("data") || cel.uses("vars")) && !selects(text)).collect()
}

/// An operation of a JSON patch, with its value at its path.
fn as_fields(operation: &Value) -> Value {
    let path = operation["path"].as_str().unwrap_or_default();
    path.rsplit('/').filter(|key| !key.is_empty()).fold(operation["value"].clone(), |value, key| json!({key: value}))
}
