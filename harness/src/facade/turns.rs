//! Keeps what must run alone apart from everything else.
//!
//! Newcomers do not queue behind one that waits to be alone: a test that opens a second namespace would deadlock.

use std::thread::ThreadId;
use std::time::Duration;

use tokio::sync::watch;

use super::{Error, Result};

/// How long to wait while no namespace opens or ends.
const STALL: Duration = Duration::from_secs(300);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Claim {
    pub(super) alone: bool,
    /// The thread of the test that asks.
    pub(super) thread: ThreadId,
    /// Only that test can end it, as with a namespace. A scenario ends by itself.
    pub(super) held: bool,
}

#[derive(Default)]
pub(super) struct Turns(watch::Sender<Vec<Claim>>);

/// Ends when it is dropped.
#[derive(Debug)]
pub(super) struct Turn(watch::Sender<Vec<Claim>>, Claim);

impl Turns {
    pub(super) async fn take(&self, claim: Claim) -> Result<Turn> {
        self.take_within(claim, STALL).await
    }

    async fn take_within(&self, claim: Claim, stall: Duration) -> Result<Turn> {
        let mut changes = self.0.subscribe();
        loop {
            let mut rivals = Vec::new();
            self.0.send_if_modified(|claims| {
                rivals.extend(claims.iter().filter(|other| claim.alone || other.alone).copied());
                claims.extend(rivals.is_empty().then_some(claim));
                rivals.is_empty()
            });
            if rivals.is_empty() {
                return Ok(Turn(self.0.clone(), claim));
            }
            if rivals.iter().any(|rival| rival.held && rival.thread == claim.thread) {
                let why =
                    if claim.alone { "this needs the cluster to itself" } else { "an exclusive namespace is open" };
                return Err(Error::new(format!(
                    "{why}, and the test would wait for its own namespace; finish that first"
                )));
            }
            if tokio::time::timeout(stall, changes.changed()).await.is_err() && rivals.iter().any(|rival| rival.held) {
                let stall = humantime::format_duration(stall);
                return Err(Error::new(format!(
                    "waited {stall} for other tests' namespaces to end; is one kept in a static?"
                )));
            }
        }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.0.send_modify(|claims| {
            if let Some(position) = claims.iter().position(|claim| *claim == self.1) {
                claims.remove(position);
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;

    use futures::poll;

    use super::*;

    fn of_another_test(alone: bool) -> Claim {
        Claim { alone, thread: std::thread::spawn(|| {}).thread().id(), held: true }
    }

    #[tokio::test]
    async fn what_is_alone_waits_for_all_others_and_they_for_it() {
        let turns = Turns::default();
        let first = turns.take(of_another_test(false)).await.unwrap();
        let mut alone = pin!(turns.take(of_another_test(true)));
        assert!(poll!(&mut alone).is_pending());
        let second = turns.take(of_another_test(false)).await.unwrap();
        drop(first);
        assert!(poll!(&mut alone).is_pending());
        drop(second);
        let alone = alone.await.unwrap();
        let mut next = pin!(turns.take(of_another_test(false)));
        assert!(poll!(&mut next).is_pending());
        drop(alone);
        next.await.unwrap();
    }

    #[tokio::test]
    async fn a_wait_that_cannot_end_is_an_error() {
        let (turns, claim) = (Turns::default(), of_another_test(true));
        let _held = turns.take(claim).await.unwrap();
        insta::assert_snapshot!(turns.take(Claim { alone: false, ..claim }).await.unwrap_err(),
            @"an exclusive namespace is open, and the test would wait for its own namespace; finish that first");
        insta::assert_snapshot!(turns.take_within(of_another_test(false), Duration::from_millis(1)).await.unwrap_err(),
            @"waited 1ms for other tests' namespaces to end; is one kept in a static?");
    }
}
