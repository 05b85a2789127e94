//! Waiting for a server that has no way to tell us that it is up.

use std::time::Duration;

use super::{ClusterError, error::Cause};

/// Far beyond a start on a busy machine. A server that exits is reported at once.
const TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Debug, thiserror::Error)]
#[error("it did not answer")]
struct NoAnswer;

/// Repeats `probe` until it succeeds. If it never does, gives the last reason. Unlike `api::poll` it keeps its pace,
/// since every run waits for it.
pub(super) async fn poll<T, E: Into<Cause>, F: Future<Output = Result<T, E>>>(
    every: Duration,
    probe: impl Fn() -> F,
) -> Result<T, Cause> {
    let mut last = Cause::from(NoAnswer);
    let polling = async {
        loop {
            match probe().await {
                Ok(answer) => return answer,
                Err(reason) => last = reason.into(),
            }
            tokio::time::sleep(every).await;
        }
    };
    let answer = tokio::time::timeout(TIMEOUT, polling).await;
    answer.map_err(|_| last)
}

pub(super) fn failure(name: &str, last: Cause, log: String) -> ClusterError {
    ClusterError::NotReady { name: name.to_owned(), waited: TIMEOUT, source: last, log }
}
