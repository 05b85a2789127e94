//! Live progress on stderr, and a line per test on stdout.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use indicatif::{HumanBytes, ProgressBar, ProgressStyle};

use super::{Emit, Event, Rerun, Summary, count, failure, printable, say, warn};
use crate::environment::Update;
use crate::run::{Failure, Status, TestResult};

pub(crate) struct Terminal {
    bar: ProgressBar,
    /// `None` where someone else reports the tests.
    rerun: Option<Rerun>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    running: Vec<String>,
    /// Lines that would otherwise be repeated: notes, downloads, and the one cause of many errors.
    said: HashSet<String>,
}

impl Terminal {
    /// Reports `total` tests as they finish. Without `rerun` it only counts them.
    pub(crate) fn new(total: usize, rerun: Option<Rerun>) -> Arc<Self> {
        let bar = ProgressBar::new(total as u64);
        if let Ok(style) = ProgressStyle::with_template("{spinner} [{bar:24}] {pos}/{len} {elapsed} {wide_msg}") {
            bar.set_style(style.progress_chars("=> "));
        }
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(120));
        }
        Arc::new(Self { bar, rerun, state: Mutex::default() })
    }

    /// For under a test runner, which has the terminal to itself once tests run.
    pub(crate) fn start_up_only() -> Emit {
        Arc::new(Self { bar: ProgressBar::hidden(), rerun: None, state: Mutex::default() }).emit()
    }

    pub(crate) fn emit(self: &Arc<Self>) -> Emit {
        let terminal = Arc::clone(self);
        Arc::new(move |event| terminal.show(event))
    }

    /// More tests have turned up.
    pub(crate) fn expect_more(&self, tests: usize) {
        self.bar.inc_length(tests as u64);
    }

    /// Prints a line of the result without tearing the progress bar.
    pub(crate) fn say(&self, text: impl AsRef<str>) {
        self.bar.suspend(|| say(text));
    }

    pub(crate) fn close(&self) {
        self.bar.finish_and_clear();
    }

    fn show(&self, event: Event<'_>) {
        let state = &mut *self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let mut once = |line: String| {
            if state.said.insert(line.clone()) {
                self.bar.suspend(|| warn(line));
            }
        };
        match event {
            Event::Update(Update::Phase(phase)) => self.bar.set_message(phase),
            Event::Update(Update::Note(note)) => once(format!("note: {note}")),
            Event::Update(Update::Download { name, done, total }) => {
                once(format!("downloading {name}, once"));
                let share = total.filter(|total| *total > 0).map(|total| {
                    let filled = (done.min(total) * 20 / total) as usize;
                    format!(" of {} [{}{}]", HumanBytes(total), "=".repeat(filled), " ".repeat(20 - filled))
                });
                self.bar.set_message(format!("{}{} {name}", HumanBytes(done), share.unwrap_or_default()));
            }
            Event::Ready { backend, version, took } => {
                once(format!("Kubernetes {version} ({backend}) is ready after {:.1}s", took.as_secs_f64()));
            }
            Event::Started(name) => {
                state.running.push(printable(name));
                self.bar.set_message(state.running.join(", "));
            }
            Event::Finished(result) => {
                match &result.window_reason {
                    Some(why) => once(format!("settling by a quiet window, as {why}")),
                    None if result.settled_by.is_some() => {
                        once("settling by evidence: checks wait until the controller's process is idle".to_owned())
                    }
                    None => {}
                }
                if let Some(position) = state.running.iter().position(|name| *name == result.name) {
                    state.running.remove(position);
                }
                self.bar.inc(1);
                self.bar.set_message(state.running.join(", "));
                match (&result.failure, &self.rerun) {
                    (_, None) => {}
                    (Some(why), _) if result.status == Status::Error => once(format!("error: {}", why.message)),
                    (_, Some(rerun)) => self.say(verdict(result, rerun)),
                }
            }
        }
    }

    /// The closing lines.
    pub(crate) fn conclude(&self, summary: &Summary, repeat: usize) {
        self.close();
        say("");
        for test in summary.tests.iter().filter(|test| test.status == Status::Failed) {
            let why = test.failure.as_ref().map(Failure::first_line).unwrap_or_default();
            say(format!("FAILED {}: {}", test.name, why.chars().take(160).collect::<String>()));
        }
        let each = if repeat > 1 { format!(", {repeat} times each,") } else { String::new() };
        say(format!("{}{each} in {:.1}s", count(summary.tests.len(), "test"), summary.seconds));
        let errors = if summary.errors > 0 { format!(", {} not run", summary.errors) } else { String::new() };
        let skipped =
            if summary.skipped.is_empty() { String::new() } else { format!(", {} skipped", summary.skipped.len()) };
        say(format!("{} passed, {} failed{errors}{skipped}", summary.passed, summary.failed));
    }
}

fn verdict(result: &TestResult, rerun: &Rerun) -> String {
    let line = failure(result, rerun)
        .map_or_else(|| format!("ok     {} ({:.1}s)", result.name, result.seconds), |text| format!("\n{text}\n"));
    result
        .snapshots_written
        .iter()
        .fold(line, |line, path| format!("{line}\n       wrote {}", crate::yaml::display_path(path)))
}
