//! Every key of a target file.

use super::Backend;
use crate::scenario::SERVICE_ANSWER;
use crate::yaml::Shape::{Bool, Choice, Duration, Either, Integer, List, Named, Object, Record, Text};
use crate::yaml::{Key, Shape, key, required};

pub(super) const WORKLOADS: &[&str] = &["none", "simulated"];
pub(super) const CRDS: &[&str] = &["cert-manager"];
pub(super) const SCHEMES: &[&str] = &["http", "https"];
pub(super) const CLOCKS: &[&str] = &["real", "virtual", "virtual-or-skip"];
pub(super) const VERBS: &[&str] = &["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"];

/// The causes of failure that are not the verdict of a step.
pub(super) const CAUSES: &[&str] =
    &["step", "hotLoop", "unsettled", "rbac", "webhook", "controllerExit", "cleanup", "unansweredCall"];

const LOG_LINE: Shape = Either(&[Text, Object]);
const SOURCE: Shape = Either(&[Text, Record(TOOL)]);

pub(super) const TARGET: &[Key] = &[
    key("cluster", Record(CLUSTER), "The cluster to test on."),
    key("install", Either(&[List(&SOURCE), SOURCE]), "Manifests to install: files, folders, kustomizations, charts."),
    key("namespace", Text, "For an operator that works in one namespace: every scenario runs there, one at a time."),
    key("settings", Named(&Text), "Named knobs with their defaults. A scenario or --set may change them."),
    key("timeout", Duration, "The default for each waiting step. Default: 10s."),
    key("claims", List(&Text), "The behaviours that this operator serves. Default: all."),
    key(
        "deviations",
        Named(&Either(&[Text, Record(DEVIATION)])),
        "Tests that are known to fail, each with its reason.",
    ),
    key("chainsaw", Record(CHAINSAW), "What Chainsaw's flags would say, for a suite that was written for it."),
    key("controller", Record(CONTROLLER), "The operator's process."),
    key("controllers", Named(&Record(CONTROLLER)), "Several processes by name, in place of controller."),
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
    key("step", Integer, "The step at which it fails, from 1. Any other failure is a failure."),
    key("cause", Choice(CAUSES), "How it fails, if not by the step's own verdict."),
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
    key("crds", Choice(CRDS), "The kinds of another project, for an operator that writes them."),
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
        "virtual lets settling fire its timers, and scenarios advance its time. Default: real.",
    ),
    key("lookAhead", Duration, "With a virtual clock: the timers due within this fire before a check. Default: 6s."),
    key("quiet", Duration, "The least silence that counts as settled."),
    key("ignore", List(&Record(IGNORE)), "Periodic requests, helper processes and connections that are no work."),
    key(
        "failOnLog",
        Either(&[LOG_LINE, List(&LOG_LINE)]),
        "A log line with this text, or these JSON fields, fails any test.",
    ),
    key("webhookPort", Integer, "The webhook port of an operator that cannot be told which to use."),
    key("webhookServices", List(&Text), "With several controllers: the Services whose webhooks this one serves."),
];

pub(super) const SERVICE: &[Key] = &[
    key("stub", Choice(SCHEMES), "towtank serves it, with the answers that scenarios give."),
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
    key("process", Text, "Alone: the name of a child process that stays."),
    key("address", Text, "Alone: a peer that owes no answer, as IP:PORT, :PORT or a socket's path."),
];
