//! The flags of `towtank repro`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use towtank::commands::{self, ReproOptions, ShrinkOptions};

use crate::common::{Jobs, SetupFlags, setting};

#[derive(Args)]
pub struct Arguments {
    /// Manifests or `kubectl get -o yaml` dumps, in the order in which to apply them
    #[arg(value_name = "FILE", required_unless_present = "shrink", conflicts_with = "shrink")]
    files: Vec<PathBuf>,
    /// The scenario to write, which must not exist [default: under scenarios/repro, or beside the one shrunk]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write the status of objects of this kind, as another controller would
    #[arg(long, value_name = "KIND", conflicts_with = "shrink")]
    keep_status: Vec<String>,
    /// End with a snapshot of every kind in the files
    #[arg(long, conflicts_with = "shrink")]
    snapshot: bool,
    /// Cut this failing test or scenario file down to the steps that its failure needs
    #[arg(long, value_name = "SCENARIO")]
    shrink: Option<String>,
    /// With --shrink: a setting that cures the failure; the result must pass with it
    #[arg(long, value_name = "NAME=VALUE", value_parser = setting, conflicts_with = "files")]
    passes_with: Vec<(String, String)>,
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten)]
    setup: SetupFlags,
}

impl Arguments {
    pub fn run(self) -> ExitCode {
        let Self { files, output, keep_status, snapshot, shrink, passes_with, jobs, setup } = self;
        match shrink {
            Some(test) => {
                commands::shrink(&setup.setup(), &ShrinkOptions { test, output, passes_with, jobs: jobs.get() })
            }
            None => commands::repro(&setup.setup(), &ReproOptions { files, output, keep_status, snapshot }),
        }
    }
}
