//! The flags of `towtank upgrade`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use towtank::commands;

use crate::common::Tests;

#[derive(Args)]
pub struct Arguments {
    /// A target file, like towtank.yaml, that runs the older build
    #[arg(long, value_name = "FILE")]
    from: PathBuf,
    /// Where to save a scenario for each bug found; replaced at each run [default: .towtank/upgrade in the suite]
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
