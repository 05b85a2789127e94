//! Recognises and describes a controller that does not come to rest.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::time::Duration;

use super::Request;
use super::clock::LEAST_PATIENCE;
use super::scope::{Record, Trouble};
use crate::api::Key;

/// From this many writes to one object on, with no outside cause and no new object, they are no progress.
pub(super) const SUSPECT_WRITES: usize = 100;
/// This many are a loop, whatever time is left.
pub(super) const LOOP_WRITES: usize = 1000;
/// This many equal requests, with no progress between them, are a controller that repeats itself.
const REPETITION: usize = 20;
/// This many show a timer, and are enough to name a culprit.
pub(super) const HABIT: usize = 5;

#[derive(Default)]
pub(super) struct Repeats {
    /// For each object counted since the last cause: the wave it was last counted in, and how often.
    counts: HashMap<Key, (usize, usize)>,
}

impl Repeats {
    /// Counts a write or a change, and gives how many the object has had since there was a new one.
    pub(super) fn count(&mut self, key: &Key) -> usize {
        // A new object starts a new wave: a parent's status may follow any number of children.
        let wave = self.counts.len() + usize::from(!self.counts.contains_key(key));
        let (last_wave, count) = self.counts.entry(key.clone()).or_insert((wave, 0));
        *count = if *last_wave == wave { *count + 1 } else { 1 };
        *last_wave = wave;
        *count
    }
}

/// Whether `writes` to one object, in a time without progress, prove a loop. A few conflicts or retries do not.
fn proves_loop(writes: usize, stalled: Duration) -> bool {
    writes >= SUSPECT_WRITES || (writes >= REPETITION && stalled >= LEAST_PATIENCE)
}

fn most_frequent<T: Ord>(items: impl Iterator<Item = T>) -> Option<(T, usize)> {
    let mut counts = BTreeMap::<T, usize>::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    counts.into_iter().max_by_key(|(_, count)| *count)
}

impl Record {
    pub(super) fn hot_loop(&self, key: &Key) -> Trouble {
        let burst = self.timeline[self.burst_start..].iter();
        let writes: Vec<_> = burst.filter(|entry| entry.request.is_write() && entry.request.key == *key).collect();
        let latest = || writes.iter().rev().take(HABIT);
        let fields: BTreeSet<_> = latest().flat_map(|entry| self.changes_of(entry)).collect();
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

    fn since_progress(&self) -> impl DoubleEndedIterator<Item = &Request> {
        self.timeline[self.stall_start..].iter().map(|entry| &entry.request)
    }

    fn looping_object(&self) -> Option<&Key> {
        let written = self.since_progress().filter(|request| request.is_write()).map(|request| &request.key);
        most_frequent(written).filter(|(_, writes)| proves_loop(*writes, self.clock.stalled)).map(|(key, _)| key)
    }

    /// Whether it is plain that waiting longer would not help. Writes may yet converge, so more of them are needed.
    pub(super) fn is_repeating(&self, strays: &VecDeque<Request>) -> bool {
        let latest = || self.since_progress().chain(strays).rev().take(4 * REPETITION);
        let polls = || most_frequent(latest().map(Request::to_string)).is_some_and(|(_, count)| count >= REPETITION);
        self.looping_object().is_some() || (!latest().any(Request::is_write) && polls())
    }

    /// Why it has not settled, now that time has run out.
    pub(super) fn restlessness(&mut self, strays: &VecDeque<Request>) -> Trouble {
        let outstanding = self.outstanding();
        if let Some(key) = self.looping_object() {
            return self.hot_loop(key);
        }
        let why = match (most_frequent(self.since_progress().chain(strays).map(Request::to_string)), outstanding) {
            (_, Some(outstanding)) => outstanding,
            _ if self.clock.stalled < self.patience && self.clock.in_burst > self.patience => {
                let writes = self.timeline[self.burst_start..].iter().filter(|entry| entry.request.is_write());
                let objects: BTreeSet<_> = writes.map(|entry| &entry.request.key).collect();
                let (seconds, objects) = (self.clock.in_burst.as_secs(), objects.len());
                format!("time ran out after {seconds}s of work; the controller has written {objects} objects so far")
            }
            (Some((request, count)), _) if count >= HABIT => format!(
                "the controller keeps sending `{request}`; if that is periodic, list it under `controller.ignore`"
            ),
            _ => "time ran out while the controller was still at work".to_owned(),
        };
        Trouble::Restless(format!("it never settled: {why}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(name: impl ToString) -> Key {
        Key { resource: "things".into(), namespace: "a".into(), name: name.to_string() }
    }

    #[test]
    fn two_objects_that_drive_each_other_are_a_loop() {
        let mut repeats = Repeats::default();
        assert!((0..2 * LOOP_WRITES + 2).any(|turn| repeats.count(&key(turn % 2)) >= LOOP_WRITES));
    }

    #[test]
    fn a_status_that_follows_new_children_is_not() {
        let mut repeats = Repeats::default();
        assert!((0..LOOP_WRITES).all(|child| repeats.count(&key(child)) + repeats.count(&key("parent")) == 2));
    }

    #[rstest::rstest]
    #[case::a_few_conflicts_under_load(19, 60, false)]
    #[case::many_in_a_short_timeout(99, 2, false)]
    #[case::slow_but_endless(20, 10, true)]
    #[case::fast(100, 1, true)]
    fn what_proves_a_loop(#[case] writes: usize, #[case] seconds: u64, #[case] proved: bool) {
        assert_eq!(proves_loop(writes, Duration::from_secs(seconds)), proved);
    }
}
