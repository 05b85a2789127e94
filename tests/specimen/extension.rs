//! An extension server with one kind, whose creation answers with the name of the user who asked.

use http::{Request, Response};
use hyper::body::Incoming;
use serde_json::json;

use crate::Result;
use crate::backend::{Body, whole};

const VERSION: &str = "extension.test/v1";

pub fn answer(request: &Request<Incoming>) -> Option<Result<Response<Body>>> {
    let body = match request.uri().path().strip_prefix("/apis/")?.strip_prefix(VERSION)? {
        "" => json!({"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": VERSION,
            "resources": [{"name": "echoes", "singularName": "echo", "namespaced": true, "kind": "Echo", "verbs": ["create"]}]}),
        _ => json!({"apiVersion": VERSION, "kind": "Echo", "metadata": {"name": "a", "resourceVersion": "99999999"},
            "user": request.headers().get("x-remote-user")?.to_str().ok()?}),
    };
    Some(
        Response::builder()
            .header("content-type", "application/json")
            .body(whole(body.to_string()))
            .map_err(Into::into),
    )
}
