//! The kinds of cert-manager's `v1` API, for operators that write them. Nothing issues a certificate.

use serde_json::{Value, json};

use crate::yaml::{InputError, Location, Manifest};

/// Each kind with its short names and scope, and the schemas of its `spec` and `status`.
const KINDS: &str = include_str!("cert_manager.yaml");

pub(super) fn crds(location: &Location) -> Result<Vec<Manifest>, InputError> {
    let kinds: Value = serde_yaml::from_str(KINDS).map_err(|error| InputError::wrap_at(location, error))?;
    let crd = |(kind, parts): (&String, &Value)| {
        let plural = format!("{}s", kind.to_lowercase());
        let schema = json!({"type": "object", "properties": {"spec": parts["spec"], "status": parts["status"]}});
        let version = json!({"name": "v1", "served": true, "storage": true, "subresources": {"status": {}},
            "schema": {"openAPIV3Schema": schema}});
        let object = json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.cert-manager.io")},
            "spec": {"group": "cert-manager.io", "scope": parts["scope"], "versions": [version],
                "names": {"kind": kind, "plural": plural, "shortNames": parts["shortNames"]}}});
        Manifest { object, location: location.clone() }
    };
    Ok(kinds["kinds"].as_object().into_iter().flatten().map(crd).collect())
}
