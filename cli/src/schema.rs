//! The argument of `towtank schema`.

use std::process::ExitCode;

use clap::{Args, ValueEnum};
use towtank::commands;

#[derive(Args)]
pub struct Arguments {
    /// The kind of file
    of: File,
}

#[derive(Clone, Copy, ValueEnum)]
enum File {
    Scenario,
    Target,
}

impl Arguments {
    pub fn run(self) -> ExitCode {
        match self.of {
            File::Scenario => commands::scenario_schema(),
            File::Target => commands::target_schema(),
        }
    }
}
