//! The argument of `towtank init`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

#[derive(Args)]
pub struct Arguments {
    /// The root folder of an operator written in Go, Java, Rust (kube-rs) or Python (kopf)
    #[arg(default_value = ".")]
    dir: PathBuf,
}

impl Arguments {
    pub fn run(self) -> ExitCode {
        towtank::commands::init(&self.dir)
    }
}
