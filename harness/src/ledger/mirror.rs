//! The harness's own watches: one per kind, shared by all scenarios.

use std::collections::HashSet;
use std::sync::{Arc, Weak};
use std::time::Duration;

use serde_json::Value;
use tokio::sync::OnceCell;

use super::{Ledger, Owner, State};
use crate::api::{Api, ApiError, Call, Change, Key, Object, Resource, crd_path};

/// The pause before a watch that failed is tried again.
const BACK_OFF: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(super) struct Mirror {
    started: Arc<OnceCell<()>>,
    seen: u64,
    /// The latest revision that a write is known to have stored.
    wanted: u64,
}

impl Ledger {
    /// Makes sure that every later change to an object of this kind reaches the ledger.
    pub(crate) async fn follow(self: &Arc<Self>, resource: &Arc<Resource>) -> Result<(), ApiError> {
        if !resource.watchable {
            return Ok(());
        }
        let started = Arc::clone(&self.state().mirrors.entry(resource.id()).or_default().started);
        let start = || async {
            let resource = stored_version(&self.api, resource).await?;
            let revision = self.read_again(&resource).await?;
            tokio::spawn(keep_up(Arc::downgrade(self), self.api.clone(), resource, revision));
            Ok(())
        };
        started.get_or_try_init(start).await.copied()
    }

    async fn read_again(&self, resource: &Resource) -> Result<u64, ApiError> {
        let (objects, revision) = self.api.list(resource, Call::get(resource.path(None, None))).await?;
        let (id, mut state) = (resource.id(), self.state());
        let listed: HashSet<_> = objects.iter().map(|object| object.uid().to_owned()).collect();
        let known = state.scopes.values().flat_map(|scope| &scope.objects);
        let gone = known.filter(|(key, object)| key.resource == id && !listed.contains(object.uid()));
        for object in gone.map(|(_, object)| Value::clone(object)).collect::<Vec<_>>() {
            state.take_in(&id, Change { deleted: true, object });
        }
        for object in objects {
            state.take_in(&id, Change { deleted: false, object });
        }
        state.reached(&id, revision);
        Ok(revision)
    }
}

/// The version that needs no conversion webhook, so that the watch outlives the controller.
async fn stored_version(api: &Api, resource: &Arc<Resource>) -> Result<Arc<Resource>, ApiError> {
    let kinds = api.known_kinds();
    let versions: Vec<_> = kinds.all().iter().filter(|other| other.id() == resource.id()).collect();
    if versions.len() > 1 {
        let crd = api.call_if_found(Call::get(crd_path(&resource.id()))).await?.unwrap_or_default();
        let stored = crd["spec"]["versions"].items().iter().find(|version| version["storage"] == true);
        if let Some(found) = versions.iter().find(|one| stored.is_some_and(|stored| stored["name"] == *one.version)) {
            return Ok(Arc::clone(found));
        }
    }
    Ok(Arc::clone(resource))
}

async fn keep_up(ledger: Weak<Ledger>, api: Api, resource: Arc<Resource>, mut revision: u64) {
    let id = resource.id();
    loop {
        if let Ok(mut watch) = api.watch(Call::get(resource.path(None, None)), revision).await {
            while let Ok(Some(change)) = watch.next().await {
                let Some(ledger) = ledger.upgrade() else { return };
                ledger.state().take_in(&id, change);
            }
        }
        revision = loop {
            let Some(ledger) = ledger.upgrade() else { return };
            match ledger.read_again(&resource).await {
                Ok(revision) => break revision,
                Err(error) if error.code() == Some(404) => return ledger.state().forget_kind(&id),
                Err(_) => tokio::time::sleep(BACK_OFF).await,
            }
        };
    }
}

impl State {
    fn reached(&mut self, resource: &str, revision: u64) {
        if let Some(mirror) = self.mirrors.get_mut(resource) {
            if mirror.seen < mirror.wanted {
                self.mirrors_stalled = Duration::ZERO;
            }
            mirror.seen = mirror.seen.max(revision);
        }
    }

    pub(super) fn forget_kind(&mut self, resource: &str) {
        self.mirrors.remove(resource);
        for scope in self.scopes.values_mut() {
            scope.objects.retain(|key, _| key.resource != resource);
            scope.version += 1;
            scope.notify();
        }
    }

    fn take_in(&mut self, resource: &str, Change { deleted, mut object }: Change) {
        self.reached(resource, object.revision());
        let key = Key::of(resource, &object);
        let (holder, periodic) = (self.scope_of(&key), self.changes_are_periodic(&key));
        self.secrets.learn(&object);
        // A step may be waiting for any object, also one that is not its scenario's own.
        self.answerable(holder).for_each(|scope| scope.notify());
        let Some(scope) = self.record(holder) else { return };
        if scope.objects.get(&key).is_some_and(|known| !deleted && known.revision() == object.revision()) {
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
        let before = scope.store(&key, &object, deleted);
        let is_progress = !periodic && scope.is_progress(&key, before.as_deref(), (!deleted).then_some(&*object));
        let owner = self.owner_of(&key);
        if !periodic && owner != Owner::Retired {
            self.owe(&key, &object, before.as_deref());
            if !self.tapped && before.is_none() && self.nothing_in_flight() {
                self.quiet.learn_gap(std::time::Instant::now());
            }
            self.stir(owner);
            if is_progress {
                self.progressed(owner);
            }
        }
    }

    /// Notes what a write stored, so that nothing is settled before the watches have seen it.
    pub(super) fn wrote(&mut self, key: &Key, revision: u64, deleted_uid: Option<&str>) {
        let Some(mirror) = self.mirrors.get_mut(&key.resource).filter(|mirror| mirror.started.initialized()) else {
            return;
        };
        mirror.wanted = mirror.wanted.max(revision);
        let holder = self.scope_of(key);
        if let (Some(uid), Some(scope)) = (deleted_uid, self.record(holder)) {
            scope.doomed.push((key.clone(), uid.to_owned()));
        }
    }

    pub(super) fn mirrors_lag(&self) -> bool {
        self.mirrors.values().any(|mirror| mirror.seen < mirror.wanted)
    }
}
