//! The flags of `towtank exec`.

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Args;
use towtank::commands;

use crate::common::SetupFlags;

#[derive(Args)]
pub struct Arguments {
    /// The program, such as `go`
    program: OsString,
    /// Its arguments, such as `test ./...`
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
    #[command(flatten)]
    setup: SetupFlags,
}

impl Arguments {
    pub fn run(self) -> ExitCode {
        commands::exec(&self.setup.setup(), &self.program, &self.arguments)
    }
}
