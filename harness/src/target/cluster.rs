//! Which cluster a run uses, and how it is configured.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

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

/// Where the control plane comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Backend {
    /// [`Local`](Self::Local) on linux-x86_64, otherwise [`K3s`](Self::K3s).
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
