//! Proves that earlier writes are in force, by writing one more of their kind and seeing it act.
//!
//! The server's caches take in the objects of a kind in order, so what came before a canary is in force with it.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::future::try_join_all;
use serde_json::{Value, json};

use super::{ADMISSION, IN_FORCE, InstallError, Installer, RBAC, new_object};
use crate::api::{ApiError, Call, Object, poll};
use crate::tap::CANARY_LABEL;

/// A controller manager looks for new kinds every 30 s.
const COLLECTOR_RESYNC: Duration = Duration::from_secs(90);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Proof {
    MutatingWebhooks,
    ValidatingWebhooks,
    MutatingPolicies,
    ValidatingPolicies,
    Roles,
}

impl Proof {
    /// The proof that a write to this object calls for.
    pub(crate) fn of(object: &Value) -> Option<Self> {
        match (object.group(), object.kind().trim_end_matches("Binding")) {
            (ADMISSION, "MutatingWebhookConfiguration") => Some(Self::MutatingWebhooks),
            (ADMISSION, "ValidatingWebhookConfiguration") => Some(Self::ValidatingWebhooks),
            (ADMISSION, "MutatingAdmissionPolicy") => Some(Self::MutatingPolicies),
            (ADMISSION, "ValidatingAdmissionPolicy") => Some(Self::ValidatingPolicies),
            (RBAC, _) => Some(Self::Roles),
            _ => None,
        }
    }
}

/// How a canary failed to act.
#[derive(Debug, thiserror::Error)]
pub(crate) enum CanaryError {
    #[error("a {kind} that towtank created to test them still grants nothing")]
    NotGranted { kind: &'static str },
    #[error("the API server does not call an entry that towtank added to test them")]
    NotCalled,
    #[error("{message}; if the API server cannot reach this machine, set TOWTANK_CALLBACK_HOST")]
    Refused { message: String },
}

impl Installer {
    pub(crate) async fn prove(&self, proofs: BTreeSet<Proof>) -> Result<(), InstallError> {
        try_join_all(proofs.into_iter().map(|proof| self.prove_one(proof))).await.map(drop)
    }

    fn canary_name(&self) -> String {
        let mut state = self.state();
        state.canaries += 1;
        format!("{}{CANARY_LABEL}-{:04}", self.prefix, state.canaries)
    }

    async fn prove_one(&self, proof: Proof) -> Result<(), InstallError> {
        let name = self.canary_name();
        let canaries = self.canaries(proof, &name).await?;
        let canaries = try_join_all(canaries.iter().map(|canary| self.create(canary))).await?;
        let acts = || async { Ok::<_, ApiError>(self.try_canary(proof, &name).await?.ok()) };
        let outcome = match poll(IN_FORCE, acts).await? {
            Some(()) => Ok(()),
            None => self.try_canary(proof, &name).await?,
        };
        try_join_all(canaries.iter().map(|canary| self.api.remove(canary))).await?;
        let what = match proof {
            Proof::MutatingWebhooks | Proof::ValidatingWebhooks => "webhook configurations",
            Proof::MutatingPolicies | Proof::ValidatingPolicies => "admission policies",
            Proof::Roles => "roles",
        };
        outcome.map_err(|why| InstallError::NotInForce { what, why })
    }

    async fn canaries(&self, proof: Proof, name: &str) -> Result<Vec<Value>, ApiError> {
        let object = |api_version: &str, kind: &str, fields: Value| new_object(api_version, kind, name, fields);
        let rules = json!([{"apiGroups": ["coordination.k8s.io"], "apiVersions": ["v1"], "resources": ["leases"], "operations": ["CREATE"]}]);
        let selector = json!({"matchLabels": {CANARY_LABEL: name}});
        let constraints = json!({"resourceRules": rules, "objectSelector": selector});
        let webhook = json!({"webhooks": [{"name": "canary.towtank.test", "rules": rules, "objectSelector": selector,
            "sideEffects": "None", "admissionReviewVersions": ["v1"], "timeoutSeconds": 5,
            "clientConfig": {"url": self.route.canary_url(name), "caBundle": self.route.ca_bundle}}]});
        let (v1, rbac) = (&format!("{ADMISSION}/v1"), &format!("{RBAC}/v1"));
        Ok(match proof {
            Proof::MutatingWebhooks => vec![object(v1, "MutatingWebhookConfiguration", webhook)],
            Proof::ValidatingWebhooks => vec![object(v1, "ValidatingWebhookConfiguration", webhook)],
            Proof::ValidatingPolicies => {
                let policy =
                    json!({"matchConstraints": constraints, "validations": [{"expression": "false", "message": name}]});
                let binding = json!({"policyName": name, "validationActions": ["Warn"]});
                let policy = object(v1, "ValidatingAdmissionPolicy", json!({"spec": policy}));
                vec![policy, object(v1, "ValidatingAdmissionPolicyBinding", json!({"spec": binding}))]
            }
            Proof::MutatingPolicies => {
                let version = self.api.resource_named("MutatingAdmissionPolicy").await?.api_version();
                let change = json!({"expression": "Object{spec: Object.spec{holderIdentity: object.metadata.name}}"});
                let policy = json!({"matchConstraints": constraints, "reinvocationPolicy": "Never",
                    "mutations": [{"patchType": "ApplyConfiguration", "applyConfiguration": change}]});
                let policy = object(&version, "MutatingAdmissionPolicy", json!({"spec": policy}));
                vec![policy, object(&version, "MutatingAdmissionPolicyBinding", json!({"spec": {"policyName": name}}))]
            }
            Proof::Roles => {
                let scopes = [("Role", json!({"namespace": self.own_namespace()})), ("ClusterRole", json!({}))];
                let pair = |(kind, metadata): (&str, Value)| {
                    let rules = json!([{"apiGroups": ["towtank.test"], "resources": ["canaries"], "verbs": [kind]}]);
                    let binding = json!({"metadata": metadata, "subjects": [{"kind": "User", "name": name}],
                        "roleRef": {"apiGroup": RBAC, "kind": kind, "name": name}});
                    let role = object(rbac, kind, json!({"metadata": metadata, "rules": rules}));
                    [role, object(rbac, &format!("{kind}Binding"), binding)]
                };
                scopes.into_iter().flat_map(pair).collect()
            }
        })
    }

    /// Makes a request that stores nothing, and tells whether the canary acted on it.
    async fn try_canary(&self, proof: Proof, name: &str) -> Result<Result<(), CanaryError>, ApiError> {
        let namespace = self.own_namespace();
        if proof == Proof::Roles {
            for verb in ["Role", "ClusterRole"] {
                let attributes =
                    json!({"namespace": namespace, "group": "towtank.test", "resource": "canaries", "verb": verb});
                let review = json!({"spec": {"user": name, "resourceAttributes": attributes}});
                let review =
                    self.api.call(Call::post("/apis/authorization.k8s.io/v1/subjectaccessreviews", &review)).await?;
                if review["status"]["allowed"] != true {
                    return Ok(Err(CanaryError::NotGranted { kind: verb }));
                }
            }
            return Ok(Ok(()));
        }
        let lease = json!({"metadata": {"name": name, "labels": {CANARY_LABEL: name}}});
        let path = format!("/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases");
        let reply = self.api.send(Call::post(path, &lease).query("dryRun", "All")).await?;
        let acted =
            reply.warnings.iter().any(|warning| warning.contains(name)) || reply.body["spec"]["holderIdentity"] == name;
        Ok(if acted {
            Ok(())
        } else if reply.accepted() {
            Err(CanaryError::NotCalled)
        } else {
            Err(CanaryError::Refused { message: reply.message() })
        })
    }

    /// Waits until the garbage collector knows every kind installed so far.
    pub(crate) async fn prove_collection(&self) -> Result<(), InstallError> {
        let group = format!("{}.test", self.canary_name());
        let crd = json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("towtankcanaries.{group}")},
            "spec": {"group": group, "scope": "Namespaced", "names": {"kind": "TowtankCanary", "plural": "towtankcanaries"},
                "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}}]}});
        let created = self.create(&crd).await?;
        self.establish(&[&crd]).await?;
        let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "gone", "uid": "00000000-0000-0000-0000-000000000000"});
        let metadata = json!({"name": CANARY_LABEL, "namespace": self.own_namespace(), "ownerReferences": [owner]});
        let orphan = json!({"apiVersion": format!("{group}/v1"), "kind": "TowtankCanary", "metadata": metadata});
        let path = self.api.path_of(&self.api.apply(&orphan).await?).await?;
        let gone =
            || async { Ok::<_, ApiError>(self.api.call_if_found(Call::get(&path)).await?.is_none().then_some(())) };
        let collected = poll(COLLECTOR_RESYNC, gone).await?;
        self.api.remove(&created).await?;
        collected.ok_or(InstallError::NoGarbageCollection)
    }
}
