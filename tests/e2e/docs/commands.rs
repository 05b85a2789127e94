//! A command in the manual names a program, a `just` task and files that exist.

use std::fs;
use std::path::Path;

use super::manual::{Command, Page};
use crate::support::ROOT;

const PROGRAMS: &[&str] = &[
    "cargo",
    "cat",
    "cd",
    "cp",
    "echo",
    "eval",
    "export",
    "git",
    "go",
    "just",
    "kubebuilder",
    "kubectl",
    "make",
    "mkdir",
    "mvn",
    "pip",
    "towtank",
];
/// A path that starts otherwise may be one of the reader's project.
const OUR_FOLDERS: &[&str] = &[".ci/", "examples/", "targets/", "tools/"];

pub fn problems(page: &Page) -> Vec<String> {
    page.commands().iter().filter_map(|command| Some(command.problem(&problem(command)?))).collect()
}

fn problem(command: &Command) -> Option<String> {
    let is_ours = |word: &str| OUR_FOLDERS.iter().any(|folder| word.starts_with(folder));
    if let Some(path) = command.words.iter().find(|word| is_ours(word) && !Path::new(ROOT).join(word).exists()) {
        return Some(format!("{path} does not exist"));
    }
    match &command.words[..] {
        [just, task, ..] if just == "just" && !is_task(task) => Some("the justfile has no such task".to_owned()),
        [program, ..] if !command.is_inline && !is_ours(program) && !PROGRAMS.contains(&&**program) => {
            Some(format!("{program} is not a known program; if it is right, list it in {}", file!()))
        }
        _ => None,
    }
}

fn is_task(name: &str) -> bool {
    let justfile = fs::read_to_string(Path::new(ROOT).join("justfile")).unwrap();
    justfile.lines().any(|line| line.split([' ', ':']).next() == Some(name))
}
