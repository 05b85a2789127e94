//! Grove's MNNVL groups: a PodCliqueSet's annotations decide which cliques share a ComputeDomain.
//!
//! Every decision is a pure function in `plan` or `admit`; `reconcile` only carries them out.

mod admit;
mod plan;
mod reconcile;
mod types;

pub(crate) use admit::with_defaults;
use kube::{Api, Client, ResourceExt};
pub(crate) use reconcile::start;
pub(crate) use types::{ComputeDomain, PodClique, PodCliqueScalingGroup, PodCliqueSet};

use crate::{
    admission::Verdict,
    error::Result,
    runtime::{Object, ObjectExt, Strings, resource},
};

const GROUP_KEY: &str = "grove.io/mnnvl-group";
const OPT_OUT: &str = "none";

#[derive(Clone, Copy, clap::Args)]
pub(crate) struct Settings {
    /// Whether MNNVL groups are served
    #[arg(long = "mnnvl", default_value_t = true, action = clap::ArgAction::Set)]
    enabled: bool,
    /// What admission does about the retired grove.io/auto-mnnvl annotation
    #[arg(long, value_enum, default_value = "warn")]
    legacy: Legacy,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Legacy {
    Warn,
    Reject,
}

/// What the decisions need to know of a PodCliqueSet.
#[derive(Clone)]
struct Set {
    name: String,
    annotations: Strings,
    spec: types::PodCliqueSetSpec,
}

impl Set {
    fn read(object: &Object) -> Result<Self> {
        Ok(Self { name: object.name().to_owned(), annotations: object.annotations().clone(), spec: object.spec()? })
    }
}

pub(crate) fn admit(new: &Object, old: Option<&Object>, settings: Settings) -> Result<Verdict> {
    Ok(admit::verdict(&Set::read(new)?, old.map(Set::read).transpose()?.as_ref(), settings))
}

/// A write to the scale subresource is judged as the update that it amounts to.
pub(crate) async fn admit_scale(client: &Client, scale: &Object, settings: Settings) -> Result<Verdict> {
    let sets = Api::<Object>::namespaced_with(client.clone(), scale.ns(), &resource::<PodCliqueSet>());
    let old = Set::read(&sets.get(scale.name()).await?)?;
    let mut new = old.clone();
    new.spec.replicas = serde_json::from_value::<Option<i32>>(scale.data["spec"]["replicas"].clone())?.unwrap_or(0);
    Ok(admit::verdict(&new, Some(&old), settings))
}
