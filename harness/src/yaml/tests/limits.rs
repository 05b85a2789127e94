use std::fs::File;
use std::path::Path;

use insta::assert_snapshot;

use super::read;
use crate::yaml::parse::parse_within;
use crate::yaml::testing::Folder;
use crate::yaml::{parse_manifests, read_documents};

fn refusal(text: &str) -> String {
    read(text).map(drop).unwrap_err().message().to_owned()
}

/// `levels` anchors, each a list of ten aliases of the one before.
fn bomb(seed: &str, levels: usize) -> String {
    let level = |level| format!("l{level}: &l{level} [{}]\n", format!("*l{},", level - 1).repeat(10));
    format!("l0: &l0 {seed}\n{}", (1..=levels).map(level).collect::<String>())
}

#[test]
fn alias_bombs_are_refused() {
    assert!(read(&bomb("a", 4)).is_ok());
    assert_snapshot!(refusal(&bomb("a", 30)), @"aliases expand to more than the limit of 1000000 values");
    assert_snapshot!(refusal(&bomb(&"a".repeat(10_000), 4)), @"aliases expand to more than the limit of 64 MiB");
}

#[test]
fn many_aliases_of_one_anchor_are_ordinary() {
    let value = read(&format!("a: &a {{b: 1}}\nc: [{}]", "*a,".repeat(2000))).unwrap();
    assert_eq!(value["c"][1999]["b"], 1);
}

#[test]
fn nesting_is_limited() {
    let nested = |depth, inner| format!("{}{inner}{}", "[".repeat(depth), "]".repeat(depth));
    assert!(read(&nested(100, "a")).is_ok());
    for text in [
        nested(101, "a"),
        nested(100_000, "a"),
        "- ".repeat(100_000),
        format!("a: &a {}\nb: {}", nested(60, "a"), nested(60, "*a")),
    ] {
        assert_eq!(refusal(&text), "values are nested deeper than the limit of 100");
    }
}

#[test]
fn the_number_of_values_is_limited() {
    let within_four = |text: &str| parse_within(Path::new("a.yaml"), text.to_owned(), 4);
    assert!(within_four("[a, b, c]").is_ok());
    assert_snapshot!(within_four("[a, b, c, d]").unwrap_err().message(), @"the file has more than the limit of 4 values");
}

#[test]
fn size_is_limited() {
    let folder = Folder::with(&[]);
    File::create(folder.path("a.yaml")).unwrap().set_len((64 << 20) + 1).unwrap();
    assert_snapshot!(folder.error(read_documents(&folder.path("a.yaml"))), @"a.yaml: is larger than the limit of 64 MiB");
}

#[test]
fn a_bundle_of_20_mb_is_ordinary() {
    let indent = " ".repeat(24);
    let description =
        format!("{indent}    A line of the documentation that generators copy into every field.\n").repeat(3);
    let field =
        |index| format!("{indent}field{index}:\n{indent}  type: string\n{indent}  description: |-\n{description}");
    let fields: String = (0..2000).map(field).collect();
    let crd = |index| format!("---\napiVersion: v1\nkind: Big\nmetadata: {{name: crd-{index}}}\nspec:\n{fields}");
    let text: String = (0..26).map(crd).collect();
    assert!(text.len() > 20_000_000);
    let manifests = parse_manifests(Path::new("bundle.yaml"), text).unwrap();
    assert_eq!(manifests.len(), 26);
    assert_eq!(manifests[25].object["spec"]["field1999"]["type"], "string");
}
