//! The flags of `towtank explore`.

use std::process::ExitCode;

use clap::Args;
use towtank::commands;

use crate::common::Tests;
use crate::search::Search;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    search: Search,
    #[command(flatten)]
    tests: Tests,
}

impl Arguments {
    pub fn run(self) -> ExitCode {
        commands::explore(&self.tests.setup(), &self.tests.selection(), &self.search.options())
    }
}
