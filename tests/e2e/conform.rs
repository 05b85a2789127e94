//! `towtank conform` and `towtank lint`.

use crate::support::{ROOT, Run, TempSuite, apply_widget, specimen_target, stable};
use serde_json::{Value, json};

const SNAPSHOT: &str = "---\nsource: elsewhere\n---\nconfigmaps: []\n";

/// A scenario that passes, or that fails within a second.
fn scenario(behaviour: &str, level: &str, passes: bool) -> String {
    let check = if passes { "expect: configmap/a" } else { "absent: configmap/a, timeout: 1s" };
    format!(
        "behaviour: {behaviour}\ntags: [{level}]\nsteps:\n  - {{{}}}\n  - {{{check}}}\n",
        apply_widget("a", "size: 1")
    )
}

fn suite() -> TempSuite {
    let suite = TempSuite::empty();
    suite.scenario("maps/made", &scenario("maps", "core", true));
    suite.scenario("maps/unmade", &(scenario("maps", "extended", false) + "cases: {one: {}, two: {}}\n"));
    suite.scenario("gears/turn", &scenario("gears", "core", false));
    suite
}

/// A fork's folder, which holds only its target file.
fn fork(changes: &Value) -> TempSuite {
    let mut target = specimen_target();
    target.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    let fork = TempSuite::empty();
    fork.write("fork.yaml", &format!("{target:#}"));
    fork
}

fn conform(fork: &TempSuite, suite: &TempSuite, more: &[&str]) -> Run {
    let mut command = fork.command();
    command.args(["conform", "--target", "fork.yaml", "--suite"]).arg(suite.path()).args(more);
    let run = Run::of(command.env("TOWTANK_UPDATE", "1").env("INSTA_UPDATE", "always"));
    let report = std::fs::read(fork.path().join("conformance.json")).unwrap_or_default();
    Run { report: serde_json::from_slice(&report).unwrap_or_default(), ..run }
}

fn verdicts(run: &Run) -> Vec<String> {
    let row = |row: &Value| {
        format!("{} {} {} {}/{}", row["behaviour"], row["level"], row["verdict"], row["passed"], row["tests"])
    };
    run.report["behaviours"].as_array().unwrap().iter().map(|one| row(one).replace('"', "")).collect()
}

#[test]
fn a_deviation_that_names_a_step_excuses_no_other_failure() {
    let at = |step: u8| json!({"reason": "known", "step": step});
    let deviations = json!({"maps/unmade::one": at(2), "maps/unmade::two": at(1)});
    let run = conform(&fork(&json!({"claims": ["maps"], "deviations": deviations})), &suite(), &[]);
    run.exits(1).says("DEVIATES maps/unmade::one: known");
    run.says("FAILED maps/unmade::two: it does not fail as its deviation says: at step 2, ConfigMap/a exists");
    conform(&fork(&json!({"deviations": {"maps/unmade": at(3)}})), &suite(), &[]).exits(2).says("has no step 3");
}

#[test]
fn deviations_show_and_never_count_as_passes() {
    let reason = "<b>left</b> | behind\n# see [this](that) `x` *y*";
    let (suite, fork) = (suite(), fork(&json!({"claims": ["maps"], "deviations": {"maps/unmade": reason}})));
    let run = conform(&fork, &suite, &["--set", "think=1"]);
    run.exits(0).says("DEVIATES maps/unmade::two").says("verdict: deviates");
    assert_eq!(verdicts(&run), ["gears core notClaimed 0/1", "maps core passed 1/1", "maps extended deviates 0/2"]);
    assert_eq!(run.test("maps/unmade::one")["deviation"], reason);

    let page = fork.read("conformance.md").replace(suite.path().to_str().unwrap(), "SUITE");
    let masks =
        [("sha256:[0-9a-f]{64}", "DIGEST"), (r"\d{4}-\d\d-\d\dT[\d:]{8}Z", "DATE"), (r"\d+\.\d+(\.\d+)?", "VERSION")];
    let page =
        masks.iter().fold(page, |page, (find, mask)| regex::Regex::new(find).unwrap().replace_all(&page, *mask).into());
    insta::assert_snapshot!(stable(&page), @r"
    # Conformance: deviates

    | Behaviour | Level | Verdict | Tests | Passed | Failed | Deviations | Not run |
    |---|---|---|---|---|---|---|---|
    | gears | core | not claimed | 1 | 0 | 0 | 0 | 0 |
    | maps | core | passed | 1 | 1 | 0 | 0 | 0 |
    | maps | extended | deviates | 2 | 0 | 0 | 2 | 0 |

    ## Deviations

    - **maps/unmade::one:** \<b\>left\</b\> \| behind \# see \[this\](that) \`x\` \*y\*
    - **maps/unmade::two:** \<b\>left\</b\> \| behind \# see \[this\](that) \`x\` \*y\*

    ## What ran

    - **Suite:** SUITE, DIGEST
    - **Target:** fork.yaml, DIGEST
    - **Kubernetes:** vVERSION (local)
    - **towtank:** VERSION
    - **Date:** DATE
    - **Setting fail:** 
    - **Setting think:** 1
    - **Setting webhookDelay:** 0

    To repeat it:

        towtank conform --suite 'SUITE' --target fork.yaml --backend local --kube-version VERSION --timeout 10s --set think=1
    ");
}

#[test]
fn a_failure_or_a_deviation_that_passes_fails_the_run_and_the_suite_is_untouched() {
    let (suite, fork) =
        (suite(), fork(&json!({"deviations": {"maps/made": "it was broken", "maps/unmade::one": "known"}})));
    let snapshot = |name| {
        format!("steps:\n  - {{{}}}\n  - {{snapshot: {name}, of: configmaps, timeout: 1s}}\n", apply_widget("a", ""))
    };
    suite
        .scenario("differs", &snapshot("old"))
        .scenario("missing", &snapshot("new"))
        .write("snapshots/differs/old.snap", SNAPSHOT);
    let run = conform(&fork, &suite, &[]);
    run.exits(1).says("FAILED maps/made: it passes now, so take it out of `deviations`");
    assert_eq!(
        verdicts(&run),
        ["null core failed 0/2", "gears core failed 0/1", "maps core failed 0/1", "maps extended failed 0/2"]
    );
    assert_eq!(run.test("maps/unmade::one")["verdict"], "deviates");
    assert_eq!(suite.read("snapshots/differs/old.snap"), SNAPSHOT);
    for litter in ["snapshots/differs/old.snap.new", "snapshots/missing", ".towtank"] {
        assert!(!suite.path().join(litter).exists(), "{litter}");
    }
}

#[test]
fn tests_that_cannot_run_neither_pass_nor_deviate() {
    let fork = fork(&json!({"claims": ["maps"], "deviations": {"maps/unmade": "known"}}));
    let run = conform(&fork, &suite(), &["--set", "fail=no licence"]);
    run.exits(3).says("no licence");
    assert_eq!(verdicts(&run), ["gears core notClaimed 0/1", "maps core notRun 0/1", "maps extended notRun 0/2"]);
    assert!(fork.read("conformance.md").starts_with("# Conformance: not run\n"));
}

#[test]
fn a_claim_or_deviation_that_nothing_tests_is_refused() {
    for (changes, message) in [
        (json!({"claims": ["maps", "levers"]}), "it claims `levers`, and no scenario of the suite has that behaviour"),
        (json!({"claims": []}), "no test is selected"),
        (json!({"deviations": {"maps/mad": "known"}}), "the deviation `maps/mad` names no test"),
        (json!({"deviations": {"maps/made": ""}}), "maps/made"),
        (json!({"claims": ["maps"], "deviations": {"gears/turn": "known"}}), "a behaviour that it does not claim"),
    ] {
        let fork = fork(&changes);
        fork.write("conformance.md", "# Conformance: passed\n");
        conform(&fork, &suite(), &[]).exits(2).says(message);
        assert_eq!(fork.read("conformance.md"), "");
    }
    suite().towtank(&["conform"]).exits(2).says("name the operator's target file with --target");
}

#[test]
fn the_digest_follows_content_and_not_line_ends() {
    let files = [
        ("scenarios/a.yaml", "steps:\n  - apply: ../shared/map.yaml\n  - exec: [sh, fixtures/check.sh]\n"),
        ("scenarios/fixtures/check.sh", "true\n"),
        ("shared/map.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"),
        ("snapshots/a/first.snap", SNAPSHOT),
    ];
    // This cluster cannot be found, so the report comes at once.
    let fork = fork(&json!({"cluster": {"backend": "existing", "context": "none"}}));
    let digest = |edit: &dyn Fn(&str, &str) -> String, extra: &[&str]| {
        let suite = TempSuite::empty();
        files.iter().for_each(|(name, text)| _ = suite.write(name, &edit(name, text)));
        extra.iter().for_each(|name| _ = suite.write(name, "litter"));
        let mut command = fork.command();
        command.args(["conform", "--target", "fork.yaml", "--suite"]).arg(suite.path());
        let run = Run::reported(command.env("KUBECONFIG", fork.path().join("absent")));
        run.exits(3).report["suite"]["digest"].as_str().unwrap().to_owned()
    };
    let plain = digest(&|_, text| text.into(), &[]);
    let litter = ["snapshots/a/first.snap.new", "scenarios/.DS_Store", "README.md"];
    assert_eq!(plain, digest(&|_, text| format!("\u{feff}{}", text.replace('\n', "\r\n")), &litter));
    for (changed, _) in files {
        assert_ne!(
            plain,
            digest(&|name, text| format!("{text}{}", if name == changed { "#\n" } else { "" }), &[]),
            "{changed}"
        );
    }
}

/// Grove is not at hand, so stand-ins take the places of its folders. The chart needs `helm`, and is left out.
#[test]
fn the_shipped_targets_load_and_their_deviations_name_tests() {
    let checkout = TempSuite::empty();
    for folder in [
        "operator/api/core/v1alpha1/crds",
        "scheduler/api/core/v1alpha1/crds",
        "operator/charts",
        "core/config/default",
    ] {
        checkout.write(&format!("{folder}/stand-in.yaml"), "");
    }
    for (name, project, tool) in [("grove", "GROVE", "helm"), ("cluster-api", "CAPI", "kustomize")] {
        let mut conform = checkout.command();
        conform.args(["conform", "--suite", ROOT, "--target", &format!("{ROOT}/targets/{name}.yaml")]).env("PATH", "");
        let (folder, binary) = (format!("{project}_CHECKOUT"), format!("{project}_BINARY"));
        Run::of(conform.env_remove(&folder)).exits(2).says(&format!("this needs the environment variable {folder}"));
        // The manifests are read last, so the rest was accepted.
        conform.env(folder, checkout.path()).env(binary, "/operator");
        checkout.write("operator/api/core/v1alpha1/crds/stand-in.yaml", include_str!("../specimen/config/crd.yaml"));
        checkout.write("scheduler/api/core/v1alpha1/crds/stand-in.yaml", include_str!("../specimen/config/crd.yaml"));
        Run::of(&mut conform).exits(2).says(&format!("`{tool}` could not be run"));
    }
}

#[test]
fn lint_exits_by_what_it_finds() {
    let crd = |parts: Value| {
        let schema = json!({"type": "object", "properties": {"parts": parts}});
        let version = json!({"name": "v1", "served": true, "schema": {"openAPIV3Schema": schema}});
        json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": "gears.example.com"}, "spec": {"versions": [version]}})
        .to_string()
    };
    let suite = TempSuite::with_target(&json!({"install": ["bare.yaml"]}));
    suite.write("bare.yaml", &crd(json!({"type": "array"})));
    suite.write("set.yaml", &crd(json!({"type": "array", "x-kubernetes-list-type": "set"})));
    suite.write("map.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}");
    let lint =
        |arguments: &str| suite.towtank(&Vec::from_iter(["lint"].into_iter().chain(arguments.split_whitespace())));
    lint("").exits(1).says("1 of 1 arrays without a list type");
    lint("--exempt parts").exits(0).says("parts (exempt)");
    lint("set.yaml map.yaml").exits(0);
    lint("set.yaml --against bare.yaml").exits(1).says("parts: list type changed from atomic to set");
    lint("--against bare.yaml").exits(1);
    lint("--against bare.yaml --skip-list-types").exits(0);
    lint("map.yaml").exits(2).says("there is no CustomResourceDefinition in map.yaml");
    lint("set.yaml --against map.yaml").exits(2);
    TempSuite::empty().towtank(&["lint"]).exits(2).says("in what the target installs");
}
