//! The flags of `towtank conform`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use towtank::commands::{self, ConformOptions};

use crate::common::{Jobs, SetupFlags};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    jobs: Jobs,
    /// Where to write the Markdown report
    #[arg(long, value_name = "FILE", default_value = "conformance.md")]
    markdown: PathBuf,
    /// Where to write the JSON report
    #[arg(long, value_name = "FILE", default_value = "conformance.json")]
    json: PathBuf,
    #[command(flatten)]
    setup: SetupFlags,
}

impl Arguments {
    pub fn run(self) -> ExitCode {
        let options = ConformOptions { jobs: self.jobs.get(), markdown: self.markdown, json: self.json };
        commands::conform(&self.setup.setup(), &options)
    }
}
