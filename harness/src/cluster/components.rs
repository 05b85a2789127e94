//! The settings that `local` and `k3s` share, so that a suite gives the same results on both.

use crate::target::ClusterSpec;

/// k3s's own default. A /24 would be full at 253 Services.
pub(super) const SERVICE_RANGE: &str = "10.43.0.0/16";

/// The API server's flags, the target's own last so that they win.
pub(super) fn api_server(spec: &ClusterSpec) -> Vec<String> {
    let enables_accounts = |arg: &String| {
        arg.strip_prefix("--enable-admission-plugins=")
            .is_some_and(|list| list.split(',').any(|p| p == "ServiceAccount"))
    };
    // A test is never told to come back later.
    let mut flags =
        ["--enable-priority-and-fairness=false", "--max-requests-inflight=0", "--max-mutating-requests-inflight=0"]
            .map(String::from)
            .to_vec();
    // It would refuse Pods until their account exists, and give each a volume with a random name.
    if !spec.agent && !spec.api_server_args.iter().any(enables_accounts) {
        flags.push("--disable-admission-plugins=ServiceAccount".to_owned());
    }
    // No controller would take its `not-ready` taint off a Node again.
    if spec.simulated_workloads {
        add(&mut flags, "--disable-admission-plugins=TaintNodesByCondition");
    }
    flags.extend(feature_gates(spec));
    for arg in &spec.api_server_args {
        add(&mut flags, arg);
    }
    flags
}

/// The API server adds up a repeated list flag, but k3s keeps only the last. Joined, they mean the same to both.
fn add(flags: &mut Vec<String>, arg: &str) {
    let lists =
        ["--disable-admission-plugins=", "--enable-admission-plugins=", "--feature-gates=", "--runtime-config="];
    for name in lists {
        if let Some(items) = arg.strip_prefix(name)
            && let Some(earlier) = flags.iter_mut().find(|flag| flag.starts_with(name))
        {
            *earlier = format!("{earlier},{items}");
            return;
        }
    }
    flags.push(arg.to_owned());
}

fn feature_gates(spec: &ClusterSpec) -> Option<String> {
    let gates: Vec<_> = spec.feature_gates.iter().map(|(name, on)| format!("{name}={on}")).collect();
    (!gates.is_empty()).then(|| format!("--feature-gates={}", gates.join(",")))
}

/// The controller manager's flags. Without a kubelet it runs only what clean-up and accounts need.
pub(super) fn controller_manager(spec: &ClusterSpec) -> Vec<String> {
    // Admission puts a finalizer on every volume and claim, which only the protection controllers take off.
    let mut controllers = "garbagecollector,namespace,serviceaccount,serviceaccount-token,clusterrole-aggregation,\
                           pvc-protection,pv-protection"
        .to_owned();
    if spec.simulated_workloads {
        controllers.push_str(
            ",deployment,replicaset,statefulset,daemonset,job,cronjob,disruption,resourcequota,endpoint,endpointslice,\
             persistentvolume-binder",
        );
    }
    let controllers = (!spec.agent).then(|| format!("--controllers={controllers}"));
    let limits = ["--kube-api-qps=2000", "--kube-api-burst=4000"].map(String::from);
    // A claim meets a volume that was made after it only at the next of these.
    let binding = spec.simulated_workloads.then(|| "--pvclaimbinder-sync-period=1s".to_owned());
    controllers.into_iter().chain(limits).chain(binding).chain(feature_gates(spec)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flags_with(args: &[&str]) -> Vec<String> {
        let api_server_args = args.iter().map(|&arg| arg.to_owned()).collect();
        let feature_gates = [("A".to_owned(), true)].into();
        api_server(&ClusterSpec { api_server_args, feature_gates, ..ClusterSpec::default() }).split_off(3)
    }

    #[test]
    fn the_targets_lists_add_to_ours() {
        assert_eq!(
            flags_with(&["--feature-gates=B=false", "--v=2", "--disable-admission-plugins=Priority"]),
            ["--disable-admission-plugins=ServiceAccount,Priority", "--feature-gates=A=true,B=false", "--v=2"]
        );
    }

    #[test]
    fn the_target_can_enable_the_plugin_that_we_disable() {
        let enable = "--enable-admission-plugins=Priority,ServiceAccount";
        assert_eq!(flags_with(&[enable]), ["--feature-gates=A=true", enable]);
    }
}
