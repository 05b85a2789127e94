//! Writes a scenario file as a person would: the steps last, and each step's action first.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::keys;
use crate::yaml::{parse_one, to_yaml};

pub(crate) fn file_text(file: &Value) -> String {
    let mut header = file.as_object().cloned().unwrap_or_default();
    let steps = header.remove("steps").unwrap_or_default();
    let steps: String = steps.as_array().into_iter().flatten().filter_map(Value::as_object).map(step_text).collect();
    let text = format!("{}steps:\n{steps}", entries(header));
    // Some odd strings can only be written as JSON, whose pieces do not join up.
    let reads_back = parse_one(Path::new(""), text.clone()).is_ok_and(|document| document.to_json() == *file);
    if reads_back { text } else { to_yaml(file) }
}

fn entries(map: Map<String, Value>) -> String {
    if map.is_empty() { String::new() } else { to_yaml(&map.into()) }
}

fn step_text(step: &Map<String, Value>) -> String {
    let mut options = step.clone();
    let action = keys::ACTIONS.iter().find_map(|keys| options.remove_entry(keys[0].name));
    let text = action.map(|(name, value)| to_yaml(&json!({name: value}))).unwrap_or_default() + &entries(options);
    text.lines().enumerate().map(|(at, line)| format!("  {} {line}\n", if at == 0 { '-' } else { ' ' })).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn actions_come_first() {
        let file = json!({"timeout": "1s", "steps": [{"count": 1, "expect": "pods", "settle": false}]});
        assert_eq!(file_text(&file), "timeout: 1s\nsteps:\n  - expect: pods\n    count: 1\n    settle: false\n");
    }
}
