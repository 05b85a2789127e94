//! What a run with a fault must still show of the controller's calls, log and metrics.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::scenario::Action;

const KEY: &str = "idempotency-key";

/// A fault rightly leads to more calls, error lines and counts. What is left of a step that checks those, if it is one.
pub(super) fn relaxed(action: &Action, step: &Value) -> Option<Value> {
    let is_of_calls = action.outputs().next()?.calls().is_some();
    let mut relaxed = match action {
        Action::Capture(_) => return None,
        Action::Absent(_) if is_of_calls => return None,
        Action::Expect(expect) if is_of_calls && expect.count == Some(0) => return None,
        Action::Expect(expect) if is_of_calls && (expect.cel.is_empty() || expect.count.is_some()) => {
            json!({"expect": step["expect"]})
        }
        _ => json!({"settle": {}}),
    };
    ["name", "timeout"]
        .into_iter()
        .filter(|key| step.get(key).is_some())
        .for_each(|key| relaxed[key] = step[key].clone());
    Some(relaxed)
}

/// A POST that is answered with 201 has made something, unless it repeats an idempotency key. One step for each
/// service says that no more is made than by these calls.
pub(super) fn creation_steps(calls: &[Value]) -> Vec<Value> {
    let mut made = BTreeMap::<_, Vec<_>>::new();
    for call in calls.iter().filter(|call| call["method"] == "POST" && call["status"] == 201) {
        made.entry(call["calls"].as_str().unwrap_or_default()).or_default().push(call);
    }
    let step = |(service, calls): (&str, Vec<&Value>)| {
        let mut step = json!({"name": format!("{service} creates as much as without the fault"),
            "expect": {"calls": service, "method": "POST", "status": 201}});
        if calls.iter().any(|call| call["headers"].get(KEY).is_some()) {
            let identities = format!("objects.map(c, '{KEY}' in c.headers ? c.headers['{KEY}'] : c.metadata.name)");
            step["cel"] = format!("{identities}.distinct().size() == {}", calls.len()).into();
        } else {
            step["count"] = calls.len().into();
        }
        step
    };
    made.into_iter().map(step).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case("{expect: pods, count: 1}", None)]
    #[case("{absent: {calls: a}}", None)]
    #[case("{expect: {calls: a}, count: 0}", None)]
    #[case("{expect: {calls: a}, count: 1, name: b}", Some("{expect: {calls: a}, name: b}"))]
    #[case("{expect: {calls: a}, cel: 'size(objects) < 2'}", Some("{settle: {}}"))]
    #[case("{absent: {log: error}}", Some("{settle: {}}"))]
    #[case("{snapshot: a, of: [pods, {calls: a}]}", Some("{settle: {}}"))]
    fn what_is_left_of_a_check(#[case] step: &str, #[case] left: Option<&str>) {
        let scenario = crate::scenario::load_text("a.yaml".as_ref(), "a", format!("steps: [{step}]")).unwrap();
        let step = &scenario[0].steps[0];
        assert_eq!(
            relaxed(&step.outline().action, &step.standalone()),
            left.map(|left| serde_yaml::from_str(left).unwrap())
        );
    }
}
