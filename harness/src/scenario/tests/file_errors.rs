use insta::assert_snapshot;

use super::{ONE, folder, load_in};

fn errors(inputs: &[&str]) -> String {
    let folder = folder();
    folder.errors(inputs, |text| load_in(&folder, text))
}

#[test]
fn files_that_are_not_scenarios() {
    assert_snapshot!(errors(&[
        "",
        "steps: []",
        "steps:",
        "- settle: {}",
        "Steps: [settle: {}]",
        "steps: [settle: {}]\n---\nsteps: [settle: {}]",
        &format!("{ONE}---\n{ONE}"),
        "apiVersion: kuttl.dev/v1beta1\nkind: TestAssert",
        "apiVersion: chainsaw.kyverno.io/v1alpha1\nkind: Test",
    ]), @"
    a.yaml:1: a scenario needs `steps`
    a.yaml:1: `steps` is empty
        1 | steps: []
    a.yaml:1: `steps` has no value
        1 | steps:
     hint: it takes a list; indent the lines that belong to it
    a.yaml:1: `scenario` takes a map with `description`, `behaviour`, `tags`, `namespaces`, `settings`, `serial`, `allowFinalizers`, `unwatched`, `timeout`, `clockStep`, `retryWindow`, `cases` or `steps`, not a list
        1 | - settle: {}
    a.yaml:1: unknown key `Steps`
        1 | Steps: [settle: {}]
     hint: did you mean `steps`?
    a.yaml:3: a second YAML document starts here, but this file must hold one
        3 | steps: [settle: {}]
    a.yaml:1: this is a Kubernetes manifest, not a scenario
        1 | apiVersion: v1
     hint: move it into a folder named `fixtures`, and name it in an `apply` step
    a.yaml:1: this is a kuttl file, not a scenario
        1 | apiVersion: kuttl.dev/v1beta1
     hint: move it out of `scenarios/`, and give its folder to `towtank run`
    a.yaml:1: this is a Chainsaw file, not a scenario
        1 | apiVersion: chainsaw.kyverno.io/v1alpha1
     hint: move it out of `scenarios/`, and give its folder to `towtank run`
    ");
}

#[test]
fn headers() {
    assert_snapshot!(errors(&[
        "behavior: widgets",
        "namespaces: [Catalog]",
        "namespaces: [main]",
        "namespaces: [default]",
        "namespaces: [a, a]",
        "settings: {home: '${{ namespace }}'}",
        "timeout: -1s\nsteps: [settle: {}]",
    ]), @r#"
    a.yaml:1: unknown key `behavior`
        1 | behavior: widgets
     hint: did you mean `behaviour`?
    a.yaml:1: `Catalog` cannot be a namespace's alias
        1 | namespaces: [Catalog]
     hint: use up to 30 lowercase letters and digits, with `-` between
    a.yaml:1: `main` cannot be a namespace's alias
        1 | namespaces: [main]
     hint: it already stands for the scenario's own namespace
    a.yaml:1: `default` cannot be a namespace's alias
        1 | namespaces: [default]
     hint: it would hide a namespace that belongs to Kubernetes
    a.yaml:1: `a` cannot be a namespace's alias
        1 | namespaces: [a, a]
     hint: it is already in the list
    a.yaml:1: unknown reference `namespace`
        1 | settings: {home: '${{ namespace }}'}
     hint: expected `case`
    a.yaml:1: `timeout` takes a duration above zero and up to 24h, such as `500ms` or `10s`, not the string "-1s"
        1 | timeout: -1s
    "#);
}

#[test]
fn cases() {
    assert_snapshot!(errors(&[
        "cases: {}",
        "cases: [a]",
        "cases:\n  a:\n  size: 1",
        "cases: {../a: {}}",
        "cases: {taken: {}}",
        "cases: {a: {}, A: {}}\nsteps: [settle: {}]",
        "cases: {a: {size: 1}, b: {sise: 2}}\nsteps: [apply: fixtures/sized.yaml]",
    ]), @"
    a.yaml:1: `cases` is empty
        1 | cases: {}
    a.yaml:1: `cases` takes a map, not a list
        1 | cases: [a]
    a.yaml:2: `a` has no value
        2 |   a:
     hint: it takes a map; indent the lines that belong to it
    a.yaml:1: `../a` cannot name a case
        1 | cases: {../a: {}}
     hint: it becomes part of a path: use up to 100 ASCII letters and digits, with `-`, `_` or `.` between
    a.yaml:1: this case would share its snapshots with a/taken.yaml
        1 | cases: {taken: {}}
    a.yaml:1: the cases `a` and `A` differ only in letter case
        1 | cases: {a: {}, A: {}}
    fixtures/sized.yaml:5: unknown reference `case.size` (in case `b`)
        5 |   size: size-${{ case.size }}
     hint: did you mean `case.sise`?
    ");
}

#[test]
fn references() {
    assert_snapshot!(errors(&[
        "steps:\n- absent: a/${{ case.x }}",
        "steps:\n- absent: a/${{ namepsace }}",
        "steps:\n- absent: a/${{ namespace.name }}",
        "namespaces: [catalog]\nsteps:\n- absent: a/${{ namespaces.catalogue }}",
        "steps:\n- absent: a/${{ vars.uid }}\n- {capture: a/b, path: metadata.uid, as: uid}",
        "steps:\n- absent: a/${{ namespace",
        "steps:\n- absent: a/${{ case.x + 1 }}",
        "cases: {a: {x: [1]}}\nsteps:\n- absent: a/${{ case.x }}",
        "cases: {a: {x: [1]}}\nsteps:\n- absent: a/${{ case.x[1] }}",
        "cases: {a: {x: a}}\nsteps:\n- {patch: a/b, merge: {a: 1, '${{ case.x }}': 2}}",
        "cases: {a: {x: $present}}\nsteps:\n- {expect: a/b, match: {a: {'${{ case.x }}': true}}}",
        "cases: {a: {x: {$absent: true}}}\nsteps:\n- ${{ case.x }}",
        "steps:\n- {patch: a/b, merge: {a: {$absent: true}}}",
        "steps:\n- apply: ${{ namespace }}.yaml",
    ]), @r#"
    a.yaml:2: unknown reference `case.x`
        2 | - absent: a/${{ case.x }}
     hint: nothing is defined under `case` at this point
    a.yaml:2: unknown reference `namepsace`
        2 | - absent: a/${{ namepsace }}
     hint: did you mean `namespace`?
    a.yaml:2: `namespace.name` does not exist: `namespace` is the string "towtank-namespace"
        2 | - absent: a/${{ namespace.name }}
    a.yaml:3: unknown reference `namespaces.catalogue`
        3 | - absent: a/${{ namespaces.catalogue }}
     hint: did you mean `namespaces.catalog`?
    a.yaml:2: unknown reference `vars.uid`
        2 | - absent: a/${{ vars.uid }}
     hint: nothing is defined under `vars` at this point
    a.yaml:2: `${{` has no closing `}}`
        2 | - absent: a/${{ namespace
     hint: write `$${{` for a literal `${{`
    a.yaml:2: `case.x + 1` is not a reference, which is a path such as `a.b["c.d"]`
        2 | - absent: a/${{ case.x + 1 }}
     hint: write `$${{` for a literal `${{`
    a.yaml:3: `case.x` is a list, so it cannot be part of a text (in case `a`)
        3 | - absent: a/${{ case.x }}
    a.yaml:3: `case.x[1]` does not exist: `case.x` is a list of 1 (in case `a`)
        3 | - absent: a/${{ case.x[1] }}
    a.yaml:3: duplicate key `a` once references are replaced (in case `a`)
        3 | - {patch: a/b, merge: {a: 1, '${{ case.x }}': 2}}
    a.yaml:3: a reference cannot supply a step's key or a matcher's name (in case `a`)
        3 | - {expect: a/b, match: {a: {'${{ case.x }}': true}}}
    a.yaml:3: this value cannot be left out with `$absent` (in case `a`)
        3 | - ${{ case.x }}
    a.yaml:2: `$absent` in a write works only as the value of a case
        2 | - {patch: a/b, merge: {a: {$absent: true}}}
     hint: leave the key out; in `merge`, `null` removes it
    a.yaml:2: a path cannot use `namespace`, because files are read before the scenario runs
        2 | - apply: ${{ namespace }}.yaml
    "#);
}

#[test]
fn snapshot_names() {
    assert_snapshot!(errors(&[
        "steps:\n- {snapshot: a, of: [b]}\n- {snapshot: A, of: [b]}",
        "steps:\n- {snapshot: a/b, of: [b]}",
        "steps:\n- {snapshot: '${{ namespace }}', of: [b]}",
        "steps:\n- {capture: a/b, path: c, as: v}\n- {snapshot: '${{ vars.v }}', of: [b]}",
    ]), @"
    a.yaml:3: there is already a snapshot `A` on line 2
        3 | - {snapshot: A, of: [b]}
    a.yaml:2: `a/b` cannot name a snapshot
        2 | - {snapshot: a/b, of: [b]}
     hint: it becomes part of a path: use up to 100 ASCII letters and digits, with `-`, `_` or `.` between
    a.yaml:2: a snapshot's name cannot use the namespace, which changes with every run
        2 | - {snapshot: '${{ namespace }}', of: [b]}
    a.yaml:3: a snapshot's name cannot use a captured value
        3 | - {snapshot: '${{ vars.v }}', of: [b]}
    ");
}
