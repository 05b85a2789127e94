//! Finds the strings of a CEL expression as they are spelt, which its syntax tree does not keep.

use std::sync::LazyLock;

use regex::Regex;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"(?sx)
        (?<string> "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])*' )
        | //(?<comment> [^\n]* )"#,
    )
    .expect("a valid expression")
});

/// What stands between quotes, also in a comment.
pub(crate) fn quoted_texts(source: &str) -> Vec<&str> {
    let tokens = TOKEN.captures_iter(source);
    let texts = tokens.flat_map(|token| match (token.name("string"), token.name("comment")) {
        (Some(string), _) => vec![&source[string.start() + 1..string.end() - 1]],
        // Its quotes need not pair up, so any piece after one may be a value.
        (_, Some(comment)) => comment.as_str().split(['"', '\'']).skip(1).collect(),
        _ => Vec::new(),
    });
    texts.collect()
}
