//! The flags of `towtank run`.

use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use towtank::commands::{self, RunOptions};

use crate::common::{Jobs, Tests};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    jobs: Jobs,
    /// Run each test N times; it passes if every run does
    #[arg(long, value_name = "N", default_value = "1")]
    repeat: NonZero<u16>,
    /// Start the tests in a random order; give the seed that a run printed to repeat its order
    #[arg(long, value_name = "SEED", conflicts_with = "watch")]
    shuffle: Option<Option<u64>>,
    /// Write snapshots that are missing or differ
    #[arg(long, conflicts_with = "repeat")]
    update: bool,
    /// Write a JUnit report
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write a JSON report
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write a self-contained HTML report
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write the smallest ClusterRole that the controller needed, list the permissions that it did not use, and run the tests again with it
    #[arg(long, value_name = "FILE")]
    rbac: Option<PathBuf>,
    /// Where to save the files that replay each failure [default: .towtank/failures in the suite]
    #[arg(long, value_name = "DIR")]
    bundles: Option<PathBuf>,
    /// For `git bisect run`: exit 125 when the files do not load, or the controller does not build or start
    #[arg(long)]
    bisect: bool,
    /// Stop at the first failure, keep the cluster and print its kubeconfig
    #[arg(long)]
    pause_on_failure: bool,
    /// Keep running: rerun the tests that each saved file affects
    #[arg(long, conflicts_with_all = ["update", "bisect", "pause_on_failure"])]
    watch: bool,
    /// Start a new cluster even if `towtank up` keeps one [env: TOWTANK_COLD]
    #[arg(long)]
    cold: bool,
    #[command(flatten)]
    tests: Tests,
}

impl Arguments {
    pub fn run(self) -> ExitCode {
        let options = RunOptions {
            jobs: self.jobs.get(),
            repeat: self.repeat.get().into(),
            update: self.update,
            junit: self.junit,
            json: self.json,
            html: self.html,
            rbac: self.rbac,
            bundles: self.bundles,
            bisect: self.bisect,
            pause_on_failure: self.pause_on_failure,
            cold: self.cold,
        };
        let (setup, selection) = (self.tests.setup(), self.tests.selection());
        match self.shuffle {
            Some(seed) => commands::run_shuffled(&setup, &selection, &options, seed),
            None if self.watch => commands::watch(&setup, &selection, &options),
            None => commands::run(&setup, &selection, &options),
        }
    }
}
