//! The flags of `towtank up`.

use std::process::ExitCode;
use std::time::Duration;

use clap::Args;
use towtank::commands;

use crate::common::SetupFlags;

#[derive(Args)]
pub struct Arguments {
    /// End the cluster when no run has used it for this long, at most 30 days
    #[arg(long, value_name = "DURATION", default_value = "30m", value_parser = humantime::parse_duration)]
    idle: Duration,
    #[command(flatten)]
    setup: SetupFlags,
}

impl Arguments {
    pub fn run(self) -> ExitCode {
        commands::up(&self.setup.setup(), self.idle)
    }
}
