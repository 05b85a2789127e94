//! Turns an OLM bundle into the objects that OLM would make of it.

use std::path::Path;

use serde_json::{Value, json};

use super::{ADMISSION, RBAC, is_crd, new_object};
use crate::api::Object;
use crate::yaml::{InputError, Manifest, read_manifests};

const DEFAULT_NAMESPACE: &str = "operators";

/// With `own_namespace` the operator is installed there and for that alone, and otherwise for all namespaces.
pub(super) fn read(folder: &Path, own_namespace: Option<&str>) -> Result<Vec<Manifest>, InputError> {
    let inner = folder.join("manifests");
    let manifests = read_manifests(if inner.is_dir() { &inner } else { folder })?;
    let (versions, mut manifests): (Vec<_>, Vec<_>) =
        manifests.into_iter().partition(|manifest| manifest.object.kind() == "ClusterServiceVersion");
    let [Manifest { object: version, location }] = &versions[..] else {
        let message = format!("an OLM bundle has one ClusterServiceVersion, and this has {}", versions.len());
        return Err(InputError::in_file(folder, message));
    };
    let mode = if own_namespace.is_some() { "OwnNamespace" } else { "AllNamespaces" };
    if version["spec"]["installModes"].items().iter().any(|one| one["type"] == mode && one["supported"] == false) {
        let error = InputError::at(location, format!("this bundle does not support the install mode {mode}"));
        return Err(error.hint("it is OwnNamespace if the target has a `namespace`, and AllNamespaces if not"));
    }
    let suggested = version["metadata"]["annotations"]["operatorframework.io/suggested-namespace"].as_str();
    let namespace = own_namespace.or(suggested).unwrap_or(DEFAULT_NAMESPACE);
    let bundle = Version { spec: &version["spec"], name: version.name(), namespace };
    for object in bundle.objects(own_namespace.is_none()) {
        let is_it = |other: &Manifest| other.object.kind() == object.kind() && other.object.name() == object.name();
        if !manifests.iter().any(is_it) {
            manifests.push(Manifest { object, location: location.clone() });
        }
    }
    for Manifest { object, .. } in &mut manifests {
        object["metadata"]["namespace"] = namespace.into();
        if let Some(conversion) = bundle.conversion_of(object.name()).filter(|_| is_crd(object)) {
            object["spec"]["conversion"] = conversion;
        }
    }
    Ok(manifests)
}

struct Version<'a> {
    spec: &'a Value,
    name: &'a str,
    namespace: &'a str,
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

impl Version<'_> {
    fn objects(&self, for_all_namespaces: bool) -> Vec<Value> {
        let (install, mut objects) = (&self.spec["install"]["spec"], Vec::new());
        let local = if for_all_namespaces { "ClusterRole" } else { "Role" };
        for (field, kind) in [("permissions", local), ("clusterPermissions", "ClusterRole")] {
            for (index, grant) in install[field].items().iter().enumerate() {
                let name = format!("{}-{}-{index}", self.name, field.to_lowercase());
                let account = text(&grant["serviceAccountName"]);
                objects.extend((account != "default").then(|| new_object("v1", "ServiceAccount", account, json!({}))));
                objects.push(new_object(&format!("{RBAC}/v1"), kind, &name, json!({"rules": grant["rules"]})));
                let binding = json!({"roleRef": {"apiGroup": RBAC, "kind": kind, "name": name},
                    "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": self.namespace}]});
                objects.push(new_object(&format!("{RBAC}/v1"), &format!("{kind}Binding"), &name, binding));
            }
        }
        let deployment =
            |one: &Value| new_object("apps/v1", "Deployment", text(&one["name"]), json!({"spec": one["spec"]}));
        objects.extend(install["deployments"].items().iter().map(deployment));
        objects.extend(self.spec["webhookdefinitions"].items().iter().filter_map(|one| self.webhook(one)));
        objects.extend(self.spec["apiservicedefinitions"]["owned"].items().iter().map(|one| {
            let spec = json!({"group": one["group"], "version": one["version"], "service": self.service(one),
                "groupPriorityMinimum": 2000, "versionPriority": 15});
            let name = format!("{}.{}", text(&one["version"]), text(&one["group"]));
            new_object("apiregistration.k8s.io/v1", "APIService", &name, json!({"spec": spec}))
        }));
        objects
    }

    fn service(&self, definition: &Value) -> Value {
        let name = format!("{}-service", text(&definition["deploymentName"]).replace('.', "-"));
        json!({"namespace": self.namespace, "name": name})
    }

    fn client_config(&self, definition: &Value) -> Value {
        let mut service = self.service(definition);
        service["path"] = definition["webhookPath"].clone();
        json!({"service": service})
    }

    fn webhook(&self, definition: &Value) -> Option<Value> {
        let kind = format!("{}WebhookConfiguration", text(&definition["type"]).strip_suffix("AdmissionWebhook")?);
        let mut webhook = json!({"name": definition["generateName"], "clientConfig": self.client_config(definition)});
        let copied = "admissionReviewVersions failurePolicy matchPolicy objectSelector reinvocationPolicy rules \
                      sideEffects timeoutSeconds";
        for field in copied.split(' ').filter(|field| !definition[field].is_null()) {
            webhook[field] = definition[field].clone();
        }
        let name = text(&definition["generateName"]);
        Some(new_object(&format!("{ADMISSION}/v1"), &kind, name, json!({"webhooks": [webhook]})))
    }

    fn conversion_of(&self, crd: &str) -> Option<Value> {
        let converts = |one: &&Value| one["conversionCRDs"].items().iter().any(|name| name == crd);
        let definition = self.spec["webhookdefinitions"].items().iter().find(converts)?;
        Some(json!({"strategy": "Webhook", "webhook": {"clientConfig": self.client_config(definition),
            "conversionReviewVersions": definition["admissionReviewVersions"]}}))
    }
}
