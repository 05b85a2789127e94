//! The controller's service account: making its roles work, and comparing them with what it used.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{Bundle, IN_FORCE, InstallError, Installer, RBAC};
use crate::api::{ApiError, Call, Object, poll};
use crate::ledger::Permission;
use crate::yaml::{Location, Manifest};

/// What every account may read.
const DISCOVERY: [&str; 11] = [
    "/api",
    "/api/*",
    "/apis",
    "/apis/*",
    "/openapi",
    "/openapi/*",
    "/version",
    "/version/",
    "/healthz",
    "/livez",
    "/readyz",
];

fn is_discovery(path: &str) -> bool {
    DISCOVERY.iter().any(|url| url.strip_suffix('*').map_or(path == *url, |start| path.starts_with(start)))
}

/// Whether a subject of this binding is the account, or a group that it is in as an account.
fn includes(subject: &Value, home: Option<&str>, (namespace, name): &(String, String)) -> bool {
    let named = subject["name"].as_str().unwrap_or_default();
    match subject.kind() {
        "ServiceAccount" => named == name && subject["namespace"].as_str().or(home) == Some(namespace),
        "User" => named == format!("system:serviceaccount:{namespace}:{name}"),
        _ => named == "system:serviceaccounts" || named == format!("system:serviceaccounts:{namespace}"),
    }
}

fn binding<'a>(role: &Value, accounts: impl IntoIterator<Item = &'a (String, String)>) -> Value {
    let subject =
        |(namespace, name): &(String, String)| json!({"kind": "ServiceAccount", "namespace": namespace, "name": name});
    json!({"apiVersion": role["apiVersion"], "kind": "ClusterRoleBinding", "metadata": role["metadata"],
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": role.name()},
        "subjects": Vec::from_iter(accounts.into_iter().map(subject))})
}

impl Bundle {
    /// The same manifests, in which the account is bound to this ClusterRole and to no other role.
    pub(crate) fn with_only_role(&self, mut role: Value, account: &(String, String), location: &Location) -> Self {
        let mut bundle = self.clone();
        for Manifest { object, .. } in bundle.manifests.iter_mut().filter(|one| one.object.group() == RBAC) {
            let home = object.namespace().map(str::to_owned);
            if let Some(subjects) = object.get_mut("subjects").and_then(Value::as_array_mut) {
                subjects.retain(|subject| !includes(subject, home.as_deref(), account));
            }
        }
        role["metadata"]["name"] = format!("towtank-least-role:{}:{}", account.0, account.1).into();
        bundle
            .manifests
            .extend([binding(&role, [account]), role].map(|object| Manifest { object, location: location.clone() }));
        bundle
    }
}

/// The roles that the bundle binds to the account, as `(kind, name)`.
fn bound_roles<'a>(bundle: &'a Bundle, account: &(String, String)) -> BTreeSet<(&'a str, &'a str)> {
    let binds = |binding: &&Value| {
        let is_account = |subject: &Value| includes(subject, binding.namespace(), account);
        binding.group() == RBAC && binding["subjects"].items().iter().any(is_account)
    };
    let role = |binding: &'a Value| Some((binding["roleRef"].kind(), binding["roleRef"]["name"].as_str()?));
    bundle.objects().filter(binds).filter_map(role).collect()
}

impl Installer {
    /// Gives the accounts what every account has on a cluster that has finished starting.
    pub(crate) async fn prepare_accounts(
        &self,
        bundle: &Bundle,
        accounts: &BTreeSet<&(String, String)>,
    ) -> Result<(), InstallError> {
        let metadata = json!({"name": format!("{}discovery", self.prefix)});
        let api_version = format!("{RBAC}/v1");
        let rules = json!([{"nonResourceURLs": DISCOVERY, "verbs": ["get"]},
            {"apiGroups": ["authorization.k8s.io"], "resources": ["selfsubjectaccessreviews", "selfsubjectrulesreviews"], "verbs": ["create"]}]);
        let role = json!({"apiVersion": api_version, "kind": "ClusterRole", "metadata": metadata, "rules": rules});
        let binding = binding(&role, accounts.iter().copied());
        tokio::try_join!(self.create(&role), self.create(&binding))?;

        // Built-in roles appear a moment after start-up, and aggregated ones are filled in later still.
        let shipped = |name: &str| {
            bundle
                .objects()
                .any(|role| role.kind() == "ClusterRole" && role.name() == name && role["aggregationRule"].is_null())
        };
        let bound: BTreeSet<_> = accounts.iter().flat_map(|account| bound_roles(bundle, account)).collect();
        for (_, name) in bound.into_iter().filter(|(kind, name)| *kind == "ClusterRole" && !shipped(name)) {
            let path = format!("/apis/{RBAC}/v1/clusterroles/{name}");
            let filled = || async {
                let role = self.api.call_if_found(Call::get(&path)).await?;
                Ok::<_, ApiError>(role.filter(|role| !role["rules"].items().is_empty()))
            };
            // If it never is, the controller's first refused request says so.
            poll(IN_FORCE / 3, filled).await?;
        }
        Ok(())
    }
}

/// What `--rbac` writes.
#[derive(Debug)]
pub(crate) struct RoleReport {
    /// The least ClusterRole that allows every request of the run.
    pub(crate) role: Value,
    /// `resource.group: verb, verb` for each grant that no request needed.
    pub(crate) unused: Vec<String>,
}

impl RoleReport {
    pub(crate) fn new(used: &BTreeSet<Permission>, bundle: &Bundle, account: Option<&(String, String)>) -> Self {
        let mut verbs = BTreeMap::<(&str, &str), BTreeSet<&str>>::new();
        for permission in used.iter().filter(|used| used.verb != "get" || !is_discovery(&used.resource)) {
            verbs.entry((&permission.group, &permission.resource)).or_default().insert(&permission.verb);
        }
        let rules = verbs.iter().map(|((group, resource), verbs)| match resource.starts_with('/') {
            true => json!({"nonResourceURLs": [resource], "verbs": verbs}),
            false => json!({"apiGroups": [group], "resources": [resource], "verbs": verbs}),
        });
        let role = json!({"apiVersion": format!("{RBAC}/v1"), "kind": "ClusterRole",
            "metadata": {"name": account.map_or("controller", |(_, name)| name)}, "rules": Vec::from_iter(rules)});

        let bound = account.map(|account| bound_roles(bundle, account)).unwrap_or_default();
        let roles = bundle.objects().filter(|role| role.group() == RBAC && bound.contains(&(role.kind(), role.name())));
        let mut unused = BTreeMap::<String, BTreeSet<&str>>::new();
        for rule in roles.flat_map(|role| role["rules"].items()) {
            let each = |field: &'static str| rule[field].items().iter().filter_map(Value::as_str);
            let covers = |granted: &str, needed: &str| granted == "*" || granted == needed;
            for (group, resource) in each("apiGroups").flat_map(|group| each("resources").map(move |one| (group, one)))
            {
                let on_it =
                    || used.iter().filter(|used| covers(group, &used.group) && covers(resource, &used.resource));
                for verb in each("verbs").filter(|verb| !on_it().any(|used| covers(verb, &used.verb))) {
                    unused.entry(crate::api::Resource::id_of(group, resource)).or_default().insert(verb);
                }
            }
        }
        let line =
            |(resource, verbs): (String, BTreeSet<&str>)| format!("{resource}: {}", Vec::from_iter(verbs).join(", "));
        Self { role, unused: unused.into_iter().map(line).collect() }
    }
}
