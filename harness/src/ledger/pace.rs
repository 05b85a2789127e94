//! Lets the steps' writes through as fast as the API server and the controller's webhooks answer them.
//!
//! A webhook's timeout runs by the API server's clock, so a write must not wait in a webhook's queue behind other
//! scenarios. It waits here instead, where nobody is charged for it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::Semaphore;

const MOST_WRITES: usize = 16;
/// A webhook's timeout is at least 1 s.
const QUICK: Duration = Duration::from_millis(250);
const SLOW: Duration = Duration::from_millis(750);

/// How many writes of a kind may be in flight, once one more has taken `latency`.
fn next_limit(limit: usize, latency: Duration) -> usize {
    match latency {
        _ if latency < QUICK => (limit + 1).min(MOST_WRITES),
        _ if latency > SLOW => limit.div_ceil(2),
        _ => limit,
    }
}

pub(super) struct Pace {
    all: Semaphore,
    kinds: Mutex<HashMap<String, Arc<Kind>>>,
}

/// Each kind has webhooks of its own, and starts with one write at a time.
struct Kind {
    turns: Semaphore,
    limits: Mutex<Limits>,
}

struct Limits {
    wanted: usize,
    /// The turns that exist. A surplus is retired as its writes end.
    issued: usize,
}

impl Default for Pace {
    fn default() -> Self {
        Self { all: Semaphore::new(MOST_WRITES), kinds: Mutex::default() }
    }
}

impl Pace {
    /// Waits for a turn at `resource`, then for `admission`, and then carries out the write.
    pub(super) async fn run<A, T>(
        &self,
        resource: &str,
        admission: impl Future<Output = A>,
        write: impl Future<Output = T>,
    ) -> (A, T) {
        let new = || Arc::new(Kind { turns: Semaphore::new(1), limits: Mutex::new(Limits { wanted: 1, issued: 1 }) });
        let kinds = || self.kinds.lock().unwrap_or_else(PoisonError::into_inner);
        let kind = Arc::clone(kinds().entry(resource.to_owned()).or_insert_with(new));
        let (turn, _among_all) = (kind.turns.acquire().await, self.all.acquire().await);
        let (admitted, start) = (admission.await, Instant::now());
        let outcome = write.await;
        let mut limits = kind.limits.lock().unwrap_or_else(PoisonError::into_inner);
        limits.wanted = next_limit(limits.wanted, start.elapsed());
        if limits.issued < limits.wanted {
            limits.issued += 1;
            kind.turns.add_permits(1);
        } else if let Some(turn) = turn.ok().filter(|_| limits.issued > limits.wanted) {
            limits.issued -= 1;
            turn.forget();
        }
        (admitted, outcome)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case(1, 10, 2)]
    #[case(16, 10, 16)]
    #[case(4, 500, 4)]
    #[case(16, 800, 8)]
    #[case(1, 9000, 1)]
    fn the_limit_follows_the_latency(#[case] limit: usize, #[case] milliseconds: u64, #[case] next: usize) {
        assert_eq!(next_limit(limit, Duration::from_millis(milliseconds)), next);
    }
}
