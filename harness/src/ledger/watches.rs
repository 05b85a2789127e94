//! The controllers' watches, and the events that they still owe.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::Notify;

use super::selection::Selection;
use super::{ControllerId, Hold};
use crate::api::{Key, Object};
use crate::settle::Reason;
use crate::settle::timing::{DELIVERY, WATCH_GIVEN_UP};

#[derive(Default)]
pub(super) struct Watches(Vec<Watch>);

/// One watch, over all of its renewals.
pub(super) struct Watch {
    id: u64,
    controller: ControllerId,
    selection: Selection,
    /// Who closed it, and how long ago.
    closed: Option<(Closer, Duration)>,
    passed: u64,
    /// The changes that it has yet to pass on, by revision.
    owed: VecDeque<(u64, Key)>,
    /// The objects that it has yet to pass on, if it starts with those that exist.
    initial: BTreeSet<Key>,
    /// How long it has been owing without passing anything.
    late: Duration,
    withheld: Option<Hold>,
    /// The withholding has ended, and the controller has yet to catch up.
    released: Option<Hold>,
    release: Arc<Notify>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Closer {
    Server,
    Controller,
}

/// An event that did not reach the controller.
#[derive(Debug, PartialEq)]
pub(super) struct Lost {
    pub(super) about: Key,
    pub(super) watch: String,
}

impl Watch {
    fn pass(&mut self, revision: u64) {
        self.passed = self.passed.max(revision);
        self.owed.retain(|(owed, _)| *owed > self.passed);
        self.late = Duration::ZERO;
    }

    fn pending(&self) -> Option<&Key> {
        self.owed.front().map(|(_, key)| key).or(self.initial.first()).or(self.released.map(|_| &self.selection.target))
    }
}

impl Watches {
    /// Registers a watch that starts after revision `from`. Tells whether it has news for the controller, as a mere
    /// renewal has not.
    pub(super) fn open(
        &mut self,
        id: u64,
        controller: ControllerId,
        selection: Selection,
        from: u64,
        release: Arc<Notify>,
    ) -> bool {
        let is_renewed =
            |old: &Watch| old.closed.is_some() && old.controller == controller && old.selection == selection;
        let old = self.0.iter().position(is_renewed).map(|at| self.0.swap_remove(at));
        let has_news = old.as_ref().is_none_or(|old| old.pending().is_some());
        let (passed, owed, withheld) = old.map(|old| (old.passed, old.owed, old.withheld)).unwrap_or_default();
        let (closed, late) = (None, Duration::ZERO);
        let mut watch = Watch {
            id,
            controller,
            selection,
            closed,
            passed,
            owed,
            initial: BTreeSet::new(),
            late,
            withheld,
            released: None,
            release,
        };
        watch.pass(from);
        self.0.push(watch);
        has_news
    }

    /// The watch starts with an event for each object that it covers.
    pub(super) fn owe_initial<'a>(&mut self, id: u64, objects: impl Iterator<Item = (&'a Key, &'a Arc<Value>)>) {
        if let Some(watch) = self.0.iter_mut().find(|watch| watch.id == id) {
            let covered = objects.filter(|(key, object)| watch.selection.covers(key, object));
            watch.initial = covered.map(|(key, _)| key.clone()).collect();
        }
    }

    /// A watch that starts in the past owes the changes since then. etcd sends those up to 0.1 s late.
    pub(super) fn owe_past<'a>(&mut self, id: u64, objects: impl Iterator<Item = (&'a Key, &'a Arc<Value>)>) {
        if let Some(watch) = self.0.iter_mut().find(|watch| watch.id == id) {
            let owed = objects.filter(|(key, one)| watch.selection.covers(key, one) && one.revision() > watch.passed);
            watch.owed.extend(owed.map(|(key, object)| (object.revision(), key.clone())));
        }
    }

    pub(super) fn pass(&mut self, id: u64, key: &Key, revision: u64, withheld: Option<Hold>) {
        if let Some(watch) = self.0.iter_mut().find(|watch| watch.id == id) {
            watch.pass(revision);
            watch.initial.remove(key);
            watch.withheld = watch.withheld.max(withheld);
        }
    }

    /// Tells whether the watch was known.
    pub(super) fn close(&mut self, id: u64, closer: Closer) -> bool {
        self.0
            .iter_mut()
            .find(|watch| watch.id == id)
            .map(|watch| watch.closed = Some((closer, Duration::ZERO)))
            .is_some()
    }

    pub(super) fn forget(&mut self, controller: ControllerId) {
        self.0.retain(|watch| watch.controller != controller);
    }

    /// The object has changed, so a watch that has just begun may never have seen it.
    pub(super) fn excuse(&mut self, key: &Key) {
        self.0.iter_mut().for_each(|watch| _ = watch.initial.remove(key));
    }

    /// Every watch that covered the object before or covers it now owes an event. Tells whether there is one.
    pub(super) fn owe(&mut self, key: &Key, object: &Value, before: Option<&Value>) -> bool {
        let covers =
            |watch: &&mut Watch| [object].into_iter().chain(before).any(|one| watch.selection.covers(key, one));
        let mut is_watched = false;
        self.excuse(key);
        for watch in self.0.iter_mut().filter(covers) {
            is_watched = true;
            watch.owed.extend((object.revision() > watch.passed).then(|| (object.revision(), key.clone())));
        }
        is_watched
    }

    /// Lets time pass. Gives the events that are no longer waited for, although the controller still wanted them.
    pub(super) fn tick(&mut self, tick: Duration) -> Vec<Lost> {
        let mut lost = Vec::new();
        self.0.retain_mut(|watch| {
            watch.closed.iter_mut().for_each(|(_, ago)| *ago += tick);
            watch.late += if watch.pending().is_some() { tick } else { Duration::ZERO };
            if watch.closed.is_some_and(|(closer, _)| closer == Closer::Controller) && watch.late > WATCH_GIVEN_UP {
                return false;
            }
            if watch.late > DELIVERY {
                let expired = watch.released.take().map(|_| watch.selection.target.clone());
                let keys =
                    watch.owed.drain(..).map(|(_, key)| key).chain(std::mem::take(&mut watch.initial)).chain(expired);
                lost.extend(keys.map(|about| Lost { about, watch: watch.selection.to_string() }));
                watch.late = Duration::ZERO;
            }
            watch.closed.is_none_or(|(_, ago)| ago <= DELIVERY) || watch.pending().is_some()
        });
        lost
    }

    pub(super) fn undelivered(&self) -> Option<Reason> {
        self.0.iter().find_map(Watch::pending).cloned().map(Reason::Undelivered)
    }

    pub(super) fn undelivered_on_open_watch(&self) -> Option<Reason> {
        self.0.iter().filter(|watch| watch.closed.is_none()).find_map(Watch::pending).cloned().map(Reason::Undelivered)
    }

    pub(super) fn release(&mut self) {
        for watch in self.0.iter_mut().filter(|watch| watch.withheld.is_some()) {
            watch.released = watch.withheld.take();
            watch.release.notify_one();
        }
    }

    /// How the events that the watch has to make up for were held.
    pub(super) fn released(&mut self, id: u64) -> Option<&mut Option<Hold>> {
        self.0.iter_mut().find(|watch| watch.id == id).map(|watch| &mut watch.released)
    }

    /// What the open watches are about.
    pub(super) fn selections(&self) -> impl Iterator<Item = &Selection> {
        self.0.iter().filter(|watch| watch.closed.is_none()).map(|watch| &watch.selection)
    }

    /// What a controller's watches are about, each with whether it is open.
    pub(super) fn of(&self, controller: ControllerId) -> impl Iterator<Item = (&Selection, bool)> {
        let own = self.0.iter().filter(move |watch| watch.controller == controller);
        own.map(|watch| (&watch.selection, watch.closed.is_none()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ledger::Request;

    /// A watch from revision 5 is owed revision 7. Then each word happens, and `seconds` pass.
    #[rstest::rstest]
    #[case::slow("", 9, true, false)]
    #[case::never("", 11, false, true)]
    #[case::delivered("pass", 11, false, false)]
    #[case::ended_and_never_reopened("server", 11, false, true)]
    #[case::reopened_from_before("server from-5", 9, true, false)]
    #[case::listed_again("server from-7", 0, false, false)]
    #[case::begun_anew("server from-7 initial", 9, true, false)]
    #[case::and_replayed("pass initial-1 pass", 0, false, false)]
    #[case::opened_in_the_past("pass from-5 past", 9, true, false)]
    #[case::opened_since("pass from-7 past", 0, false, false)]
    #[case::perhaps_renewed("controller", 1, true, false)]
    #[case::given_up("controller", 3, false, false)]
    fn an_event_is_delivered_or_lost(
        #[case] words: &str,
        #[case] seconds: u64,
        #[case] is_owed: bool,
        #[case] is_lost: bool,
    ) {
        let key = Key { resource: "things".into(), namespace: "n".into(), name: "a".into() };
        let (selection, mut watches) = (Selection::of(&Request::new("watch", key.clone())), Watches::default());
        watches.open(1, 0, selection.clone(), 5, Arc::default());
        let object = Arc::new(serde_json::json!({"metadata": {"resourceVersion": "7"}}));
        assert!(watches.owe(&key, &object, None));
        for word in words.split_whitespace() {
            match word {
                "pass" => watches.pass(1, &key, 7, None),
                "initial" | "initial-1" => {
                    watches.owe_initial(if word == "initial" { 2 } else { 1 }, [(&key, &Arc::default())].into_iter());
                }
                "past" => watches.owe_past(2, [(&key, &object)].into_iter()),
                "server" => assert!(watches.close(1, Closer::Server)),
                "controller" => assert!(watches.close(1, Closer::Controller)),
                from => assert!(watches.open(2, 0, selection.clone(), from[5..].parse().unwrap(), Arc::default())),
            }
        }
        let lost: Vec<_> = (0..seconds).flat_map(|_| watches.tick(Duration::from_secs(1))).collect();
        assert_eq!((watches.undelivered().is_some(), !lost.is_empty()), (is_owed, is_lost));
    }
}
