//! A watched copy of one kind that also shows the operator its own writes at once.

use std::{
    collections::{BTreeMap, HashSet},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use futures::{
    StreamExt,
    channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded},
};
use kube::{
    Api, Client, ResourceExt,
    api::ApiResource,
    runtime::{
        reflector::{Store, store::Writer},
        watcher::{self, Event},
    },
};
use tokio::sync::oneshot;

use super::{Object, ObjectExt, controller::backoff};
use crate::error::{Error, Result};

/// Where something changed.
#[derive(Clone)]
pub(crate) enum Change {
    In(String),
    /// The kind was listed again, so events may have been missed, deletions among them.
    Anywhere,
}

impl Change {
    pub(crate) fn touches(&self, namespace: &str) -> bool {
        match self {
            Self::In(changed) => changed == namespace,
            Self::Anywhere => true,
        }
    }
}

pub(crate) struct Cache {
    client: Client,
    pub resource: ApiResource,
    pub(super) store: Store<Object>,
    state: Mutex<State>,
}

/// Own writes that the watch has not delivered yet. They only save requests: every write has a precondition.
#[derive(Default)]
struct State {
    written: Vec<Arc<Object>>,
    deleted_uids: HashSet<String>,
    delivered_version: u64,
    lists: u64,
    subscribers: Vec<UnboundedSender<Change>>,
}

/// Taken before a write. If the kind is listed again meanwhile, the reply may be older than the list.
pub(super) struct Ticket(u64);

impl Cache {
    /// Returns once the first list has arrived.
    pub(crate) async fn start(client: &Client, resource: ApiResource) -> Result<Arc<Self>> {
        let writer = Writer::new(resource.clone());
        let cache =
            Arc::new(Self { client: client.clone(), resource, store: writer.as_reader(), state: Mutex::default() });
        let (filled, first_list) = oneshot::channel();
        tokio::spawn(Arc::clone(&cache).follow(writer, filled));
        match first_list.await {
            Ok(()) => Ok(cache),
            Err(_) => Err(Error::MissingCrd(format!("{}.{}", cache.resource.plural, cache.resource.group))),
        }
    }

    /// Ends, dropping `filled`, only if the server does not know the kind at start.
    async fn follow(self: Arc<Self>, mut writer: Writer<Object>, filled: oneshot::Sender<()>) {
        let mut filled = Some(filled);
        let mut failures = 0;
        loop {
            let api = Api::all_with(self.client.clone(), &self.resource);
            let mut events = watcher::watcher(api, watcher::Config::default()).boxed();
            while let Some(event) = events.next().await {
                match event {
                    Ok(event) => {
                        self.deliver(&mut writer, &event);
                        if matches!(event, Event::InitDone) {
                            failures = 0;
                            filled.take().map(|filled| filled.send(()));
                        }
                    }
                    Err(watcher::Error::InitialListFailed(kube::Error::Api(status)))
                        if status.code == 404 && filled.is_some() =>
                    {
                        return;
                    }
                    Err(error) => {
                        tracing::warn!("listing {} again: {error}", self.resource.plural);
                        break;
                    }
                }
            }
            tokio::time::sleep(backoff(failures)).await;
            failures += 1;
        }
    }

    fn deliver(&self, writer: &mut Writer<Object>, event: &Event<Object>) {
        let mut state = self.state();
        writer.apply_watcher_event(event);
        let change = match event {
            Event::Init => return,
            Event::InitApply(object) => {
                state.delivered_version = state.delivered_version.max(version(object));
                return;
            }
            Event::InitDone => {
                state.lists += 1;
                state.written.clear();
                state.deleted_uids.clear();
                Change::Anywhere
            }
            Event::Apply(object) | Event::Delete(object) => {
                state.delivered_version = version(object);
                state.written.retain(|written| version(written) > version(object));
                if matches!(event, Event::Delete(_)) {
                    state.deleted_uids.remove(uid(object));
                }
                Change::In(object.ns().to_owned())
            }
        };
        state.subscribers.retain(|subscriber| subscriber.unbounded_send(change.clone()).is_ok());
    }

    pub(super) fn changes(&self) -> UnboundedReceiver<Change> {
        let (sender, receiver) = unbounded();
        self.state().subscribers.push(sender);
        receiver
    }

    /// Sorted by namespace and name. `wanted` must look only at what never changes in an object.
    pub(crate) fn select(&self, wanted: impl Fn(&Object) -> bool) -> Vec<Arc<Object>> {
        let state = self.state();
        let written = state.written.iter().filter(|object| wanted(object)).cloned();
        let newest: BTreeMap<_, _> =
            self.store.state_filter(&wanted).into_iter().chain(written).map(|object| (object.key(), object)).collect();
        newest.into_values().filter(|object| !state.deleted_uids.contains(uid(object))).collect()
    }

    pub(crate) fn list(&self, namespace: &str) -> Vec<Arc<Object>> {
        self.select(|object| object.ns() == namespace)
    }

    pub(crate) fn get(&self, namespace: &str, name: &str) -> Option<Arc<Object>> {
        self.select(|object| object.name() == name && object.ns() == namespace).pop()
    }

    pub(crate) fn owned_by(&self, owner: &Object) -> Vec<Arc<Object>> {
        self.list(owner.ns()).into_iter().filter(|object| object.is_owned_by(owner)).collect()
    }

    /// Asks the server before it says that the object is missing.
    pub(crate) async fn get_or_fetch(&self, namespace: &str, name: &str) -> Result<Option<Arc<Object>>> {
        match self.get(namespace, name) {
            Some(object) => Ok(Some(object)),
            None => Ok(self.api(namespace).get_opt(name).await?.map(Arc::new)),
        }
    }

    pub(crate) fn api(&self, namespace: &str) -> Api<Object> {
        Api::namespaced_with(self.client.clone(), namespace, &self.resource)
    }

    pub(super) fn ticket(&self) -> Ticket {
        Ticket(self.state().lists)
    }

    pub(super) fn record(&self, ticket: Ticket, reply: Object) -> Arc<Object> {
        if reply.is_deleting() && reply.finalizers().is_empty() {
            self.record_deleted(&reply);
            return Arc::new(reply);
        }
        let reply = Arc::new(reply);
        let mut state = self.state();
        if ticket.0 == state.lists && version(&reply) > state.delivered_version {
            state.written.push(Arc::clone(&reply));
            state.written.sort_by_key(|object| version(object));
        }
        reply
    }

    pub(super) fn record_deleted(&self, object: &Object) {
        // If it is gone from the cache already, no event would ever clear the note.
        if self.get(object.ns(), object.name()).is_some_and(|cached| uid(&cached) == uid(object)) {
            self.state().deleted_uids.insert(uid(object).to_owned());
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn uid(object: &Object) -> &str {
    object.metadata.uid.as_deref().unwrap_or_default()
}

fn version(object: &Object) -> u64 {
    object.metadata.resource_version.as_deref().and_then(|version| version.parse().ok()).unwrap_or_default()
}
