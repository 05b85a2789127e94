//! What the cluster held outside the scenarios' namespaces before anything wrote there.
//!
//! An object is read just before its first change, so a run that stays inside its namespaces pays nothing. All objects
//! are listed before a change whose reach cannot be seen: a program, a deletion, a workload.

mod difference;
mod events;
mod listing;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, MutexGuard, PoisonError};

use serde_json::Value;
use tokio::sync::Mutex;

pub(crate) use difference::{Difference, is_made_by_control_plane};
use events::OldEvents;
pub(crate) use events::delete_events;
pub(crate) use listing::{METADATA, WHOLE, every_object};

use crate::api::{Api, ApiError, Call, Key, Object, Resource};

const LEASES: &str = "leases.coordination.k8s.io";

/// The moment that the cluster is compared with.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Since {
    /// Before any controller ran.
    Installed,
    /// When the running controllers had started and settled.
    Ready,
}

pub(crate) struct Baseline {
    api: Api,
    prefix: String,
    /// The cluster is ours alone, so whatever appears in it is the run's doing.
    is_throwaway: bool,
    /// Workload controllers pass a change on to other objects.
    pub(crate) has_workloads: AtomicBool,
    pub(crate) old_events: OldEvents,
    lists_namespaces: AtomicBool,
    layers: Mutex<Layers>,
    /// How often a controller has reached beyond the scenario that it worked for, and how it last did.
    strays: std::sync::Mutex<(u64, String)>,
}

#[derive(Default)]
struct Layers {
    installed: Layer,
    /// `None` while the controllers start.
    ready: Option<Layer>,
    /// The Leases that a controller took as it started. Its stop removes them.
    elections: BTreeSet<Key>,
    /// The namespaces, other than the scenarios', in which a controller has written Events.
    with_events: BTreeSet<String>,
}

#[derive(Default)]
struct Layer {
    /// Each object as it was, or `None` if it did not exist.
    objects: BTreeMap<Key, (Arc<Resource>, Option<Value>)>,
    /// What is not among the objects did not exist.
    is_complete: bool,
    is_touched: bool,
}

impl Layers {
    fn each(&mut self) -> impl Iterator<Item = &mut Layer> {
        [Some(&mut self.installed), self.ready.as_mut()].into_iter().flatten()
    }

    fn get(&mut self, since: Since) -> Option<&mut Layer> {
        if since == Since::Ready { self.ready.as_mut() } else { Some(&mut self.installed) }
    }
}

impl Layer {
    fn knows(&self, key: &Key) -> bool {
        self.is_complete || self.objects.contains_key(key)
    }

    fn original(&self, key: &Key) -> Option<&Value> {
        self.objects.get(key)?.1.as_ref()
    }
}

/// The number of each scenario of the run that the text names.
fn scenarios_in<'a>(text: &'a str, prefix: &str) -> impl Iterator<Item = &'a str> {
    let numbers = text.split(prefix).skip(1).filter_map(|rest| rest.get(..5));
    numbers.filter(|number| number.bytes().all(|byte| byte.is_ascii_digit()))
}

/// Whether an object of the scenario `own` comes from another, or rules what another may do.
fn concerns_others(object: &Value, own: &str, prefix: &str) -> bool {
    let is_shared = |subject: &Value| {
        subject.kind() != "ServiceAccount" && scenarios_in(&subject.to_string(), prefix).next().is_none()
    };
    scenarios_in(&object.to_string(), prefix).any(|mentioned| mentioned != own)
        || object.group() == "admissionregistration.k8s.io"
        || (object.kind() == "ClusterRoleBinding" && object["subjects"].items().iter().any(is_shared))
}

impl Baseline {
    /// The name of each scenario's namespaces starts with `prefix` and a number.
    pub(crate) fn new(api: Api, prefix: &str, is_throwaway: bool) -> Self {
        let (has_workloads, lists_namespaces, layers, strays) = Default::default();
        let (old_events, prefix) = (OldEvents::new(api.clone()), prefix.to_owned());
        Self { api, prefix, is_throwaway, has_workloads, old_events, lists_namespaces, layers, strays }
    }

    /// The scenario that the object is in or named after. That one cleans it up.
    fn scenario_of<'a>(&self, key: &'a Key) -> Option<&'a str> {
        scenarios_in(&key.namespace, &self.prefix).chain(scenarios_in(&key.name, &self.prefix)).next()
    }

    pub(crate) async fn controllers_starting(&self) {
        self.layers.lock().await.ready = None;
    }

    pub(crate) async fn controllers_ready(&self) {
        self.layers.lock().await.ready = Some(Layer::default());
    }

    /// `key` has no name if the server is to choose one, or for the deletion of a collection.
    pub(crate) async fn before_write(
        &self,
        resource: &Arc<Resource>,
        key: &Key,
        deletes: bool,
    ) -> Result<(), ApiError> {
        if !resource.watchable || self.scenario_of(key).is_some() {
            return Ok(());
        }
        let mut layers = self.layers.lock().await;
        layers.each().for_each(|layer| layer.is_touched = true);
        if layers.each().any(|layer| !layer.knows(key)) && (deletes || !key.name.is_empty()) {
            let namespace = Some(key.namespace.as_str());
            let found: Vec<_> = if key.name.is_empty() {
                let (objects, _) = self.api.list(resource, Call::get(resource.path(namespace, None))).await?;
                objects.into_iter().map(|object| (Key::of(&key.resource, &object), Some(object))).collect()
            } else {
                vec![(key.clone(), self.api.call_if_found(Call::get(resource.path(namespace, Some(&key.name)))).await?)]
            };
            for (key, object) in found {
                for layer in layers.each().filter(|layer| !layer.knows(&key)) {
                    layer.objects.insert(key.clone(), (Arc::clone(resource), object.clone()));
                }
            }
        }
        let takes_others = deletes && layers.each().any(|layer| layer.original(key).is_some());
        if takes_others || self.has_workloads.load(Ordering::Relaxed) {
            self.complete(&mut layers).await?;
        }
        Ok(())
    }

    /// Before something that may write anything.
    pub(crate) async fn before_unseen_writes(&self) -> Result<(), ApiError> {
        let mut layers = self.layers.lock().await;
        layers.each().for_each(|layer| layer.is_touched = true);
        self.complete(&mut layers).await
    }

    async fn complete(&self, layers: &mut Layers) -> Result<(), ApiError> {
        if !self.is_throwaway || layers.each().all(|layer| layer.is_complete) {
            return Ok(());
        }
        self.api.await_ready().await?;
        let mut listing = every_object(&self.api, WHOLE).await?;
        listing.retain(|key, _| self.scenario_of(key).is_none());
        for layer in layers.each().filter(|layer| !layer.is_complete) {
            for (key, (resource, object)) in &listing {
                layer.objects.entry(key.clone()).or_insert_with(|| (Arc::clone(resource), Some(object.clone())));
            }
            layer.is_complete = true;
        }
        Ok(())
    }

    pub(crate) async fn created(&self, resource: &Arc<Resource>, object: &Value) {
        let key = Key::of(&resource.id(), object);
        if !resource.watchable || self.scenario_of(&key).is_some() {
            return;
        }
        let mut layers = self.layers.lock().await;
        if key.resource == LEASES && (layers.ready.is_none() || layers.elections.contains(&key)) {
            layers.elections.insert(key);
            return;
        }
        for layer in layers.each() {
            layer.is_touched = true;
            // A listing may have overtaken the answer.
            if layer.original(&key).is_none_or(|original| original.uid() == object.uid()) {
                layer.objects.insert(key.clone(), (Arc::clone(resource), None));
            }
        }
    }

    /// Notes a controller's accepted write. `stored` is the object, if the answer is one.
    pub(crate) async fn controller_wrote(&self, key: &Key, stored: Option<&Value>) {
        let is_stray = match self.scenario_of(key) {
            Some(own) => stored.is_some_and(|object| concerns_others(object, own, &self.prefix)),
            None => self.layers.lock().await.ready.as_ref().is_some_and(|ready| {
                ready.original(key).zip(stored).is_none_or(|(before, after)| difference::is_change(before, after))
            }),
        };
        if is_stray {
            let place = if key.namespace.is_empty() { String::new() } else { format!(" in {}", key.namespace) };
            self.note_stray(format!("wrote {key}{place}"));
        }
    }

    /// Notes that a controller lists or watches the namespaces. The tests that are running were not planned for that.
    pub(crate) fn controller_lists_namespaces(&self) {
        if !self.lists_namespaces.swap(true, Ordering::Relaxed) {
            self.note_stray("listed the namespaces".to_owned());
        }
    }

    /// Such a controller may act on one namespace because of another.
    pub(crate) fn are_namespaces_listed(&self) -> bool {
        self.lists_namespaces.load(Ordering::Relaxed)
    }

    pub(crate) fn note_stray(&self, deed: String) {
        let (count, latest) = &mut *self.lock_strays();
        (*count, *latest) = (*count + 1, deed);
    }

    fn lock_strays(&self) -> MutexGuard<'_, (u64, String)> {
        self.strays.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Notes what a controller says about an object without storing it there: an Event, or a webhook's answer.
    pub(crate) fn controller_said(&self, key: &Key, text: &str) {
        if self.scenario_of(key).is_some_and(|own| scenarios_in(text, &self.prefix).any(|other| other != own)) {
            self.note_stray(format!("named another test's namespace in what it said about {key}"));
        }
    }

    /// Notes the answer to a list across all namespaces, which the controller may use for any of them.
    pub(crate) fn controller_listed(&self, collection: &Key, answer: &[u8]) {
        if scenarios_in(&String::from_utf8_lossy(answer), &self.prefix).next().is_some() {
            self.note_stray(format!("listed {collection} in all namespaces"));
        }
    }

    pub(crate) async fn event_written(&self, key: &Key) {
        if scenarios_in(&key.namespace, &self.prefix).next().is_none() {
            self.layers.lock().await.with_events.insert(key.namespace.clone());
        }
    }

    pub(crate) async fn take_namespaces_with_events(&self) -> BTreeSet<String> {
        std::mem::take(&mut self.layers.lock().await.with_events)
    }

    /// Grows whenever a controller changes something that several scenarios could depend on.
    pub(crate) fn strays(&self) -> u64 {
        self.lock_strays().0
    }

    pub(crate) fn latest_stray(&self) -> String {
        self.lock_strays().1.clone()
    }

    /// Those of the keys whose objects are known to have been made since the controllers were ready.
    pub(crate) async fn new_among(&self, keys: impl Iterator<Item = &Key>) -> BTreeSet<Key> {
        let layers = self.layers.lock().await;
        let is_new =
            |key: &&Key| layers.ready.as_ref().is_some_and(|one| one.knows(key) && one.original(key).is_none());
        keys.filter(is_new).filter(|key| !layers.elections.contains(key)).cloned().collect()
    }

    /// What is not as it was, apart from the objects that are `excused`.
    pub(crate) async fn differences(
        &self,
        since: Since,
        excused: impl Fn(&Difference) -> bool,
    ) -> Result<Vec<Difference>, ApiError> {
        let mut layers = self.layers.lock().await;
        let elections = layers.elections.clone();
        let Some(layer) = layers.get(since).filter(|layer| layer.is_touched) else { return Ok(Vec::new()) };
        let mut listed = if layer.is_complete { Some(every_object(&self.api, METADATA).await?) } else { None };
        let mut differences = Vec::new();
        for (key, (resource, before)) in &layer.objects {
            let is_same = match listed.as_mut().map(|listed| listed.remove(key)) {
                Some(now) => now.map(|(_, now)| now.revision()) == before.as_ref().map(Object::revision),
                None => false,
            };
            // Their holders renew them, whatever a scenario does.
            if !is_same && (key.resource != LEASES || before.is_none()) {
                let get = Call::get(resource.path(Some(&key.namespace), Some(&key.name)));
                differences.extend(Difference::of(key, before.clone(), self.api.call_if_found(get).await?));
            }
        }
        let added = listed.into_iter().flatten().filter(|(_, (_, object))| difference::is_left_over(object));
        differences.extend(added.filter_map(|(key, (_, object))| Difference::of(&key, None, Some(object))));
        differences.retain(|one| !excused(one) && !elections.contains(&one.key) && one.key.resource != "events");
        layer.is_touched = !differences.is_empty();
        Ok(differences)
    }
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case("{data: {a: tt-ab-00012-other}}", false)]
    #[case("{data: {a: tt-ab-00013-main}}", true)]
    #[case("{kind: ClusterRoleBinding, subjects: [{kind: ServiceAccount, namespace: ops}]}", false)]
    #[case(
        "{kind: ClusterRoleBinding, subjects: [{kind: Group, name: 'system:serviceaccounts:tt-ab-00012-main'}]}",
        false
    )]
    #[case("{kind: ClusterRoleBinding, subjects: [{kind: User, name: ann}]}", true)]
    #[case("{apiVersion: admissionregistration.k8s.io/v1}", true)]
    fn what_concerns_other_scenarios(#[case] object: &str, #[case] does: bool) {
        assert_eq!(super::concerns_others(&serde_yaml::from_str(object).unwrap(), "00012", "tt-ab-"), does);
    }

    #[rstest::rstest]
    #[case("tt-ab-00012-main", "00012")]
    #[case("copy of tt-ab-00012-main/a in tt-ab-00013-b", "00012 00013")]
    #[case("tt-ab-harness tt-cd-00012-main tt-ab-", "")]
    fn the_scenarios_that_a_text_names(#[case] text: &str, #[case] numbers: &str) {
        assert_eq!(Vec::from_iter(super::scenarios_in(text, "tt-ab-")).join(" "), numbers);
    }
}
