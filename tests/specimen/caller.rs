//! `specimen calls`: makes the calls that each ConfigMap with the label `role: source` lists under `calls`.
//!
//! They are separated by `;`: `POST /path body` goes to `$CLOUD`, `exec POD COMMAND` and `log POD` to a Pod, and `say TEXT`
//! to its log. The answers go into the ConfigMap `result`. After a failure, the ConfigMap `trouble` has that until a
//! retry succeeds; the back-off doubles. With `METRICS_PORT` it counts its attempts.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures::StreamExt;
use hyper_util::rt::TokioIo;
use k8s_openapi::api::core::v1::{ConfigMap, Pod};
use kube::api::{Patch, PatchParams};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client, ResourceExt};
use serde_json::json;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::Role;

use crate::Result;

static ATTEMPTS: [AtomicUsize; 2] = [AtomicUsize::new(0), AtomicUsize::new(0)];

pub async fn run() -> Result {
    let (client, mut seen) = (Client::try_default().await?, HashSet::new());
    println!("{}", json!({"msg": "started"}));
    if let Ok(port) = std::env::var("METRICS_PORT") {
        tokio::spawn(crate::habits::serve_metrics(port.parse()?, || {
            let [failed, succeeded] = ATTEMPTS.each_ref().map(|count| count.load(Ordering::Relaxed));
            format!("attempts_total{{result=\"failure\"}} {failed}\nattempts_total{{result=\"success\"}} {succeeded}\n")
        }));
    }
    let sources = watcher(Api::<ConfigMap>::all(client.clone()), watcher::Config::default().labels("role=source"));
    let mut sources = sources.default_backoff().applied_objects().boxed();
    while let Some(source) = sources.next().await {
        if let Some(source) = source.ok().filter(|source| seen.insert(source.uid())) {
            tokio::spawn(serve(client.clone(), source));
        }
    }
    Ok(())
}

async fn serve(client: Client, source: ConfigMap) -> Result {
    let (namespace, mut pause) = (source.namespace().unwrap_or_default(), Duration::from_millis(20));
    let (maps, calls) =
        (Api::<ConfigMap>::namespaced(client.clone(), &namespace), source.data.clone().unwrap_or_default());
    let store = async |name: &str, text: String| {
        let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"text": text}});
        maps.patch(name, &PatchParams::apply("specimen"), &Patch::Apply(map)).await
    };
    let mut has_failed = false;
    while maps.get_opt(&source.name_any()).await?.is_some() {
        let attempt = async {
            let mut answers = Vec::new();
            for line in calls["calls"].split(';') {
                answers.push(call(&client, &namespace, line.trim()).await?);
            }
            Result::<_>::Ok(store("result", answers.join(" ").trim().to_owned()).await?)
        };
        let outcome = attempt.await;
        ATTEMPTS[usize::from(outcome.is_ok())].fetch_add(1, Ordering::Relaxed);
        match outcome {
            Ok(_) if has_failed => return Ok(maps.delete("trouble", &Default::default()).await.map(drop)?),
            Ok(_) => break,
            Err(error) => {
                println!("{}", json!({"level": "error", "namespace": namespace, "msg": error.to_string()}));
                has_failed = store("trouble", error.to_string()).await.is_ok();
            }
        }
        pause *= 2;
        tokio::time::sleep(pause).await;
    }
    Ok(())
}

async fn call(client: &Client, namespace: &str, line: &str) -> Result<String> {
    let mut words = line.splitn(3, ' ');
    match [(); 3].map(|()| words.next().unwrap_or_default()) {
        ["say", first, rest] => {
            println!("{first} {rest}");
            Ok(String::new())
        }
        ["log", pod, _] => Ok(Api::<Pod>::namespaced(client.clone(), namespace).logs(pod, &Default::default()).await?),
        ["exec", pod, command] => exec(client, &format!("/api/v1/namespaces/{namespace}/pods/{pod}"), command).await,
        [method, path, body] => {
            let mut config = kube::Config::new(std::env::var("CLOUD")?.parse()?);
            (config.root_cert_file, config.default_retry) = (std::env::var_os("CLOUD_CA").map(Into::into), false);
            let request = http::Request::builder().method(method).uri(path).header("x-key", "k");
            let response = Client::try_from(config)?.send(request.body(body.as_bytes().to_vec().into())?).await?;
            let (status, body) = (response.status(), response.into_body().collect_bytes().await?);
            if status.is_server_error() { Err(status.to_string().into()) } else { Ok(String::from_utf8(body.into())?) }
        }
    }
}

async fn exec(client: &Client, pod: &str, command: &str) -> Result<String> {
    let request = http::Request::get(format!("{pod}/exec?stdout=1&command={}", command.replace(' ', "&command=")))
        .header("connection", "Upgrade")
        .header("upgrade", "websocket")
        .header("sec-websocket-version", "13")
        .header("sec-websocket-key", "c3BlY2ltZW4ga2V5IDEyMw==")
        .header("sec-websocket-protocol", "v4.channel.k8s.io");
    let response = client.send(request.body(Vec::new().into())?).await?;
    if !response.status().is_informational() {
        return Err(response.status().to_string().into());
    }
    let socket = TokioIo::new(hyper::upgrade::on(response).await?);
    let (mut socket, mut stdout) = (WebSocketStream::from_raw_socket(socket, Role::Client, None).await, String::new());
    loop {
        match &socket.next().await.ok_or("it has no status")??.into_data()[..] {
            [1, text @ ..] => stdout += std::str::from_utf8(text)?,
            [3, status @ ..] => {
                let status: serde_json::Value = serde_json::from_slice(status)?;
                return status["message"].as_str().map_or(Ok(stdout), |message| Err(message.into()));
            }
            _ => {}
        }
    }
}
