use std::fs;

use insta::assert_snapshot;
use rstest::rstest;
use serde_json::json;

use super::Scenario;
use crate::snapshot::store::is_ci;
use crate::snapshot::store::pending_path;
use crate::snapshot::{Mode, clear_pending, diff, same, stored, write, write_pending};

const TEXT: &str = "all:\n# Widget é\n- text: |\n    ---\n    a\n";

#[test]
fn a_pending_snapshot_is_not_stored_until_it_is_accepted() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a/v1.2.snap");
    write_pending(&path, "scenarios/a: #1.yaml", TEXT).unwrap();
    assert_eq!(pending_path(&path), folder.path().join("a/v1.2.snap.new"));
    assert_eq!(stored(&path).unwrap(), None);

    // This is how `cargo insta review` accepts one.
    let pending = insta::Snapshot::from_file(&pending_path(&path)).unwrap();
    assert_eq!(pending.metadata().source(), Some("scenarios/a: #1.yaml"));
    pending.save(&path).unwrap();
    assert!(same(&stored(&path).unwrap().unwrap().text, TEXT));

    write(&path, "a.yaml", "other: []\n").unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), "---\nsource: a.yaml\n---\n# format 2\nother: []\n");
    assert!(!pending_path(&path).exists());
    clear_pending(&path).unwrap();
}

#[rstest]
fn line_ends_and_byte_order_marks_do_not_count(
    #[values("", "\u{feff}")] mark: &str,
    #[values("\n", "\r\n")] end: &str,
) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.snap");
    fs::write(&path, format!("{mark}---\nsource: a\n---\n{TEXT}\n").replace('\n', end)).unwrap();
    let text = stored(&path).unwrap().unwrap().text;
    assert!(same(&text, TEXT) && !same(&text, &TEXT.replace("  a", "   a")));
    assert_eq!(diff(&text, TEXT), "");
}

#[rstest]
#[case(b"", "is not a snapshot: it does not start with a header between two `---` lines")]
#[case(b"all: []\n", "is not a snapshot: it does not start with a header between two `---` lines")]
#[case(b"---\nsource: a\n", "is not a snapshot: it does not start with a header between two `---` lines")]
#[case(b"---\n[\n---\n", "is not a snapshot: its header is not a YAML map")]
#[case(b"---\n---\n", "is not a snapshot: its header is not a YAML map")]
#[case(b"---\nsnapshot_kind: binary\nextension: png\n---\n", "is not a snapshot: it is a binary snapshot")]
#[case(b"\xff\xfe-\0", "stream did not contain valid UTF-8")]
fn a_corrupt_file_is_an_error(#[case] bytes: &[u8], #[case] cause: &str) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.snap");
    fs::write(&path, bytes).unwrap();
    let error = stored(&path).unwrap_err().to_string();
    assert!(error.contains("a.snap") && error.ends_with(cause), "{error}");
}

#[test]
fn only_a_review_outside_ci_writes_pending_files() {
    assert!(!Mode::Strict.writes_pending() && !Mode::Update.writes_pending());
    assert_eq!([None, Some(""), Some("0"), Some("false"), Some("true")].map(is_ci), [false, false, false, false, true]);
}

#[test]
fn each_hunk_names_its_object() {
    let render = |last: u8| {
        let object = |name| json!({"kind": "Widget", "metadata": {"name": name, "namespace": "t-x9z2k"}, "spec": [1, 2, 3, 4, last]});
        Scenario::new().render(&[object("a"), object("b")])
    };
    assert_snapshot!(diff(&render(5), &render(6)), @r"
    @@ -9,7 +9,7 @@ Widget main/a
       - 2
       - 3
       - 4
    -  - 5
    +  - 6
     # Widget main/b
     - kind: Widget
       metadata:
    @@ -20,4 +20,4 @@ Widget main/b
       - 2
       - 3
       - 4
    -  - 5
    +  - 6
    ");
}
