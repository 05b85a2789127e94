//! The harness's own watches: one per kind, shared by all scenarios.

use std::collections::HashSet;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures::StreamExt;
use kube::runtime::watcher::Event as Watched;
use serde_json::Value;
use tokio::sync::OnceCell;

use super::{Event, Ledger, State};
use crate::api::{ApiError, Informer, Key, Object, Resource};
use crate::settle::timing::WATCH_STALL;
use crate::settle::{Observation, Reason};

#[derive(Default)]
pub(super) struct Mirror {
    started: Arc<OnceCell<()>>,
    seen: u64,
    /// The latest revision that a write is known to have stored.
    wanted: u64,
    /// For how long it has lagged without taking anything in.
    stalled: Duration,
    last_error: Option<ApiError>,
}

impl Ledger {
    /// Makes sure that every later change to an object of this kind reaches the ledger.
    pub(crate) async fn follow(self: &Arc<Self>, resource: &Arc<Resource>) -> Result<(), ApiError> {
        if !resource.watchable {
            return Ok(());
        }
        let started = Arc::clone(&self.state().mirrors.entry(resource.id()).or_default().started);
        let start = || async {
            let informer = self.api.informer(&*self.api.stored_version(resource).await?);
            let mut feed = Feed { ledger: Arc::downgrade(self), resource: resource.id(), informer, listing: None };
            while feed.next().await? == Some(Fed::More) {}
            tokio::spawn(feed.keep_up());
            Ok(())
        };
        started.get_or_try_init(start).await.copied()
    }

    /// Whether the target declares changes to the object to be periodic.
    pub(crate) fn ignores_changes_to(&self, key: &Key) -> bool {
        self.state().controllers.iter().flat_map(|one| &one.ignored).any(|ignored| ignored.covers_changes(key))
    }

    /// The revision of the latest change to an object of a kind that is followed.
    pub(crate) fn last_revision_of(&self, resource: &Resource) -> u64 {
        self.state().mirrors.get(&resource.id()).map_or(0, |mirror| mirror.seen)
    }
}

/// Passes one kind's changes to the ledger.
struct Feed {
    ledger: Weak<Ledger>,
    resource: String,
    informer: Informer,
    /// While the kind is being listed: the revision that the list is sure to have reached, and the uids so far.
    listing: Option<(u64, HashSet<String>)>,
}

#[derive(PartialEq)]
enum Fed {
    More,
    ListEnded,
}

impl Feed {
    /// Takes in one event. `None` once the ledger is gone.
    async fn next(&mut self) -> Result<Option<Fed>, ApiError> {
        let Some((event, ledger)) = self.informer.next().await.zip(self.ledger.upgrade()) else { return Ok(None) };
        let (mut state, resource) = (ledger.state(), self.resource.as_str());
        match event? {
            Watched::Init => self.listing = state.mirrors.get(resource).map(|mirror| (mirror.wanted, HashSet::new())),
            Watched::InitApply(object) | Watched::Apply(object) => {
                self.listing.as_mut().map(|(_, listed)| listed.insert(object.uid().to_owned()));
                state.take_in(resource, object, false);
            }
            Watched::Delete(object) => state.take_in(resource, object, true),
            Watched::InitDone => {
                let (revision, listed) = self.listing.take().unwrap_or_default();
                let known = state.scopes.records.values().flat_map(|scope| &scope.objects.live);
                let gone = known.filter(|(key, object)| key.resource == resource && !listed.contains(object.uid()));
                for object in gone.map(|(_, object)| Value::clone(object)).collect::<Vec<_>>() {
                    state.take_in(resource, object, true);
                }
                state.reached(resource, revision);
                return Ok(Some(Fed::ListEnded));
            }
        }
        Ok(Some(Fed::More))
    }

    async fn keep_up(mut self) {
        while let Some(outcome) = self.next().await.transpose() {
            let (Err(error), Some(ledger)) = (outcome, self.ledger.upgrade()) else { continue };
            tracing::warn!(resource = self.resource, %error, "towtank's own watch failed");
            if error.code() == Some(404) {
                return ledger.state().forget_kind(&self.resource);
            }
            ledger.state().mirrors.entry(self.resource.clone()).and_modify(|mirror| mirror.last_error = Some(error));
        }
    }
}

impl State {
    fn reached(&mut self, resource: &str, revision: u64) {
        if let Some(mirror) = self.mirrors.get_mut(resource) {
            (mirror.seen, mirror.stalled, mirror.last_error) = (mirror.seen.max(revision), Duration::ZERO, None);
        }
    }

    fn forget_kind(&mut self, resource: &str) {
        self.mirrors.remove(resource);
        for scope in self.scopes.records.values_mut() {
            scope.objects.live.retain(|key, _| key.resource != resource);
            scope.version += 1;
            scope.notify();
        }
    }

    fn take_in(&mut self, resource: &str, mut object: Value, deleted: bool) {
        self.reached(resource, object.revision());
        let key = Key::of(resource, &object);
        let (owner, periodic) = (self.scopes.owner_of(&key), self.changes_are_periodic(&key));
        self.secrets.learn(&object);
        // A step may be waiting for any object, also one that is not its scenario's own.
        for id in self.scopes.answering_for(owner) {
            self.scopes.get(id).inspect(|scope| scope.notify());
        }
        let Some(scope) = self.scopes.holding(&key) else { return };
        if scope.objects.live.get(&key).is_some_and(|known| !deleted && known.revision() == object.revision()) {
            return;
        }
        scope.version += u64::from(!periodic && scope.holds(&key));
        if !scope.holds(&key) || object.is_namespace_default() || resource.split('.').next() == Some("events") {
            return;
        }
        if let Some(metadata) = object["metadata"].as_object_mut() {
            metadata.remove("managedFields");
        }
        let object = Arc::new(object);
        let before = scope.objects.store(&key, &object, deleted);
        let is_progress = !periodic && scope.loops.is_progress(&key, before.as_deref(), (!deleted).then_some(&*object));
        if periodic || !self.settler.counts(owner) {
            return self.watches.excuse(&key);
        }
        let is_watched = self.watches.owe(&key, &object, before.as_deref());
        self.publish(owner, &Event::Changed { key: &key, object: &object, is_watched });
        // Without the tap, a new object is the only sign of new work.
        if self.controllers.is_empty() && before.is_none() {
            self.observe(Observation::Resumed);
        }
        self.observe(Observation::Activity(owner));
        if is_progress {
            self.progressed(owner);
        }
    }

    /// Notes what a write stored, so that nothing is settled before the watches have seen it.
    pub(super) fn wrote(&mut self, key: &Key, revision: u64, deleted_uid: Option<&str>) {
        let Some(mirror) = self.mirrors.get_mut(&key.resource).filter(|mirror| mirror.started.initialized()) else {
            return;
        };
        mirror.wanted = mirror.wanted.max(revision);
        if let (Some(uid), Some(scope)) = (deleted_uid, self.scopes.holding(key)) {
            scope.objects.deleting.push((key.clone(), uid.to_owned()));
        }
    }

    pub(super) fn latest_revision(&self) -> u64 {
        self.mirrors.values().map(|mirror| mirror.seen.max(mirror.wanted)).max().unwrap_or(0)
    }

    pub(super) fn mirrors_lag(&self) -> bool {
        self.mirrors.values().any(|mirror| mirror.seen < mirror.wanted)
    }

    /// Lets a tick pass.
    pub(super) fn lagging_mirrors(&mut self, tick: Duration) -> Vec<Reason> {
        let lagging = self.mirrors.iter_mut().filter(|(_, mirror)| mirror.seen < mirror.wanted);
        let reason = |(resource, mirror): (&String, &mut Mirror)| {
            mirror.stalled += tick;
            let error = mirror.last_error.as_ref().map(ApiError::to_string);
            Reason::WatchLags { resource: resource.clone(), is_stalled: mirror.stalled > WATCH_STALL, error }
        };
        lagging.map(reason).collect()
    }
}
