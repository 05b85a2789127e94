//! From an HTTP request to what it means to the API server.

use std::collections::HashMap;

use http::Uri;
use http::request::Parts;
use http::uri::InvalidUri;
use serde::Deserialize;

use super::encoding::{Encoding, Envelope, Metadata};
use crate::api::{Key, Resource};
use crate::ledger::Request;

pub(super) struct Query(HashMap<String, String>);

impl Query {
    pub(super) fn of(uri: &Uri) -> Self {
        let pairs: Vec<_> = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).into_owned().collect();
        // The API server takes the first of a repeated name.
        Self(pairs.into_iter().rev().collect())
    }

    pub(super) fn get(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    pub(super) fn is_on(&self, name: &str) -> bool {
        self.0.get(name).is_some_and(|value| value != "0" && !value.eq_ignore_ascii_case("false"))
    }
}

/// Overrides query parameters by putting them first.
pub(super) fn with_parameters(uri: &Uri, parameters: &str) -> Result<Uri, InvalidUri> {
    format!("{}?{parameters}&{}", uri.path(), uri.query().unwrap_or_default()).parse()
}

pub(super) fn decode(segment: &str) -> String {
    form_urlencoded::parse(segment.replace('+', "%2B").replace('=', "%3D").replace('&', "%26").as_bytes())
        .map(|(text, _)| text)
        .collect()
}

/// The body of a deletion, or of an eviction.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct DeleteOptions {
    dry_run: Option<Vec<String>>,
    delete_options: Option<Box<Self>>,
}

impl DeleteOptions {
    fn is_dry_run(&self) -> bool {
        self.dry_run.as_ref().is_some_and(|stages| !stages.is_empty())
            || self.delete_options.as_deref().is_some_and(Self::is_dry_run)
    }
}

/// A body that cannot be read counts as empty: the API server refuses it, or it is a patch of another shape.
pub(crate) fn request(head: &Parts, content: &[u8]) -> Request {
    let (method, uri, encoding) = (&head.method, &head.uri, Encoding::of(&head.headers));
    let query = Query::of(uri);
    let segments: Vec<_> = uri.path().split('/').filter(|segment| !segment.is_empty()).collect();
    let (group, rest) = match &segments[..] {
        ["api", _, rest @ ..] => ("", rest),
        ["apis", group, _, rest @ ..] => (*group, rest),
        _ => ("", &[][..]),
    };
    let (watch_path, rest) = rest.strip_prefix(&["watch"]).map_or((false, rest), |rest| (true, rest));
    let (namespace, rest) = match rest {
        ["namespaces", _, "status" | "finalize"] => ("", rest),
        ["namespaces", namespace, rest @ ..] if !rest.is_empty() => (*namespace, rest),
        _ => ("", rest),
    };
    let Some(plural) = rest.first() else {
        let key = Key { resource: String::new(), namespace: String::new(), name: uri.path().to_owned() };
        return Request::new("get", key);
    };
    let name = rest.get(1).map(|name| decode(name));
    let verb = match (method.as_str(), name.is_some()) {
        ("POST", _) => "create",
        ("PUT", _) => "update",
        ("PATCH", _) => "patch",
        ("DELETE", true) => "delete",
        ("DELETE", false) => "deletecollection",
        _ if watch_path => "watch",
        (_, true) => "get",
        _ if query.is_on("watch") => "watch",
        (_, false) => "list",
    };
    let metadata = match verb {
        "create" | "update" | "patch" => encoding.decode::<Envelope>(content).unwrap_or_default().metadata,
        _ => Metadata::default(),
    };
    let dry_by_body = || encoding.decode::<DeleteOptions>(content).unwrap_or_default().is_dry_run();
    let dry_run = match (verb, rest.get(2)) {
        // With a body, the API server does not look at the query.
        ("delete" | "deletecollection", _) if !content.is_empty() => dry_by_body(),
        ("create", Some(&"eviction")) if dry_by_body() => true,
        _ => !query.get("dryRun").is_empty(),
    };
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
        selectors: (query.get("labelSelector").to_owned(), query.get("fieldSelector").to_owned()),
        conditional: metadata.resource_version.is_some_and(|version| !version.is_empty())
            || (content.starts_with(b"[") && names_version(b"/metadata/resourceVersion")),
        dry_run,
        as_other: false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(line: &str, content_type: &str, content: &[u8]) -> Request {
        let (method, uri) = line.split_once(' ').unwrap();
        let head = http::Request::builder().method(method).uri(uri).header("content-type", content_type);
        request(&head.body(()).unwrap().into_parts().0, content)
    }

    #[rstest::rstest]
    #[case("DELETE /api/v1/pods/p?dryRun=All", "application/json", b"", false)]
    #[case("DELETE /api/v1/pods/p", "application/json", br#"{"dryRun": ["All"]}"#, false)]
    #[case("DELETE /api/v1/pods", "application/cbor", b"\xd9\xd9\xf7\xa1\x46dryRun\x81\x43All", false)]
    #[case("DELETE /api/v1/pods/p", PROTOBUF, b"k8s\0\x0a\x0f\x12\x0dDeleteOptions\x12\x05\x2a\x03All", false)]
    #[case("DELETE /api/v1/pods/p?dryRun=All", "application/json", br#"{"dryRun": null}"#, true)]
    #[case("POST /api/v1/pods/p/eviction", "application/json", br#"{"deleteOptions": {"dryRun": ["All"]}}"#, false)]
    #[case("POST /api/v1/pods/p/eviction", "application/json", b"{}", true)]
    #[case("POST /api/v1/pods/p/exec", "", b"", false)]
    fn what_is_a_write(#[case] line: &str, #[case] content_type: &str, #[case] content: &[u8], #[case] write: bool) {
        assert_eq!(parsed(line, content_type, content).is_write(), write);
    }

    #[rstest::rstest]
    fn a_parameter_is_overridden(#[values("/pods", "/pods?limit=5")] uri: &str) {
        let uri = with_parameters(&uri.parse().unwrap(), "limit=0").unwrap();
        assert_eq!((uri.path(), Query::of(&uri).get("limit")), ("/pods", "0"));
    }

    const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";

    #[rstest::rstest]
    #[case("GET /api/v1/namespaces/n/pods/p?watch=true", "", "get pods/p", "n")]
    #[case("GET /api/v1/pods?watch=0&watch=1", "", "list pods", "")]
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
        let request = parsed(line, "application/json", content.as_bytes());
        assert_eq!((request.to_string().as_str(), request.key.namespace.as_str()), (meaning, namespace));
    }
}
