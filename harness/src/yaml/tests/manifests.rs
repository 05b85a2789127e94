use std::path::Path;

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::yaml::testing::Folder;
use crate::yaml::{parse_manifests, read_manifests};

fn config_map(name: &str) -> String {
    format!(r#"{{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {{"name": "{name}"}}}}"#)
}

fn object(rest: &str) -> Value {
    parse_manifests(Path::new("a.yaml"), format!("apiVersion: v1\nkind: Widget\n{rest}")).unwrap().remove(0).object
}

#[test]
fn a_folder_is_read_recursively_and_in_order() {
    let list = format!("apiVersion: v1\nkind: List\nitems:\n- {}\n- {}\n", config_map("c"), config_map("d"));
    let folder = Folder::with(&[
        ("z.YAML", &config_map("e")),
        ("b/nested.yml", &list),
        ("a.yaml", &format!("---\n{}\n---\n---\n", config_map("a"))),
        ("aa.json", &config_map("b")),
        ("empty.yaml", "# nothing\n"),
        ("README.md", "not: [yaml"),
    ]);
    let manifests = read_manifests(folder.root()).unwrap();
    let names: Vec<_> = manifests.iter().map(|manifest| &manifest.object["metadata"]["name"]).collect();
    assert_eq!(names, ["a", "b", "c", "d", "e"]);
    assert_eq!(manifests[3].location.file(), folder.path("b/nested.yml"));
    assert_eq!(manifests[3].location.line(), 5);
}

#[test]
fn references_are_not_replaced() {
    assert_eq!(object("metadata: {name: a}\nspec: ${{ namespace }} $${{")["spec"], "${{ namespace }} $${{");
}

#[test]
fn a_dump_loses_what_the_server_added() {
    let dump = object(
        "
metadata:
  name: a
  uid: 1f0c
  resourceVersion: '7'
  generation: 2
  creationTimestamp: '2026-01-01T00:00:00Z'
  managedFields: [{manager: kubectl}]
  annotations: {kubectl.kubernetes.io/last-applied-configuration: '{}'}
  finalizers: [example.com/keep]
spec: {size: 1}
status: {ready: true}",
    );
    assert_eq!(dump, object("metadata: {name: a, finalizers: [example.com/keep]}\nspec: {size: 1}"));
    assert_eq!(dump["metadata"], json!({"name": "a", "finalizers": ["example.com/keep"]}));
}

#[test]
fn only_an_empty_status_is_dropped() {
    let bare = json!({"apiVersion": "v1", "kind": "Widget", "metadata": {"name": "a"}});
    for rest in [
        "metadata: {name: a}\nstatus: {}",
        "metadata: {name: a}\nstatus:",
        "metadata: {name: a, creationTimestamp: null}\nstatus: {acceptedNames: {kind: ''}, conditions: [], stored: null}",
        "metadata: {name: a, creationTimestamp: null}\nstatus: {replicas: 0}",
    ] {
        assert_eq!(object(rest), bare, "{rest}");
    }
    assert_eq!(object("metadata: {name: a}\nstatus: {ready: false}")["status"], json!({"ready": false}));
    assert_eq!(object("metadata: {name: a, creationTimestamp: null}\nstatus: {size: 1}")["status"], json!({"size": 1}));
}

#[test]
fn what_is_not_a_manifest_is_refused() {
    let folder = Folder::with(&[
        ("none/notes.txt", "text"),
        ("blank.yaml", "---\n"),
        ("list.yaml", "- a"),
        ("no-version.yaml", "kind: A"),
        ("no-kind.yaml", "apiVersion: v1"),
        ("no-name.yaml", "# a comment\napiVersion: v1\nkind: A\nmetadata:\nname: a"),
        ("number.yaml", "apiVersion: v1\nkind: A\nmetadata:\n  name: 1"),
        ("kustomization.yaml", "resources: [a.yaml]"),
    ]);
    let paths = [
        "none",
        "missing",
        "blank.yaml",
        "list.yaml",
        "no-version.yaml",
        "no-kind.yaml",
        "no-name.yaml",
        "number.yaml",
        "kustomization.yaml",
    ];
    assert_snapshot!(folder.errors(&paths, |path| read_manifests(&folder.path(path))), @"
    none: holds no manifests
    missing: cannot be read: No such file or directory (os error 2)
    blank.yaml: holds no manifests
    list.yaml:1: expected a Kubernetes object, not a list
        1 | - a
    no-version.yaml:1: this object has no `apiVersion`
        1 | kind: A
    no-kind.yaml:1: this object has no `kind`
        1 | apiVersion: v1
    no-name.yaml:2: this object has no `metadata.name`
        2 | apiVersion: v1
    number.yaml:4: `metadata.name` must be a string, not `1`
        4 |   name: 1
    kustomization.yaml:1: this is a kustomization, not a Kubernetes object
        1 | resources: [a.yaml]
     hint: install its folder with `{kustomize: FOLDER}`
    ");
}
