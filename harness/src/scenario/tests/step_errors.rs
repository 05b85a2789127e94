use insta::assert_snapshot;

use super::{folder, load_in};

fn errors(steps: &[&str]) -> String {
    let folder = folder();
    folder.errors(steps, |step| load_in(&folder, &format!("steps:\n- {}", step.replace('\n', "\n  "))))
}

#[test]
fn actions_and_their_keys() {
    assert_snapshot!(errors(&[
        "settle",
        "name: only a name",
        "Expect: a/b",
        "sleep: 1s",
        "expect: a/b\nabsent: a/c",
        "expect: a/b\nsettle: {}",
        "expect: a\ncout: 1",
        "absent: a\ncount: 0",
        "expect: a/b\nmatch:\nspec: {size: 1}",
        "{expect: a, count:1}",
        "absent: a\ntimeout: 0s",
        "absent: a\nfor: 2",
    ]), @r#"
    a.yaml:2: a step is a map, not the string "settle"
        2 | - settle
     hint: a step has one of `apply`, `create`, `patch`, `delete`, `expect`, `absent`, `snapshot`, `capture`, `exec`, `controller`, `fault`, `settle`, `advance`, `simulate`, `stub`, `clear`, `include`, `unchanged` or `chainsaw`
    a.yaml:2: this step has no action
        2 | - name: only a name
     hint: a step has one of `apply`, `create`, `patch`, `delete`, `expect`, `absent`, `snapshot`, `capture`, `exec`, `controller`, `fault`, `settle`, `advance`, `simulate`, `stub`, `clear`, `include`, `unchanged` or `chainsaw`
    a.yaml:2: unknown action `Expect`
        2 | - Expect: a/b
     hint: did you mean `expect`?
    a.yaml:2: unknown action `sleep`
        2 | - sleep: 1s
     hint: expected `apply`, `create`, `patch`, `delete`, `expect`, `absent`, `snapshot`, `capture`, `exec`, `controller`, `fault`, `settle`, `advance`, `simulate`, `stub`, `clear`, `include`, `unchanged` or `chainsaw`
    a.yaml:3: a step has one action, but this has `expect` and `absent`
        3 |   absent: a/c
     hint: start each step with `- `
    a.yaml:3: a step has one action, but this has `expect` and `settle`
        3 |   settle: {}
     hint: start each step with `- `
    a.yaml:3: unknown key `cout`
        3 |   cout: 1
     hint: did you mean `count`?
    a.yaml:3: `count` does not go with `absent`
        3 |   count: 0
     hint: it goes with `expect`
    a.yaml:4: unknown key `spec`
        4 |   spec: {size: 1}
     hint: `match` has no value; indent the lines that belong to it
    a.yaml:2: unknown key `count:1`
        2 | - {expect: a, count:1}
     hint: put a space after the colon
    a.yaml:3: `timeout` takes a duration above zero and up to 24h, such as `500ms` or `10s`, not the string "0s"
        3 |   timeout: 0s
    a.yaml:3: `for` takes a duration above zero and up to 10 years, such as `2s`, `59m` or `30d`, not `2`
        3 |   for: 2
    "#);
}

#[test]
fn selectors() {
    assert_snapshot!(errors(&[
        "absent:",
        "absent: pods,services",
        "absent: pods/demo-*",
        "absent: pods/",
        "absent: {name: a}",
        "absent: {kind: a, name: b, labels: c=d}",
        "delete: {kind: a, namespace: '*'}",
        "absent: {kind: a, labels: {}}",
        "absent: {kind: a, labels: 'app: web'}",
        "absent: {kind: a, labels: {app: 'a,b'}}",
    ]), @r#"
    a.yaml:2: `absent` has no value
        2 | - absent:
     hint: it takes `kind`, `kind/name` or a map with `kind`; indent the lines that belong to it
    a.yaml:2: `pods,services` is not a kind
        2 | - absent: pods,services
     hint: write one kind as kubectl takes it, such as `Deployment`, `deploy` or `deployments.apps`
    a.yaml:2: `demo-*` is not an object's name
        2 | - absent: pods/demo-*
     hint: a name is exact; select several objects with `{kind, labels, namespace}`
    a.yaml:2: `` is not an object's name
        2 | - absent: pods/
     hint: a name is exact; select several objects with `{kind, labels, namespace}`
    a.yaml:2: `absent` needs `kind`
        2 | - absent: {name: a}
    a.yaml:2: a selector takes `name` or `labels`, not both
        2 | - absent: {kind: a, name: b, labels: c=d}
    a.yaml:2: only `expect`, `absent` and `snapshot` can select across all namespaces
        2 | - delete: {kind: a, namespace: '*'}
    a.yaml:2: `labels` is empty
        2 | - absent: {kind: a, labels: {}}
    a.yaml:2: `app: web` is not a label selector: `app:` is not a valid label key
        2 | - absent: {kind: a, labels: 'app: web'}
    a.yaml:2: `app=a,b` is not a valid label
        2 | - absent: {kind: a, labels: {app: 'a,b'}}
    "#);
}

#[test]
fn writes() {
    assert_snapshot!(errors(&[
        "apply:",
        "apply: []",
        "apply: fixtures/missing.yaml",
        "apply: fixtures/empty.yaml",
        "apply: fixtures/text.yaml",
        "apply: {apiVersion: v1, kind: List, items: []}",
        "apply: {apiVersion: v1, kind: A, metadata: {generateName: a-}}",
        "apply: fixtures/two.yaml\nrejected: {code: 403}",
        "create: fixtures/two.yaml\nwarns: old",
        "apply: fixtures/one.yaml\nrejected:",
        "apply: fixtures/one.yaml\nrejected: {code: 200}",
        "apply: fixtures/one.yaml\nrejected: {message: ' '}",
        "apply: fixtures/one.yaml\nwarns:",
        "apply: fixtures/one.yaml\nwarns: {$regex: (}",
        "apply: fixtures/one.yaml\nas: {groups: [a]}",
        "patch: a/b",
        "patch: a/b\nmerge: [a]",
        "patch: a/b\nmerge: {}\nanswer: {a: b}\nrejected: {}",
        "patch: a/b\njson: [{op: add, path: /a}]",
        "patch: a/b\njson: [{op: remove, path: spec.size}]",
        "delete: a/b\npropagation: orphaned",
        "delete: a/b\nwait: 'false'",
    ]), @r#"
    a.yaml:2: `apply` has no value
        2 | - apply:
     hint: it takes a file, an object or a list of them; indent the lines that belong to it
    a.yaml:2: `apply` is empty
        2 | - apply: []
    a.yaml:2: `fixtures/missing.yaml` does not exist
        2 | - apply: fixtures/missing.yaml
     hint: a path is relative to the file that it is written in
    a.yaml:2: `fixtures/empty.yaml` holds no objects
        2 | - apply: fixtures/empty.yaml
    fixtures/text.yaml:1: expected a Kubernetes object, not the string "some text"
        1 | some text
    a.yaml:2: `apply` is empty
        2 | - apply: {apiVersion: v1, kind: List, items: []}
    a.yaml:2: `apply` needs `metadata.name`
        2 | - apply: {apiVersion: v1, kind: A, metadata: {generateName: a-}}
     hint: use `create` for an object with `generateName`
    a.yaml:3: `rejected` is ambiguous in a step that writes 2 objects
        3 |   rejected: {code: 403}
     hint: write the object that it is about in a step of its own
    a.yaml:3: `warns` is ambiguous in a step that writes 2 objects
        3 |   warns: old
     hint: write the object that it is about in a step of its own
    a.yaml:3: `rejected` has no value
        3 |   rejected:
     hint: it takes a map with `code` or `message`; indent the lines that belong to it
    a.yaml:3: `code` takes a whole number from 400 to 599, not `200`
        3 |   rejected: {code: 200}
    a.yaml:3: `message` is empty
        3 |   rejected: {message: ' '}
    a.yaml:3: `warns` has no value
        3 |   warns:
     hint: it takes text, `{$regex: ...}` or `{$exact: ...}`; indent the lines that belong to it
    a.yaml:3: `(` is not a regular expression: unclosed group
        3 |   warns: {$regex: (}
    a.yaml:3: `as` needs `user`
        3 |   as: {groups: [a]}
    a.yaml:2: `patch` needs exactly one of `merge` and `json`
        2 | - patch: a/b
    a.yaml:3: `merge` takes a map, not a list
        3 |   merge: [a]
    a.yaml:4: `answer` is about a write that is accepted, so it does not go with `rejected`
        4 |   answer: {a: b}
    a.yaml:3: `op: add` needs `value`
        3 |   json: [{op: add, path: /a}]
    a.yaml:3: `path` takes a JSON pointer, such as `/spec/replicas`, not the string "spec.size"
        3 |   json: [{op: remove, path: spec.size}]
    a.yaml:3: unknown `propagation` value `orphaned`
        3 |   propagation: orphaned
     hint: did you mean `Orphan`?
    a.yaml:3: `wait` takes `true` or `false`, not the string "false"
        3 |   wait: 'false'
    "#);
}

#[test]
fn checks() {
    assert_snapshot!(errors(&[
        "expect: a",
        "expect: a\nmatch: {b: 1}",
        "expect: a/b\ncount: 1",
        "expect: a\ncount: -1",
        "expect: a\nnames: [b, b]",
        "expect: a\nall:",
        "expect: a\nany: {}",
        "expect: a/b\nmatch:\n  status:\n  spec: {size: 1}",
        "expect: a/b\nmatch:\n  spec:\n    image: {$regx: a}",
        "expect: a/b\ncel:",
        "expect: a/b\ncel: []",
        "expect: a/b\ncel: object.spec ==",
        "expect: a\ncel: object.spec.size == 1",
        "expect: a/b\ncel: object.spec.size == vars.size",
        "capture: a/b\npath: spec",
        "capture: a/b\npath: spec..size\nas: v",
        "capture: a/b\npath: spec\nas: vars.v",
    ]), @"
    a.yaml:2: `expect` has no condition for the collection `a`
        2 | - expect: a
     hint: add `count`, `names`, `all`, `any` or `cel`
    a.yaml:3: `match` is for one named object, but `a` is a collection
        3 |   match: {b: 1}
     hint: say which objects must match with `all` or `any`, or give a name
    a.yaml:3: `count` is for a collection, but `a/b` is one object
        3 |   count: 1
     hint: use `match` or `cel`, or leave out the name
    a.yaml:3: `count` takes a whole number, 0 or more, not `-1`
        3 |   count: -1
    a.yaml:3: `b` is in `names` twice
        3 |   names: [b, b]
    a.yaml:3: `all` has no value
        3 |   all:
     hint: it takes a map; indent the lines that belong to it
    a.yaml:3: `any` is empty
        3 |   any: {}
    a.yaml:4: `status` has no value
        4 |     status:
     hint: indent the lines that belong to it, or write `null` for null or missing
    a.yaml:5: unknown matcher `$regx`; did you mean `$regex`?
        5 |       image: {$regx: a}
    a.yaml:3: `cel` has no value
        3 |   cel:
     hint: it takes text; indent the lines that belong to it
    a.yaml:3: `cel` is empty
        3 |   cel: []
    a.yaml:3: the expression does not parse at 1:15: Syntax error: mismatched input '<EOF>' expecting {'[', '{', '(', '.', '-', '!', 'true', 'false', 'null', NUM_FLOAT, NUM_INT, NUM_UINT, STRING, BYTES, IDENTIFIER}
        3 |   cel: object.spec ==
    a.yaml:3: the selector is a collection, so `cel` sees `objects`, not `object`
        3 |   cel: object.spec.size == 1
    a.yaml:3: unknown reference `vars.size`
        3 |   cel: object.spec.size == vars.size
     hint: nothing is defined under `vars` at this point
    a.yaml:2: `capture` needs `as`
        2 | - capture: a/b
    a.yaml:3: `spec..size` is not a field path: a field name is missing
        3 |   path: spec..size
    a.yaml:4: `vars.v` cannot name a captured value
        4 |   as: vars.v
     hint: start with a letter, and use letters, digits, `-` and `_`; later steps write `vars.` before it
    ");
}

#[test]
fn snapshots() {
    assert_snapshot!(errors(&[
        "snapshot: a",
        "snapshot: a\nof: []",
        "snapshot: a\nof: b\nkeep: ['spec[']",
        "snapshot: a\nof: b\nview: fixtures/missing.yaml",
        "snapshot: a\nof: b\nview: fixtures/empty.yaml",
        "snapshot: a\nof: b\nview: {Widget: {kep: [spec]}}",
        "snapshot: a\nof: b\ngenerated: ['a)(b']",
        "snapshot: a\nof: b\ngenerated: ['[a-z]*']",
    ]), @"
    a.yaml:2: `snapshot` needs `of`
        2 | - snapshot: a
    a.yaml:3: `of` is empty
        3 |   of: []
    a.yaml:4: `spec[` is not a field path: brackets hold `*`, an index or a quoted key
        4 |   keep: ['spec[']
    a.yaml:4: `fixtures/missing.yaml` does not exist
        4 |   view: fixtures/missing.yaml
     hint: a path is relative to the file that it is written in
    a.yaml:4: `view` is empty
        4 |   view: fixtures/empty.yaml
    a.yaml:4: unknown key `kep`
        4 |   view: {Widget: {kep: [spec]}}
     hint: did you mean `keep`?
    a.yaml:4: `a)(b` is not a regular expression: unopened group
        4 |   generated: ['a)(b']
    a.yaml:4: `[a-z]*` matches an empty suffix, and so every name
        4 |   generated: ['[a-z]*']
    ");
}

#[test]
fn programs_and_faults() {
    assert_snapshot!(errors(&[
        "exec: kubectl get pods",
        "exec: ['']",
        "exec: [sh, -c, \"false\\ntrue\"]",
        "exec: [a]\nexitCode: 256",
        "controller: kill",
        "controller: stop\nexits: {log: a}",
        "controller: start\nexits: {}",
        "fault: {verb: get, kind: a}",
        "fault: {verb: get, kind: a}\nrespond: 200",
        "fault: {verb: get, kind: a}\nrespond: missed",
        "fault: {verb: watch, kind: a}\nrespond: 500",
        "fault: {verb: get, kind: '*'}\nrespond: 500",
        "fault: {verb: get, kind: a, name: b, namePrefix: c}\nrespond: 500",
        "fault: {verb: get, kind: a}\nrespond: 500\ntimes: 0",
        "fault: {verb: get, kind: a, respond: 500}\nrespond: 500",
        "settle: 2s",
    ]), @r#"
    a.yaml:2: `exec` takes a list of arguments, not a string
        2 | - exec: kubectl get pods
     hint: no shell is involved: write `[program, argument]`, or `[sh, -ec, script]`
    a.yaml:2: `exec` is empty
        2 | - exec: ['']
    a.yaml:2: this script would pass when a line before its last one fails
        2 | - exec: [sh, -c, "false\ntrue"]
     hint: run the shell with `-ec`, or start the script with `set -e`
    a.yaml:3: `exitCode` takes a whole number from 0 to 255, not `256`
        3 |   exitCode: 256
    a.yaml:2: unknown `controller` value `kill`
        2 | - controller: kill
     hint: expected `stop`, `start`, `restart` or `switch`
    a.yaml:3: `exits` is for a `start` or `restart` that must fail
        3 |   exits: {log: a}
    a.yaml:3: `exits` needs `log`
        3 |   exits: {}
    a.yaml:2: `fault` needs `respond`
        2 | - fault: {verb: get, kind: a}
    a.yaml:3: `respond` takes a status code from 400 to 599, `lost`, `crash`, `missed`, `late` or `stale`, not `200`
        3 |   respond: 200
    a.yaml:3: `respond: missed` goes only with `verb: watch`
        3 |   respond: missed
    a.yaml:3: `verb: watch` goes only with `respond: missed` or `late`
        3 |   respond: 500
    a.yaml:3: only a `missed`, `late` or `stale` fault can be for every kind
        3 |   respond: 500
    a.yaml:2: a fault takes `name` or `namePrefix`, not both
        2 | - fault: {verb: get, kind: a, name: b, namePrefix: c}
    a.yaml:4: `times` takes a whole number, 1 or more, not `0`
        4 |   times: 0
    a.yaml:3: `respond` is also inside `fault`
        3 |   respond: 500
    a.yaml:2: `settle` takes `{}`, not the string "2s"
        2 | - settle: 2s
    "#);
}

#[rstest::rstest]
#[case("!has(vars.uid)", "vars.uid")]
#[case("vars.?uid.orValue('') != object.a", "vars.uid")]
#[case("!('uid' in vars)", "vars.uid")]
#[case("true || vars['a-b'] == 1", "vars.a-b")]
#[case("!has(namespaces.mian)", "namespaces.mian")]
fn cel_cannot_ask_after_a_name_that_never_exists(#[case] cel: &str, #[case] name: &str) {
    let error = errors(&[&format!("expect: a/b\ncel: \"{cel}\"")]);
    assert!(error.starts_with(&format!("a.yaml:3: unknown reference `{name}`")), "{error}");
}
