//! Recognises a controller that is at rest but for retrying a write which the API server keeps refusing.
//!
//! Such a retry is a timer, even if a slow webhook keeps it in flight for most of the time. Nothing has changed since
//! the last attempts, so no more can follow from this one than followed from them.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::Request;
use super::event::{Answer, Consumer, Event, Finding};
use crate::api::Key;
use crate::settle::timing::BACK_OFF;

/// Quicker retries may be a hot loop, and count as work.
const MOST_PER_SECOND: u64 = 4;

/// Whether the same request would get the same answer again. A conflict or a server's error may pass by itself.
fn is_final(status: u16) -> bool {
    matches!(status, 400 | 403 | 404 | 422)
}

fn is_backing_off(attempts: u64, since_first: Duration) -> bool {
    attempts >= 2 && since_first >= BACK_OFF && attempts <= MOST_PER_SECOND * since_first.as_secs()
}

#[derive(Default)]
pub(super) struct Retries {
    /// Since the scenario last changed: when each write was first refused, and how often.
    refused: HashMap<Request, (Instant, u64)>,
    /// The objects of the retries that are in flight.
    in_flight: Vec<Key>,
}

impl Retries {
    /// Counts a refusal, and tells whether it is the first.
    fn refused(&mut self, request: &Request, now: Instant) -> bool {
        let (_, attempts) = self.refused.entry(request.clone()).or_insert((now, 0));
        *attempts += 1;
        *attempts == 1
    }

    /// Tells whether the request is such a retry, and if so notes that it is in flight.
    pub(super) fn begin(&mut self, request: &Request, now: Instant) -> bool {
        let is_retry =
            self.refused.get(request).is_some_and(|(first, attempts)| is_backing_off(*attempts, now - *first));
        self.in_flight.extend(is_retry.then(|| request.key.clone()));
        is_retry
    }

    pub(super) fn end(&mut self, key: &Key) {
        if let Some(at) = self.in_flight.iter().position(|other| other == key) {
            self.in_flight.swap_remove(at);
        }
    }

    pub(super) fn is_retrying(&self, key: &Key) -> bool {
        self.in_flight.contains(key)
    }
}

impl Consumer for Retries {
    fn consume(&mut self, now: Instant, event: &Event<'_>) -> Option<Finding> {
        match event {
            Event::Caused | Event::Progressed => self.refused.clear(),
            Event::Skipped(time) => {
                self.refused.values_mut().for_each(|(first, _)| *first = first.checked_sub(*time).unwrap_or(*first));
            }
            Event::Answered(Answer { request, status, fault: None, is_work: true, .. })
                if request.is_write() && is_final(*status) =>
            {
                return self.refused(request, now).then_some(Finding::FirstRefusal);
            }
            _ => {}
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case::once(1, 60, false)]
    #[case::too_soon_to_tell(5, 1, false)]
    #[case::a_slow_webhook(2, 4, true)]
    #[case::doubling_from_5_ms(10, 5, true)]
    #[case::a_hot_loop(50, 5, false)]
    fn what_is_a_back_off(#[case] attempts: u64, #[case] seconds: u64, #[case] expected: bool) {
        assert_eq!(is_backing_off(attempts, Duration::from_secs(seconds)), expected);
    }

    #[test]
    fn a_change_makes_a_retry_count_again() {
        let key = Key { resource: "things".into(), namespace: "a".into(), name: "b".into() };
        let (request, start, mut retries) = (Request::new("patch", key.clone()), Instant::now(), Retries::default());
        assert!(retries.refused(&request, start) && !retries.refused(&request, start));
        assert!(retries.begin(&request, start + BACK_OFF));
        retries.consume(start, &Event::Caused);
        assert!(!retries.begin(&request, start + BACK_OFF));
        retries.end(&key);
        assert!(!retries.is_retrying(&key));
    }
}
