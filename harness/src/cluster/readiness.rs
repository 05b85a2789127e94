//! Waiting for a server that has no way to tell us that it is up.

use std::time::Duration;

use super::ClusterError;

/// Far beyond a start on a busy machine. A server that exits is reported at once.
const PATIENCE: Duration = Duration::from_secs(120);

/// Repeats `probe` until it succeeds. If it never does, gives the last reason. Unlike `api::poll` it keeps its pace,
/// since every run waits for it.
pub(super) async fn poll<T, F: Future<Output = Result<T, String>>>(
    every: Duration,
    probe: impl Fn() -> F,
) -> Result<T, String> {
    let mut last = "it did not answer".to_owned();
    let polling = async {
        loop {
            match probe().await {
                Ok(answer) => return answer,
                Err(reason) => last = reason,
            }
            tokio::time::sleep(every).await;
        }
    };
    let answer = tokio::time::timeout(PATIENCE, polling).await;
    answer.map_err(|_| last)
}

pub(super) fn failure(name: &str, last: String, log: String) -> ClusterError {
    ClusterError::NotReady { name: name.to_owned(), waited: PATIENCE, last, log }
}
