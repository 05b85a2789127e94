//! What the `towtank` binary calls, one file per subcommand. Not part of the library's public API.

mod check;
mod conform;
mod convert;
mod down;
mod exec;
mod explore;
mod init;
mod lint;
mod list;
mod repro;
mod role_file;
mod run;
mod schema;
mod up;
mod watch;

use std::process::ExitCode;

pub use check::check;
pub use conform::{ConformOptions, conform};
pub use convert::convert;
pub use down::down;
pub use exec::exec;
pub use explore::{ExploreOptions, explore, fuzz, upgrade};
pub use init::init;
pub use lint::{LintOptions, lint};
pub use list::list;
pub use repro::{ReproOptions, ShrinkOptions, repro, shrink};
pub use run::{RunOptions, run, run_shuffled};
pub use schema::{scenario_schema, target_schema};
pub use up::up;
pub use watch::watch;

pub use crate::explore::Budget;
use crate::report::{self, Exit};
pub use crate::suite::warm::serve_if_asked;
pub use crate::suite::{DEFAULT_JOBS, Selection, Setup, Shard};
use crate::yaml::InputError;

/// What a command came to, unless its input was wrong.
type Outcome = Result<Exit, Vec<InputError>>;

impl From<InputError> for Vec<InputError> {
    fn from(error: InputError) -> Self {
        vec![error]
    }
}

fn conclude(outcome: Outcome) -> ExitCode {
    outcome.unwrap_or_else(|errors| report::wrong_input(&errors)).into()
}

/// Runs a command that needs a cluster.
fn block_on(command: impl Future<Output = Outcome>) -> ExitCode {
    match crate::suite::runtime() {
        Ok(runtime) => {
            let code = conclude(runtime.block_on(command));
            runtime.shutdown_timeout(std::time::Duration::from_secs(1));
            code
        }
        Err(error) => environment_error(error).into(),
    }
}

fn environment_error(why: impl std::fmt::Display) -> Exit {
    report::warn(format!("error: {why}"));
    Exit::Environment
}

fn show_notes(notes: &[String]) {
    notes.iter().for_each(|note| report::warn(format!("note: {note}")));
}
