use std::path::Path;

use insta::assert_snapshot;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::{errors, read, read_file};
use crate::yaml::testing::{Folder, awkward_json, awkward_text, seeded};
use crate::yaml::{InputError, parse, parse_one, to_yaml};

/// Each right-hand side is what kubectl made of the left.
#[test]
fn values_are_what_kubectl_sends() {
    for (yaml, json) in [
        ("[yes, on, y, Y, True, no, OFF, n, yEs]", r#"[true, true, true, true, true, false, false, false, "yEs"]"#),
        ("[~, null, Null, NULL]", "[null, null, null, null]"),
        ("[0644, 0o17, 0O17, 089, 0x1F, 0X1f, -0x1F, 0b101, -0b101]", "[420, 15, 15, 89, 31, 31, -31, 5, -5]"),
        ("[+1, -0, 1_000, 1_, _1]", r#"[1, 0, 1000, 1, "_1"]"#),
        ("[1.0, 1e3, 1E+3, 1., -0.0, 1e18]", "[1, 1000, 1000, 1, 0, 1000000000000000000]"),
        ("[.5, -.5, 1_0.5, 1e21, 1e400]", r#"[0.5, -0.5, 10.5, 1e21, "1e400"]"#),
        (
            "[2026-01-01, 12:30, 1.2.3, 100m, -inf, =, <<]",
            r#"["2026-01-01", "12:30", "1.2.3", "100m", "-inf", "=", "<<"]"#,
        ),
        (r#"["yes", '0644', "1.0", "", "~"]"#, r#"["yes", "0644", "1.0", "", "~"]"#),
        ("[!!str 1, !!int '1', !!float 1, !!binary aGk=]", r#"["1", 1, 1, "hi"]"#),
        ("{1: a, yes: b, 1.50: c, 0644: d}", r#"{"1": "a", "true": "b", "1.5": "c", "420": "d"}"#),
        ("[&a {a: 1, b: 1}, {<<: *a, b: 2}]", r#"[{"a": 1, "b": 1}, {"a": 1, "b": 2}]"#),
        ("{c: 3, <<: [{a: 1}, {a: 2, b: 2}]}", r#"{"a": 1, "b": 2, "c": 3}"#),
        (r#"{"<<": {a: 1}}"#, r#"{"<<": {"a": 1}}"#),
    ] {
        assert_eq!(read(yaml).unwrap(), serde_json::from_str::<Value>(json).unwrap(), "{yaml}");
    }
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = "# café\nname: Zoë 日本\nlist:\n  - a\nscript: |\n  one\n  \ttwo\nfolded: >\n  a\n  b\n";
    let expected = json!({"name": "Zoë 日本", "list": ["a"], "script": "one\n\ttwo\n", "folded": "a b\n"});
    let folder = Folder::with(&[]);
    for text in [
        clean.to_owned(),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        format!("\u{feff}{clean}"),
        format!("\u{feff}---\r\n{}", clean.replace('\n', "\r\n")),
        format!("---\n---\n# nothing\n---\n{clean}---\n"),
        format!("%YAML 1.1\n---\n{clean}...\n"),
        format!("{clean}---"),
        clean.replace("name: ", "name:\t").replace("- a", "- a \t # note"),
        format!("{expected:#}").replace("  ", "\t"),
    ] {
        assert_eq!(read_file(&folder.write("a.yaml", &text)).unwrap(), std::slice::from_ref(&expected), "{text:?}");
    }
}

#[test]
fn json_escapes_and_spaces_inside_text_are_kept() {
    assert_eq!(read("a: More info:\u{a0}here\u{a0}").unwrap(), json!({"a": "More info:\u{a0}here\u{a0}"}));
    assert_eq!(read(r#"{"a":"\ud83d\ude00 \/ \u00e9"}"#).unwrap(), json!({"a": "😀 / é"}));
    assert_eq!(read("a: 10\u{a0}km\nb: \"\u{a0}\"").unwrap(), json!({"a": "10\u{a0}km", "b": "\u{a0}"}));
}

#[test]
fn values_know_their_lines() {
    let node = parse_one(Path::new("a.yaml"), "\u{feff}é: 1\r\n\r\nb:\r\n  - x\r\n  - z\r\nc:\r\n\r\nd: 1\r\n".into())
        .unwrap();
    let place = |node: &crate::yaml::Node| format!("{} {}", node.location, node.location.source_line());
    assert_eq!(place(node.get("é").unwrap()), "a.yaml:1 é: 1");
    assert_eq!(place(&node.get("b").unwrap().items().unwrap()[1]), "a.yaml:5   - z");
    assert_eq!(place(node.get("c").unwrap()), "a.yaml:6 c:");
    assert!(node.get("c").unwrap().is_blank());
}

#[test]
fn a_path_inside_the_current_folder_is_shown_relative_to_it() {
    let file = std::env::current_dir().unwrap().join("a.yaml");
    assert_eq!(InputError::in_file(&file, "is wrong").to_string(), "a.yaml: is wrong");
}

#[test]
fn utf_16_needs_its_mark_and_other_encodings_are_refused() {
    let folder = Folder::with(&[]);
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let big_endian = "\u{feff}a: é😀\r\n".encode_utf16().flat_map(u16::to_be_bytes).collect();
    for bytes in [utf16("\u{feff}a: é😀\r\n"), big_endian] {
        assert_eq!(read_file(&folder.write("a.yaml", bytes)).unwrap(), [serde_json::json!({"a": "é😀"})]);
    }
    for bytes in [utf16("a: 1\n"), b"a: caf\xe9\n".to_vec()] {
        assert_eq!(
            folder.error(read_file(&folder.write("a.yaml", bytes))),
            "a.yaml: is not UTF-8 text\n hint: save it as UTF-8, or as UTF-16 with a byte-order mark"
        );
    }
}

#[test]
fn syntax_errors_name_their_cause() {
    assert_snapshot!(errors(&[
        "a:\n\tb: 1",
        "a:\n\u{a0}\u{a0}b: 1",
        "a:\u{a0}1",
        "a:\n  -\u{a0}b",
        "a: 1\nb:\u{a0}2\nc: 3",
        "merge: {spec: {replicas: ${{ case.n }}}}",
        "of: [${{ case.kind }}]",
        "name: {{ .Release.Name }}",
        "a: [1,\n",
        "a: b: c",
        "a: *nowhere",
    ]), @r#"
    a.yaml:2: invalid YAML: tabs disallowed within this context (block indentation)
        2 | 	b: 1
     hint: indent with spaces, not tabs
    a.yaml:2: a non-breaking space (U+00A0) stands where YAML needs an ordinary one
        2 |   b: 1
    a.yaml:1: a non-breaking space (U+00A0) stands where YAML needs an ordinary one
        1 | a: 1
    a.yaml:2: a non-breaking space (U+00A0) stands where YAML needs an ordinary one
        2 |   - b
    a.yaml:2: invalid YAML: simple key expected ':'
        2 | b: 2
     hint: this line has a non-breaking space (U+00A0); use an ordinary one
    a.yaml:1: invalid YAML: while parsing a flow mapping, did not find expected ',' or '}'
        1 | merge: {spec: {replicas: ${{ case.n }}}}
     hint: inside `{...}` and `[...]` a reference needs quotes, as in `{replicas: "${{ case.n }}"}`
    a.yaml:1: invalid YAML: while parsing a flow sequence, expected ',' or ']'
        1 | of: [${{ case.kind }}]
     hint: inside `{...}` and `[...]` a reference needs quotes, as in `{replicas: "${{ case.n }}"}`
    a.yaml:1: a key must be text, not a map
        1 | name: {{ .Release.Name }}
     hint: this looks like a template: a reference starts with `${{`, and a chart is installed with `helm`
    a.yaml:1: invalid YAML: unclosed bracket '['
        1 | a: [1,
    a.yaml:1: invalid YAML: mapping values are not allowed in this context
        1 | a: b: c
    a.yaml:1: invalid YAML: while parsing node, found unknown anchor
        1 | a: *nowhere
    "#);
}

#[test]
fn ambiguous_documents_are_refused() {
    assert_snapshot!(errors(&[
        "a: 1\nb: 2\na: 3",
        "on: 1\nyes: 2",
        "{a: 1, <<: {a: 2}}",
        "{<<: {a: 1}, <<: {b: 2}}",
        "<<: 1",
        "~: a",
        "a: .inf",
        "a: !!int many",
        "a: &a [*a]",
 "cel: ! object.ready", "cel: !has(object.status)", "cel: !has(object.status) || object.ready", "match: !not {a: 1}",
        "a: 1\n---\nb: 2",
    ]), @"
    a.yaml:3: duplicate key `a`
        3 | a: 3
     hint: it is also on line 1
    a.yaml:2: duplicate key `yes`
        2 | yes: 2
     hint: YAML reads both it and `on` on line 1 as `true`; put them in quotes
    a.yaml:1: `a` is set again by the `<<` after it
        1 | {a: 1, <<: {a: 2}}
     hint: kubectl would use the merged value, and other tools this one; put `<<` first
    a.yaml:1: duplicate key `<<`
        1 | {<<: {a: 1}, <<: {b: 2}}
     hint: merge several maps with `<<: [*a, *b]`
    a.yaml:1: `<<` takes a map or a list of maps
        1 | <<: 1
    a.yaml:1: a key must be text, not null
        1 | ~: a
    a.yaml:1: `.inf` is a number that JSON cannot hold; put it in quotes if it is text
        1 | a: .inf
    a.yaml:1: the value is not a valid `!!int`
        1 | a: !!int many
    a.yaml:1: an alias cannot be inside its own anchor
        1 | a: &a [*a]
    a.yaml:1: YAML reads `!` as a tag
        1 | cel: ! object.ready
     hint: put a value that starts with `!` in quotes
    a.yaml:1: YAML reads `!has(object.status)` as a tag
        1 | cel: !has(object.status)
     hint: put a value that starts with `!` in quotes
    a.yaml:1: invalid YAML: while scanning a block scalar, did not find expected comment or line break
        1 | cel: !has(object.status) || object.ready
     hint: put a value that starts with `!` in quotes
    a.yaml:1: YAML reads `!not` as a tag
        1 | match: !not {a: 1}
     hint: put a value that starts with `!` in quotes
    a.yaml:3: a second YAML document starts here, but this file must hold one
        3 | b: 2
    ");
}

#[test]
fn a_long_source_line_is_cut() {
    let error = errors(&[&format!("{{a: {}, a: 1}}", "é".repeat(1000))]);
    assert!(error.lines().nth(1).unwrap().ends_with("é...") && error.chars().count() < 300, "{error}");
}

#[test]
fn written_yaml_quotes_what_would_change() {
    let value = json!({"on": ["yes", "on", "y", "0644", "1_000", "1.0", "null", "plain"], "text": "one\ntwo\n"});
    assert_snapshot!(to_yaml(&value), @r#"
    "on":
    - "yes"
    - "on"
    - "y"
    - "0644"
    - "1_000"
    - "1.0"
    - "null"
    - plain
    text: |
      one
      two
    "#);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn written_yaml_reads_back(value in awkward_json()) {
        let document = json!({"v": value});
        prop_assert_eq!(read(&to_yaml(&document)).unwrap(), document);
    }

    #[test]
    fn any_text_is_read_or_refused_with_a_line(lines in prop::collection::vec(awkward_text(), 0..6)) {
        if let Err(error) = parse(Path::new("a.yaml"), lines.join("\n")) {
            prop_assert!(error.location().is_some() && error.to_string().starts_with("a.yaml:"));
        }
    }
}
