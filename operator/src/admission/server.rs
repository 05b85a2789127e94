//! The TLS admission server and the readiness endpoint, both on loopback.

use std::{convert::Infallible, net::Ipv4Addr, path::Path, sync::Arc};

use bytes::Bytes;
use http::{Response, StatusCode, header::CONTENT_TYPE};
use http_body_util::{BodyExt, Full, Limited};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use kube::core::admission::AdmissionReview;
use rustls::{
    ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

use super::{Hook, Request, Webhooks};
use crate::{
    error::{Error, Result},
    runtime::Object,
};

/// Room for an object and its old version, each at the API server's limit of 3 MiB.
const LARGEST_REVIEW: usize = 7 << 20;

type AnyError = Box<dyn std::error::Error + Send + Sync>;

/// Serves until a listener fails.
pub(crate) async fn serve(webhooks: Webhooks, port: u16, cert_dir: &Path, health_port: u16) -> Result<()> {
    let tls = acceptor(cert_dir)?;
    let webhooks = Arc::new(webhooks);
    // The webhook port opens first, so that whoever sees the operator ready can call it.
    let reviews = Listener::bind(port).await?;
    let probes = Listener::bind(health_port).await?;
    tracing::info!("ready");
    tokio::try_join!(
        reviews.serve(|stream| serve_reviews(stream, tls.clone(), Arc::clone(&webhooks))),
        probes.serve(serve_probes),
    )?;
    Ok(())
}

#[allow(deprecated, reason = "ring lacks post-quantum algorithms, but builds far sooner than the alternative")]
pub(crate) fn tls_provider() -> rustls::crypto::CryptoProvider {
    let mut provider = rustls::crypto::ring::default_provider();
    // It would be preferred, and costs milliseconds for each connection.
    provider.kx_groups.retain(|group| group.name() != rustls::NamedGroup::secp384r1);
    provider
}

fn acceptor(cert_dir: &Path) -> Result<TlsAcceptor> {
    let (chain, key) = (cert_dir.join("tls.crt"), cert_dir.join("tls.key"));
    let chain = CertificateDer::pem_file_iter(&chain)
        .and_then(Iterator::collect)
        .map_err(|source| Error::Pem { path: chain, source })?;
    let key = PrivateKeyDer::from_pem_file(&key).map_err(|source| Error::Pem { path: key, source })?;
    let config = ServerConfig::builder_with_provider(tls_provider().into()).with_safe_default_protocol_versions()?;
    Ok(Arc::new(config.with_no_client_auth().with_single_cert(chain, key)?).into())
}

struct Listener {
    socket: TcpListener,
    port: u16,
}

impl Listener {
    async fn bind(port: u16) -> Result<Self> {
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
        Ok(Self { socket: socket.map_err(|source| Error::Listen { port, source })?, port })
    }

    async fn serve<F>(self, connection: impl Fn(TcpStream) -> F) -> Result<()>
    where
        F: Future<Output = Result<(), AnyError>> + Send + 'static,
    {
        loop {
            let (stream, _) = self.socket.accept().await.map_err(|source| Error::Listen { port: self.port, source })?;
            let connection = connection(stream);
            tokio::spawn(async { connection.await.inspect_err(|error| tracing::debug!("connection ended: {error}")) });
        }
    }
}

async fn serve_probes(stream: TcpStream) -> Result<(), AnyError> {
    let service = service_fn(|request: http::Request<Incoming>| async move {
        let status = if request.uri().path() == "/readyz" { StatusCode::OK } else { StatusCode::NOT_FOUND };
        Response::builder().status(status).body(Full::<Bytes>::default())
    });
    Ok(http1::Builder::new().serve_connection(TokioIo::new(stream), service).await?)
}

async fn serve_reviews(stream: TcpStream, tls: TlsAcceptor, webhooks: Arc<Webhooks>) -> Result<(), AnyError> {
    stream.set_nodelay(true)?;
    let stream = TokioIo::new(tls.accept(stream).await?);
    let service = service_fn(move |request| {
        let webhooks = Arc::clone(&webhooks);
        async move { Ok::<_, Infallible>(review(&webhooks, request).await.unwrap_or_else(bad_request)) }
    });
    Ok(http1::Builder::new().serve_connection(stream, service).await?)
}

async fn review(webhooks: &Webhooks, request: http::Request<Incoming>) -> Result<Response<Full<Bytes>>, AnyError> {
    let name = request.uri().path().trim_start_matches('/');
    let hook = Hook::ALL.into_iter().find(|hook| hook.name() == name).ok_or("no such webhook")?;
    let body = Limited::new(request.into_body(), LARGEST_REVIEW).collect().await?.to_bytes();
    let request: Request = serde_json::from_slice::<AdmissionReview<Object>>(&body)?.try_into()?;
    let reply = serde_json::to_vec(&webhooks.review(hook, &request).await.into_review())?;
    Ok(Response::builder().header(CONTENT_TYPE, "application/json").body(reply.into())?)
}

fn bad_request(error: AnyError) -> Response<Full<Bytes>> {
    let mut response = Response::new(error.to_string().into());
    *response.status_mut() = StatusCode::BAD_REQUEST;
    response
}
