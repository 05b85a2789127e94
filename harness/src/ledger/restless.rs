//! Recognises and describes a controller that does not come to rest.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

use super::Request;
use super::scope::{Record, Trouble};
use crate::api::Key;

/// This many writes to one object, with no outside cause and no progress elsewhere, are a loop.
const LOOP_WRITES: usize = 100;
/// When time runs out first, this many are enough to name the culprit.
const SUSPECT_WRITES: usize = 5;
/// This many equal requests among the latest are no progress.
const REPETITION: usize = 20;

#[derive(Default)]
pub(super) struct Repeats {
    /// For each object written since the last cause: the wave it was last written in, and how often.
    counts: HashMap<Key, (usize, usize)>,
}

impl Repeats {
    /// Counts a write, and tells whether it completes a loop.
    pub(super) fn count(&mut self, key: &Key) -> bool {
        // A write to a new object is progress and starts a new wave: a parent's status may follow
        // any number of children.
        let wave = self.counts.len() + usize::from(!self.counts.contains_key(key));
        let (last_wave, count) = self.counts.entry(key.clone()).or_insert((wave, 0));
        *count = if *last_wave == wave { *count + 1 } else { 1 };
        *last_wave = wave;
        *count >= LOOP_WRITES
    }
}

fn most_frequent<'a>(requests: impl Iterator<Item = &'a Request>) -> Option<(String, usize)> {
    let mut counts = BTreeMap::<String, usize>::new();
    requests.for_each(|request| *counts.entry(request.to_string()).or_default() += 1);
    counts.into_iter().max_by_key(|(_, count)| *count)
}

impl Record {
    pub(super) fn hot_loop(&self, key: &Key) -> Trouble {
        let burst = self.timeline[self.burst_start..].iter();
        let writes: Vec<_> = burst.filter(|entry| entry.request.is_write() && entry.request.key == *key).collect();
        let latest = || writes.iter().rev().take(SUSPECT_WRITES);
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

    /// Whether the controller is sending one request over and over, and little else.
    pub(super) fn is_repeating(&self, strays: &VecDeque<Request>) -> bool {
        let latest = self.timeline[self.burst_start..]
            .iter()
            .map(|entry| &entry.request)
            .chain(strays)
            .rev()
            .take(4 * REPETITION);
        most_frequent(latest).is_some_and(|(_, count)| count >= REPETITION)
    }

    /// Why it has not settled, now that time has run out.
    pub(super) fn restlessness(&mut self, strays: &VecDeque<Request>) -> Trouble {
        let outstanding = self.outstanding();
        let burst = || self.timeline[self.burst_start..].iter().map(|entry| &entry.request);
        let mut writes = BTreeMap::<&Key, usize>::new();
        burst().filter(|request| request.is_write()).for_each(|request| *writes.entry(&request.key).or_default() += 1);
        let objects_written = writes.len();
        if let Some((key, count)) = writes.into_iter().max_by_key(|(_, count)| *count)
            && count >= SUSPECT_WRITES.max(objects_written)
        {
            return self.hot_loop(key);
        }
        let why = match (most_frequent(burst().chain(strays)), outstanding) {
            (_, Some(outstanding)) => outstanding,
            (Some((request, count)), _) if count >= SUSPECT_WRITES => format!(
                "the controller keeps sending `{request}`; if that is periodic, list it under `controller.ignore`"
            ),
            _ if objects_written >= SUSPECT_WRITES => {
                format!("the controller has written {objects_written} objects and is still writing")
            }
            _ => "the controller is still at work".to_owned(),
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
        assert!((0..2 * LOOP_WRITES + 2).any(|turn| repeats.count(&key(turn % 2))));
    }

    #[test]
    fn a_status_that_follows_new_children_is_not() {
        let mut repeats = Repeats::default();
        assert!(!(0..10 * LOOP_WRITES).any(|child| repeats.count(&key(child)) || repeats.count(&key("parent"))));
    }
}
