//! Rewrites `a + b` as `add(a, b)`. Chainsaw's JMESPath has these operators, and the library's does not.

use std::sync::LazyLock;

use regex::Regex;

/// A quoted text, a name or number, or a sign.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s)'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`(?:\\.|[^`\\])*`|\$?\w+|\|\||&&|[<>=!]=|\S"#)
        .expect("a valid expression")
});

/// From the loosest to the tightest.
const OPERATORS: [&[(&str, &str)]; 2] =
    [&[("+", "add"), ("-", "subtract")], &[("*", "multiply"), ("/", "divide"), ("%", "modulo")]];
/// These bind more loosely than any of them.
const SEPARATORS: [&str; 17] =
    [",", ":", "?", "&", "|", "||", "&&", "==", "!=", "<", "<=", ">", ">=", "=", "let", "in", "!"];

pub(super) fn tokens(expression: &str) -> Vec<&str> {
    TOKEN.find_iter(expression).map(|found| found.as_str()).collect()
}

pub(super) fn rewritten(expression: &str) -> String {
    // The parts of each bracket that is open.
    let mut open: Vec<Vec<String>> = vec![Vec::new()];
    for token in tokens(expression) {
        let part = match token {
            "(" | "[" | "{" => {
                open.push(vec![token.to_owned()]);
                continue;
            }
            ")" | "]" | "}" if open.len() > 1 => {
                let inner = open.pop().unwrap_or_default();
                format!("{}{}{token}", inner[0], joined(&inner[1..]))
            }
            _ => token.to_owned(),
        };
        open.last_mut().into_iter().for_each(|parts| parts.push(part.clone()));
    }
    // The library says what is wrong with one that is not closed.
    if let [parts] = &open[..] { joined(parts) } else { expression.to_owned() }
}

fn joined(parts: &[String]) -> String {
    let is_separator = |part: &String| SEPARATORS.contains(&part.as_str());
    let one = |parts: &[String]| match parts {
        [operand @ .., last] if is_separator(last) && last.starts_with(char::is_alphabetic) => {
            format!("{} {last} ", calls(operand))
        }
        [operand @ .., last] if is_separator(last) => format!("{}{last}", calls(operand)),
        operand => calls(operand),
    };
    parts.split_inclusive(is_separator).map(one).collect()
}

fn calls(parts: &[String]) -> String {
    // After a dot or another sign, `*` is a wildcard and `-` is part of a number.
    let is_infix =
        |at: usize| at > 0 && at + 1 < parts.len() && !matches!(&*parts[at - 1], "." | "+" | "-" | "/" | "%");
    for operators in OPERATORS {
        let function = |at: usize| Some((at, operators.iter().find(|(sign, _)| *sign == parts[at] && is_infix(at))?.1));
        if let Some((at, function)) = (0..parts.len()).rev().find_map(function) {
            return format!("{function}({},{})", calls(&parts[..at]), calls(&parts[at + 1..]));
        }
    }
    let touch =
        |pair: &[String]| pair[0].ends_with(char::is_alphanumeric) && pair[1].starts_with(char::is_alphanumeric);
    parts.join(if parts.windows(2).any(touch) { " " } else { "" })
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case("$a + $b", "add($a,$b)")]
    #[case("a - b - c * `2`", "subtract(subtract(a,b),multiply(c,`2`))")]
    #[case("(a + b) * c > d", "multiply((add(a,b)),c)>d")]
    #[case("join('-', ['a + b', to_string($i + `1`)])", "join('-',['a + b',to_string(add($i,`1`))])")]
    #[case("a[-1].*.b[*].c[::-1] | *.d", "a[-1].*.b[*].c[::-1]|*.d")]
    #[case(r#"a[?b == 'it\'s'] && !"c-d""#, r#"a[?b=='it\'s']&&!"c-d""#)]
    #[case("let $x = a in $x", " let $x=a in $x")]
    #[case("a b", "a b")]
    #[case("a[", "a[")]
    fn operators_become_calls(#[case] expression: &str, #[case] expected: &str) {
        assert_eq!(super::rewritten(expression), expected);
    }
}
