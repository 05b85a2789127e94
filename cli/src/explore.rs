//! The flags of `towtank explore`.

use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use towtank::commands::{self, Budget, ExploreOptions};

use crate::common::Tests;

#[derive(Args)]
pub struct Arguments {
    /// Try an even sample: a number of points, or a duration such as 2m [default: every point]
    #[arg(long, value_name = "N|D")]
    budget: Option<Budget>,
    /// The folder for findings, replaced at each run [default: .towtank/findings in the suite]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// How many points run at once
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
