//! Says why a scenario does not settle.

use std::collections::{BTreeMap, BTreeSet};

use super::loops::{HABIT, REPETITION, proves_loop};
use super::scope::Record;
use super::{Request, State, Trouble};
use crate::api::Key;
use crate::settle::{Clock, Reason, ScenarioId};

const MOST_REASONS: usize = 3;
const MOST_WATCHES: usize = 12;

pub(crate) struct Unseen {
    /// What to say of a negative check.
    pub(crate) message: String,
    /// The controller does watch one of these kinds, but in another namespace or with a selector.
    pub(crate) has_watched_kind: bool,
}

fn most_frequent<T: Ord>(items: impl Iterator<Item = T>) -> Option<(T, usize)> {
    let mut counts = BTreeMap::<T, usize>::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    counts.into_iter().max_by_key(|(_, count)| *count)
}

pub(super) fn hot_loop(scope: &Record, key: &Key) -> Trouble {
    let burst = scope.timeline.since_cause().iter();
    let writes: Vec<_> = burst.filter(|entry| entry.request.is_write() && entry.request.key == *key).collect();
    let latest = || writes.iter().rev().take(HABIT);
    let fields: BTreeSet<_> = latest().flat_map(|entry| scope.objects.changes_of(entry)).collect();
    let what = if !fields.is_empty() {
        format!("these fields keep changing: {}", Vec::from_iter(fields).join(", "))
    } else if let Some(refused) = latest().find(|entry| entry.status >= 400) {
        format!("the writes keep being refused with {}", refused.status)
    } else if latest().any(|entry| entry.request.verb == "delete") {
        "it keeps being deleted and created".to_owned()
    } else {
        "the writes change nothing".to_owned()
    };
    Trouble::HotLoop(format!(
        "hot loop: the controller wrote {key} {} times with no outside cause; {what}",
        writes.len()
    ))
}

fn looping_object<'a>(scope: &'a Record, clock: &Clock) -> Option<&'a Key> {
    let written = scope.timeline.since_progress().filter(|request| request.is_write()).map(|request| &request.key);
    most_frequent(written).filter(|(_, writes)| proves_loop(*writes, clock.stalled)).map(|(key, _)| key)
}

/// At most `most` distinct items, and how many more there are.
fn listed(items: impl Iterator<Item = String>, separator: &str, most: usize) -> String {
    let mut seen = BTreeSet::new();
    let mut items: Vec<_> = items.filter(|item| seen.insert(item.clone())).collect();
    if let more @ 1.. = items.len().saturating_sub(most) {
        items.truncate(most);
        items.push(format!("and {more} more"));
    }
    items.join(separator)
}

impl State {
    /// Whether it is plain that waiting longer would not help. Writes may yet converge, so more of them are needed.
    pub(super) fn is_repeating(&self, id: ScenarioId) -> bool {
        let Some(scope) = self.scopes.records.get(&id) else { return false };
        let latest = || scope.timeline.since_progress().chain(&self.scopes.strays).rev().take(4 * REPETITION);
        let polls = || most_frequent(latest().map(Request::to_string)).is_some_and(|(_, count)| count >= REPETITION);
        looping_object(scope, &self.settler.clock(id)).is_some() || (!latest().any(Request::is_write) && polls())
    }

    /// Why time has run out, given what the scenario was then waiting for.
    pub(super) fn out_of_time(&self, id: ScenarioId, reasons: &[Reason]) -> Option<Trouble> {
        let (scope, clock, patience) =
            (self.scopes.records.get(&id)?, self.settler.clock(id), self.settler.patience(id));
        if let Some(key) = looping_object(scope, &clock) {
            return Some(hot_loop(scope, key));
        }
        let requests = scope.timeline.since_progress().chain(&self.scopes.strays).map(Request::to_string);
        let waiting_for = listed(reasons.iter().map(Reason::to_string), "; ", MOST_REASONS);
        let why = match (most_frequent(requests), reasons.first()) {
            (_, Some(Reason::Deletion(_) | Reason::Collector(_) | Reason::Workload(_))) => waiting_for,
            _ if clock.stalled < patience && clock.in_burst > patience => {
                let writes = scope.timeline.since_cause().iter().filter(|entry| entry.request.is_write());
                let objects: BTreeSet<_> = writes.map(|entry| &entry.request.key).collect();
                let (seconds, objects) = (clock.in_burst.as_secs(), objects.len());
                format!("time ran out after {seconds}s of work; the controller has written {objects} objects so far")
            }
            (Some((request, count)), _) if count >= HABIT => format!(
                "the controller keeps sending `{request}`; if that is periodic, list it under `controller.ignore`"
            ),
            _ => format!("time ran out while the controller was still at work: {waiting_for}"),
        };
        Some(Trouble::Restless(format!("it never settled: {why}")))
    }

    /// The latest writes of the steps, if a running controller has seen none of them.
    pub(super) fn unseen_writes(&self, id: ScenarioId) -> Option<Unseen> {
        let writes = self.scopes.records.get(&id)?.visibility.unseen();
        let all_run = self.controllers.iter().all(|controller| controller.attendance.is_due());
        if writes.is_empty() || self.controllers.is_empty() || !all_run {
            return None;
        }
        let mut watches: Vec<_> = self.watches.selections().collect();
        watches.sort_by_key(|one| (writes.iter().all(|key| key.resource != one.target.resource), &one.target));
        let has_watched_kind = watches.iter().any(|one| writes.iter().any(|key| key.resource == one.target.resource));
        let watches = listed(watches.iter().map(ToString::to_string), ", ", MOST_WATCHES);
        let message = format!(
            "this proves nothing, as the controller never saw the write of {}; it watches {}",
            listed(writes.iter().map(ToString::to_string), ", ", MOST_REASONS),
            if watches.is_empty() { "nothing" } else { &watches }
        );
        Some(Unseen { message, has_watched_kind })
    }
}
