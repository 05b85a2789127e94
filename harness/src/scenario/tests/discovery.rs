use insta::assert_snapshot;

use crate::scenario::discover;
use crate::yaml::testing::Folder;

fn names(folder: &Folder) -> Vec<String> {
    discover(folder.root()).unwrap().into_iter().map(|(name, _)| name).collect()
}

#[test]
fn every_yaml_file_outside_fixtures_is_a_scenario() {
    let folder = Folder::with(&[
        ("scenarios/z.yml", ""),
        ("scenarios/group/v1.2.yaml", ""),
        ("scenarios/group/LOUD.YAML", ""),
        ("scenarios/group/fixtures/deep/a.yaml", ""),
        ("scenarios/fixtures.yaml", ""),
        ("scenarios/café au lait.yaml", ""),
        ("scenarios/README.md", ""),
    ]);
    assert_eq!(names(&folder), ["café au lait", "fixtures", "group/LOUD", "group/v1.2", "z"]);
}

#[test]
fn a_suite_without_a_clear_set_of_scenarios_is_refused() {
    let folder = Folder::with(&[
        ("none/a.yaml", ""),
        ("empty/scenarios/fixtures/a.yaml", ""),
        ("twice/scenarios/a.yaml", ""),
        ("twice/scenarios/a.yml", ""),
        ("colons/scenarios/a::b.yaml", ""),
    ]);
    assert_snapshot!(folder.errors(&["none", "empty", "twice", "colons"], |suite| discover(&folder.path(suite))), @"
    none/scenarios: there is no such folder
     hint: a suite is the folder that holds `scenarios/`; `towtank init` writes one
    empty/scenarios: holds no scenarios
     hint: a scenario is a `.yaml` or `.yml` file outside any folder named `fixtures`
    twice/scenarios/a.yml: has the same test name, `a`, as twice/scenarios/a.yaml
    colons/scenarios/a::b.yaml: a scenario's path must be UTF-8, without `::` or control characters
    ");
}

#[cfg(unix)]
#[test]
fn links_are_followed_and_broken_ones_reported() {
    let folder = Folder::with(&[("scenarios/a.yaml", ""), ("shared/b.yaml", "")]);
    let link = |target, name| std::os::unix::fs::symlink(folder.path(target), folder.path(name)).unwrap();
    link("shared", "scenarios/linked");
    link("shared/b.yaml", "scenarios/c.yaml");
    link("an editor's lock", "scenarios/.#a.yaml");
    assert_eq!(names(&folder), ["a", "c", "linked/b"]);

    link("scenarios", "scenarios/loop");
    assert_snapshot!(folder.error(discover(folder.root())), @"scenarios/loop: cannot be read: it links to a folder that holds it");
    link("gone.yaml", "scenarios/d.yaml");
    assert_snapshot!(folder.error(discover(folder.root())), @"scenarios/d.yaml: cannot be read: No such file or directory (os error 2)");
}
