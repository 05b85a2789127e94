//! An HTTP/1.1 server for one handler.

use std::sync::Arc;

use bytes::Bytes;
use http::{Request, Response, StatusCode, header};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::task::{JoinHandle, JoinSet};

use crate::ledger::TapWork;

pub(crate) type Body = UnsyncBoxBody<Bytes, Cut>;

/// Closes the connection with no answer.
#[derive(Debug, thiserror::Error)]
#[error("the connection was cut")]
pub(crate) struct Cut;

pub(crate) type Answer = Result<Response<Body>, Cut>;

/// Dropping it closes the port and every connection.
pub(crate) struct Server(pub(super) JoinHandle<()>);

impl Drop for Server {
    fn drop(&mut self) {
        self.0.abort();
    }
}

pub(crate) fn start<H, F>(
    listener: std::net::TcpListener,
    tls: Option<Arc<rustls::ServerConfig>>,
    work: TapWork,
    handle: H,
) -> std::io::Result<Server>
where
    H: Fn(Request<Incoming>) -> F + Clone + Send + 'static,
    F: Future<Output = Answer> + Send + 'static,
{
    listener.set_nonblocking(true)?;
    let listener = tokio::net::TcpListener::from_std(listener)?;
    let accept = work.clone().while_polled(async move {
        let mut connections = JoinSet::new();
        loop {
            let socket = crate::cluster::next_connection(&listener).await;
            while connections.try_join_next().is_some() {}
            // Otherwise small watch events wait for an acknowledgement.
            if socket.set_nodelay(true).is_ok() {
                connections.spawn(connection(socket, tls.clone(), work.clone(), handle.clone()));
            }
        }
    });
    Ok(Server(tokio::spawn(accept)))
}

pub(super) async fn connection<F>(
    socket: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    tls: Option<Arc<rustls::ServerConfig>>,
    work: TapWork,
    handle: impl Fn(Request<Incoming>) -> F + Send + 'static,
) -> Option<()>
where
    F: Future<Output = Answer> + Send + 'static,
{
    let (http, requests) = (hyper::server::conn::http1::Builder::new(), work.clone());
    let service = hyper::service::service_fn(move |request| requests.until_done(handle(request)));
    let serve = async move {
        let served = match tls.map(tokio_rustls::TlsAcceptor::from) {
            Some(tls) => {
                http.serve_connection(TokioIo::new(tls.accept(socket).await.ok()?), service).with_upgrades().await
            }
            None => http.serve_connection(TokioIo::new(socket), service).with_upgrades().await,
        };
        served.ok()
    };
    work.while_polled(serve).await
}

pub(crate) fn whole(bytes: impl Into<Bytes>) -> Body {
    Full::new(bytes.into()).map_err(|never| match never {}).boxed_unsync()
}

pub(crate) fn json_response(code: u16, body: &Value) -> Response<Body> {
    let mut response = Response::new(whole(body.to_string()));
    *response.status_mut() = StatusCode::from_u16(code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    response.headers_mut().insert(header::CONTENT_TYPE, header::HeaderValue::from_static("application/json"));
    response
}

/// Completes a WebSocket handshake. `accept` is derived from the client's key.
pub(super) fn accept_websocket(accept: &str, protocol: Option<&str>) -> Answer {
    let mut response = Response::builder()
        .status(StatusCode::SWITCHING_PROTOCOLS)
        .header(header::CONNECTION, "Upgrade")
        .header(header::UPGRADE, "websocket")
        .header(header::SEC_WEBSOCKET_ACCEPT, accept);
    if let Some(protocol) = protocol {
        response = response.header(header::SEC_WEBSOCKET_PROTOCOL, protocol);
    }
    response.body(whole("")).map_err(|_| Cut)
}

/// A failure as the API server would word it; clients decide by the reason.
pub(crate) fn status(code: u16, message: &str) -> Value {
    let reason = match code {
        400 => "BadRequest",
        401 => "Unauthorized",
        403 => "Forbidden",
        404 => "NotFound",
        409 => "Conflict",
        410 => "Expired",
        422 => "Invalid",
        429 => "TooManyRequests",
        503 => "ServiceUnavailable",
        504 => "Timeout",
        _ => "InternalError",
    };
    json!({"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Failure",
        "reason": reason, "code": code, "message": message})
}

pub(crate) fn refusal(code: u16, message: &str) -> Response<Body> {
    json_response(code, &status(code, message))
}
