//! The flags of `towtank fuzz`.

use std::process::ExitCode;

use clap::Args;
use towtank::commands;

use crate::common::Tests;
use crate::search::Search;

#[derive(Args)]
pub struct Arguments {
    /// The seed for the order of the changes [default: a random one, which is printed]
    #[arg(long, value_name = "N")]
    seed: Option<u32>,
    #[command(flatten)]
    search: Search,
    #[command(flatten)]
    tests: Tests,
}

impl Arguments {
    pub fn run(self) -> ExitCode {
        commands::fuzz(&self.tests.setup(), &self.tests.selection(), &self.search.options(), self.seed)
    }
}
