//! The flags of `towtank fuzz`.

use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use towtank::commands::{self, Budget, ExploreOptions};

use crate::common::Tests;

#[derive(Args)]
pub struct Arguments {
    /// How much to try: a number of inputs, or a duration such as 2m [default: 100]
    #[arg(long, value_name = "N|D")]
    budget: Option<Budget>,
    /// Decides which inputs come first [default: a random one, which is printed]
    #[arg(long, value_name = "N")]
    seed: Option<u32>,
    /// The folder for findings, replaced at each run [default: .towtank/fuzz in the suite]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// How many runs there are at once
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
