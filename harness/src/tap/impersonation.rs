//! The tap reaches the API server as an administrator, so it must itself ask whether the controller may impersonate.

use http::HeaderMap;
use serde_json::json;

use super::parse::decode;
use crate::api::{Api, ApiError, Call};
use crate::ledger::Permission;

pub(super) const USER: &str = "impersonate-user";
const AUTHENTICATION: &str = "authentication.k8s.io";

/// One thing that a request asks to be taken for, as RBAC names it.
#[derive(Debug, Default)]
pub(super) struct Claim {
    group: &'static str,
    resource: &'static str,
    subresource: String,
    namespace: String,
    name: String,
}

pub(super) fn claims(headers: &HeaderMap) -> Vec<Claim> {
    let claim = |(header, value): (&http::HeaderName, &http::HeaderValue)| {
        let name = String::from_utf8_lossy(value.as_bytes()).into_owned();
        let account = name.strip_prefix("system:serviceaccount:").and_then(|account| account.split_once(':'));
        let of = |group, resource| Claim { group, resource, name: name.clone(), ..Claim::default() };
        Some(match (header.as_str().strip_prefix("impersonate-")?, account) {
            ("user" | "uid", _) if name.is_empty() => return None,
            ("user", Some((namespace, name))) => {
                Claim { namespace: namespace.to_owned(), name: name.to_owned(), ..of("", "serviceaccounts") }
            }
            ("user", None) => of("", "users"),
            ("group", _) => of("", "groups"),
            ("uid", _) => of(AUTHENTICATION, "uids"),
            (other, _) => {
                Claim { subresource: decode(other.strip_prefix("extra-")?), ..of(AUTHENTICATION, "userextras") }
            }
        })
    };
    headers.iter().filter_map(claim).collect()
}

impl Claim {
    pub(super) fn permission(&self) -> Permission {
        Permission { group: self.group.to_owned(), resource: self.path(), verb: "impersonate".to_owned() }
    }

    fn path(&self) -> String {
        if self.subresource.is_empty() {
            self.resource.to_owned()
        } else {
            format!("{}/{}", self.resource, self.subresource)
        }
    }

    /// The API server's words, if it would refuse this to `user`.
    pub(super) async fn refusal(&self, api: &Api, user: &str) -> Result<Option<String>, ApiError> {
        let Self { group, resource, subresource, namespace, name } = self;
        let attributes = json!({"verb": "impersonate", "group": group, "resource": resource,
            "subresource": subresource, "namespace": namespace, "name": name});
        let review = json!({"spec": {"resourceAttributes": attributes}});
        let call = Call::post("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", &review).header(USER, user);
        let allowed = api.call(call).await?["status"]["allowed"] == true;
        let place = if namespace.is_empty() {
            "at the cluster scope".to_owned()
        } else {
            format!("in the namespace {namespace:?}")
        };
        let what = format!("resource {:?} in API group {group:?} {place}", self.path());
        Ok((!allowed).then(|| format!("{resource} {name:?} is forbidden: User {user:?} cannot impersonate {what}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case("impersonate-user", "ann", "users //ann")]
    #[case("impersonate-user", "system:serviceaccount:shop:web", "serviceaccounts /shop/web")]
    #[case("impersonate-user", "", "")]
    #[case("impersonate-group", "system:masters", "groups //system:masters")]
    #[case("impersonate-uid", "7", "uids authentication.k8s.io//7")]
    #[case("impersonate-extra-a.test%2fscope", "x", "userextras/a.test/scope authentication.k8s.io//x")]
    #[case("accept", "*/*", "")]
    fn what_a_header_claims(#[case] name: &str, #[case] value: &str, #[case] expected: &str) {
        let claims = claims(&[(name.parse().unwrap(), value.parse().unwrap())].into_iter().collect());
        let shown = claims.iter().map(|one| format!("{} {}/{}/{}", one.path(), one.group, one.namespace, one.name));
        assert_eq!(shown.collect::<String>(), expected);
    }
}
