//! The folder and variables of whoever asked for the run: this process, unless it serves another.

use std::ffi::{OsStr, OsString};
use std::process::Command;
use std::sync::{PoisonError, RwLock};
use std::{env, io};

use serde::{Deserialize, Serialize};

type Variables = Vec<(OsString, OsString)>;

/// A process with threads cannot safely change its own variables, so another's are kept here.
static ADOPTED: RwLock<Option<Variables>> = RwLock::new(None);

#[derive(Serialize, Deserialize)]
pub(crate) struct Caller {
    dir: OsString,
    variables: Variables,
}

impl Caller {
    pub(crate) fn current() -> io::Result<Self> {
        Ok(Self { dir: env::current_dir()?.into(), variables: variables() })
    }

    /// From now on, this process acts for the caller.
    pub(crate) fn adopt(&self) -> io::Result<()> {
        *ADOPTED.write().unwrap_or_else(PoisonError::into_inner) = Some(self.variables.clone());
        env::set_current_dir(&self.dir)
    }
}

fn adopted() -> Option<Variables> {
    ADOPTED.read().unwrap_or_else(PoisonError::into_inner).clone()
}

pub(crate) fn variables() -> Variables {
    adopted().unwrap_or_else(|| env::vars_os().collect())
}

#[expect(clippy::disallowed_methods, reason = "this is the way to the variables")]
pub(crate) fn variable(name: &str) -> Option<OsString> {
    // Windows ignores the case of names, and calls one `Path`.
    let is_it = |(other, _): &(OsString, _)| other == name || (cfg!(windows) && other.eq_ignore_ascii_case(name));
    match adopted() {
        Some(variables) => variables.into_iter().find(is_it).map(|(_, value)| value),
        None => env::var_os(name),
    }
}

/// A variable that is set, not empty, and text.
pub(crate) fn text(name: &str) -> Option<String> {
    variable(name)?.into_string().ok().filter(|value| !value.is_empty())
}

/// A command with the caller's variables, found on the caller's `PATH`.
pub(crate) fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    if let Some(variables) = adopted() {
        command.env_clear().envs(variables);
    }
    command
}
