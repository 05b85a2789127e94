//! Every `towtank` command in the manual is one that the command line accepts. `tests/e2e/docs` checks the rest.

#[path = "../../tests/support/manual/mod.rs"]
mod manual;

use std::path::Path;

use clap::Parser;
use clap::error::ErrorKind;

use manual::Page;

fn problems(page: &Page) -> Vec<String> {
    let problem = |command: &manual::Command| {
        let arguments = command.towtank_arguments()?;
        let words = arguments.iter().map(|word| if command.is_inline && word == "N" { "1" } else { word });
        let error = crate::Command::try_parse_from(["towtank"].into_iter().chain(words)).err()?;
        let is_only_named = command.is_inline && arguments.len() <= 1;
        match error.kind() {
            ErrorKind::DisplayHelp | ErrorKind::DisplayVersion => None,
            ErrorKind::MissingRequiredArgument | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand
                if is_only_named =>
            {
                None
            }
            _ => Some(command.problem(error.to_string().lines().next().unwrap_or_default())),
        }
    };
    page.commands().iter().filter_map(problem).collect()
}

#[test]
fn the_manuals_commands_parse() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    manual::assert_none(manual::pages(&root).iter().flat_map(problems));
}

#[test]
fn a_wrong_command_is_found_wherever_it_stands() {
    for text in [
        "Run `towtank run --updat`.",
        "Run `towtank\nrn`.",
        "```sh\ntowtank upgrade\n```",
        "```sh\ncd a && A=b cargo run -- run \\\n  --jobs many  # comment\n```",
        "```sh\neval \"$(towtank up --idle 5)\"\n```",
        "```sh\ngit bisect run towtank run --bisect --watch\n```",
        "```text\n$ towtank schema step > step.json\n```",
    ] {
        assert_eq!(problems(&Page::parse("a.md", text)).len(), 1, "{text}");
    }
}
