//! Reads a controller's Prometheus endpoint, and controller-runtime's work queues from it.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use crate::api::{Api, ApiError, Call};
use crate::settle::Reason;
use crate::settle::timing::DOUBT;

const DEPTH: &str = "workqueue_depth";
const ACTIVE_WORKERS: &str = "controller_runtime_active_workers";
const MOST_WORKERS: &str = "controller_runtime_max_concurrent_reconciles";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
struct Queue {
    depth: u64,
    active: u64,
    workers: u64,
    /// Its active workers are reported, and not only its depth.
    shows_workers: bool,
}

/// The queues, by the name of their controller.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Load(BTreeMap<String, Queue>);

impl Load {
    fn parse(text: &str) -> Self {
        let mut queues = BTreeMap::<String, Queue>::new();
        for metric in [DEPTH, ACTIVE_WORKERS, MOST_WORKERS] {
            for Series { labels, value } in series_of(text, metric).flatten() {
                let Some(name) = labels.get("controller").or(labels.get("name")).filter(|_| value >= 0.0) else {
                    continue;
                };
                let queue = queues.entry(name.clone()).or_default();
                queue.shows_workers |= metric == ACTIVE_WORKERS;
                *match metric {
                    DEPTH => &mut queue.depth,
                    ACTIVE_WORKERS => &mut queue.active,
                    _ => &mut queue.workers,
                } += value as u64;
            }
        }
        Self(queues)
    }

    /// Whether more scenarios would only wait in a queue.
    pub(crate) fn is_backlogged(&self) -> bool {
        self.0.values().any(|queue| queue.workers > 0 && queue.depth > 8 + 2 * queue.workers)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Series {
    pub(crate) labels: BTreeMap<String, String>,
    pub(crate) value: f64,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ScrapeError {
    #[error("`ports.metrics` does not serve /metrics over plain HTTP: {0}")]
    Unreachable(#[from] ApiError),
    #[error("`ports.metrics` does not answer with Prometheus' text in time")]
    NoText,
    #[error("this line of its metrics cannot be read: {0}")]
    Line(String),
}

/// Only the lines of this metric are parsed, as settling asks often.
pub(crate) fn series_of<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = Result<Series, ScrapeError>> {
    let is_own = move |line: &&str| line.strip_prefix(name).is_some_and(|rest| rest.starts_with(['{', ' ', '\t']));
    text.lines().filter(is_own).map(|line| {
        // The format allows a comma after the labels, any blanks and a timestamp, and the parser does not.
        let (head, rest) = line.split_at(line.rfind('}').map_or(name.len(), |end| end + 1));
        let ended = format!("{} {}\n", head.replace("\",}", "\"}"), rest.split_whitespace().next().unwrap_or_default());
        let family = nom_openmetrics::parser::family(&ended).ok();
        let sample =
            family.and_then(|(_, mut family)| family.samples.pop()).ok_or_else(|| ScrapeError::Line(line.into()))?;
        let labels = sample.labels().iter().map(|label| (label.name.to_owned(), label.value.clone())).collect();
        Ok(Series { labels, value: sample.number() })
    })
}

/// Tells work in the queues from a depth that stays although nothing is there, as the gauge of some versions does.
#[derive(Default)]
struct Judge {
    /// For each queue: its depth while no worker is active, and since when it has been so.
    unattended: BTreeMap<String, (u64, Instant)>,
    shows_workers: bool,
}

impl Judge {
    /// `retries` workers are busy with a write that keeps being refused.
    fn work(&mut self, now: Instant, load: &Load, retries: u64) -> Option<Reason> {
        let are_retries = load.0.values().map(|queue| queue.active).sum::<u64>() <= retries;
        self.shows_workers = load.0.values().any(|queue| queue.shows_workers);
        let mut work = None;
        for (name, queue) in &load.0 {
            let unattended = self.unattended.entry(name.clone()).or_insert((queue.depth, now));
            if queue.active == 0 && unattended.0 != queue.depth {
                *unattended = (queue.depth, now);
            }
            let is_waiting = queue.depth > 0 && (queue.depth != unattended.0 || now - unattended.1 <= DOUBT);
            if is_waiting || (queue.active > 0 && !are_retries) {
                work.get_or_insert(Reason::Queue { name: name.clone(), depth: queue.depth, workers: queue.active });
            }
        }
        work
    }
}

pub(crate) struct Metrics {
    client: Api,
    /// Set once the endpoint has shown a queue.
    judge: Mutex<Option<Judge>>,
}

impl Metrics {
    pub(crate) fn new(client: Api) -> Self {
        Self { client, judge: Mutex::default() }
    }

    fn judge(&self) -> std::sync::MutexGuard<'_, Option<Judge>> {
        self.judge.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The next process may have no metrics.
    pub(crate) fn forget(&self) {
        *self.judge() = None;
    }

    pub(crate) fn shows_workers(&self) -> bool {
        self.judge().as_ref().is_some_and(|judge| judge.shows_workers)
    }

    pub(crate) async fn scrape(&self) -> Result<String, ScrapeError> {
        let answer = tokio::time::timeout(DOUBT, self.client.call(Call::get("/metrics"))).await;
        answer.map_err(|_| ScrapeError::NoText)??.as_str().map(str::to_owned).ok_or(ScrapeError::NoText)
    }

    pub(crate) async fn load(&self) -> Option<Load> {
        let text = self.scrape().await.inspect_err(|error| tracing::debug!(%error, "the metrics cannot be read"));
        Some(Load::parse(&text.ok()?))
    }

    pub(crate) async fn work(&self, retries: usize) -> Option<Reason> {
        let (load, mut judge) = (self.load().await, self.judge());
        match load {
            None => judge.is_some().then_some(Reason::MetricsUnanswered),
            Some(load) if load.0.is_empty() => None,
            Some(load) => judge.get_or_insert_default().work(Instant::now(), &load, retries as u64),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn load(depth: i64, active: u64) -> Load {
        Load::parse(&format!(
            "# TYPE workqueue_depth gauge\n\
             controller_runtime_active_workers{{controller=\"a\"}} {active}\n\
             controller_runtime_max_concurrent_reconciles{{controller=\"a\"}} 3\n\
             workqueue_depth{{controller=\"a\",name=\"a\",priority=\"-100\"}} 0\n\
             workqueue_depth{{controller=\"a\",name=\"a\",priority=\"0\"}} {depth}\n\
             workqueue_depth{{name=\"other\"}} 0\n"
        ))
    }

    /// Each reading is its second, the depth and the active workers.
    #[rstest::rstest]
    #[case::idle(&[(0, 0, 0)], 0, false)]
    #[case::a_gauge_below_zero(&[(0, -1, 0)], 0, false)]
    #[case::a_worker(&[(0, 0, 1), (60, 0, 1)], 0, true)]
    #[case::a_worker_that_only_retries(&[(0, 0, 1)], 1, false)]
    #[case::and_work_behind_it(&[(0, 0, 0), (60, 1, 1)], 1, true)]
    #[case::workers_that_have_not_started(&[(0, 2, 0), (1, 2, 0)], 0, true)]
    #[case::a_gauge_that_has_drifted(&[(0, 2, 0), (4, 2, 0)], 0, false)]
    #[case::and_then_more(&[(0, 2, 0), (4, 2, 0), (9, 3, 0)], 0, true)]
    fn what_is_work(#[case] readings: &[(u64, i64, u64)], #[case] retries: u64, #[case] is_work: bool) {
        let (start, mut judge, mut work) = (Instant::now(), Judge::default(), None);
        for (second, depth, active) in readings {
            work = judge.work(start + Duration::from_secs(*second), &load(*depth, *active), retries);
        }
        assert_eq!(work.is_some(), is_work);
    }

    #[rstest::rstest]
    fn one_series_is_enough(
        #[values("controller_runtime_active_workers{controller", "workqueue_depth{name")] series: &str,
    ) {
        let load = Load::parse(&format!("{series}=\"a\"}} 1"));
        assert!(Judge::default().work(Instant::now(), &load, 0).is_some());
    }

    #[rstest::rstest]
    #[case("a 1", &[], 1.0)]
    #[case("ab 2\n# a 3\na{x=\"1\"} 1.5e3", &["1"], 1500.0)]
    #[case("a{x=\"b,c} \\\"d\",y=\"\"} -2", &["b,c} \"d", ""], -2.0)]
    #[case("a{x=\"1\",} 2.0", &["1"], 2.0)]
    fn a_series(#[case] text: &str, #[case] labels: &[&str], #[case] value: f64) {
        let all: Vec<_> = series_of(text, "a").map(Result::unwrap).collect();
        assert_eq!(
            (all.len(), Vec::from_iter(all[0].labels.values().map(String::as_str)), all[0].value),
            (1, labels.to_vec(), value)
        );
    }

    #[test]
    fn a_backlog_is_measured_against_the_workers() {
        assert_eq!([14, 15].map(|depth| load(depth, 3).is_backlogged()), [false, true]);
    }
}
