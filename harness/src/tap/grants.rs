//! RBAC lets the controller write a role or a binding only if it holds every right that this grants.

use serde_json::Value;

use crate::api::{Api, Call, Key, Object};
use crate::ledger::Permission;

const GROUP: &str = "rbac.authorization.k8s.io";

/// The rights that the object grants, if it is a role or a binding. One that has gone already grants none.
pub(super) async fn granted_by(api: &Api, key: &Key) -> Option<Vec<Permission>> {
    let plural = key.resource.strip_suffix(GROUP)?.strip_suffix('.')?;
    let read = async |plural: &str, name: &str| {
        let resource = api.resource_named(&format!("{plural}.{GROUP}")).await.ok()?;
        api.call(Call::get(resource.path(Some(&key.namespace), Some(name)))).await.ok()
    };
    let mut role = read(plural, &key.name).await?;
    if let Some(name) = role["roleRef"]["name"].as_str() {
        role = read(role["roleRef"].kind(), name).await?;
    }
    Some(role["rules"].items().iter().flat_map(permissions).collect())
}

fn permissions(rule: &Value) -> Vec<Permission> {
    let each = |field: &'static str| rule[field].items().iter().filter_map(Value::as_str);
    let resources = each("apiGroups").flat_map(|group| each("resources").map(move |resource| (group, resource)));
    let with_verbs = |(group, resource): (&str, &str)| {
        let of = |verb: &str| Permission { group: group.into(), resource: resource.into(), verb: verb.into() };
        each("verbs").map(of).collect::<Vec<_>>()
    };
    resources.chain(each("nonResourceURLs").map(|url| ("", url))).flat_map(with_verbs).collect()
}
