//! Recognises a controller that repeats itself.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::Request;
use super::event::{Answer, Consumer, Event, Finding};
use super::objects::differ_beyond_times;
use crate::api::Key;
use crate::settle::timing::{LEAST_PATIENCE, RETRY_WAIT};

/// From this many writes to one object on, with no outside cause and no new object, they are no progress.
const SUSPECT_WRITES: usize = 100;
/// This many are a loop, whatever time is left.
const LOOP_WRITES: usize = 1000;
/// This many equal requests, with no progress between them, are a controller that repeats itself.
pub(super) const REPETITION: usize = 20;
/// This many show a timer, and are enough to name a culprit.
pub(super) const HABIT: usize = 5;

#[derive(Default)]
struct Repeats {
    /// For each object counted since the last cause: the wave it was last counted in, and how often.
    counts: HashMap<Key, (usize, usize)>,
}

impl Repeats {
    /// Counts a write or a change, and gives how many the object has had since there was a new one.
    fn count(&mut self, key: &Key) -> usize {
        // A new object starts a new wave: a parent's status may follow any number of children.
        let wave = self.counts.len() + usize::from(!self.counts.contains_key(key));
        let (last_wave, count) = self.counts.entry(key.clone()).or_insert((wave, 0));
        *count = if *last_wave == wave { *count + 1 } else { 1 };
        *last_wave = wave;
        *count
    }
}

/// Whether `writes` to one object, in a time without progress, prove a loop. A few conflicts or retries do not.
pub(super) fn proves_loop(writes: usize, stalled: Duration) -> bool {
    writes >= SUSPECT_WRITES || (writes >= REPETITION && stalled >= LEAST_PATIENCE)
}

/// What has been repeated since the last cause.
#[derive(Default)]
pub(super) struct Loops {
    writes: Repeats,
    changes: Repeats,
    /// Each request: the progress at which it was last sent, and how often at that one.
    requests: HashMap<Request, (u64, usize)>,
    progress: u64,
    /// While a suspected loop may only be pausing, until when its next write is waited for.
    next_write_due: Option<Instant>,
}

impl Loops {
    /// Counts a request. Gives how often it has now been sent without progress, or `None` if it is new.
    pub(super) fn repetitions(&mut self, request: &Request) -> Option<usize> {
        let Some((progress, count)) = self.requests.get_mut(request) else {
            return self.requests.insert(request.clone(), (self.progress, 1)).and(None);
        };
        *count = if std::mem::replace(progress, self.progress) == self.progress { *count + 1 } else { 1 };
        Some(*count)
    }

    /// Counts a change, and tells whether it is progress.
    pub(super) fn is_progress(&mut self, key: &Key, before: Option<&Value>, after: Option<&Value>) -> bool {
        self.changes.count(key) < SUSPECT_WRITES
            && before.zip(after).is_none_or(|(before, after)| differ_beyond_times(before, after))
    }

    pub(super) fn may_be_pausing(&self, now: Instant) -> bool {
        self.next_write_due.is_some_and(|due| due > now)
    }
}

impl Consumer for Loops {
    fn consume(&mut self, now: Instant, event: &Event<'_>) -> Option<Finding> {
        match event {
            Event::Caused => *self = Self::default(),
            // A write that needed a timer to be fired is no turn of a loop.
            Event::Skipped(_) => (self.writes, self.next_write_due) = Default::default(),
            Event::Progressed => self.progress += 1,
            Event::Answered(Answer { request, fault: None, is_work: true, .. }) if request.is_write() => {
                match self.writes.count(&request.key) {
                    LOOP_WRITES.. => return Some(Finding::HotLoop(request.key.clone())),
                    SUSPECT_WRITES.. => self.next_write_due = Some(now + RETRY_WAIT),
                    _ => {}
                }
            }
            _ => {}
        }
        None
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
