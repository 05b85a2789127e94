//! The specimen's webhooks: `/default` sets a missing size to 1; `/validate` refuses one over 100 and warns of 13.

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use http::{Request, Response};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::{Value, json};

use crate::Result;

/// `[{"op":"add","path":"/spec/size","value":1}]`
const DEFAULT_SIZE: &str = "W3sib3AiOiJhZGQiLCJwYXRoIjoiL3NwZWMvc2l6ZSIsInZhbHVlIjoxfV0=";

pub async fn serve(port: u16, certificates: PathBuf, delay: Duration) -> Result {
    tokio::time::sleep(delay).await;
    let chain = vec![CertificateDer::from_pem_file(certificates.join("tls.crt"))?];
    let key = PrivateKeyDer::from_pem_file(certificates.join("tls.key"))?;
    #[allow(deprecated, reason = "the workspace uses ring throughout")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(
        rustls::ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, key)?,
    ));
    let listener = tokio::net::TcpListener::bind(("127.0.0.1", port)).await?;
    loop {
        let (acceptor, (socket, _)) = (acceptor.clone(), listener.accept().await?);
        socket.set_nodelay(true)?;
        tokio::spawn(async move {
            let stream = hyper_util::rt::TokioIo::new(acceptor.accept(socket).await.ok()?);
            hyper::server::conn::http1::Builder::new()
                .serve_connection(stream, hyper::service::service_fn(review))
                .await
                .ok()
        });
    }
}

/// Gives how many calls were taking their time when this one began to.
async fn dawdle(delay: Duration) -> usize {
    static CALLS: LazyLock<Arc<()>> = LazyLock::new(Arc::default);

    let call = Arc::clone(&CALLS);
    let calls = Arc::strong_count(&call) - 1;
    tokio::time::sleep(delay).await;
    calls
}

async fn review(request: Request<Incoming>) -> Result<Response<String>> {
    let path = request.uri().path().to_owned();
    let mut review: Value =
        serde_json::from_slice(&request.into_body().collect().await?.to_bytes()).unwrap_or_default();
    let request = review["request"].take();
    let spec = &request["object"]["spec"];
    let crowded = spec["behaviour"] == "slow-webhook"
        && dawdle(Duration::from_millis(spec["delay"].as_u64().unwrap_or(0))).await > 16;
    let mut response = match (path.as_str(), spec["size"].as_u64()) {
        _ if spec["behaviour"] == "breaks-webhook" => return Ok(Response::builder().status(500).body(String::new())?),
        _ if crowded => json!({"allowed": false, "status": {"code": 429, "message": "too many calls at once"}}),
        ("/convert", _) => crate::conversion::convert(&request),
        ("/default", None) if spec.is_object() => {
            json!({"allowed": true, "patchType": "JSONPatch", "patch": DEFAULT_SIZE})
        }
        ("/validate", Some(101..)) => {
            json!({"allowed": false, "status": {"code": 403, "message": "the size is too large"}})
        }
        ("/validate", Some(13)) => json!({"allowed": true, "warnings": ["13 is unlucky"]}),
        ("/default" | "/validate", _) => json!({"allowed": true}),
        _ => return Ok(Response::builder().status(404).body(String::new())?),
    };
    response["uid"] = request["uid"].clone();
    review["response"] = response;
    Ok(Response::builder().header("content-type", "application/json").body(review.to_string())?)
}
