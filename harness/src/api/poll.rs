//! Waiting outside the steps, mostly for states that no watch reports: discovery, admission caches, open ports.

use std::time::Duration;

use tokio::time::Instant;

/// Asks until there is an answer, or gives `None` once `limit` has passed.
pub(crate) async fn poll<T, E, F>(limit: Duration, mut ask: impl FnMut() -> F) -> Result<Option<T>, E>
where
    F: Future<Output = Result<Option<T>, E>>,
{
    let start = Instant::now();
    loop {
        if let Some(answer) = ask().await? {
            return Ok(Some(answer));
        }
        let waited = start.elapsed();
        if waited >= limit {
            return Ok(None);
        }
        // Quick answers are noticed at once; slow ones cost the server little.
        tokio::time::sleep((waited / 8).clamp(Duration::from_millis(4), Duration::from_millis(100))).await;
    }
}

/// Polls a condition that is known without asking anyone. Tells whether it came to hold.
pub(crate) async fn until(limit: Duration, holds: impl Fn() -> bool) -> bool {
    let Ok(held) = poll(limit, || std::future::ready(Ok::<_, std::convert::Infallible>(holds().then_some(())))).await;
    held.is_some()
}
