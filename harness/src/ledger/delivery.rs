//! The controller's watches, and the events that they still owe it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;
use tokio::sync::Notify;

use super::request::is_background;
use super::{Ledger, Owner, State};
use crate::api::{Key, Object};
use crate::matcher::{FieldSelector, LabelSelector};

/// An event that is this late will not come: the watch began after it, or was given up.
const OVERDUE: Duration = Duration::from_secs(2);
/// How long a controller may take to reopen a watch.
pub(super) const REOPEN: Duration = Duration::from_secs(10);

/// One watch, over all of its renewals.
pub(super) struct Subscription {
    id: u64,
    /// The resource, the namespace if any, and the two selectors.
    target: Key,
    selectors: (String, String),
    labels: Option<LabelSelector>,
    fields: Option<FieldSelector>,
    closed_at: Option<Instant>,
    passed: u64,
    owed: u64,
    /// How long it has been owing without passing anything.
    late: Duration,
    withheld: bool,
    /// It was ended with 410, and the controller has yet to catch up.
    expired: bool,
    expire: Arc<Notify>,
}

impl Subscription {
    fn sees(&self, key: &Key, object: &Value) -> bool {
        self.target.resource == key.resource
            && (self.target.namespace.is_empty() || self.target.namespace == key.namespace)
            && (self.target.name.is_empty() || self.target.name == key.name)
            && self.labels.as_ref().is_none_or(|labels| labels.matches(object))
            && self.fields.as_ref().is_none_or(|fields| fields.matches(object))
    }

    /// A watch of one object is more likely a script's `kubectl wait` than an operator's.
    fn is_of_collection(&self) -> bool {
        self.target.name.is_empty() && !self.selectors.1.contains("metadata.name=")
    }

    fn is_owing(&self) -> bool {
        self.expired || self.owed > self.passed
    }
}

impl State {
    /// Every watch that saw the object before or sees it now owes the controller an event.
    pub(super) fn owe(&mut self, key: &Key, object: &Value, before: Option<&Value>) {
        for subscription in &mut self.subscriptions {
            if subscription.sees(key, object) || before.is_some_and(|before| subscription.sees(key, before)) {
                subscription.owed = subscription.owed.max(object.revision());
            }
        }
    }

    /// Lets a tick pass, and tells whether any event is still on its way to the controller.
    pub(super) fn deliveries_pending(&mut self, tick: Duration) -> bool {
        self.subscriptions.retain(|subscription| subscription.closed_at.is_none_or(|at| at.elapsed() < REOPEN));
        for subscription in self.subscriptions.iter_mut().filter(|subscription| subscription.is_owing()) {
            subscription.late += tick;
            if subscription.late > OVERDUE && !subscription.expired {
                (subscription.passed, subscription.late) = (subscription.owed, Duration::ZERO);
            }
        }
        self.subscriptions.iter().any(Subscription::is_owing)
    }

    pub(super) fn has_open_watch(&self) -> bool {
        self.subscriptions.iter().any(|subscription| subscription.closed_at.is_none())
    }

    pub(super) fn has_open_collection_watch(&self) -> bool {
        self.subscriptions.iter().any(|watch| watch.closed_at.is_none() && watch.is_of_collection())
    }

    pub(super) fn expire_withheld_watches(&mut self) {
        for subscription in self.subscriptions.iter_mut().filter(|subscription| subscription.withheld) {
            (subscription.withheld, subscription.expired) = (false, true);
            subscription.expire.notify_one();
        }
    }

    /// Whether changes to the object are no sign of work.
    pub(super) fn changes_are_periodic(&self, key: &Key) -> bool {
        is_background(key) || self.ignored.iter().any(|ignored| ignored.covers_changes(key))
    }
}

/// The tap's end of an open watch.
pub(crate) struct Delivery {
    ledger: Arc<Ledger>,
    id: u64,
    target: Key,
    expire: Arc<Notify>,
    ended_by_server: bool,
}

impl Ledger {
    pub(crate) fn controller_has_watched(&self) -> bool {
        !self.state().subscriptions.is_empty()
    }

    pub(crate) fn controller_has_watched_a_collection(&self) -> bool {
        self.state().subscriptions.iter().any(Subscription::is_of_collection)
    }

    pub(crate) fn controller_is_watching(&self) -> bool {
        self.state().has_open_watch()
    }

    /// Registers a watch that starts after revision `from`.
    pub(crate) fn subscribe(self: &Arc<Self>, target: &Key, labels: &str, fields: &str, from: u64) -> Delivery {
        let mut state = self.state();
        let selectors = (labels.to_owned(), fields.to_owned());
        let renewed = (state.subscriptions.iter())
            .position(|old| old.closed_at.is_some() && old.target == *target && old.selectors == selectors)
            .map(|at| state.subscriptions.swap_remove(at));
        if renewed.as_ref().is_none_or(Subscription::is_owing) && !is_background(target) {
            let owner = state.owner_of(target);
            state.stir(owner);
        }
        state.next_id += 1;
        let (id, expire) = (state.next_id, Arc::new(Notify::new()));
        state.subscriptions.push(Subscription {
            id,
            target: target.clone(),
            labels: LabelSelector::parse(labels).ok(),
            fields: FieldSelector::parse(fields).ok(),
            selectors,
            closed_at: None,
            passed: renewed.as_ref().map_or(from, |old| old.passed.max(from)),
            owed: renewed.as_ref().map_or(0, |old| old.owed),
            late: Duration::ZERO,
            withheld: renewed.is_some_and(|old| old.withheld),
            expired: false,
            expire: Arc::clone(&expire),
        });
        state.opened_watch();
        Delivery { ledger: Arc::clone(self), id, target: target.clone(), expire, ended_by_server: false }
    }
}

impl Delivery {
    /// Accounts for an event, and tells whether to pass it on. A bookmark has no name.
    pub(crate) fn offer(&self, namespace: String, name: String, revision: u64) -> bool {
        let key = Key { resource: self.target.resource.clone(), namespace, name };
        let mut state = self.ledger.state();
        let mut withheld = false;
        if !key.name.is_empty()
            && let owner @ Owner::Scope(_) = state.owner_of(&key)
            && state.record(owner).is_some_and(|scope| scope.holds(&key))
        {
            withheld = state.record(owner).is_some_and(|scope| scope.withholds(&key));
            if !state.changes_are_periodic(&key) {
                state.stir(owner);
            }
        }
        if let Some(subscription) = state.subscriptions.iter_mut().find(|subscription| subscription.id == self.id) {
            subscription.passed = subscription.passed.max(revision);
            subscription.late = Duration::ZERO;
            subscription.withheld |= withheld;
        }
        !withheld
    }

    /// An event that cannot be accounted for makes settling a guess.
    pub(crate) fn unreadable(&self, why: &dyn std::fmt::Display) {
        self.ledger.cannot_carry(&self.target, format!("`watch {}`: an event cannot be read: {why}", self.target));
    }

    /// Resolves when a fault wants the watch ended with 410.
    pub(crate) async fn expired(&self) {
        self.expire.notified().await;
    }

    /// Closes it from the server's side. A delivery that is merely dropped was closed by the controller.
    pub(crate) fn end(mut self) {
        self.ended_by_server = true;
    }
}

impl Drop for Delivery {
    fn drop(&mut self) {
        let mut state = self.ledger.state();
        if let Some(subscription) = state.subscriptions.iter_mut().find(|subscription| subscription.id == self.id) {
            subscription.closed_at = Some(Instant::now());
            if !self.ended_by_server {
                state.hung_up();
            }
        }
    }
}
