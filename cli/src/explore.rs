//! The flags of `towtank explore`.

use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use towtank::commands::{self, Budget, ExploreOptions};

use crate::common::Tests;

#[derive(Args)]
pub struct Arguments {
    /// Try only a sample of the faults: how many, or for how long, such as 2m [default: all of them]
    #[arg(long, value_name = "N|DURATION")]
    budget: Option<Budget>,
    /// Where to save a scenario for each bug found; replaced at each run [default: .towtank/findings in the suite]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// How many faults are tried at once
    #[arg(long, short, value_name = "N", default_value = "32")]
    jobs: NonZero<u16>,
    #[command(flatten)]
    tests: Tests,
}

impl Arguments {
    pub fn run(self) -> ExitCode {
        let options = ExploreOptions { jobs: self.jobs.get().into(), budget: self.budget, out: self.out };
        commands::explore(&self.tests.setup(), &self.tests.selection(), &options)
    }
}
