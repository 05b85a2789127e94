//! The reference operator and the suite against real files from Grove and Cluster API.
//!
//! `TOWTANK_UPSTREAM` names a folder with `grove/crds`, `grove/manifests` and `cluster-api/crds`.

use std::path::{Path, PathBuf};

use crate::support::{ROOT, Run, TempSuite, files_under, towtank};
use serde_json::json;

fn upstream() -> PathBuf {
    std::env::var_os("TOWTANK_UPSTREAM").expect("TOWTANK_UPSTREAM names the upstream files").into()
}

#[test]
#[ignore = "needs TOWTANK_UPSTREAM"]
fn upstream_manifests_give_the_results_that_grove_expects() {
    let manifest = |name: &str| json!({"apply": upstream().join(format!("grove/manifests/mnnvl-{name}.yaml"))});
    let domains = |set: &str, groups: &[&str]| json!({"expect": "computedomains", "names": Vec::from_iter(groups.iter().map(|group| format!("{set}-0-{group}")))});
    let cliques = |all: usize, enrolled: usize| {
        let cel = format!("objects.filter(o, has(o.spec.podSpec.resourceClaims)).size() == {enrolled}");
        json!({"expect": "podcliques", "count": all, "cel": cel})
    };
    let mut invalid = manifest("gpu-invalid");
    invalid["rejected"] = json!({"code": 403, "message": "not a valid DNS-1123 label"});
    let scenarios = [
        json!([
            manifest("comprehensive-mix"),
            domains("mnnvl-mix", &["default", "train", "infer", "batch", "solo"]),
            cliques(12, 7)
        ]),
        json!([manifest("cpu-with-annotation"), domains("mnnvl-cpu-with-annotation", &["default"]), cliques(2, 1)]),
        json!([manifest("gpu-default"), domains("mnnvl-gpu-default", &["default"]), cliques(1, 1)]),
        json!([manifest("gpu-optout"), {"absent": "computedomains"}, cliques(1, 0)]),
        json!([invalid, {"absent": "podcliquesets"}]),
    ];
    let suite = TempSuite::empty();
    for (steps, n) in scenarios.iter().zip(1..) {
        suite.scenario(&format!("s{n}"), &json!({"steps": steps}).to_string());
    }
    suite.run(&["--target", &format!("{ROOT}/towtank.yaml")]).exits(0).says("5 passed");
}

#[test]
#[ignore = "slow, and needs TOWTANK_UPSTREAM"]
fn slow_the_core_scenarios_pass_with_upstream_crds_in_place_of_ours() {
    let real: Vec<_> =
        ["grove/crds", "cluster-api/crds"].iter().flat_map(|dir| files_under(&upstream().join(dir))).collect();
    let (replaced, kept): (Vec<_>, Vec<_>) = files_under(&Path::new(ROOT).join("operator/config"))
        .into_iter()
        .partition(|ours| real.iter().any(|file| file.file_name() == ours.file_name()));
    assert!(!real.is_empty(), "TOWTANK_UPSTREAM has no CRDs");
    assert_eq!(replaced.len(), real.len(), "every real CRD stands in for one of ours");

    let install = json!([real, kept].concat());
    let manifest = json!(format!("{ROOT}/Cargo.toml"));
    let ours = std::fs::read_to_string(format!("{ROOT}/towtank.yaml")).unwrap();
    let target = ours.replace("install:\n  - operator/config", &format!("install: {install}"));
    assert_ne!(target, ours);
    let elsewhere = TempSuite::empty();
    elsewhere
        .write("real.yaml", &target.replace("[cargo, build,", &format!("[cargo, build, --manifest-path, {manifest},")));
    Run::of(towtank(ROOT).args(["run", "--tag", "core", "--target"]).arg(elsewhere.path().join("real.yaml"))).exits(0);
}
