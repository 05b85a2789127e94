//! Puts variables into a command's arguments, as both tools do without a shell.

use std::sync::LazyLock;

use regex::{Captures, Regex};

static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$(?:\$|\{(\w+)\}|(\w+))").expect("a valid expression"));

/// Go's `os.Expand`, with `$$` for a dollar sign.
pub(crate) fn expanded(text: &str, value: impl Fn(&str) -> Option<String>) -> String {
    let replace = |found: &Captures| match found.get(1).or(found.get(2)) {
        Some(name) => value(name.as_str()).unwrap_or_default(),
        None => "$".to_owned(),
    };
    VARIABLE.replace_all(text, replace).into_owned()
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case("$A-${A}x$B", "1-1x")]
    #[case("$$A $ $(A) {.a}", "$A $ $(A) {.a}")]
    fn variables_are_expanded(#[case] text: &str, #[case] expected: &str) {
        assert_eq!(super::expanded(text, |name| (name == "A").then(|| "1".to_owned())), expected);
    }
}
