//! Lists and then watches a kind for good, with kube's `watcher`.

use std::borrow::Cow;
use std::time::Duration;

use bytes::Bytes;
use futures::StreamExt;
use futures::stream::BoxStream;
use kube::client::Body;
use kube::core::{ApiResource, DynamicResourceScope, GroupVersionKind, ObjectMeta};
use kube::runtime::utils::Backoff;
use kube::runtime::watcher::{self, Event};
use kube::runtime::{WatchStreamExt, watcher as watch};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::{Api, ApiError, Resource};

pub(crate) type Informer = BoxStream<'static, Result<Event<Value>, ApiError>>;

impl Api {
    pub(crate) fn informer(&self, resource: &Resource) -> Informer {
        let kind = GroupVersionKind::gvk(&resource.group, &resource.version, &resource.kind);
        let all =
            kube::Api::all_with(self.lenient_client(), &ApiResource::from_gvk_with_plural(&kind, &resource.plural));
        // The items of a list have no type.
        let typed = move |Untyped { mut object, .. }| {
            (object["apiVersion"], object["kind"]) = (kind.api_version().into(), kind.kind.clone().into());
            object
        };
        let config = watcher::Config { page_size: None, ..watcher::Config::default() };
        let events = watch(all, config).backoff(Doubling::default()).map(move |event| {
            Ok(match event.map_err(api_error)? {
                Event::Init => Event::Init,
                Event::InitApply(object) => Event::InitApply(typed(object)),
                Event::InitDone => Event::InitDone,
                Event::Apply(object) => Event::Apply(typed(object)),
                Event::Delete(object) => Event::Delete(typed(object)),
            })
        });
        // A watch cache asks for a retry while it takes up a new CRD.
        events.filter(|event| std::future::ready(!matches!(event, Err(ApiError::Refused { code: 429, .. })))).boxed()
    }

    /// Some servers leave `items` out of an empty list, which kube refuses.
    fn lenient_client(&self) -> kube::Client {
        let client = self.client.clone();
        let send = move |request: http::Request<Body>| {
            let client = client.clone();
            async move {
                let is_watch = request.uri().query().is_some_and(|query| query.contains("watch=true"));
                let response = client.send(request).await?;
                if is_watch || !response.status().is_success() {
                    return Ok::<_, kube::Error>(response);
                }
                let (head, body) = response.into_parts();
                Ok(http::Response::from_parts(head, with_items(body.collect_bytes().await?).into()))
            }
        };
        kube::Client::new(tower::service_fn(send), "default")
    }
}

fn with_items(list: Bytes) -> Bytes {
    #[derive(Deserialize)]
    struct Outline {
        metadata: Value,
        items: Option<IgnoredAny>,
    }
    match serde_json::from_slice(&list) {
        Ok(Outline { metadata, items: None }) => json!({"metadata": metadata, "items": []}).to_string().into(),
        _ => list,
    }
}

fn api_error(error: watcher::Error) -> ApiError {
    use watcher::Error::{InitialListFailed, WatchError, WatchFailed, WatchStartFailed};
    match error {
        WatchError(status)
        | InitialListFailed(kube::Error::Api(status))
        | WatchStartFailed(kube::Error::Api(status))
        | WatchFailed(kube::Error::Api(status)) => ApiError::Refused { code: status.code, message: status.message },
        error => ApiError::unreachable(error),
    }
}

/// The server is near, and scenarios wait, so this starts far below kube's own 800 ms.
#[derive(Default)]
struct Doubling(u32);

impl Iterator for Doubling {
    type Item = Duration;

    fn next(&mut self) -> Option<Duration> {
        self.0 = (self.0 + 1).min(6);
        Some(Duration::from_millis(20 << self.0))
    }
}

impl Backoff for Doubling {
    fn reset(&mut self) {
        self.0 = 0;
    }
}

/// An object just as the server sent it. kube's `DynamicObject` would drop what it does not know of the metadata.
#[derive(Debug, Clone, Deserialize)]
#[serde(from = "Value")]
struct Untyped {
    object: Value,
    /// Only the resource version, which is all that the watcher reads.
    metadata: ObjectMeta,
}

impl From<Value> for Untyped {
    fn from(object: Value) -> Self {
        let resource_version = object["metadata"]["resourceVersion"].as_str().map(str::to_owned);
        Self { object, metadata: ObjectMeta { resource_version, ..ObjectMeta::default() } }
    }
}

impl kube::Resource for Untyped {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        (&resource.kind).into()
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        (&resource.group).into()
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        (&resource.version).into()
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        (&resource.plural).into()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case(r#"{"metadata":{"resourceVersion":"7"}}"#, r#"{"metadata":{"resourceVersion":"7"},"items":[]}"#)]
    #[case(r#"{"metadata":{},"items":[1]}"#, r#"{"metadata":{},"items":[1]}"#)]
    #[case("{}", "{}")]
    fn a_list_gets_its_items(#[case] list: &'static str, #[case] completed: &str) {
        let read = |text: &[u8]| serde_json::from_slice::<serde_json::Value>(text).unwrap();
        assert_eq!(read(&super::with_items(list.into())), read(completed.as_bytes()));
    }
}
