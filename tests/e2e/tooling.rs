//! What surrounds a run: `init`, schemas, completions, `check` and annotations.

use crate::support::{ROOT, Run, SPECIMEN, TempSuite, specimen_config, specimen_target, stable};
use insta::assert_snapshot;
use serde_json::json;

fn widget(name: &str, spec: &str) -> String {
    format!(
        "apiVersion: specimen.test/v1\nkind: Widget\nmetadata: {{name: {name}, namespace: shop}}\nspec: {{{spec}}}\n"
    )
}

/// A package in `folder` with an operator and a CRD generator.
fn add_package(suite: &TempSuite, folder: &str) {
    let manifest = "[package]\nname = \"shop\"\nedition = \"2024\"\n[dependencies]\nkube = \"*\"\n";
    suite.write(&format!("{folder}Cargo.toml"), manifest);
    suite.write(&format!("{folder}src/bin/crdgen.rs"), "").write(&format!("{folder}src/bin/shop-keeper.rs"), "");
}

#[test]
fn init_gives_a_kube_rs_project_a_scenario_that_passes_and_can_fail() {
    let suite = TempSuite::empty();
    add_package(&suite, "");
    suite.write("yaml/crd.yaml", &specimen_config("crd.yaml")).write("chart/template.yaml", "{{ .Values }}: [");
    suite.write("yaml/a-invalid.yaml", &widget("a", "size: big"));
    suite.write("yaml/b.yaml", &widget("b", "behaviour: releases, size: 2"));
    assert_snapshot!(suite.towtank(&["init"]).exits(0).stdout, @r#"
    This is a kube-rs project.

    wrote towtank.yaml
    wrote tests/scenarios.rs
    wrote scenarios/widget.yaml
    wrote scenarios/fixtures/widget.yaml

    Next:
    - `cargo test` needs towtank among the dev-dependencies of Cargo.toml, and there too:

      [[test]]
      name = "scenarios"
      harness = false

    - read towtank.yaml, which says how your operator is started, then run: towtank run
    "#);
    let files = ["towtank.yaml", "tests/scenarios.rs", "scenarios/widget.yaml", "scenarios/fixtures/widget.yaml"];
    assert_snapshot!(files.map(|file| suite.read(file)).join("\n"), @r#"
    install:
      - yaml/crd.yaml
    controller:
      clock: virtual
      build: [cargo, build, --bin, shop-keeper]
      command:
        - ${{ build.executable }}
      env: {RUST_LOG: info}
      # To run it under the roles that it ships with, install them and name their account:
      # serviceAccount: NAMESPACE/NAME

    //! Runs each scenario as a test.

    fn main() -> std::process::ExitCode {
        towtank::suite!().run()
    }

    description: The operator accepts a Widget, stops writing, and lets it be deleted
    steps:
      # Each step also fails if the operator exits, loops, or is refused by its roles.
      - apply: fixtures/widget.yaml
      - expect: widgets.specimen.test/b
        match:
          spec:
            behaviour: releases
            size: 2
      # To record what the operator made of it, add the kinds that it creates and run `towtank run --update`:
      # - snapshot: created
      #   of: [widgets.specimen.test]
      - name: its finalizers are released
        delete: widgets.specimen.test/b
      - absent: widgets.specimen.test

    apiVersion: specimen.test/v1
    kind: Widget
    metadata:
      name: b
    spec:
      behaviour: releases
      size: 2
    "#);

    // The specimen stands in for the program, which would take minutes to build.
    let target = suite.read("towtank.yaml").replace("${{ build.executable }}", &json!(SPECIMEN).to_string());
    let target = target.replace("  build: [cargo, build, --bin, shop-keeper]\n", "");
    suite.write("towtank.yaml", &format!("timeout: 3s\n{target}"));
    let holds = suite.read("scenarios/fixtures/widget.yaml").replace("releases", "holds");
    suite.write("scenarios/holds/fixtures/widget.yaml", &holds);
    suite.write("scenarios/holds/widget.yaml", &suite.read("scenarios/widget.yaml").replace("releases", "holds"));
    let run = suite.run(&[]);
    run.exits(1).passed("widget");
    assert_snapshot!(run.failure("holds/widget"), @r"
    step 3 [check] the deletion did not finish: Widget/b is held by the finalizer specimen.test/hold
    also, clean-up failed: Widget/b is held by the finalizer specimen.test/hold
    ");

    let before = files.map(|file| suite.read(file));
    let again = suite.towtank(&["init"]);
    assert!(!again.exits(0).says("kept  towtank.yaml").stdout.contains("wrote"));
    assert_eq!(files.map(|file| suite.read(file)), before);
}

#[test]
fn init_makes_up_an_object_from_the_schema_in_a_workspace() {
    let suite = TempSuite::empty();
    add_package(&suite, "crates/shop/");
    let fields = "required: [size, mode, parts, note]\n              properties:
                mode: {type: string, enum: ['on', 'off']}
                note: {type: string, default: '${{ x }}'}
                parts: {type: array, minItems: 1, items: {type: object, required: [id], properties: {id: {type: integer, minimum: 5}}}}
                behaviour:";
    let crd = specimen_config("crd.yaml").replace("properties:\n                behaviour:", fields);
    suite.write("Cargo.toml", "[workspace]\nmembers = [\"crates/shop\"]\n").write("my crds: v1/a.yaml", &crd);
    suite.towtank(&["init"]).exits(0);
    assert_snapshot!(suite.read("scenarios/fixtures/widget.yaml"), @r#"
    apiVersion: specimen.test/v1
    kind: Widget
    metadata:
      name: sample
    spec:
      mode: "on"
      note: $${{ x }}
      parts:
      - id: 5
      size: 1
    "#);
    assert!(suite.read("crates/shop/tests/scenarios.rs").contains(r#"suite!("../..")"#));
    assert!(suite.read("towtank.yaml").contains("[cargo, build, --workspace, --bin, shop-keeper]"));
    suite.towtank(&["check"]).exits(0).says("1 test and 1 manifest are valid");
}

#[test]
fn init_finds_kopf_handlers_and_says_what_is_missing() {
    let suite = TempSuite::empty();
    assert_snapshot!(suite.towtank(&["init"]).exits(2).stderr, @r"
    error: .: is not a Go, Java, kube-rs or kopf project
     hint: run this beside its go.mod, pom.xml, Cargo.toml or Python files, or write towtank.yaml by hand
    ");
    suite.write("shop/handlers.py", "@kopf.on.create('widgets')\n").write("tests/test_shop.py", "@kopf.on.startup()\n");
    assert_snapshot!(suite.towtank(&["init"]).exits(2).stderr, @r"
    error: .: holds no CustomResourceDefinition in a YAML file
     hint: save it as a YAML file in the project first
    ");
    assert!(!suite.path().join("towtank.yaml").exists());
    suite.write("crd.yaml", &specimen_config("crd.yaml")).towtank(&["init"]).exits(0);
    assert_snapshot!(suite.read("towtank.yaml"), @r#"
    install:
      - crd.yaml
    controller:
      clock: virtual
      command: [kopf, run, --all-namespaces, --standalone, shop/handlers.py]
    "#);
}

#[test]
fn init_takes_a_plain_go_module_and_no_template_for_a_crd() {
    let suite = TempSuite::empty();
    suite
        .write("go.mod", "module shop\n")
        .write("hack/generate/main.go", "package main\n\nfunc main() {}\n")
        .write("cmd/shop/main.go", "package main\n\nfunc main() { ctrl.NewManager() }\n")
        .write("a-test-chart/Chart.yaml", "name: shop\n")
        .write(
            "a-test-chart/templates/crd.yaml",
            &specimen_config("crd.yaml").replace("specimen.test", "x{{ .Values.group }}"),
        );
    suite.towtank(&["init"]).exits(2).says("holds no CustomResourceDefinition").says("controller-gen");
    let fields = "required: [size, isbn]\n              properties:\n                isbn: {type: string, format: isbn}\n                behaviour:";
    suite.write(
        "crds/widgets.yaml",
        &specimen_config("crd.yaml").replace("properties:\n                behaviour:", fields),
    );
    let run = suite.towtank(&["init"]);
    run.exits(0).says("This is a Go project").says("fill in spec.isbn of the Widget");
    assert!(!run.stdout.contains("cargo"), "{run}");
    assert_snapshot!(suite.read("towtank.yaml"), @r"
    install:
      - crds/widgets.yaml
    controller:
      clock: virtual
      build: [go, build, -o, bin/manager, ./cmd/shop]
      command:
        - bin/manager
      failOnLog: [Observed a panic]
    ");
}

#[test]
fn the_manual_shows_the_test_entries_that_init_writes() {
    let read = |file: &str| std::fs::read_to_string(format!("{ROOT}/{file}")).unwrap().replace("\r\n", "\n");
    for file in ["scenarios_test.go", "ScenariosTest.java"] {
        assert!(read("docs/go-and-java.md").contains(&read(&format!("harness/src/init/{file}"))), "{file}");
    }
}

#[test]
fn the_committed_schemas_are_current() {
    for name in ["scenario", "target"] {
        let printed = TempSuite::empty().towtank(&["schema", name]);
        let committed = std::fs::read_to_string(format!("{ROOT}/schemas/{name}.json")).unwrap().replace("\r\n", "\n");
        assert!(printed.exits(0).stdout == committed, "stale; run: towtank schema {name} > schemas/{name}.json");
    }
}

#[test]
fn bash_completes_subcommands_and_flags() {
    let suite = TempSuite::empty();
    for shell in ["zsh", "fish", "powershell", "elvish", "bash"] {
        suite.write("script", &suite.towtank(&["completions", shell]).exits(0).says("kube-version").stdout);
    }
    let complete = |words: &[&str]| {
        let script = r#". ./script; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
            _towtank towtank "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"; echo "${COMPREPLY[*]}""#;
        let mut bash = std::process::Command::new("bash");
        Run::of(bash.args(["-c", script, "bash", "towtank"]).args(words).current_dir(suite.path())).stdout
    };
    assert_eq!(complete(&["sch"]), "schema\n");
    assert_eq!(complete(&["run", "--kube"]), "--kube-version\n");
}

#[test]
fn check_finds_a_wrong_field_path_without_a_cluster() {
    let suite = TempSuite::with_target(&specimen_target());
    suite.steps("a", &["expect: widget/a, match: {status: {phase: Ready}}"]).towtank(&["check"]).exits(0);
    suite.steps("a", &["expect: widget/a, match: {status: {phaze: {$absent: true}}}"]);
    suite.steps("b", &["snapshot: all, of: [widgets], keep: [spec.sise]"]);
    assert_snapshot!(suite.towtank(&["check"]).exits(2).stderr, @r"
    error: scenarios/a.yaml:2: Widget has no `status.phaze`: `status` has no field `phaze`; did you mean `phase`?
        2 |   - {expect: widget/a, match: {status: {phaze: {$absent: true}}}}
    error: scenarios/b.yaml:2: Widget has no `spec.sise`: `spec` has no field `sise`; did you mean `size`?
        2 |   - {snapshot: all, of: [widgets], keep: [spec.sise]}
    ");
}

#[test]
fn check_finds_a_comparison_that_cannot_fail() {
    let suite = TempSuite::with_target(&specimen_target());
    let cases = "cases: {text: {phase: 'on'}, flag: {phase: on}}\n";
    suite
        .write("scenarios/a.yaml", &format!("{cases}steps:\n- expect: wg/a\n  cel: object.status.phase != case.phase"));
    suite.towtank(&["check"]).exits(2).says("`status.phase` is a string, so it never equals `case.phase`");
    suite.towtank(&["check", "a::text"]).exits(0);
    let capture = "capture: wg/a, path: status.phase, as: phase";
    suite.steps("a", &[capture, "expect: wg/a, cel: 'object.spec != ${{ vars.phase }}'"]).towtank(&["check"]).exits(0);
}

#[test]
fn an_empty_target_and_an_unread_case_value_are_noted_once() {
    let suite = TempSuite::empty();
    suite.write("towtank.yaml", "# nothing yet\n");
    suite.write("scenarios/a.yaml", "cases: {one: {count: 1}, two: {count: 2}}\nsteps: [{expect: cm, count: 1}]");
    assert_snapshot!(suite.towtank(&["check"]).exits(0).stderr, @r"
    note: towtank.yaml is empty, so nothing is installed and no controller runs
    note: scenarios/a.yaml:1: nothing reads `case.count`
    ");
}

fn annotations(run: &Run) -> String {
    stable(&run.stdout.lines().filter(|line| line.starts_with("::")).collect::<Vec<_>>().join("\n"))
}

#[test]
fn on_github_actions_failures_and_wrong_input_are_annotations() {
    let workspace = TempSuite::empty();
    let towtank = |arguments: &[&str], actions: &str| {
        let mut command = crate::support::towtank(workspace.path().join("e2e"));
        Run::of(command.args(arguments).env("GITHUB_ACTIONS", actions).env("GITHUB_WORKSPACE", workspace.path()))
    };
    workspace.write("e2e/towtank.yaml", "{}").write("e2e/scenarios/a, 100%.yaml", "steps:\n  - setle: {}\n");
    assert_snapshot!(annotations(towtank(&["check"], "true").exits(2)), @r"::error file=e2e/scenarios/a%2C 100%25.yaml,line=2,title=towtank::scenarios/a, 100%25.yaml:2: unknown action `setle`%0A    2 |   - setle: {}%0A hint: did you mean `settle`?");
    assert_eq!(annotations(towtank(&["check"], "false").exits(2)), "");

    let steps = "cases: {one: {a: 1}}\nsteps:\n  - settle: {}\n  - absent: nothings\n";
    workspace.write("e2e/scenarios/a, 100%.yaml", steps).write("e2e/scenarios/b.yaml", "steps: [{settle: {}}]\n");
    assert_snapshot!(annotations(towtank(&["run", "--repeat", "2"], "true").exits(1)), @r"::error file=e2e/scenarios/a%2C 100%25.yaml,line=4,title=a%2C 100%25%3A%3Aone::FAILED a, 100%25::one%0A  step 2, absent nothings, at scenarios/a, 100%25.yaml:4%0A    4 |   - absent: nothings%0A  the cluster has no kind `nothings`; is its CRD among the target's `install` paths?%0A  replay: towtank run --suite .towtank/failures/a-100-one-22c6d986");
}
