//! `specimen send FILE REQUEST`: makes one raw request as the controller whose kubeconfig is named in `FILE`, and prints
//! the status, the content type and the answer.

use std::collections::BTreeMap;

use futures::StreamExt;
use http_body_util::BodyExt;
use hyper_util::rt::TokioIo;
use kube::config::Kubeconfig;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::Role;

use crate::Result;

/// `request` has `line`, and may have `headers`, `body` (JSON, or a list of bytes) and `tokenOf` (an account to act as).
/// `NS` in it stands for the scenario's namespace.
pub async fn send(file: &str, request: &str) -> Result {
    let namespace = std::env::var("NAMESPACE")?;
    let request: Value = serde_json::from_str(&request.replace("NS", &namespace))?;
    let kubeconfig = Kubeconfig::read_from(std::fs::read_to_string(file)?)?;
    let mut config = kube::Config::from_custom_kubeconfig(kubeconfig, &Default::default()).await?;
    config.default_retry = false;
    if let Some(account) = request["tokenOf"].as_str() {
        let ask = http::Request::post(format!("/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token"));
        let admin = kube::Client::try_default().await?;
        let answer: Value = admin.request(ask.body(json!({"spec": {}}).to_string().into_bytes())?).await?;
        config.auth_info.token = answer["status"]["token"].as_str().map(|token| token.to_owned().into());
    }
    let line = request["line"].as_str().and_then(|line| line.split_once(' ')).ok_or("no `line`")?;
    let mut head = http::Request::builder().method(line.0).uri(line.1);
    for (name, value) in
        serde_json::from_value::<Option<BTreeMap<String, String>>>(request["headers"].clone())?.unwrap_or_default()
    {
        head = head.header(name, value);
    }
    let body = match &request["body"] {
        Value::Null => Vec::new(),
        bytes @ Value::Array(items) if items[0].is_number() => serde_json::from_value(bytes.clone())?,
        json => json.to_string().into_bytes(),
    };
    let mut response = kube::Client::try_from(config)?.send(head.body(body.into())?).await?;
    let header =
        |name| response.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default().to_owned();
    let (status, content_type, upgrade) = (response.status().as_u16(), header("content-type"), header("upgrade"));
    let answer = match upgrade.as_str() {
        // The first piece is all that a stream has to show.
        "" => response.into_body().frame().await.ok_or("no answer")??.into_data().unwrap_or_default().to_vec(),
        "websocket" => {
            let stream = TokioIo::new(hyper::upgrade::on(&mut response).await?);
            let mut socket = WebSocketStream::from_raw_socket(stream, Role::Client, None).await;
            socket.next().await.ok_or("no message")??.into_data().to_vec()
        }
        _ => {
            let (mut stream, mut echo) = (TokioIo::new(hyper::upgrade::on(&mut response).await?), [0; 4]);
            stream.write_all(b"ping").await?;
            stream.flush().await?;
            stream.read_exact(&mut echo).await?;
            echo.to_vec()
        }
    };
    println!("{status} {content_type} {}", answer.escape_ascii());
    Ok(())
}
