//! Shows whether the tap has anything in hand, also what counts for no scenario: a Lease, a handshake, half a request.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

#[derive(Clone, Default)]
pub(crate) struct TapWork(Arc<Turns>);

#[derive(Default)]
struct Turns {
    begun: AtomicU64,
    ended: AtomicU64,
}

struct Turn(Arc<Turns>);

impl Drop for Turn {
    fn drop(&mut self) {
        self.0.ended.fetch_add(1, Ordering::SeqCst);
    }
}

impl TapWork {
    fn begin(&self) -> Turn {
        self.0.begun.fetch_add(1, Ordering::SeqCst);
        Turn(Arc::clone(&self.0))
    }

    /// For a request: it is work until it has its answer.
    pub(crate) fn until_done<F: Future>(&self, work: F) -> impl Future<Output = F::Output> + use<F> {
        let turn = self.begin();
        async move {
            let _turn = turn;
            work.await
        }
    }

    /// For a connection: it is no work while it waits.
    pub(crate) async fn while_polled<F: Future>(self, work: F) -> F::Output {
        let mut work = std::pin::pin!(work);
        std::future::poll_fn(|context| {
            let _turn = self.begin();
            work.as_mut().poll(context)
        })
        .await
    }

    /// If two calls give the same number, the tap has done nothing between them.
    pub(super) fn turns_if_idle(&self) -> Option<u64> {
        let ended = self.0.ended.load(Ordering::SeqCst);
        (self.0.begun.load(Ordering::SeqCst) == ended).then_some(ended)
    }
}

#[cfg(test)]
mod tests {
    use std::future::pending;

    use super::*;

    #[tokio::test]
    async fn a_request_is_work_while_it_waits_and_a_connection_is_not() {
        let work = TapWork::default();
        let mut connection = Box::pin(work.clone().while_polled(pending::<()>()));
        assert!(futures::poll!(&mut connection).is_pending());
        assert_eq!(work.turns_if_idle(), Some(1));
        let request = work.until_done(pending::<()>());
        assert_eq!(work.turns_if_idle(), None);
        drop(request);
        assert_eq!(work.turns_if_idle(), Some(2));
    }
}
