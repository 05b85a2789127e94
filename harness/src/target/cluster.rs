//! Which cluster a run uses, and how it is configured.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::str::FromStr;

use super::keys;
use crate::yaml::{Field, InputError};

/// The `cluster` section of a target file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct ClusterSpec {
    pub(crate) backend: Backend,
    /// The Kubernetes version, as written.
    pub(crate) version: Option<String>,
    /// The k3s image.
    pub(crate) image: Option<String>,
    /// Whether k3s runs a kubelet.
    pub(crate) agent: bool,
    pub(crate) host_cgroups: bool,
    /// The kubeconfig context of an existing cluster.
    pub(crate) context: Option<String>,
    pub(crate) api_server_args: Vec<String>,
    pub(crate) feature_gates: BTreeMap<String, bool>,
    pub(crate) simulated_workloads: bool,
}

impl ClusterSpec {
    pub(super) fn parse(field: Field) -> Result<Self, InputError> {
        let cluster = field.record(keys::CLUSTER)?;
        let gates = cluster.optional("featureGates", |gates| gates.by_name(Field::boolean))?.unwrap_or_default();
        let backend = cluster.optional("backend", |backend| backend.choice(&Backend::NAMES))?;
        let workloads = cluster.optional("workloads", |workloads| workloads.choice(keys::WORKLOADS))?;
        Ok(Self {
            backend: backend.and_then(|name| name.parse().ok()).unwrap_or_default(),
            version: cluster.optional("version", Field::text)?,
            image: cluster.optional("image", Field::text)?,
            agent: cluster.optional("agent", Field::boolean)?.unwrap_or_default(),
            host_cgroups: cluster.optional("hostCgroups", Field::boolean)?.unwrap_or_default(),
            context: cluster.optional("context", Field::text)?,
            api_server_args: cluster.optional("apiServerArgs", Field::texts)?.unwrap_or_default(),
            feature_gates: gates,
            simulated_workloads: workloads == Some("simulated"),
        })
    }

    /// The files that `apiServerArgs` gives the API server to read. It runs elsewhere, so their paths are absolute.
    pub(crate) fn files(&self) -> impl Iterator<Item = &Path> {
        let read = self.api_server_args.iter().filter(|argument| !argument.starts_with("--audit-log-path="));
        let values = read.map(|argument| argument.split_once('=').map_or(argument.as_str(), |(_, value)| value));
        values.flat_map(|value| value.split(',')).map(Path::new).filter(|path| path.is_absolute() && path.is_file())
    }
}

/// Where the control plane comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Backend {
    /// [`Local`](Self::Local) on Linux and on macOS with Apple silicon, otherwise [`K3s`](Self::K3s).
    #[default]
    Auto,
    /// etcd, kube-apiserver and kube-controller-manager as child processes.
    Local,
    /// k3s in a container.
    K3s,
    /// A cluster that is already running.
    Existing,
}

impl Backend {
    pub(crate) const NAMES: [&str; 4] = ["auto", "local", "k3s", "existing"];
    const ALL: [Self; 4] = [Self::Auto, Self::Local, Self::K3s, Self::Existing];
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(Self::NAMES[*self as usize])
    }
}

impl FromStr for Backend {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::ALL
            .into_iter()
            .find(|backend| backend.to_string() == text)
            .ok_or_else(|| format!("unknown backend `{text}`; use one of {}", Self::NAMES.join(", ")))
    }
}
