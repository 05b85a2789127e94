use rstest::rstest;
use serde_json::json;

use super::{joined, lines, mismatches, yaml};
use crate::matcher::{Pattern, TextPattern};

/// Columns: missing, `null`, `{}`, `[]`, `""`, `0`, `false`, `{b: 1}`, `[1]`.
#[rstest]
#[case("null", "xx.......")]
#[case("{}", "xxx......")]
#[case("[]", "xx.x.....")]
#[case("''", "....x....")]
#[case("0", ".....x...")]
#[case("0.0", ".....x...")]
#[case("false", "......x..")]
#[case("{b: 1}", ".......x.")]
#[case("{b: {$absent: true}}", "xxx......")]
#[case("{b: 1, c: {$absent: true}}", ".......x.")]
#[case("[1]", "........x")]
#[case("[null]", ".........")]
#[case("{$absent: true}", "x........")]
#[case("{$present: true}", "..xxxxxxx")]
#[case("{$regex: '.*'}", "....x....")]
#[case("{$exact: null}", ".x.......")]
#[case("{$exact: {}}", "..x......")]
#[case("{$exact: []}", "...x.....")]
fn empty_values_each_have_a_meaning(#[case] pattern: &str, #[case] row: &str) {
    let values = ["null", "{}", "[]", "''", "0", "false", "{b: 1}", "[1]"].map(|value| format!("{{a: {value}}}"));
    let matches = |actual: &String| if mismatches(&format!("{{a: {pattern}}}"), actual).is_empty() { 'x' } else { '.' };
    assert_eq!(["{}".to_owned()].iter().chain(&values).map(matches).collect::<String>(), row);
}

#[rstest]
#[case::other_keys("{a: {b: 1}}", "{a: {b: 1, c: 2}, d: 3}")]
#[case::any_order("[{type: Ready}, {type: A}]", "[{type: A}, {type: B}, {type: C}, {type: Ready}, {type: D}]")]
#[case::greedy_would_fail("[{a: 1}, {a: 1, b: 2}]", "[{a: 1, b: 2}, {a: 1}]")]
#[case::exact_numbers("{$exact: [1, {a: 2.0}]}", "[1.0, {a: 2}]")]
#[case::exact_is_literal("{$exact: {$ref: a}}", "{$ref: a}")]
#[case::regex_searches("{$regex: 'b+'}", "abbc")]
#[case::reference_as_key("{'${{ vars.a }}': 1}", "{'${{ vars.a }}': 1}")]
fn matches(#[case] pattern: &str, #[case] actual: &str) {
    assert_eq!(lines(&mismatches(pattern, actual)), "");
}

#[rstest]
#[case::no_status("{status: {phase: Up}}", "{}", r#"status.phase: expected "Up", seen missing"#)]
#[case::no_list("{a: [{b: 1}]}", "{}", r#"a: expected a list with an item like {"b":1}, seen missing"#)]
#[case::not_a_map("{a: {b: 1}}", "{a: 3}", r#"a: expected {"b":1}, seen 3"#)]
#[case::not_empty("{a: []}", "{a: [1]}", "a: expected [] or missing, seen [1]")]
#[case::not_present("{a: {$present: true}}", "{}", "a: expected any value, seen missing")]
#[case::scalar_item("{a: [3]}", "{a: [1, 2]}", "a: expected a list with an item like 3, seen [1,2]")]
#[case::exact_order("{a: {$exact: [1, 2]}}", "{a: [2, 1]}", "a[0]: expected 1, seen 2\na[1]: expected 2, seen 1")]
#[case::exact_extra("{a: {$exact: {b: 1}}}", "{a: {b: 1, c: 2}}", "a.c: expected missing, seen 2")]
#[case::regex("{a: {$regex: ^b}}", "{a: ab}", r#"a: expected text matching /^b/, seen "ab""#)]
#[case::large_integers(
    "{a: 9007199254740993}",
    "{a: 9007199254740992}",
    "a: expected 9007199254740993, seen 9007199254740992"
)]
#[case::one_item_for_two(
    "{a: [1, 1]}",
    "{a: [1, 2]}",
    "a: expected one more item like 1, seen [1,2] (each expected item must match a different item)"
)]
#[case::closest_item(
    "{a: [{type: Ready, status: up, reason: x}]}",
    "{a: [{type: Other, status: up, reason: x}, {type: Ready, status: down, reason: z}]}",
    "a[1].reason: expected \"x\", seen \"z\"\na[1].status: expected \"up\", seen \"down\""
)]
#[case::boolean_for_string(
    "{a: True}",
    "{a: 'True'}",
    r#"a: expected true, seen "True" (the field is a string, not a boolean; write "True" in quotes)"#
)]
#[case::string_for_number(
    "{a: '3'}",
    "{a: 3}",
    r#"a: expected "3", seen 3 (the field is a number, not a string; write 3 without quotes)"#
)]
#[case::zero_for_missing(
    "{a: 0}",
    "{}",
    "a: expected 0, seen missing (the server often leaves out a field that is 0; `{$absent: true}` expects that)"
)]
#[case::regex_for_number(
    "{a: {$regex: '1'}}",
    "{a: 1}",
    "a: expected text matching /1/, seen 1 (`$regex` matches only strings, and the field is a number)"
)]
#[case::absent_for_null(
    "{a: {$absent: true}}",
    "{a: null}",
    "a: expected missing, seen null (`null` matches both null and missing)"
)]
fn reports(#[case] pattern: &str, #[case] actual: &str, #[case] report: &str) {
    assert_eq!(lines(&mismatches(pattern, actual)), report);
}

#[test]
fn long_values_are_cut_around_their_first_difference() {
    let text = |middle: &str| json!(format!("{0}{middle}{0}", "é".repeat(1000)));
    let found = Pattern::parse(&text("one")).unwrap().mismatches(&text("two")).remove(0);
    assert!(found.expected.contains("one") && found.seen.contains("two"), "{found:?}");
    assert_eq!(found.seen.chars().count(), 206);
}

#[rstest]
#[case("{a: {$abesnt: true}}", "at `a`: unknown matcher `$abesnt`; did you mean `$absent`?")]
#[case(
    "{a: [{$gt: 1}]}",
    "at `a[0]`: unknown matcher `$gt`; the matchers are `$exact`, `$absent`, `$present`, `$regex`, `$base64`, `$json`, `$yaml`"
)]
#[case("{a: {$present: true, b: 1}}", "at `a`: `$present` must be the only key of its map, but `b` is beside it")]
#[case("{a: {$absent: false}}", "at `a`: `$absent` takes only `true`; its opposite is `{$present: true}`")]
#[case("{a: {$present: 'true'}}", "at `a`: `$present` takes only `true`; its opposite is `{$absent: true}`")]
#[case("{a: [{$absent: true}]}", "at `a[0]`: a list item cannot be `$absent`; use `$exact` or `cel`")]
#[case("{a: {$regex: '('}}", "at `a`: `(` is not a regular expression: unclosed group")]
#[case("{a: {$regex: ''}}", "at `a`: an empty `$regex` matches any text")]
#[case("{a: {$regex: 1}}", "at `a`: `$regex` takes a string, not a number")]
fn refuses(#[case] pattern: &str, #[case] error: &str) {
    assert_eq!(Pattern::parse(&yaml(pattern)).unwrap_err().to_string(), error);
}

#[test]
fn names_every_leaf() {
    let pattern =
        Pattern::parse(&yaml("{a: [{b: 1}, {b: 2, c: []}], d: {$exact: {e: [{f: 1}]}}, g.h: {$absent: true}}"));
    assert_eq!(joined(pattern.unwrap().paths()), r#"a[*].b a[*].c d.e[*].f ["g.h"]"#);
}

#[rstest]
#[case("{a: [{b: {$absent: true}}]}", true)]
#[case("{a: 1, b: null}", true)]
#[case("{a: []}", true)]
#[case("{a: {}}", true)]
#[case("{a: 0, b: {$present: true}, c: {$exact: []}}", false)]
fn knows_whether_a_missing_field_can_satisfy_it(#[case] pattern: &str, #[case] expected: bool) {
    assert_eq!(Pattern::parse(&yaml(pattern)).unwrap().can_match_missing(), expected);
}

#[rstest]
#[case("a.c", "xa.cx", "abc", r#"text containing "a.c""#)]
#[case("{$regex: ^a.c}", "abcd", "xabc", "text matching /^a.c/")]
#[case("{$exact: abc}", "abc", "abcd", r#"exactly "abc""#)]
fn text(#[case] pattern: &str, #[case] matching: &str, #[case] other: &str, #[case] shown: &str) {
    let pattern = TextPattern::parse(&yaml(pattern)).unwrap();
    assert!(pattern.matches(matching) && !pattern.matches(other));
    assert_eq!(pattern.to_string(), shown);
}

#[rstest]
#[case("''", r#"an empty text is found in anything; `{$exact: ""}` expects no text"#)]
#[case("404", "expected text, not a number; put it in quotes")]
#[case("{$exact: 1}", "`$exact` takes a string here, not a number")]
#[case("{$regex: a, $exact: a}", "expected text, `{$regex: ...}` or `{$exact: ...}`")]
fn refuses_text(#[case] pattern: &str, #[case] error: &str) {
    assert_eq!(TextPattern::parse(&yaml(pattern)).unwrap_err().to_string(), error);
}
