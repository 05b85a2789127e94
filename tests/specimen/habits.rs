//! `specimen MODE`: the Rust one of the controllers that `tests/controllers/README.md` describes.
//!
//! The mode says how it learns of ConfigMaps: `watches`, `watches-late`, `waits-for-its-cache`, `watches-default` or `polls`.
//! Only `keeps-unix`, which also watches, opens a Unix connection at the start.
//! `fills` also keeps a ConfigMap in every namespace.
//! With `METRICS_PORT` it serves the gauges of controller-runtime.

use std::collections::HashSet;
use std::sync::atomic::{AtomicU8, Ordering};
use std::time::{Duration, Instant};

use futures::{FutureExt, StreamExt, TryStreamExt};
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::{ConfigMap, Event, Secret};
use k8s_openapi::jiff::Timestamp;
use kube::api::ListParams;
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client, ResourceExt};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::time::{sleep, timeout};

use crate::Result;
use crate::outside::{self, map, named};

const SOURCES: &str = "role=source";

const PATIENCE: Duration = Duration::from_secs(2);

static ACTIVE_WORKERS: AtomicU8 = AtomicU8::new(0);

trait Stream: AsyncRead + AsyncWrite + Unpin {}
impl<T: AsyncRead + AsyncWrite + Unpin> Stream for T {}

async fn connect(network: &str) -> Result<Box<dyn Stream>> {
    Ok(match network {
        #[cfg(unix)]
        "unix" => Box::new(tokio::net::UnixStream::connect(std::env::var("UNIX")?).await?),
        _ => Box::new(tokio::net::TcpStream::connect(std::env::var("TCP")?).await?),
    })
}

async fn call(stream: &mut dyn Stream, milliseconds: u64) -> Result {
    stream.write_all(format!("{milliseconds:<99}\n").as_bytes()).await?;
    Ok(stream.read_u8().await.map(drop)?)
}

fn gauges() -> String {
    format!(
        "controller_runtime_active_workers{{controller=\"a\"}} {}\n\
         controller_runtime_max_concurrent_reconciles{{controller=\"a\"}} 1\n",
        ACTIVE_WORKERS.load(Ordering::Relaxed)
    )
}

pub async fn serve_metrics(port: u16, text: fn() -> String) -> Result {
    let listener = tokio::net::TcpListener::bind(("127.0.0.1", port)).await?;
    let metrics = hyper::service::service_fn(move |_| async move { http::Response::builder().body(text()) });
    loop {
        let stream = hyper_util::rt::TokioIo::new(listener.accept().await?.0);
        tokio::spawn(hyper::server::conn::http1::Builder::new().serve_connection(stream, metrics));
    }
}

struct Controller {
    client: Client,
    kept: [Box<dyn Stream>; 2],
    seen: HashSet<Option<String>>,
}

pub async fn run(mode: &str) -> Result {
    let network = if mode == "keeps-unix" { "unix" } else { "tcp" };
    let (client, kept) = (Client::try_default().await?, [connect("tcp").await?, connect(network).await?]);
    let mut controller = Controller { client: client.clone(), kept, seen: HashSet::new() };
    if let Ok(port) = std::env::var("METRICS_PORT") {
        tokio::spawn(serve_metrics(port.parse()?, gauges));
    }
    let mut sources = Api::<ConfigMap>::all(client.clone());
    if mode != "watches" {
        // It is ready as soon as it watches anything.
        let secrets = watcher(Api::<Secret>::all(client.clone()), Default::default());
        tokio::spawn(secrets.try_for_each(|_| async { Ok(()) }));
    }
    match mode {
        "watches-late" => sleep(Duration::from_millis(1500)).await,
        // As controller-runtime does, which polls until its caches are filled.
        "waits-for-its-cache" => {
            tokio::spawn(watcher(sources.clone(), Default::default()).try_for_each(|_| async { Ok(()) }));
            sleep(Duration::from_millis(300)).await;
        }
        "watches-default" => sources = Api::namespaced(client, "default"),
        "fills" => drop(tokio::spawn(outside::fill_namespaces(client))),
        "polls" => loop {
            for source in sources.list(&ListParams::default().labels(SOURCES)).await? {
                controller.react(source).await?;
            }
            sleep(Duration::from_millis(700)).await;
        },
        _ => {}
    }
    let sources = watcher(sources, watcher::Config::default().labels(SOURCES)).default_backoff().applied_objects();
    let mut sources = std::pin::pin!(sources);
    while let Some(source) = sources.next().await {
        let Ok(source) = source else { continue };
        ACTIVE_WORKERS.store(1, Ordering::Relaxed);
        controller.react(source).await?;
        ACTIVE_WORKERS.store(0, Ordering::Relaxed);
    }
    Ok(())
}

impl Controller {
    async fn react(&mut self, source: ConfigMap) -> Result {
        if !self.seen.insert(source.uid()) {
            return Ok(());
        }
        let (namespace, data) = (source.namespace().unwrap_or_default(), source.data.unwrap_or_default());
        let (habit, milliseconds) = (data["habit"].as_str(), data["ms"].parse()?);
        let maps = Api::<ConfigMap>::namespaced(self.client.clone(), &namespace);
        let (mut result, length) = (map("result"), Duration::from_millis(milliseconds));
        let mut sleeper = std::process::Command::new("sleep");
        sleeper.arg((milliseconds as f64 / 1000.0).to_string());
        match habit {
            "computes" => {
                let start = Instant::now();
                while start.elapsed() < length {}
            }
            "tcp" | "unix" => call(&mut connect(habit).await?, milliseconds).await?,
            "tcp-kept" => call(&mut self.kept[0], milliseconds).await?,
            "unix-kept" => call(&mut self.kept[1], milliseconds).await?,
            "tcp-twice" => {
                call(&mut self.kept[0], 100).await?;
                call(&mut self.kept[0], milliseconds).await?;
            }
            "child" => drop(sleeper.status()?),
            "warns" => {
                for turn in 0..=10 {
                    sleep(Duration::from_millis(40)).await;
                    let mut event = Event { metadata: named(&format!("e{turn}")), ..Event::default() };
                    event.involved_object.namespace = Some(namespace.clone());
                    event.type_ = Some(if turn < 10 { "Normal" } else { "Warning" }.to_owned());
                    Api::namespaced(self.client.clone(), &namespace).create(&Default::default(), &event).await?;
                }
                return Ok(());
            }
            "idles" => return call(&mut self.kept[0], 0).await,
            "leaves-child" => return Ok(sleeper.spawn().map(drop)?),
            "sends-only" => return Ok(self.kept[0].write_all(&[b' '; 100]).await?),
            "publishes" => outside::publish(&self.client).await?,
            "follows" if sleep(length).then(|()| outside::is_published(&self.client)).await? => {}
            "blips" => {
                maps.create(&Default::default(), &result).await?;
                return Ok(maps.delete("result", &Default::default()).await.map(drop)?);
            }
            "blips-and-changes-crd" => return outside::blip_and_change_crd(&self.client, &namespace).await,
            "follows" => return Ok(()),
            "finds-another" if sleep(length).then(|()| outside::has_neighbour(&self.client, &namespace)).await? => {}
            "finds-another" => return Ok(()),
            "knows-another" if self.seen.len() == 1 => return Ok(()),
            "publishes-later" => {
                let client = self.client.clone();
                tokio::spawn(sleep(length).then(async move |()| outside::publish(&client).await));
            }
            "finds-events" if outside::sees_other_events(&self.client, &namespace).await? => {}
            "finds-events" => return Ok(()),
            "watches-between-sleeps" => {
                sleep(length).await;
                let secrets = Api::<Secret>::namespaced(self.client.clone(), &namespace);
                let _watch = secrets.watch(&Default::default(), "0").await?;
                sleep(length).await;
            }
            "leads-between-sleeps" => {
                sleep(length).await;
                let lease = Lease { metadata: named("leader"), ..Lease::default() };
                Api::namespaced(self.client.clone(), &namespace).create(&Default::default(), &lease).await?;
                sleep(length).await;
            }
            "schedules" => {
                tokio::spawn(sleep(length).then(async move |()| maps.create(&Default::default(), &result).await));
                return Ok(());
            }
            "sleeps" => sleep(length).await,
            "blocks" => std::thread::sleep(length),
            "chain" => {
                for link in 1..=5 {
                    sleep(length).await;
                    maps.create(&Default::default(), &map(&format!("link-{link}"))).await?;
                }
            }
            "blinks" => {
                sleep(length).await;
                maps.create(&Default::default(), &result).await?;
                sleep(Duration::from_millis(10)).await;
                return Ok(maps.delete("result", &Default::default()).await.map(drop)?);
            }
            "stamps" => {
                let (now, created) = (Timestamp::now(), source.metadata.creation_timestamp.ok_or("it has no age")?.0);
                result.annotations_mut().insert("at".to_owned(), now.to_string());
                result.data =
                    Some([("hoursAhead".to_owned(), now.duration_since(created).as_hours().to_string())].into());
            }
            "calls-in-time" if timeout(PATIENCE, call(&mut self.kept[0], milliseconds)).await.is_ok() => return Ok(()),
            "renews" if renews_in_time(Api::namespaced(self.client.clone(), &namespace), length).await => return Ok(()),
            _ => {}
        }
        Ok(maps.create(&Default::default(), &result).await.map(drop)?)
    }
}

/// Requests about Leases are no work, and so do not hold up settling.
async fn renews_in_time(leases: Api<Lease>, every: Duration) -> bool {
    for _ in 0..5 {
        sleep(every).await;
        if timeout(PATIENCE, leases.get_opt("leader")).await.is_err() {
            return false;
        }
    }
    true
}
