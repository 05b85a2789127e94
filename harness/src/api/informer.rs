//! Lists and then watches a kind for good, with kube's `watcher`.

use std::borrow::Cow;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::BoxStream;
use kube::core::{ApiResource, DynamicResourceScope, GroupVersionKind, ObjectMeta};
use kube::runtime::utils::Backoff;
use kube::runtime::watcher::{self, Event};
use kube::runtime::{WatchStreamExt, watcher as watch};
use serde::Deserialize;
use serde_json::Value;

use super::{Api, ApiError, Resource};

pub(crate) type Informer = BoxStream<'static, Result<Event<Value>, ApiError>>;

impl Api {
    pub(crate) fn informer(&self, resource: &Resource) -> Informer {
        let kind = GroupVersionKind::gvk(&resource.group, &resource.version, &resource.kind);
        let all = kube::Api::all_with(self.client.clone(), &ApiResource::from_gvk_with_plural(&kind, &resource.plural));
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
