//! Carries what the tap does not read: upgraded connections, logs, and requests proxied to Pods and Services.

use http::{HeaderValue, Response, StatusCode, header};
use http_body_util::BodyExt;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;

use super::forward::respond;
use super::parse::Query;
use super::serve::{Body, Cut, whole};
use crate::api::ApiError;
use crate::ledger::{InFlight, Request};

/// Whether the controller waits for the end of the answer. A followed log or a forwarded port may stay open for ever.
pub(super) fn is_awaited(request: &Request, query: &Query, upgrades: bool) -> bool {
    match request.subresource.as_deref() {
        Some("exec") => true,
        Some("log") => !query.is_on("follow") && !upgrades,
        _ => !upgrades,
    }
}

pub(super) fn is_stream(request: &Request, status: StatusCode) -> bool {
    status.is_informational() || (request.is_connection() && status.is_success())
}

pub(super) async fn read_unless_stream(
    request: &Request,
    response: Response<kube::client::Body>,
) -> Result<Response<kube::client::Body>, ApiError> {
    if is_stream(request, response.status()) {
        return Ok(response);
    }
    let (head, body) = response.into_parts();
    Ok(Response::from_parts(head, body.collect_bytes().await.map_err(ApiError::unreachable)?.into()))
}

/// Passes the answer on as it comes, and drops `in_flight` at its end.
pub(super) fn pass_on(
    mut response: Response<kube::client::Body>,
    controller: Option<OnUpgrade>,
    in_flight: Option<InFlight>,
) -> Response<Body> {
    let server = hyper::upgrade::on(&mut response);
    let (head, body) = response.into_parts();
    let Some(controller) = controller.filter(|_| head.status == StatusCode::SWITCHING_PROTOCOLS) else {
        let body = body.map_err(move |_| {
            let _until_the_stream_is_dropped = &in_flight;
            Cut
        });
        return respond(head, body.boxed_unsync());
    };
    tokio::spawn(async move {
        let _in_flight = in_flight;
        let (controller, server) = tokio::try_join!(controller, server).ok()?;
        tokio::io::copy_bidirectional(&mut TokioIo::new(controller), &mut TokioIo::new(server)).await.ok()
    });
    let mut response = respond(head, whole(""));
    response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("Upgrade"));
    response
}
