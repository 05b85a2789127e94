//! The flags of `towtank fuzz`.

use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use towtank::commands::{self, Budget, ExploreOptions};

use crate::common::Tests;

#[derive(Args)]
pub struct Arguments {
    /// How many changes to try, or for how long, such as 2m [default: 100]
    #[arg(long, value_name = "N|DURATION")]
    budget: Option<Budget>,
    /// The seed for the order of the changes [default: a random one, which is printed]
    #[arg(long, value_name = "N")]
    seed: Option<u32>,
    /// Where to save a scenario for each bug found; replaced at each run [default: .towtank/fuzz in the suite]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// How many test runs go on at once
    #[arg(long, short, value_name = "N", default_value = "32")]
    jobs: NonZero<u16>,
    #[command(flatten)]
    tests: Tests,
}

impl Arguments {
    pub fn run(self) -> ExitCode {
        let options = ExploreOptions { jobs: self.jobs.get().into(), budget: self.budget, out: self.out };
        commands::fuzz(&self.tests.setup(), &self.tests.selection(), &options, self.seed)
    }
}
