//! A small untyped client for the API server: JSON in, JSON out.

mod error;
mod informer;
mod kinds;
mod object;
mod poll;
mod resource;
mod watch;

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{Method, Request, Response, StatusCode, header};
use kube::client::Body;
use serde_json::Value;

pub(crate) use error::{ApiError, KindError};
pub(crate) use informer::Informer;
pub(crate) use kinds::Kinds;
pub(crate) use object::{Key, Object};
pub(crate) use poll::{poll, until};
pub(crate) use resource::{Resource, crd_path};
pub(crate) use watch::{Frames, Framing, Watch, line_length};

/// The field manager of every write that names none.
pub(crate) const MANAGER: &str = "towtank";
/// As in client-go.
const MOST_RETRIES: usize = 10;

/// One request, built up before it is sent.
#[derive(Clone)]
pub(crate) struct Call {
    method: Method,
    path: String,
    query: Vec<(&'static str, String)>,
    headers: Vec<(&'static str, String)>,
    body: Vec<u8>,
}

impl Call {
    fn new(method: Method, path: impl Into<String>) -> Self {
        Self { method, path: path.into(), query: Vec::new(), headers: Vec::new(), body: Vec::new() }
    }

    pub(crate) fn get(path: impl Into<String>) -> Self {
        Self::new(Method::GET, path)
    }

    pub(crate) fn post(path: impl Into<String>, object: &Value) -> Self {
        Self::new(Method::POST, path).body("application/json", object)
    }

    pub(crate) fn put(path: impl Into<String>, object: &Value) -> Self {
        Self::new(Method::PUT, path).body("application/json", object)
    }

    pub(crate) fn apply(path: impl Into<String>, object: &Value, manager: &str, force: bool) -> Self {
        Self::new(Method::PATCH, path)
            .body("application/apply-patch+yaml", object)
            .query("fieldManager", manager)
            .query("force", force)
    }

    pub(crate) fn merge(path: impl Into<String>, patch: &Value) -> Self {
        Self::new(Method::PATCH, path).body("application/merge-patch+json", patch)
    }

    pub(crate) fn json_patch(path: impl Into<String>, patch: &Value) -> Self {
        Self::new(Method::PATCH, path).body("application/json-patch+json", patch)
    }

    pub(crate) fn delete(path: impl Into<String>, options: &Value) -> Self {
        Self::new(Method::DELETE, path).body("application/json", options)
    }

    pub(crate) fn query(mut self, name: &'static str, value: impl ToString) -> Self {
        self.query.push((name, value.to_string()));
        self
    }

    pub(crate) fn header(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    /// Spares both sides the rest of the answer, which for a CRD can be a megabyte.
    pub(crate) fn metadata_only(self) -> Self {
        self.header("accept", "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json")
    }

    pub(crate) fn body(mut self, content_type: &str, body: &Value) -> Self {
        self.body = body.to_string().into_bytes();
        self.header("content-type", content_type)
    }

    fn into_request(self) -> Result<Request<Bytes>, ApiError> {
        let mut uri = self.path;
        if !self.query.is_empty() {
            uri.push('?');
            uri.push_str(&form_urlencoded::Serializer::new(String::new()).extend_pairs(self.query).finish());
        }
        let mut request = Request::builder().method(self.method).uri(uri);
        for (name, value) in self.headers {
            request = request.header(name, value);
        }
        request.body(self.body.into()).map_err(ApiError::unreachable)
    }
}

/// What the server answered, refusals included.
pub(crate) struct Reply {
    pub(crate) code: u16,
    pub(crate) body: Value,
    pub(crate) warnings: Vec<String>,
}

impl Reply {
    pub(crate) fn accepted(&self) -> bool {
        (200..300).contains(&self.code)
    }

    pub(crate) fn message(&self) -> String {
        self.body["message"].as_str().or(self.body.as_str()).map_or_else(|| self.body.to_string(), str::to_owned)
    }

    pub(crate) fn into_result(self) -> Result<Value, ApiError> {
        if self.accepted() {
            Ok(self.body)
        } else {
            Err(ApiError::Refused { code: self.code, message: self.message() })
        }
    }

    async fn read(response: Response<Body>) -> Result<Self, ApiError> {
        let (head, body) = response.into_parts();
        let bytes = body.collect_bytes().await.map_err(ApiError::unreachable)?;
        let body = serde_json::from_slice(&bytes).unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into());
        let warnings = head.headers.get_all(header::WARNING).iter().map(|value| warning_text(value.as_bytes()));
        Ok(Self { code: head.status.as_u16(), body, warnings: warnings.collect() })
    }
}

/// The server has not looked at such a request, so even a write can be sent again.
fn retry_after(status: StatusCode, headers: &http::HeaderMap) -> Option<Duration> {
    let seconds = headers.get(header::RETRY_AFTER).filter(|_| status == StatusCode::TOO_MANY_REQUESTS)?;
    // A longer delay is a verdict, such as that of a disruption budget, and not a server that is getting ready.
    seconds.to_str().ok()?.parse().ok().filter(|seconds| *seconds < 10).map(Duration::from_secs)
}

/// The text of a header such as `299 - "text"`.
fn warning_text(header: &[u8]) -> String {
    let header = String::from_utf8_lossy(header);
    let quoted = header.find('"').and_then(|start| serde_json::from_str(&header[start..]).ok());
    quoted.unwrap_or_else(|| header.into_owned())
}

fn read_list(resource: &Resource, mut list: Value) -> Result<(Vec<Value>, u64), ApiError> {
    // The API server passes on whatever an extension server answers.
    if !list.is_object() {
        return Err(ApiError::unreachable(format!("its list of {} is not a JSON object", resource.id())));
    }
    let mut items = if let Value::Array(items) = list["items"].take() { items } else { Vec::new() };
    for item in items.iter_mut().filter_map(Value::as_object_mut) {
        item.insert("apiVersion".into(), resource.api_version().into());
        item.insert("kind".into(), resource.kind.clone().into());
    }
    Ok((items, list.revision()))
}

/// The admin's connection, and the kinds that the server has.
#[derive(Clone)]
pub(crate) struct Api {
    client: kube::Client,
    kinds: Arc<kinds::Cache>,
    fully_started: Arc<tokio::sync::OnceCell<()>>,
}

impl Api {
    pub(crate) fn new(config: kube::Config) -> Result<Self, ApiError> {
        let client = kube::Client::try_from(config).map_err(ApiError::unreachable)?;
        Ok(Self { client, kinds: Arc::default(), fully_started: Arc::default() })
    }

    /// Waits for the built-in roles and namespaces, which a new server creates only after it has begun to serve.
    pub(crate) async fn await_ready(&self) -> Result<(), ApiError> {
        let ready = || async { Ok::<_, ApiError>(self.send(Call::get("/readyz")).await?.accepted().then_some(())) };
        let wait = || async {
            poll(Duration::from_secs(60), ready).await?.ok_or(ApiError::unreachable("it never became ready"))
        };
        self.fully_started.get_or_try_init(wait).await.copied()
    }

    /// Sends somebody else's request, once.
    pub(crate) async fn forward(&self, request: Request<Body>) -> Result<Response<Body>, ApiError> {
        self.client.send(request).await.map_err(ApiError::unreachable)
    }

    /// Sends a request of our own, again if the server asks for that: a watch cache does while it takes up a new CRD.
    pub(crate) async fn request(&self, request: Request<Bytes>) -> Result<Response<Body>, ApiError> {
        for _ in 0..MOST_RETRIES {
            let response = self.forward(request.clone().map(Body::from)).await?;
            match retry_after(response.status(), response.headers()) {
                Some(delay) => tokio::time::sleep(delay).await,
                None => return Ok(response),
            }
        }
        self.forward(request.map(Body::from)).await
    }

    pub(crate) async fn send(&self, call: Call) -> Result<Reply, ApiError> {
        Reply::read(self.request(call.into_request()?).await?).await
    }

    /// Like `send`, but also gives an answer that asks for a retry.
    pub(crate) async fn send_once(&self, call: Call) -> Result<Reply, ApiError> {
        Reply::read(self.forward(call.into_request()?.map(Body::from)).await?).await
    }

    /// Like `send`, with a refusal as an error.
    pub(crate) async fn call(&self, call: Call) -> Result<Value, ApiError> {
        self.send(call).await?.into_result()
    }

    /// The revision that the cluster's store has reached.
    pub(crate) async fn present_revision(&self) -> Result<u64, ApiError> {
        let list = Call::get("/api/v1/namespaces").query("fieldSelector", "metadata.name=default");
        Ok(self.call(list).await?.revision())
    }

    /// Like `call`, with "not found" as `None`.
    pub(crate) async fn call_if_found(&self, call: Call) -> Result<Option<Value>, ApiError> {
        let reply = self.send(call).await?;
        if reply.code == 404 { Ok(None) } else { reply.into_result().map(Some) }
    }

    /// The items of a list call, each with its type, and the revision they were read at.
    pub(crate) async fn list(&self, resource: &Resource, call: Call) -> Result<(Vec<Value>, u64), ApiError> {
        read_list(resource, self.call(call).await?)
    }

    /// A forced server-side apply of an object of any kind.
    pub(crate) async fn apply(&self, object: &Value) -> Result<Value, ApiError> {
        let path = self.path_of(object).await?;
        self.call(Call::apply(path, object, MANAGER, true)).await
    }

    /// Deletes the object if it exists, and only that incarnation of it if it has a uid.
    pub(crate) async fn remove(&self, object: &Value) -> Result<(), ApiError> {
        let mut options = serde_json::json!({"propagationPolicy": "Background"});
        if !object.uid().is_empty() {
            options["preconditions"]["uid"] = object.uid().into();
        }
        let reply = self.send(Call::delete(self.path_of(object).await?, &options)).await?;
        if matches!(reply.code, 404 | 409) { Ok(()) } else { reply.into_result().map(drop) }
    }

    /// The kind that [`Resource::id`] names.
    pub(crate) async fn resource_by_id(&self, id: &str) -> Result<Arc<Resource>, ApiError> {
        self.resource_named(&format!("{id}{}", if id.contains('.') { "" } else { "." })).await
    }

    /// Takes finalizers off an object, unless it has changed or gone since it was read.
    pub(crate) async fn release(&self, object: &Value, goes: impl Fn(&str) -> bool) -> Result<(), ApiError> {
        if object.finalizers().any(&goes) {
            let kept: Vec<_> = object.finalizers().filter(|finalizer| !goes(finalizer)).collect();
            let metadata = serde_json::json!({"resourceVersion": object.revision().to_string(), "finalizers": kept});
            self.send(Call::merge(self.path_of(object).await?, &serde_json::json!({"metadata": metadata}))).await?;
        }
        Ok(())
    }

    pub(crate) async fn path_of(&self, object: &Value) -> Result<String, ApiError> {
        Ok(self.resource_of(object).await?.path(object.namespace(), Some(object.name())))
    }
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case(429, Some("1"), Some(1))]
    #[case(429, None, None)]
    #[case(429, Some("10"), None)]
    #[case(500, Some("1"), None)]
    fn what_is_retried(#[case] status: u16, #[case] header: Option<&str>, #[case] seconds: Option<u64>) {
        let headers = header.map(|value| (http::header::RETRY_AFTER, value.parse().unwrap())).into_iter().collect();
        assert_eq!(super::retry_after(status.try_into().unwrap(), &headers).map(|delay| delay.as_secs()), seconds);
    }

    #[rstest::rstest]
    #[case(r#"{"items": [{}]}"#, Some(1))]
    #[case(r#"{"items": null}"#, Some(0))]
    #[case(r#""plain text""#, None)]
    #[case("[{}]", None)]
    #[case("null", None)]
    fn a_list_has_to_be_an_object(#[case] body: &str, #[case] count: Option<usize>) {
        let list = super::read_list(&super::Resource::default(), serde_json::from_str(body).unwrap());
        assert_eq!(list.ok().map(|(items, _)| items.len()), count);
    }

    #[test]
    fn a_warning_is_unquoted() {
        assert_eq!(super::warning_text(br#"299 - "use \"b\" instead""#), r#"use "b" instead"#);
    }
}
