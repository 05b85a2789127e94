//! Finds things in a CEL expression as they are spelt, which its syntax tree does not keep.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// A field is a token too, so that `object.vars.x` is not taken for a name under `vars`.
static TOKEN: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
    Regex::new(
        r#"(?sx)
        (?<string> "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])*' )
        | //(?<comment> [^\n]* )
        | \.[a-zA-Z_]+
        | (?-u:\b)(?<value> (?:vars|case|namespaces)\.[a-zA-Z0-9_]+ )(?<call> \( )?"#,
    )
});

fn tokens(source: &str) -> impl Iterator<Item = Captures<'_>> {
    TOKEN.iter().flat_map(move |token| token.captures_iter(source))
}

/// What stands between quotes, also in a comment.
pub(crate) fn quoted_texts(source: &str) -> Vec<&str> {
    let texts = tokens(source).flat_map(|token| match (token.name("string"), token.name("comment")) {
        (Some(string), _) => vec![&source[string.start() + 1..string.end() - 1]],
        // Its quotes need not pair up, so any piece after one may be a value.
        (_, Some(comment)) => comment.as_str().split(['"', '\'']).skip(1).collect(),
        _ => Vec::new(),
    });
    texts.collect()
}

/// The names under `vars`, `case` and `namespaces` that it reads, such as `vars.uid`.
pub(crate) fn named_values(source: &str) -> impl Iterator<Item = &str> {
    tokens(source).filter(|token| token.name("call").is_none()).filter_map(|token| Some(token.name("value")?.as_str()))
}
