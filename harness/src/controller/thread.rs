//! Runs an in-process controller on a thread and a runtime of its own, so that all of it can be ended at once.

use std::any::Any;
use std::collections::BTreeMap;
use std::error::Error;
use std::net::{Ipv4Addr, TcpListener};
use std::panic::AssertUnwindSafe;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use std::{fs, future};

use futures::FutureExt;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use kube::Client;
use tokio::sync::{Notify, watch};
use towtank_clock::{Offset, ThreadClock};

use super::{ControllerError, Ending};
use crate::cluster::{KeyPair, load_config};
use crate::ledger::{TapWork, VirtualClock};
use crate::tap::serve::{self, Answer, Cut, Server, json_response, refusal};
use crate::target::{Admit, InProcess, LaunchValues};

/// Code that never awaits cannot be stopped. It is left behind after this long.
const STOP_PATIENCE: Duration = Duration::from_secs(10);

/// Dropping it stops the controller.
pub(super) struct Thread {
    name: String,
    stop: watch::Sender<()>,
    ending: watch::Receiver<Option<Ending>>,
    log: Log,
    clock: Option<ThreadClock>,
    /// Makes its runtime look at the time again.
    wake: Arc<Notify>,
}

/// What the harness saw of it. What it prints goes where the test's output goes.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    fn add(&self, text: &str) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).extend(text.lines().map(str::to_owned));
    }
}

impl Thread {
    /// It has a virtual clock if `ahead` is set.
    pub(super) fn spawn(
        code: &InProcess,
        values: &LaunchValues,
        ahead: Option<Duration>,
    ) -> Result<Self, ControllerError> {
        static STARTED: AtomicUsize = AtomicUsize::new(0);
        // The name is how its threads are told from the tests'. Linux keeps 15 bytes of it.
        let name = format!("operator-{}", STARTED.fetch_add(1, Ordering::Relaxed) % 1_000_000);
        let ((stop, mut stopped), (report, ending)) = (watch::channel(()), watch::channel(None));
        let clock = ahead.map(|ahead| ThreadClock::new(Offset::both(ahead))).transpose();
        let (clock, wake) = (clock.map_err(|error| ControllerError::NoClock(error.into()))?, Arc::new(Notify::new()));
        let thread = Self { name: name.clone(), stop, ending, log: Log::default(), clock, wake: Arc::clone(&wake) };
        let (code, values, log) = (code.clone(), values.clone(), thread.log.clone());
        std::thread::Builder::new()
            .name(name.clone())
            .spawn(move || {
                let enter_clock = move || clock.into_iter().for_each(ThreadClock::enter);
                enter_clock();
                // One thread for all of its tasks, but of the kind that allows `block_in_place`.
                let runtime = tokio::runtime::Builder::new_multi_thread()
                    .worker_threads(1)
                    .thread_name(name)
                    .on_thread_start(enter_clock)
                    .enable_all()
                    .build();
                let life = async {
                    tokio::spawn(async move {
                        loop {
                            wake.notified().await;
                        }
                    });
                    tokio::select! {
                        biased;
                        _ = stopped.changed() => (Ending::Killed, String::new()),
                        outcome = AssertUnwindSafe(live(code, &values, &log)).catch_unwind() => match outcome {
                            Ok(Ok(value)) => (Ending::Returned, format!("returned {value}")),
                            Ok(Err(error)) => (Ending::NotStarted, error.to_string()),
                            Err(panic) => (Ending::Panicked, panic_text(&*panic)),
                        },
                    }
                };
                let (ending, last_words) = match runtime {
                    Ok(runtime) => {
                        let ended = runtime.block_on(life);
                        // Its tasks must be gone, and its port free, before the next one starts.
                        runtime.shutdown_timeout(STOP_PATIENCE / 2);
                        ended
                    }
                    Err(error) => (Ending::NotStarted, error.to_string()),
                };
                log.add(&last_words);
                report.send_replace(Some(ending));
            })
            .map_err(ControllerError::launch)?;
        Ok(thread)
    }

    pub(super) fn clock(&self) -> Option<VirtualClock> {
        self.clock.map(|clock| VirtualClock::OfThreads(clock, Arc::clone(&self.wake)))
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn ended(&self) -> impl Future<Output = Ending> + Send + use<> {
        let mut ending = self.ending.clone();
        async move { ending.wait_for(Option::is_some).await.ok().and_then(|ending| *ending).unwrap_or(Ending::Panicked) }
    }

    pub(super) async fn kill(&self) {
        self.stop.send_replace(());
        let _left_behind = tokio::time::timeout(STOP_PATIENCE, self.ended()).await;
    }

    pub(super) fn log_tail(&self, lines: usize) -> String {
        let log = self.log.0.lock().unwrap_or_else(PoisonError::into_inner);
        log[log.len().saturating_sub(lines)..].join("\n")
    }
}

async fn live(code: InProcess, values: &LaunchValues, log: &Log) -> Result<String, Box<dyn Error>> {
    let mut config = load_config(&values.kubeconfig).await?;
    // As in the client that the operator's own `main` would make.
    config.default_retry = true;
    let client = Client::try_from(config)?;
    let _server =
        serve_webhooks(Webhooks { handlers: code.handlers, client: client.clone(), log: log.clone() }, values)?;
    Ok(match code.controller {
        Some(run) => run(client).await,
        None => future::pending().await,
    })
}

struct Webhooks {
    handlers: BTreeMap<String, Admit>,
    client: Client,
    log: Log,
}

fn serve_webhooks(webhooks: Webhooks, values: &LaunchValues) -> Result<Server, Box<dyn Error>> {
    let read = |name| fs::read_to_string(values.cert_dir.join(name));
    let tls = KeyPair { cert_pem: read("tls.crt")?, key_pem: read("tls.key")? }.server_config()?;
    let (listener, webhooks) = (TcpListener::bind((Ipv4Addr::LOCALHOST, values.webhook_port))?, Arc::new(webhooks));
    Ok(serve::start(listener, Some(tls), TapWork::default(), move |request| Arc::clone(&webhooks).handle(request))?)
}

impl Webhooks {
    async fn handle(self: Arc<Self>, request: http::Request<Incoming>) -> Answer {
        let (head, body) = request.into_parts();
        let path = head.uri.path();
        let Some(handler) = self.handlers.get(path) else { return Ok(refusal(404, "no handler has this path")) };
        let Ok(review) = serde_json::from_slice(&body.collect().await.map_err(|_| Cut)?.to_bytes()) else {
            return Ok(refusal(400, "this is not a review"));
        };
        let why = match AssertUnwindSafe(async { handler(review, self.client.clone()).await }).catch_unwind().await {
            Ok(Ok(answer)) => return Ok(json_response(200, &answer)),
            Ok(Err(why)) => format!("could not read the request: {why}"),
            Err(panic) => panic_text(&*panic),
        };
        self.log.add(&format!("the handler at {path} {why}"));
        Ok(refusal(500, &why))
    }
}

fn panic_text(panic: &(dyn Any + Send)) -> String {
    let text = panic.downcast_ref::<&str>().copied().or(panic.downcast_ref::<String>().map(String::as_str));
    text.map_or_else(|| "panicked".to_owned(), |text| format!("panicked: {text}"))
}
