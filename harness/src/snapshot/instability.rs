//! Says what differs between two runs' snapshots, and what to do about it.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::api::Object;
use crate::matcher::{FieldPath, Segment, differing_paths};

const SHOWN: usize = 8;

pub(crate) fn explain(first: &str, second: &str) -> String {
    let (first, second) = (objects(first), objects(second));
    let names = |objects: &[Value]| Vec::from_iter(objects.iter().map(Object::title));
    if first.len() != second.len() {
        return "the number of objects differs; `expect` the state that you mean before the snapshot".to_owned();
    }
    if let Some((one, other)) = names(&first).into_iter().zip(names(&second)).find(|(one, other)| one != other) {
        return format!(
            "{one} was {other} the second time; give the step `generated` with an expression for that suffix"
        );
    }
    let (mut masks, mut drops, mut fields) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    for (one, other) in first.iter().zip(&second) {
        for path in differing_paths(one, other) {
            fields.insert(format!("`{path}` of {}", one.title()));
            let is_leaf =
                |object| matches!(path.select(object)[..], [Value::String(_) | Value::Number(_) | Value::Bool(_)]);
            let any_item =
                |segment: &Segment| if let Segment::Index(_) = segment { Segment::Each } else { segment.clone() };
            let general = path.segments().iter().map(any_item).collect::<FieldPath>();
            match is_leaf(one) && is_leaf(other) {
                true => masks.insert(general.to_string()),
                false => drops.insert(format!("{general}?")),
            };
        }
    }
    let advice = |key: &str, paths: BTreeSet<String>| {
        let quoted = paths.iter().map(|path| format!("'{}'", path.replace('\'', "''")));
        (!paths.is_empty()).then(|| format!("`{key}: [{}]`", Vec::from_iter(quoted).join(", ")))
    };
    let advice: Vec<_> = [advice("mask", masks), advice("drop", drops)].into_iter().flatten().collect();
    let fields: Vec<_> = fields.into_iter().take(SHOWN).collect();
    format!("{} changed; give the step {}", fields.join(", "), advice.join(" and "))
}

/// Each object starts a line with a dash, and no other line does. Two selectors may have one title.
fn objects(text: &str) -> Vec<Value> {
    let lines = text.lines().filter(|line| line.is_empty() || line.starts_with(['-', ' ']));
    serde_yaml::from_str(&Vec::from_iter(lines).join("\n")).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case(
        "a}, data: {a.b: y, c: [1, 3]}",
        r#"`data.c[1]` of X/a, `data["a.b"]` of X/a changed; give the step `mask: ['data.c[*]', 'data["a.b"]']`"#
    )]
    #[case("a}, data: {c: [1, 2]}", r#"`data["a.b"]` of X/a changed; give the step `drop: ['data["a.b"]?']`"#)]
    #[case("b}", "X/a was X/b the second time; give the step `generated` with an expression for that suffix")]
    fn the_advice_fits_the_difference(#[case] rest: &str, #[case] advice: &str) {
        let text = |rest: &str| format!("xs:\n# X a\n- {{kind: X, metadata: {{name: {rest}}}\n\nys: []\n");
        assert_eq!(super::explain(&text("a}, data: {a.b: x, c: [1, 2]}"), &text(rest)), advice);
    }
}
