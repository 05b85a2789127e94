//! A scenario's objects, and every version that they have had.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;

use super::{Entry, collector};
use crate::api::{Key, Object};
use crate::matcher::changed_paths;
use crate::settle::Reason;
use crate::workloads::Simulation;

#[derive(Default)]
pub(super) struct Objects {
    pub(super) live: BTreeMap<Key, Arc<Value>>,
    history: HashMap<Key, Vec<Arc<Value>>>,
    /// The last deletion under each name.
    deletions: HashMap<Key, Arc<Value>>,
    pub(super) deleted_uids: HashSet<String>,
    /// Deletions that were accepted but have not come down the watch.
    pub(super) deleting: Vec<(Key, String)>,
}

impl Objects {
    /// Keeps a version of an object, and gives the one before it.
    pub(super) fn store(&mut self, key: &Key, object: &Arc<Value>, deleted: bool) -> Option<Arc<Value>> {
        if deleted {
            self.deleted_uids.insert(object.uid().to_owned());
            self.deletions.insert(key.clone(), Arc::clone(object));
            return self.live.remove(key);
        }
        self.history.entry(key.clone()).or_default().push(Arc::clone(object));
        self.live.insert(key.clone(), Arc::clone(object))
    }

    /// What the latest events about its objects held.
    pub(super) fn latest(&self) -> impl Iterator<Item = (&Key, &Arc<Value>)> {
        self.live.iter().chain(&self.deletions)
    }

    /// The revision of each change that it has kept.
    pub(super) fn changes(&self) -> impl Iterator<Item = (&Key, u64)> {
        let stored = self.history.iter().flat_map(|(key, versions)| versions.iter().map(move |one| (key, one)));
        stored.chain(&self.deletions).map(|(key, object)| (key, object.revision()))
    }

    pub(super) fn versions(&self, key: &Key) -> &[Arc<Value>] {
        self.history.get(key).map_or(&[], Vec::as_slice)
    }

    /// The fields that the entry's write changed.
    pub(super) fn changes_of(&self, entry: &Entry) -> Vec<String> {
        let versions = self.versions(&entry.request.key);
        match versions.iter().rposition(|version| Some(version.revision()) == entry.revision) {
            Some(at) if at > 0 && versions[at - 1].uid() == versions[at].uid() => {
                changed_paths(&versions[at - 1], &versions[at])
            }
            _ => Vec::new(),
        }
    }

    /// What the cluster itself is bound to do to them.
    pub(super) fn pending(&mut self, simulation: Option<Simulation>) -> Option<Reason> {
        let live = &self.live;
        self.deleting.retain(|(key, uid)| live.get(key).is_some_and(|one| one.uid() == uid && !one.is_terminating()));
        (self.deleting.first().map(|(key, _)| Reason::Deletion(key.clone())))
            .or_else(|| simulation?.pending(live).cloned().map(Reason::Workload))
            .or_else(|| collector::pending(live, &self.deleted_uids).cloned().map(Reason::Collector))
    }
}

/// Whether two versions of an object differ in more than their times, as a heartbeat's do not.
pub(crate) fn differ_beyond_times(before: &Value, after: &Value) -> bool {
    match (before, after) {
        (Value::Object(before), Value::Object(after)) => {
            let differs = |(name, old): (&String, &Value)| {
                name != "resourceVersion" && after.get(name).is_none_or(|new| differ_beyond_times(old, new))
            };
            before.len() != after.len() || before.iter().any(differs)
        }
        (Value::Array(before), Value::Array(after)) => {
            before.len() != after.len() || before.iter().zip(after).any(|(old, new)| differ_beyond_times(old, new))
        }
        (Value::String(before), Value::String(after)) => {
            before != after && [before, after].iter().any(|text| text.parse::<jiff::Timestamp>().is_err())
        }
        _ => before != after,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[rstest::rstest]
    #[case(json!({"resourceVersion": "2", "at": ["2026-01-01T00:00:01.5Z"], "n": 1}), false)]
    #[case(json!({"resourceVersion": "2", "at": ["2026-01-01T00:00:00Z"], "n": 2}), true)]
    #[case(json!({"resourceVersion": "2", "at": ["never"], "n": 1}), true)]
    #[case(json!({"resourceVersion": "2", "at": [], "n": 1}), true)]
    #[case(json!({"resourceVersion": "2", "at": ["2026-01-01T00:00:00Z"], "m": 1}), true)]
    fn a_heartbeat_is_no_progress(#[case] after: Value, #[case] differs: bool) {
        let before = json!({"resourceVersion": "1", "at": ["2026-01-01T00:00:00Z"], "n": 1});
        assert_eq!(differ_beyond_times(&before, &after), differs);
    }
}
