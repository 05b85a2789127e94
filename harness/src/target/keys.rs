//! Every key of a target file.

use super::Backend;
use crate::scenario::{SERVICE_ANSWER, VERBS};
use crate::yaml::Shape::{Bool, Choice, Duration, Either, Integer, List, Named, Object, Record, Text};
use crate::yaml::{Key, Shape, key, required};

pub(super) const WORKLOADS: &[&str] = &["none", "simulated"];
pub(super) const CRDS: &[&str] = &["cert-manager"];
pub(super) const SCHEMES: &[&str] = &["http", "https"];
pub(super) const CLOCKS: &[&str] = &["real", "virtual", "virtual-or-skip"];

/// The causes of failure that are not the verdict of a step.
pub(super) const CAUSES: &[&str] =
    &["step", "hotLoop", "unsettled", "rbac", "webhook", "controllerExit", "cleanup", "unansweredCall"];

const LOG_LINE: Shape = Either(&[Text, Object]);
const SOURCE: Shape = Either(&[Text, Record(TOOL)]);

pub(super) const TARGET: &[Key] = &[
    key("cluster", Record(CLUSTER), "The cluster to test on."),
    key("install", Either(&[List(&SOURCE), SOURCE]), "Manifests to install: files, folders, kustomizations, charts."),
    key("namespace", Text, "For an operator that works in one namespace: every scenario runs there, one at a time."),
    key(
        "settings",
        Named(&Text),
        "Values with their defaults, for use in the controller's command. A scenario or --set may change them.",
    ),
    key("timeout", Duration, "How long each step may wait without progress. Default: 10s."),
    key(
        "claims",
        List(&Text),
        "The features that this operator has. Scenarios with another behaviour are left out. Default: all.",
    ),
    key(
        "deviations",
        Named(&Either(&[Text, Record(DEVIATION)])),
        "Tests that are known to fail, each with its reason.",
    ),
    key("chainsaw", Record(CHAINSAW), "For a Chainsaw suite: the files that you would pass as --config and --values."),
    key("controller", Record(CONTROLLER), "The operator's process."),
    key(
        "controllers",
        Named(&Record(CONTROLLER)),
        "For an operator with several processes: each one by name. Use it in place of controller.",
    ),
    key(
        "services",
        Named(&Record(SERVICE)),
        "What the operator talks to outside the cluster: stubs and real processes.",
    ),
];

pub(super) const CHAINSAW: &[Key] = &[
    key("config", Text, "Its configuration file. Default: the nearest .chainsaw.yaml."),
    key("values", Text, "The file with $values."),
];

pub(super) const DEVIATION: &[Key] = &[
    required("reason", Text, "Why the operator fails the test."),
    key("step", Integer, "The step at which it fails, counted from 1. A failure at another step is not excused."),
    key("cause", Choice(CAUSES), "The cause of the failure, if it is not a check that does not hold."),
];

pub(super) const CLUSTER: &[Key] = &[
    key("backend", Choice(&Backend::NAMES), "Where the control plane comes from. Default: auto."),
    key("version", Text, "The Kubernetes version, such as 1.34."),
    key("image", Text, "k3s: the container image."),
    key("agent", Bool, "k3s: also run a kubelet."),
    key("hostCgroups", Bool, "k3s: share the host's cgroup namespace."),
    key("context", Text, "existing: the kubeconfig context."),
    key("apiServerArgs", List(&Text), "More flags for the API server."),
    key("featureGates", Named(&Bool), "Kubernetes feature gates."),
    key("workloads", Choice(WORKLOADS), "simulated makes workloads become ready without a kubelet. Default: none."),
];

pub(super) const TOOL: &[Key] = &[
    key("kustomize", Text, "A folder to build with kustomize."),
    key("helm", Record(HELM), "A chart to render with Helm."),
    key("olm", Text, "The folder of an OLM bundle."),
    key("crds", Choice(CRDS), "Install the CRDs of this other project, for an operator that creates its objects."),
];

pub(super) const HELM: &[Key] = &[
    required("chart", Text, "The chart's folder or archive."),
    key("values", Either(&[Text, Object]), "Values, or a file of them."),
    key("namespace", Text, "The release's namespace."),
    key("release", Text, "The release's name."),
];

pub(super) const CONTROLLER: &[Key] = &[
    key("build", List(&Text), "A command to run once, before the controller starts."),
    required("command", List(&Text), "The program and its arguments. No shell is involved."),
    key("dir", Text, "The folder that build and command run in. Default: the target file's."),
    key("env", Named(&Text), "Environment variables. KUBECONFIG is always set."),
    key("files", Named(&Either(&[Text, Object])), "Files to write into workDir: text, or a map written as YAML."),
    key("serviceAccount", Text, "NAMESPACE/NAME: run with this account's permissions, not as admin."),
    key("inCluster", Bool, "Give it a Pod's service account folder and KUBERNETES_SERVICE_* variables. Linux only."),
    key("ready", Record(READY), "When the controller counts as started."),
    key(
        "clock",
        Choice(CLOCKS),
        "With virtual, towtank can move the operator's time forward to fire its timers. Default: real.",
    ),
    key("lookAhead", Duration, "With a virtual clock: the timers due within this fire before a check. Default: 6s."),
    key("quiet", Duration, "How long the controller must stay idle to count as finished. Default: 150ms."),
    key(
        "ignore",
        List(&Record(IGNORE)),
        "Periodic requests, child processes and connections that checks should not wait for.",
    ),
    key(
        "failOnLog",
        Either(&[LOG_LINE, List(&LOG_LINE)]),
        "A log line with this text, or these JSON fields, fails any test.",
    ),
    key("webhookPort", Integer, "The webhook port of an operator that cannot be told which to use."),
    key("webhookServices", List(&Text), "With several controllers: the Services whose webhooks this one serves."),
];

pub(super) const SERVICE: &[Key] = &[
    key(
        "stub",
        Choice(SCHEMES),
        "Make this a fake server that towtank runs. Scenarios give its answers in stub steps.",
    ),
    key(
        "answers",
        List(&Record(SERVICE_ANSWER)),
        "A stub's answers in every scenario, and while the controller starts.",
    ),
    key("command", List(&Text), "A real service's program and its arguments. No shell is involved."),
    key("dir", Text, "The folder that command runs in. Default: the target file's."),
    key("env", Named(&Text), "Environment variables."),
    key("files", Named(&Either(&[Text, Object])), "Files to write into workDir: text, or a map written as YAML."),
    key("ready", Record(SERVICE_READY), "When it counts as started. Default: when its ports take connections."),
];

pub(super) const SERVICE_READY: &[Key] = &[
    key("http", Text, "A URL that answers with success once the service is ready."),
    key("log", LOG_LINE, "What it logs once it is ready."),
    key("timeout", Duration, "How long starting may take. Default: 60s."),
];

pub(super) const READY: &[Key] = &[
    key("http", Text, "A URL that answers with success once the controller is ready."),
    key("timeout", Duration, "How long starting may take. Default: 60s."),
];

pub(super) const IGNORE: &[Key] = &[
    key("verb", Choice(VERBS), "The request's verb. Default: any."),
    key("kind", Text, "The kind, as kubectl takes it. Default: any."),
    key("name", Text, "The object's name. Default: any."),
    key("process", Text, "The name of a child process that stays alive. It must be the rule's only key."),
    key(
        "address",
        Text,
        "A peer that never answers, as IP:PORT, :PORT or a socket's path. It must be the rule's only key.",
    ),
];
