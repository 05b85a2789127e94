//! Checks the manual against the product, with no cluster. `cli/src/manual_tests.rs` parses its `towtank` commands.

mod commands;
mod links;
#[path = "../../support/manual/mod.rs"]
mod manual;
mod stand_ins;
mod yaml;

use std::path::Path;

use rstest::rstest;

use crate::support::ROOT;
use manual::Page;

type Check = fn(&Page) -> Vec<String>;

/// A block in any other language could hold YAML or commands that nothing checks.
const LANGUAGES: &[&str] = &["yaml", "sh", "console", "text", "diff", "go", "java", "json", "rust", "toml", "xml"];

fn unknown_languages(page: &Page) -> Vec<String> {
    let blocks = page.blocks.iter().filter(|block| !LANGUAGES.contains(&&*block.language));
    blocks.map(|block| format!("{}: mark this block as one of {LANGUAGES:?}", page.place(block.line))).collect()
}

#[rstest]
#[case::blocks_name_their_language(unknown_languages)]
#[case::yaml_loads(yaml::problems)]
#[case::commands_exist(commands::problems)]
#[case::links_resolve(links::problems)]
fn in_the_manual(#[case] check: Check) {
    manual::assert_none(manual::pages(Path::new(ROOT)).iter().flat_map(check));
}

#[rstest]
#[case::no_language(unknown_languages, "```\nsteps: []\n```", "mark this block")]
#[case::scenario(yaml::problems, "```yaml\nsteps:\n  - aply: fixtures/a.yaml\n```", "aply")]
#[case::part_of_a_scenario(yaml::problems, "```yaml\nserial: maybe\n```", "maybe")]
#[case::steps(yaml::problems, "```yaml\n- apply: fixtures/a.yaml\n- clear: outage\n```", "outage")]
#[case::field(yaml::problems, "```yaml\n- expect: tenant/a\n  match: {spek: 1}\n```", "spek")]
#[case::target(yaml::problems, "```yaml\ninstall: [config]\ncontroller:\n  clock: fast\n```", "fast")]
#[case::manifest(yaml::problems, "```yaml\napiVersion: v1\nkind: Secret\n```", "name")]
#[case::shared_steps(yaml::problems, "```yaml\n# fixtures/a.yaml\nparams: {}\nsteps: []\n```", "includes")]
#[case::no_kind(yaml::problems, "```yaml\nspec: {size: 3}\n```", "neither")]
#[case::program(commands::problems, "```sh\ntowtnak run\n```", "not a known program")]
#[case::task(commands::problems, "Run `just bnech`.", "no such task")]
#[case::script(commands::problems, "Run `tools/gone.sh`.", "does not exist")]
#[case::example(commands::problems, "```sh\ncd examples/gone\n```", "does not exist")]
#[case::page(links::problems, "See [this](gone.md).", "no such file")]
#[case::anchor(links::problems, "See [this\npage](cli.md#gone).", "no such heading")]
#[case::own_anchor(links::problems, "# Here\n[a](#here) [b](#gone)", "#gone")]
fn a_mistake_is_found(#[case] check: Check, #[case] text: &str, #[case] said: &str) {
    let problems = check(&Page::parse("docs/a.md", text));
    assert!(matches!(&problems[..], [problem] if problem.contains(said)), "{problems:#?}");
}
