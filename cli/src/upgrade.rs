//! The flags of `towtank upgrade`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use towtank::commands;

use crate::common::Tests;

#[derive(Args)]
pub struct Arguments {
    /// The target file of the build to upgrade from
    #[arg(long, value_name = "FILE")]
    from: PathBuf,
    /// The folder for findings, replaced at each run [default: .towtank/upgrade in the suite]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    tests: Tests,
}

impl Arguments {
    pub fn run(self) -> ExitCode {
        commands::upgrade(&self.tests.setup(), &self.tests.selection(), self.out, &self.from)
    }
}
