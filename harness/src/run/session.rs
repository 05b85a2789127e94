//! The state of one scenario while it runs.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value};

use super::Failure;
use super::outside::Journal;
use crate::api::{Api, Call, Key, Object};
use crate::environment::Rig;
use crate::ledger::{Budget, Scope, ScopeOptions};
use crate::scenario::{Bindings, OWN_ALIAS};
use crate::snapshot::{Mode, Normaliser};

pub(crate) struct SessionOptions {
    /// The namespaces to make beside its own.
    pub(crate) aliases: Vec<String>,
    pub(crate) case: Map<String, Value>,
    pub(crate) alone: bool,
    /// How long the controller may work for it without progress.
    pub(crate) patience: Duration,
    pub(crate) snapshot_dir: PathBuf,
    pub(crate) snapshot_mode: Mode,
    /// The file that snapshots name as their source.
    pub(crate) source: PathBuf,
}

pub(crate) struct Session {
    pub(crate) rig: Arc<Rig>,
    pub(crate) scope: Arc<Scope>,
    pub(crate) bindings: Bindings,
    pub(super) options: SessionOptions,
    /// What the names of its namespaces start with.
    pub(super) stem: String,
    /// From each of its namespaces to the alias.
    pub(super) aliases: BTreeMap<String, String>,
    /// The revision of its last write or passed check. No check looks at an older state.
    pub(super) anchor: u64,
    /// The anchors from the last write or `settle` step on: how far back a `for` may look.
    pub(super) moments: Vec<u64>,
    /// A write was accepted that the controller may not have seen yet.
    pub(super) wrote_since_settled: bool,
    /// The objects that its steps wrote, in order.
    pub(super) written: Vec<Key>,
    pub(super) journal: Journal,
    pub(super) normaliser: Normaliser,
    pub(super) snapshots_written: Vec<PathBuf>,
}

impl Session {
    /// Makes the scenario's namespaces.
    pub(crate) async fn open(rig: &Arc<Rig>, options: SessionOptions) -> Result<Self, Failure> {
        let stem = rig.next_namespace_stem();
        let named = |alias: &str| (alias.to_owned(), format!("{stem}{alias}"));
        let namespaces: BTreeMap<_, _> =
            options.aliases.iter().map(String::as_str).chain([OWN_ALIAS]).map(named).collect();
        let aliases: BTreeMap<_, _> =
            namespaces.clone().into_iter().map(|(alias, namespace)| (namespace, alias)).collect();
        let scope = rig.ledger.open(ScopeOptions {
            namespaces: aliases.keys().cloned().collect(),
            alone: options.alone,
            patience: options.patience,
        });
        let mut anchor = 0;
        for namespace in aliases.keys() {
            anchor = scope.write("namespaces", rig.installer.create_namespace(namespace)).await.1?.revision();
        }
        Ok(Self {
            rig: Arc::clone(rig),
            scope: Arc::new(scope),
            bindings: Bindings {
                namespace: named(OWN_ALIAS).1,
                namespaces,
                case: options.case.clone(),
                vars: Map::new(),
            },
            normaliser: Normaliser::new(aliases.clone()),
            options,
            stem,
            aliases,
            anchor,
            moments: vec![anchor],
            wrote_since_settled: false,
            written: Vec::new(),
            journal: Journal::default(),
            snapshots_written: Vec::new(),
        })
    }

    pub(super) fn api(&self) -> &Api {
        &self.rig.api
    }

    /// The namespace that a selector or an object means: its own if it names none.
    pub(super) fn namespace(&self, written: Option<&str>) -> String {
        let meant = written.map(|name| self.bindings.namespaces.get(name).map_or(name, String::as_str));
        meant.unwrap_or(&self.bindings.namespace).to_owned()
    }

    /// Whether the object is in one of the scenario's namespaces, or is one.
    pub(super) fn is_inside(&self, key: &Key) -> bool {
        self.aliases.contains_key(if key.resource == "namespaces" { &key.name } else { &key.namespace })
    }

    pub(crate) async fn settle(&mut self, budget: &mut Budget) -> Result<(), Failure> {
        self.collect_new_kinds().await?;
        self.scope.settle(budget).await?;
        self.wrote_since_settled = false;
        Ok(())
    }

    /// Moves the anchor past changes whose revisions are not known.
    pub(super) async fn anchor_now(&mut self) -> Result<(), Failure> {
        let list = Call::get("/api/v1/namespaces")
            .query("fieldSelector", format!("metadata.name={}", self.bindings.namespace));
        self.anchor = self.anchor.max(self.api().call(list).await?.revision());
        Ok(())
    }
}
