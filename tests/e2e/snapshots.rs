//! Updates, masks, and snapshots that an earlier format wrote.

use crate::support::TempSuite;

const MAP: &str = "apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {kept: a}}";

#[test]
fn an_update_writes_nothing_that_differs_between_two_runs() {
    let suite = TempSuite::empty();
    let version = "capture: configmap/a, path: metadata.resourceVersion, as: version";
    let write = "patch: configmap/a, merge: {data: {drawn: 'n${{ vars.version }}'}}";
    suite.steps("unstable", &[MAP, version, write, "snapshot: end, of: configmaps"]);
    suite.steps("masked", &[MAP, version, write, "snapshot: end, of: configmaps, mask: data.drawn"]);
    suite.steps("misspelt", &[MAP, "snapshot: end, of: configmaps, keep: data.kepy"]);
    suite.steps("optional", &[MAP, "snapshot: end, of: configmaps, drop: 'data.other?'"]);
    let run = suite.run(&["--update"]);
    run.exits(1).passed("masked").passed("optional");
    insta::assert_snapshot!(run.failure("unstable"), @"step 4 [step] two runs gave different snapshots, so it was not written: `data.drawn` of ConfigMap/a changed; give the step `mask: ['data.drawn']`");
    insta::assert_snapshot!(run.failure("misspelt"), @"step 2 [step] `keep` names `data.kepy`, which no object in this snapshot has; if it may be missing, write `data.kepy?`");
    assert!(["unstable", "misspelt"].iter().all(|name| !suite.path().join("snapshots").join(name).exists()));

    suite.steps("masked", &[MAP, "snapshot: end, of: configmaps, mask: data.drawn, timeout: 1ms"]);
    suite.run(&["masked"]).exits(1).says("-    drawn: <string>");
}

#[test]
fn format_1_is_compared_by_its_own_rules_until_it_is_updated() {
    let suite = TempSuite::empty();
    let uid = "capture: configmap/a, path: metadata.uid, as: uid";
    let write = "patch: configmap/a, merge: {data: {kept: '${{ vars.uid }}'}}";
    suite.steps("a", &[MAP, uid, write, "snapshot: end, of: configmaps, keep: [data.kept, data.never]"]);
    let objects = "configmaps:\n# ConfigMap main/a\n- kind: ConfigMap\n  metadata:\n    name: a\n    namespace: main\n";
    suite.write(
        "snapshots/a/end.snap",
        &format!("---\nsource: a\n---\n{objects}  data:\n    kept: <uid of ConfigMap/a>\n"),
    );
    suite.run(&[]).exits(0);

    suite.steps("a", &[MAP, uid, write, "snapshot: end, of: configmaps, keep: [data.kept, 'data.never?']"]);
    suite.run(&["--update"]).exits(0);
    let migrated = suite.read("snapshots/a/end.snap");
    assert!(
        migrated.contains("---\n# format 2\n") && migrated.contains("<uid of ConfigMap/a in <main>>"),
        "{migrated}"
    );
}
