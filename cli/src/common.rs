//! Flags that several subcommands share.

use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use towtank::Backend;
use towtank::commands::{DEFAULT_JOBS, Selection, Setup, Shard};

#[derive(Args)]
#[command(next_help_heading = "Suite and target")]
pub struct SetupFlags {
    /// The folder with scenarios/ and snapshots/ [default: .]
    #[arg(long, value_name = "DIR")]
    suite: Option<PathBuf>,
    /// The file that says how to run the operator [default: towtank.yaml in the suite] [env: TOWTANK_TARGET]
    #[arg(long, value_name = "FILE")]
    target: Option<PathBuf>,
    /// Where the cluster comes from: auto, local, k3s or existing [env: TOWTANK_BACKEND]
    #[arg(long, value_name = "BACKEND")]
    backend: Option<Backend>,
    /// The Kubernetes version, such as 1.34 [env: TOWTANK_KUBE_VERSION]
    #[arg(long, value_name = "VERSION")]
    kube_version: Option<String>,
    /// With --backend existing: the kubeconfig context to use [env: TOWTANK_CONTEXT]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// Change one of the values under `settings` in the target file
    #[arg(long, value_name = "NAME=VALUE", value_parser = setting)]
    set: Vec<(String, String)>,
    /// How long a step may wait without progress, such as 30s [env: TOWTANK_TIMEOUT]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    timeout: Option<Duration>,
}

pub fn setting(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned())).ok_or("write NAME=VALUE")
}

impl SetupFlags {
    pub fn setup(&self) -> Setup {
        Setup {
            suite: self.suite.clone(),
            target: self.target.clone(),
            backend: self.backend,
            kube_version: self.kube_version.clone(),
            context: self.context.clone(),
            set: self.set.clone(),
            timeout: self.timeout,
        }
    }
}

#[derive(Args)]
pub struct Tests {
    /// A part of a test's name, a scenario file, or a folder of scenarios, kuttl tests or Chainsaw tests
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// Only tests with one of these tags
    #[arg(long, value_name = "TAG")]
    tag: Vec<String>,
    /// Leave out tests with this tag
    #[arg(long, value_name = "TAG")]
    skip_tag: Vec<String>,
    /// Only every N-th test, starting with the I-th, to split a suite between CI jobs
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    setup: SetupFlags,
}

impl Tests {
    pub fn setup(&self) -> Setup {
        self.setup.setup()
    }

    pub fn selection(&self) -> Selection {
        Selection {
            filters: self.filters.clone(),
            tags: self.tag.clone(),
            skip_tags: self.skip_tag.clone(),
            shard: self.shard,
        }
    }
}

#[derive(Args)]
pub struct Jobs {
    /// How many tests run at once [default: 64]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZero<u16>>,
}

impl Jobs {
    pub fn get(&self) -> usize {
        self.jobs.map_or(DEFAULT_JOBS, |jobs| jobs.get().into())
    }
}
