//! On GitHub Actions, puts failures and wrong input beside the lines that caused them.

use std::path::{Path, PathBuf};

use super::{Rerun, Summary, failure, printable, say};
use crate::run::{Status, TestResult};
use crate::yaml::InputError;

struct Annotation<'a> {
    file: Option<&'a Path>,
    line: Option<usize>,
    title: &'a str,
    message: &'a str,
}

pub(super) fn annotate_input(error: &InputError) {
    let line = error.location().map(|location| location.line());
    Annotation { file: error.file(), line, title: "towtank", message: &error.to_string() }.print();
}

/// One annotation for each failed test, and one for each distinct reason why tests did not run.
pub(crate) fn annotate_run(summary: &Summary) {
    summary.tests.iter().for_each(annotate_test);
    let unrun = summary.tests.iter().filter(|test| test.status == Status::Error);
    let reasons = unrun.filter_map(|test| test.failure.as_ref()).map(|failure| &failure.message);
    for message in reasons.chain(&summary.problems).collect::<std::collections::BTreeSet<_>>() {
        Annotation { file: None, line: None, title: "towtank", message }.print();
    }
}

pub(crate) fn annotate_test(test: &TestResult) {
    if let Some(message) = failure(test, &Rerun::None).filter(|_| test.status == Status::Failed) {
        let line = test.failure.as_ref().and_then(|failure| failure.step.as_ref()).map(|step| step.line);
        Annotation { file: Some(&test.file), line, title: &test.name, message: &message }.print();
    }
}

impl Annotation<'_> {
    fn print(&self) {
        if crate::caller::variable("GITHUB_ACTIONS").is_some_and(|value| value == "true") {
            let workspace = crate::caller::variable("GITHUB_WORKSPACE").map_or_else(|| ".".into(), PathBuf::from);
            // A command must start its line, and a test runner may have left one open.
            say(format!("\n{}", self.command(&workspace)));
        }
    }

    fn command(&self, workspace: &Path) -> String {
        let mut place = String::new();
        if let Some(file) = self.file.and_then(|file| inside(workspace, file)) {
            place = format!("file={},", property(&file));
            place.extend(self.line.map(|line| format!("line={line},")));
        }
        format!("::error {place}title={}::{}", property(self.title), data(self.message))
    }
}

/// GitHub can only show an annotation on a file of the repository, named from its root.
fn inside(workspace: &Path, file: &Path) -> Option<String> {
    let file = file.canonicalize().ok().filter(|file| file.is_file())?;
    let parts = file.strip_prefix(workspace.canonicalize().ok()?).ok()?.iter();
    Some(parts.map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/"))
}

fn data(text: &str) -> String {
    printable(text).replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
