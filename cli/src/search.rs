//! The flags that `towtank explore` and `towtank fuzz` share.

use std::num::NonZero;
use std::path::PathBuf;

use clap::Args;
use towtank::commands::{Budget, ExploreOptions};

#[derive(Args)]
pub struct Search {
    /// How many faults or changes to try, or for how long, such as 2m [default: all for explore, 100 for fuzz]
    #[arg(long, value_name = "N|DURATION")]
    budget: Option<Budget>,
    /// Where to save a scenario for each bug found; replaced at each run [default: .towtank/findings for explore, .towtank/fuzz for fuzz]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// How many test runs go on at once
    #[arg(long, short, value_name = "N", default_value = "32")]
    jobs: NonZero<u16>,
}

impl Search {
    pub fn options(self) -> ExploreOptions {
        ExploreOptions { jobs: self.jobs.get().into(), budget: self.budget, out: self.out }
    }
}
