//! Cluster API's managed topologies: a Cluster is built in its own namespace from a class in any namespace.

mod admit;
mod class;
mod desired;
mod providers;
mod topology;
mod types;

use std::sync::Arc;

pub(crate) use admit::{admit_class, admit_class_deletion, admit_cluster};
use kube::Client;
pub(crate) use providers::{ProviderKind, provider_kinds};
pub(crate) use types::{Cluster, ClusterClass, MachineDeployment};

use crate::{
    error::Result,
    runtime::{self, Cache, resource},
};

pub(crate) async fn start(client: &Client) -> Result<()> {
    let (clusters, classes, deployments, providers) = tokio::try_join!(
        Cache::start(client, resource::<Cluster>()),
        Cache::start(client, resource::<ClusterClass>()),
        Cache::start(client, resource::<MachineDeployment>()),
        providers::Providers::start(client),
    )?;
    runtime::spawn(class::Classes { classes: Arc::clone(&classes), providers: providers.clone() });
    runtime::spawn(topology::Clusters { clusters, classes, deployments, providers });
    Ok(())
}
