//! The operator that towtank's shipped suite describes: one module per behaviour, on a small shared runtime.

mod admission;
mod cluster_templates;
mod defect;
mod error;
mod generated_config;
mod manifests;
mod mnnvl;
mod runtime;
mod service_metadata;

use std::{path::PathBuf, process::ExitCode};

use clap::{Parser, Subcommand};
use kube::{Client, Config};
use tracing_subscriber::EnvFilter;

use crate::{admission::Webhooks, defect::Defect, error::Result};

/// The reference operator of towtank.
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    mnnvl: mnnvl::Settings,
    /// A bug to put back, to see that the suite catches it
    #[arg(long, value_enum, default_value = "none")]
    defect: Defect,
    /// The loopback port of the admission server
    #[arg(long, default_value_t = 9443)]
    webhook_port: u16,
    /// The folder that holds tls.crt and tls.key
    #[arg(long, default_value = "certs")]
    cert_dir: PathBuf,
    /// The loopback port that answers /readyz once every cache is filled
    #[arg(long, default_value_t = 8081)]
    health_port: u16,
}

#[derive(Subcommand)]
enum Command {
    /// Write the CRDs, webhook configurations and RBAC into a folder
    Manifests { folder: PathBuf },
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| "error,reference_operator=info".into());
    tracing_subscriber::fmt().with_env_filter(filter).with_target(false).with_writer(std::io::stderr).init();
    let outcome = match &arguments.command {
        Some(Command::Manifests { folder }) => manifests::write(folder),
        None => operate(arguments).await,
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error}");
            ExitCode::FAILURE
        }
    }
}

async fn operate(arguments: Arguments) -> Result<()> {
    arguments.defect.switch_on();
    let client = connect().await?;
    tokio::try_join!(
        mnnvl::start(&client, arguments.mnnvl),
        cluster_templates::start(&client),
        service_metadata::start(&client),
        generated_config::start(&client),
    )?;
    let webhooks = Webhooks { client, mnnvl: arguments.mnnvl };
    admission::serve(webhooks, arguments.webhook_port, &arguments.cert_dir, arguments.health_port).await
}

async fn connect() -> Result<Client> {
    let _already_installed = admission::tls_provider().install_default();
    let mut config = Config::infer().await?;
    // kube applies HTTPS_PROXY even to a server on loopback.
    config.proxy_url = None;
    // A failed request fails its reconcile, which starts again from fresh state.
    config.default_retry = false;
    Ok(Client::try_from(config)?)
}
