//! Renders what happened. Nothing else prints.

mod annotations;
mod failure;
mod files;
mod html;
mod junit;
mod summary;
mod terminal;

use std::io::Write;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use annotations::{annotate_run, annotate_test};
pub(crate) use failure::{Rerun, failure};
pub(crate) use files::{Format, ReportFiles};
pub(crate) use summary::Summary;
pub(crate) use terminal::Terminal;

use crate::environment::{Progress, Update};
use crate::run::TestResult;
use crate::target::Backend;
use crate::yaml::InputError;

/// What the executor tells of a run while it goes on.
pub(crate) enum Event<'a> {
    Update(Update),
    Ready { backend: Backend, version: &'a str, took: Duration },
    Started(&'a str),
    Finished(&'a TestResult),
}

pub(crate) type Emit = Arc<dyn Fn(Event<'_>) + Send + Sync>;

/// Passes the updates of an environment's start on as events.
pub(crate) fn progress(emit: Emit) -> Progress {
    Arc::new(move |update| emit(Event::Update(update)))
}

/// The exit codes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Exit {
    Passed,
    Failed,
    Input,
    Environment,
    /// Tells `git bisect run` that this commit cannot be tested.
    Skip,
    Interrupted,
    /// That of the user's program.
    Of(u8),
}

impl Exit {
    pub(crate) fn code(self) -> u8 {
        match self {
            Self::Passed => 0,
            Self::Failed => 1,
            Self::Input => 2,
            Self::Environment => 3,
            Self::Skip => 125,
            Self::Interrupted => 130,
            Self::Of(code) => code,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        exit.code().into()
    }
}

/// Prints a line of the result. A reader that has gone away changes no verdict.
pub(crate) fn say(text: impl AsRef<str>) {
    let _ = writeln!(std::io::stdout().lock(), "{}", printable(text.as_ref()));
}

/// Prints a line that is not part of the result.
pub(crate) fn warn(text: impl AsRef<str>) {
    let _ = writeln!(std::io::stderr().lock(), "{}", printable(text.as_ref()));
}

/// Adds to the output of the Rust test that is running, which its runner shows if it fails.
pub(crate) fn add_to_test_output(text: impl AsRef<str>) {
    eprintln!("{}", printable(text.as_ref()));
}

pub(crate) fn wrong_input(errors: &[InputError]) -> Exit {
    for error in errors {
        warn(format!("error: {error}"));
        annotations::annotate_input(error);
    }
    Exit::Input
}

/// Text from objects and logs, without the colours and control characters that would steer a terminal.
fn printable(text: &str) -> String {
    static COLOUR: std::sync::LazyLock<Option<regex::Regex>> =
        std::sync::LazyLock::new(|| regex::Regex::new(r"\x1b\[[0-9;]*m").ok());
    let is_control = |c: char| c.is_control() && !matches!(c, '\n' | '\t');
    if !text.contains(is_control) {
        return text.to_owned();
    }
    let plain = COLOUR.as_ref().map_or(text.into(), |colour| colour.replace_all(text, ""));
    plain.replace("\r\n", "\n").replace(is_control, "\u{fffd}")
}

/// `1 test`, `2 tests`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The text as one word of a shell command.
pub(crate) fn shell_word(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./:=,+@".contains(c);
    if !text.is_empty() && text.chars().all(is_plain) {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn users_text_stays_text() {
        assert_eq!(shell_word("opt-out/a::b"), "opt-out/a::b");
        assert_eq!(shell_word("it's $(x)"), r"'it'\''s $(x)'");
        assert_eq!(printable("\x1b[31mred\x1b[0m\r\n\x1b]0;title\x07"), "red\n\u{fffd}]0;title\u{fffd}");
    }
}
