//! Gives each claim a volume, which Kubernetes' own controller then binds.

use std::sync::Weak;

use serde_json::{Value, json};

use super::{Kubelet, Reconciler, VOLUME_PREFIX};
use crate::api::{Api, ApiError, Call, Object};
use crate::ledger::Ledger;
use crate::matcher::Quantity;

const VOLUMES: &str = "/api/v1/persistentvolumes";
const CLASSES: &str = "/apis/storage.k8s.io/v1/storageclasses";
const PROVISIONER: &str = "volume.kubernetes.io/storage-provisioner";
const DRIVER: &str = "simulated.towtank.test";

pub(super) struct Provisioner {
    pub(super) api: Api,
    pub(super) ledger: Weak<Ledger>,
}

/// A claim with an empty class, a selector or a volume's name asks for a volume that someone else makes.
pub(super) fn is_to_be_bound(claim: &Value) -> bool {
    let spec = &claim["spec"];
    claim["status"]["phase"] == "Pending"
        && !claim.is_terminating()
        && spec["storageClassName"] != ""
        && spec["selector"].is_null()
        && spec["volumeName"].as_str().is_none_or(|name| name.starts_with(VOLUME_PREFIX))
}

/// Whether Kubernetes at once writes the class's provisioner on a claim that has no volume.
fn is_announced(class: &Value) -> bool {
    class["volumeBindingMode"] == "Immediate"
        && class["provisioner"].as_str().is_some_and(|name| !name.starts_with("kubernetes.io/"))
}

/// Whether Kubernetes binds the two by itself.
fn serves(volume: &Value, claim: &Value) -> bool {
    let (offered, asked) = (&volume["spec"], &claim["spec"]);
    let size = |value: &Value| value.as_str().and_then(Quantity::parse);
    let holder = &offered["claimRef"];
    let is_named = ["namespace", "name"].iter().all(|field| holder[field] == claim["metadata"][field]);
    let is_free = holder.is_null() || holder["uid"] == claim.uid() || (holder["uid"].is_null() && is_named);
    is_free
        && ["storageClassName", "volumeMode"].iter().all(|field| offered[field] == asked[field])
        && asked["accessModes"].items().iter().all(|mode| offered["accessModes"].items().contains(mode))
        && size(&offered["capacity"]["storage"]) >= size(&asked["resources"]["requests"]["storage"])
}

impl Reconciler for Provisioner {
    async fn next_write(&self, claim: &Value, is_deleted: bool) -> Result<Option<Call>, ApiError> {
        let (name, spec) = (format!("{VOLUME_PREFIX}{}", claim.uid()), &claim["spec"]);
        if is_deleted {
            return Ok(Some(Call::delete(format!("{VOLUMES}/{name}"), &json!({}))));
        }
        if !Kubelet::of(&self.ledger).runs(claim)
            || !is_to_be_bound(claim)
            || self.api.call(Call::get(VOLUMES)).await?["items"].items().iter().any(|one| serves(one, claim))
        {
            return Ok(None);
        }
        // Otherwise it would be chance whether the claim ends up with that annotation.
        if let Some(class) = spec["storageClassName"].as_str()
            && claim["metadata"]["annotations"][PROVISIONER].is_null()
            && self
                .api
                .call_if_found(Call::get(format!("{CLASSES}/{class}")))
                .await?
                .is_some_and(|class| is_announced(&class))
        {
            return Ok(None);
        }
        let holder = json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "namespace": claim.namespace(),
            "name": claim.name(), "uid": claim.uid()});
        let spec = json!({"claimRef": holder, "accessModes": spec["accessModes"], "volumeMode": spec["volumeMode"],
            "storageClassName": spec["storageClassName"], "capacity": spec["resources"]["requests"],
            "csi": {"driver": DRIVER, "volumeHandle": name}});
        Ok(Some(Call::post(VOLUMES, &json!({"metadata": {"name": name}, "spec": spec}))))
    }
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case("null", true)]
    #[case("{namespace: n, name: a}", true)]
    #[case("{namespace: n, name: a, uid: u}", true)]
    #[case("{namespace: n, name: a, uid: earlier}", false)]
    #[case("{namespace: n, name: b}", false)]
    fn a_reserved_volume_serves_only_its_claim(#[case] holder: &str, #[case] serves: bool) {
        let [volume, claim] = [&format!("spec: {{claimRef: {holder}}}"), "metadata: {namespace: n, name: a, uid: u}"]
            .map(|text| serde_yaml::from_str(text).unwrap());
        assert_eq!(super::serves(&volume, &claim), serves);
    }
}
