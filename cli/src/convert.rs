//! The flags of `towtank convert`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use towtank::commands;

use crate::common::Tests;

#[derive(Args)]
pub struct Arguments {
    /// Write the files into DIR/scenarios [default: the suite's folder]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    tests: Tests,
}

impl Arguments {
    pub fn run(self) -> ExitCode {
        commands::convert(&self.tests.setup(), &self.tests.selection(), self.out.as_deref())
    }
}
