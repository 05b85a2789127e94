//! The argument of `towtank init`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

#[derive(Args)]
pub struct Arguments {
    /// The root of a kube-rs, kubebuilder or kopf project
    #[arg(default_value = ".")]
    dir: PathBuf,
}

impl Arguments {
    pub fn run(self) -> ExitCode {
        towtank::commands::init(&self.dir)
    }
}
