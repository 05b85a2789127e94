//! When the API server gives up on a request.
//!
//! It then answers 504, or hangs up if another of its goroutines has just begun an answer. The tap makes both a 504, so that
//! this race decides no verdict.

use std::time::Duration;

use http::{Response, StatusCode, header};
use kube::client::Body;
use tokio::time::Instant;

use super::parse::Query;
use super::serve::status;
use crate::api::ApiError;

/// The default of the API server's `--request-timeout`.
const LONGEST: Duration = Duration::from_secs(60);

/// `answer` must not have been sent yet, so that our clock starts before the server's.
pub(super) async fn or_timeout(
    query: &Query,
    answer: impl Future<Output = Result<Response<Body>, ApiError>>,
) -> Result<Response<Body>, ApiError> {
    let deadline = Instant::now() + allowed(query.get("timeout"));
    answer.await.or_else(|error| if Instant::now() < deadline { Err(error) } else { timed_out() })
}

fn allowed(timeout: &str) -> Duration {
    humantime::parse_duration(timeout).ok().filter(|asked| !asked.is_zero()).map_or(LONGEST, |asked| asked.min(LONGEST))
}

fn timed_out() -> Result<Response<Body>, ApiError> {
    let code = StatusCode::GATEWAY_TIMEOUT;
    let body = status(code.as_u16(), "Timeout: request did not complete within the allotted timeout");
    let response = Response::builder().status(code).header(header::CONTENT_TYPE, "application/json");
    response.body(body.to_string().into_bytes().into()).map_err(ApiError::unreachable)
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case("1.5s", 1_500)]
    #[case("0m32s", 32_000)]
    #[case("5m0s", 60_000)]
    #[case("0s", 60_000)]
    #[case("", 60_000)]
    fn a_request_may_only_shorten_its_time(#[case] timeout: &str, #[case] milliseconds: u128) {
        assert_eq!(super::allowed(timeout).as_millis(), milliseconds);
    }
}
