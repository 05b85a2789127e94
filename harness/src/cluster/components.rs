//! The settings that `local` and `k3s` share, so that a suite gives the same results on both.

use crate::target::ClusterSpec;

/// A /24 is full at 253 Services.
pub(super) const SERVICE_RANGE: &str = "10.96.0.0/16";

/// Admission of a control plane without a kubelet: no Pod there needs a token mounted.
pub(super) const ADMISSION: &str = "--disable-admission-plugins=ServiceAccount";

/// The target's own flags for the API server. They go last, to override ours.
pub(super) fn api_server_extras(spec: &ClusterSpec) -> Vec<String> {
    feature_gates(spec).into_iter().chain(spec.api_server_args.iter().cloned()).collect()
}

pub(super) fn feature_gates(spec: &ClusterSpec) -> Option<String> {
    let gates: Vec<_> = spec.feature_gates.iter().map(|(name, on)| format!("{name}={on}")).collect();
    (!gates.is_empty()).then(|| format!("--feature-gates={}", gates.join(",")))
}

/// The controller manager's flags for a control plane without a kubelet.
pub(super) fn controller_manager(spec: &ClusterSpec) -> Vec<String> {
    // Admission puts a finalizer on every volume and claim, which only the protection controllers take off.
    let mut controllers = "garbagecollector,namespace,serviceaccount,serviceaccount-token,clusterrole-aggregation,\
                           pvc-protection,pv-protection"
        .to_owned();
    if spec.simulated_workloads {
        controllers.push_str(",deployment,replicaset,statefulset,job");
    }
    let flags = [format!("--controllers={controllers}"), "--kube-api-qps=2000".into(), "--kube-api-burst=4000".into()];
    flags.into_iter().chain(feature_gates(spec)).collect()
}
