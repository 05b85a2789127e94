//! The flags of `towtank lint`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use towtank::commands::{self, LintOptions, Setup};

#[derive(Args)]
pub struct Arguments {
    /// Files or folders of CRDs [default: what the target installs]
    #[arg(value_name = "PATH", conflicts_with_all = ["suite", "target"])]
    paths: Vec<PathBuf>,
    /// Allow this array to have no list type, such as status.conditions or Widget:v1:spec.parts
    #[arg(long, value_name = "PATH")]
    exempt: Vec<String>,
    /// Also report breaking changes since the CRDs in this file or folder
    #[arg(long, value_name = "OLD")]
    against: Option<PathBuf>,
    /// Report only what --against finds
    #[arg(long, requires = "against", conflicts_with = "exempt")]
    skip_list_types: bool,
    /// The folder with towtank.yaml [default: .]
    #[arg(long, value_name = "DIR")]
    suite: Option<PathBuf>,
    /// The file that says how to run the operator [default: towtank.yaml in the suite] [env: TOWTANK_TARGET]
    #[arg(long, value_name = "FILE")]
    target: Option<PathBuf>,
}

impl Arguments {
    pub fn run(self) -> ExitCode {
        let Self { paths, exempt, against, skip_list_types, suite, target } = self;
        let setup = Setup { suite, target, ..Setup::default() };
        commands::lint(&setup, &LintOptions { paths, exempt, against, skip_list_types })
    }
}
