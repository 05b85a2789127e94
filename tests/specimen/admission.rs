//! The specimen's webhooks: `/default` sets a missing size to 1; `/validate` refuses one over 100 and warns of 13.

use std::io::Write;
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
use crate::backend::{self, Body, whole};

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
                .with_upgrades()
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

/// Answers one call at a time, and so slowly that a dozen in its queue would outlast their timeout.
async fn stand_in_line() {
    static LINE: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());

    let _turn = LINE.lock().await;
    tokio::time::sleep(Duration::from_millis(300)).await;
}

async fn review(mut request: Request<Incoming>) -> Result<Response<Body>> {
    if let Some(answer) = crate::extension::answer(&request).or_else(|| backend::answer(&mut request)) {
        return answer;
    }
    let path = request.uri().path().to_owned();
    let mut review: Value =
        serde_json::from_slice(&request.into_body().collect().await?.to_bytes()).unwrap_or_default();
    let request = review["request"].take();
    let spec = &request["object"]["spec"];
    let crowded = spec["behaviour"] == "slow-webhook"
        && dawdle(Duration::from_millis(spec["delay"].as_u64().unwrap_or(0))).await > 16;
    if spec["behaviour"] == "queues" {
        stand_in_line().await;
    }
    let is_refused_slowly =
        request["object"]["metadata"]["labels"]["seen"] == "yes" && spec["behaviour"] == "is-refused";
    if is_refused_slowly {
        dawdle(Duration::from_millis(1500)).await;
    }
    let mut response = match (path.as_str(), spec["size"].as_u64()) {
        _ if spec["behaviour"] == "breaks-webhook" => return Ok(Response::builder().status(500).body(whole(""))?),
        _ if is_refused_slowly => json!({"allowed": false, "status": {"code": 422, "message": "not yet"}}),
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
        _ => return Ok(Response::builder().status(404).body(whole(""))?),
    };
    response["uid"] = request["uid"].clone();
    review["response"] = response;
    let response = Response::builder().header("content-type", "application/json");
    if spec["behaviour"] != "gzips" {
        return Ok(response.body(whole(review.to_string()))?);
    }
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(review.to_string().as_bytes())?;
    Ok(response.header("content-encoding", "gzip").body(whole(gzip.finish()?))?)
}
