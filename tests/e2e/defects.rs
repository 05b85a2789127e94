//! Puts each bug back into the reference operator, and sees the shipped suite catch it.

use crate::support::{ROOT, Run, towtank};
use rstest::rstest;

/// `step` is the check that must fail: failing sooner, for another reason, proves nothing. `control` does not
/// meet the bug, and must still pass.
#[rstest]
#[case("none-is-a-group", "opt-out/withdrawn::none-unset-unset", 2, "opt-out/withdrawn::unset-unset-unset")]
#[case("opt-out-falls-through", "opt-out/withdrawn::named-unset-none", 2, "opt-out/withdrawn::unset-unset-none")]
#[case("annotation-removable", "immutability/remove::group-none", 4, "immutability/add::group-none")]
#[case("cliques-paired-by-index", "immutability/reorder::cliques", 4, "immutability/reorder::scaling-groups")]
#[case("scale-in-first-group-only", "multi-group-scale-down/in::to-two", 5, "multi-group-scale-down/out")]
#[case("scale-to-zero-leaks", "multi-group-scale-down/to-zero", 4, "multi-group-scale-down/in::to-one")]
#[case(
    "copy-keeps-source-namespace",
    "cross-namespace-templates/placement",
    2,
    "cross-namespace-templates/late-topology"
)]
#[case("class-matched-by-name", "cross-namespace-templates/same-named-classes", 4, "list-types/atomic-shared")]
#[case("overwrites-foreign-list-items", "list-types/foreign-condition", 5, "list-types/foreign-gate")]
#[case(
    "wipes-foreign-labels",
    "service-metadata/foreign-survives-reconcile::labels",
    5,
    "service-metadata/removed::labels"
)]
#[case("keeps-removed-labels", "service-metadata/removed::labels", 4, "service-metadata/changed::labels")]
#[case(
    "merge-keeps-overlay-hash",
    "generated-config/hash-needs-both::plain-base",
    2,
    "generated-config/hash-needs-both::overlay-declines"
)]
#[case("leaks-internal-annotations", "generated-config/annotations", 2, "generated-config/rehash")]
#[ignore = "slow"]
fn slow_a_scenario_catches(#[case] defect: &str, #[case] test: &str, #[case] step: u64, #[case] control: &str) {
    let setting = format!("defect={defect}");
    let run = Run::reported(towtank(ROOT).args(["run", "--set", &setting, "--timeout", "4s", test, control]));
    run.exits(1).passed(control);
    let failure = &run.test(test)["failure"];
    assert_eq!(failure["cause"], "check", "{run}");
    assert_eq!(failure["step"]["number"], step, "{run}");
}
