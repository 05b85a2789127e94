//! What a failure shows, without the names and values that differ between failures of one cause.

use std::collections::BTreeSet;

use crate::run::Failure;

/// The maps whose keys users choose.
const OPEN_MAPS: [&str; 5] = ["labels", "annotations", "data", "selector", "matchLabels"];

/// The field without positions in lists, and without the key of a map such as `labels`.
pub(super) fn field(path: &str) -> String {
    let parts = path.split('[').map(|part| part.split_once(']').map_or(part, |(_, rest)| rest)).collect::<String>();
    let names: Vec<_> = parts.split('.').collect();
    names[..names.iter().position(|name| OPEN_MAPS.contains(name)).map_or(names.len(), |at| at + 1)].join(".")
}

/// `Kind/name` becomes `Kind`, and words with digits go.
fn without_names(text: &str) -> String {
    let words = text.split_whitespace().map(|word| word.split('/').next().unwrap_or_default());
    words.filter(|word| !word.contains(char::is_numeric)).collect::<Vec<_>>().join(" ")
}

pub(super) fn of(failure: &Failure) -> String {
    let changed = failure.diff.iter().flat_map(|diff| diff.lines()).filter(|line| line.starts_with(['+', '-']));
    let (objects, fields): (Vec<_>, Vec<_>) = changed.partition(|line| line[1..].starts_with("# "));
    let parts: BTreeSet<String> = if !objects.is_empty() {
        objects.iter().map(|line| line.split(' ').take(2).collect()).collect()
    } else if !fields.is_empty() {
        fields
            .iter()
            .filter_map(|line| Some(line[1..].split_once(':')?.0.trim_start_matches([' ', '-']).to_owned()))
            .collect()
    } else {
        let first = failure.first_line().split(", found ").next().unwrap_or_default();
        let paths = failure.mismatches.iter().map(|one| without_names(&field(&one.path.replace(": ", " "))));
        first
            .split("; ")
            .map(|part| without_names(part.rsplit("`, ").next().unwrap_or_default()))
            .chain(paths)
            .collect()
    };
    format!("{:?}: {}", failure.cause, Vec::from_iter(parts).join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case("spec.ports[2].name", "spec.ports.name")]
    #[case(r#"metadata.labels["a.b/c"]"#, "metadata.labels")]
    #[case("spec.template.metadata.annotations.sample", "spec.template.metadata.annotations")]
    fn a_field(#[case] path: &str, #[case] general: &str) {
        assert_eq!(field(path), general);
    }

    #[rstest::rstest]
    #[case("+# Pod main/a-<2>\n+  a: 1", "+# Pod main/b\n+  b: 1", true)]
    #[case("+# Pod main/a", "-# Pod main/a", false)]
    #[case("-  size: 1\n+  size: 2", "-  size: 5\n+  size: 1\n   other: 1", true)]
    #[case("-  size: 1", "-  phase: Ready", false)]
    #[case("Pod/a does not exist", "Pod/b-1 does not exist", true)]
    #[case("Pod/a does not exist", "Secret/a does not exist", false)]
    #[case("since `x`, Pod/a was recreated; Pod/b was recreated", "since `x`, Pod/c was recreated", true)]
    #[case("since `x`, Pod/a was recreated", "since `x`, Pod/a was rewritten", false)]
    fn what_has_one_cause(#[case] one: &str, #[case] other: &str, #[case] has: bool) {
        let symptom = |text: &str| {
            of(&Failure { diff: text.starts_with(['+', '-']).then(|| text.to_owned()), ..Failure::check(text) })
        };
        assert_eq!(symptom(one) == symptom(other), has);
    }
}
