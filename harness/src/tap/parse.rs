//! From an HTTP request to what it means to the API server.

use std::collections::HashMap;

use http::{Method, Uri};

use super::body;
use crate::api::{Key, Resource};
use crate::ledger::Request;

pub(super) struct Query(HashMap<String, String>);

impl Query {
    pub(super) fn of(uri: &Uri) -> Self {
        Self(form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).into_owned().collect())
    }

    pub(super) fn get(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    fn is_on(&self, name: &str) -> bool {
        self.0.get(name).is_some_and(|value| value != "0" && !value.eq_ignore_ascii_case("false"))
    }
}

fn decode(segment: &str) -> String {
    form_urlencoded::parse(segment.replace('+', "%2B").replace('=', "%3D").replace('&', "%26").as_bytes())
        .map(|(text, _)| text)
        .collect()
}

pub(crate) fn request(method: &Method, uri: &Uri, content: &[u8]) -> Request {
    let query = Query::of(uri);
    let segments: Vec<_> = uri.path().split('/').filter(|segment| !segment.is_empty()).collect();
    let (group, rest) = match &segments[..] {
        ["api", _, rest @ ..] => ("", rest),
        ["apis", group, _, rest @ ..] => (*group, rest),
        _ => ("", &[][..]),
    };
    let (watch, rest) = rest.strip_prefix(&["watch"]).map_or((query.is_on("watch"), rest), |rest| (true, rest));
    let (namespace, rest) = match rest {
        ["namespaces", _, "status" | "finalize"] => ("", rest),
        ["namespaces", namespace, rest @ ..] if !rest.is_empty() => (*namespace, rest),
        _ => ("", rest),
    };
    let Some(plural) = rest.first() else {
        let key = Key { resource: String::new(), namespace: String::new(), name: uri.path().to_owned() };
        return Request { verb: "get", key, subresource: None, generated: false, conditional: false, dry_run: false };
    };
    let name = rest.get(1).map(|name| decode(name));
    let verb = match (method.as_str(), name.is_some()) {
        ("POST", _) => "create",
        ("PUT", _) => "update",
        ("PATCH", _) => "patch",
        ("DELETE", true) => "delete",
        ("DELETE", false) => "deletecollection",
        _ if watch => "watch",
        (_, true) => "get",
        (_, false) => "list",
    };
    let metadata =
        if matches!(verb, "create" | "update" | "patch") { body::metadata(content) } else { Default::default() };
    let name = name.or(metadata.name.filter(|name| !name.is_empty()));
    let names_version = |needle: &[u8]| content.windows(needle.len()).any(|window| window == needle);
    Request {
        verb,
        generated: name.is_none() && metadata.generate_name.is_some(),
        key: Key {
            resource: Resource::id_of(group, plural),
            namespace: decode(namespace),
            name: name.or(metadata.generate_name).unwrap_or_default(),
        },
        subresource: rest.get(2).map(|subresource| (*subresource).to_owned()),
        conditional: metadata.resource_version.is_some_and(|version| !version.is_empty())
            || (content.starts_with(b"[") && names_version(b"/metadata/resourceVersion")),
        dry_run: !query.get("dryRun").is_empty(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case("GET /apis/a.test/v1/widgets?watch=True", "", "watch widgets", "")]
    #[case("GET /api/v1/watch/namespaces/n/pods", "", "watch pods", "n")]
    #[case("GET /api/v1/namespaces/n/pods?watch=false", "", "list pods", "n")]
    #[case("GET /api/v1/namespaces/n", "", "get namespaces/n", "")]
    #[case("PUT /api/v1/namespaces/n/finalize", "", "update namespaces/n/finalize", "")]
    #[case("PATCH /apis/a.test/v1/namespaces/n/widgets/a%3Ab/status", "", "patch widgets/a:b/status", "n")]
    #[case("POST /api/v1/namespaces/n/pods", r#"{"metadata": {"name": "p"}}"#, "create pods/p", "n")]
    #[case("DELETE /api/v1/namespaces/n/pods", "", "deletecollection pods", "n")]
    #[case("GET /apis/a.test/v1", "", "get /apis/a.test/v1", "")]
    fn meanings(#[case] line: &str, #[case] content: &str, #[case] meaning: &str, #[case] namespace: &str) {
        let (method, uri) = line.split_once(' ').unwrap();
        let request = request(&method.parse().unwrap(), &uri.parse().unwrap(), content.as_bytes());
        assert_eq!((request.to_string().as_str(), request.key.namespace.as_str()), (meaning, namespace));
    }
}
