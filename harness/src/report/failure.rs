//! The report of one failure, as plain text.

use std::fmt::Write;

use super::{printable, shell_word};
use crate::run::{Activity, Cause, Failure, Status, TestResult};

const TIMELINE_LINES: usize = 30;
const FIELDS_SHOWN: usize = 5;
const COMMAND_SHOWN: usize = 120;
const EVENTS_SHOWN: usize = 10;
const MISMATCHES_SHOWN: usize = 20;
const DIFF_LINES: usize = 200;

/// How the reader runs one test again.
#[derive(Debug, Clone)]
pub(crate) enum Rerun {
    /// With the flags that repeat the set-up.
    Command(String),
    /// The same for a finding, whose snapshots are there to be met and not to be accepted.
    Finding(String),
    CargoTest,
    /// There is no way: the test was made up on the spot.
    None,
}

impl Rerun {
    pub(super) fn command(&self, test: &str, update: bool) -> Option<String> {
        let name = shell_word(test);
        match self {
            Self::Finding(_) if update => None,
            Self::Command(flags) | Self::Finding(flags) => {
                let (update, dashes) =
                    (if update { " --update" } else { "" }, if test.starts_with('-') { " --" } else { "" });
                Some(format!("towtank run{flags}{update}{dashes} {name}"))
            }
            Self::CargoTest => {
                Some(format!("{}cargo test -- --exact {name}", if update { "TOWTANK_UPDATE=1 " } else { "" }))
            }
            Self::None => None,
        }
    }
}

/// `None` for a pass.
pub(crate) fn failure(result: &TestResult, rerun: &Rerun) -> Option<String> {
    let failure = result.failure.as_ref()?;
    let mut text = format!("{} {}", if result.status == Status::Error { "ERROR" } else { "FAILED" }, result.name);
    let mut section = |title: &str, lines: &mut dyn Iterator<Item = String>| {
        let indent = if title.is_empty() { "  " } else { "    " };
        let body: String =
            lines.flat_map(|line| line.lines().map(|line| format!("\n{indent}{line}")).collect::<Vec<_>>()).collect();
        if !body.is_empty() {
            let _ = write!(text, "{}{body}", if title.is_empty() { String::new() } else { format!("\n  {title}:") });
        }
    };
    section("", &mut head(failure).into_iter());
    section("what the controller did", &mut timeline(&result.timeline).into_iter());
    section("events", &mut result.events[result.events.len().saturating_sub(EVENTS_SHOWN)..].iter().cloned());
    // A death comes with its log.
    let log = Some(result.log.clone()).filter(|_| failure.cause != Cause::ControllerExit);
    section("the end of the controller's log", &mut log.into_iter());
    for (service, log) in &result.service_logs {
        section(&format!("the end of the log of {service}"), &mut std::iter::once(log.clone()));
    }
    let accept =
        rerun.command(&result.name, true).filter(|_| failure.cause == Cause::Snapshot && failure.diff.is_some());
    let review = if matches!(rerun, Rerun::CargoTest) { "   (or: cargo insta review)" } else { "" };
    let next = [
        rerun.command(&result.name, false).map(|command| format!("rerun:  {command}")),
        accept.map(|command| format!("accept: {command}{review}")),
        result
            .bundle
            .as_ref()
            .map(|bundle| format!("replay: towtank run --suite {}", shell_word(&crate::yaml::display_path(bundle)))),
    ];
    section("", &mut next.into_iter().flatten());
    Some(printable(&text))
}

fn head(failure: &Failure) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(step) = &failure.step {
        lines.push(format!("step {}, {}, at {}", step.number, step.title, step.location));
        lines.push(format!("  {} | {}", step.location.rsplit(':').next().unwrap_or_default(), step.source.trim_end()));
        lines.extend(step.included_from.iter().rev().map(|location| format!("included at {location}")));
    }
    lines.push(message(failure));
    for mismatch in failure.mismatches.iter().take(MISMATCHES_SHOWN) {
        lines.push(format!(
            "  {}\n    expected:  {}\n    last seen: {}",
            mismatch.path, mismatch.expected, mismatch.seen
        ));
        lines.extend(mismatch.hint.as_ref().map(|hint| format!("    hint: {hint}")));
    }
    lines.extend(omitted(failure.mismatches.len(), MISMATCHES_SHOWN, "more paths"));
    let diff = failure.diff.as_deref().unwrap_or_default();
    lines.extend(diff.lines().take(DIFF_LINES).map(|line| format!("  {line}")));
    lines.extend(omitted(diff.lines().count(), DIFF_LINES, "more lines"));
    lines
}

/// With how long the step waited, if it did.
pub(super) fn message(failure: &Failure) -> String {
    let waited = failure.waited_seconds.map(|seconds| format!(" (waited {seconds:.1}s)")).unwrap_or_default();
    format!("{}{waited}", failure.message)
}

fn omitted(total: usize, shown: usize, what: &str) -> Option<String> {
    (total > shown).then(|| format!("  ... {} {what}", total - shown))
}

/// The latest requests; if there are many, only writes, calls and errors.
fn timeline(activities: &[Activity]) -> Vec<String> {
    let matters = |one: &&Activity| {
        activities.len() <= TIMELINE_LINES || one.write || one.called().is_some() || one.status >= 400
    };
    let mut shown: Vec<_> = activities.iter().filter(matters).collect();
    shown.drain(..shown.len().saturating_sub(TIMELINE_LINES));
    let earlier = omitted(activities.len(), shown.len(), "reads and earlier requests are left out");
    earlier.into_iter().chain(shown.into_iter().map(line)).collect()
}

fn line(activity: &Activity) -> String {
    let mut line = format!("{:7.3}s {:<6} {} {}", activity.at, activity.verb, activity.object(), outcome(activity));
    if let Some(command) = &activity.command {
        line.extend("  ".chars().chain(command.chars().take(COMMAND_SHOWN).map(|c| if c == '\n' { ' ' } else { c })));
    }
    if !activity.changed.is_empty() {
        let more = if activity.changed.len() > FIELDS_SHOWN { ", ..." } else { "" };
        let _ = write!(line, "  {}{more}", activity.changed[..activity.changed.len().min(FIELDS_SHOWN)].join(", "));
    }
    line
}

/// The status code, with the fault if one fired.
pub(super) fn outcome(activity: &Activity) -> String {
    let fault = activity.fault.as_ref().map(|fault| format!(" [fault: {fault}]")).unwrap_or_default();
    format!("{}{fault}", activity.status)
}
