//! Tells when files are worth scanning again. Only the scan decides what has changed.

mod watch_list;

use std::sync::Arc;
use std::time::Duration;

use notify::{Config, ErrorKind, Event, EventKindMask, PathOp, RecommendedWatcher, Watcher};
use tokio::sync::Notify;
use tokio::time::timeout;

pub(super) use self::watch_list::WatchList;
use crate::report::warn;

/// Editors and git write in several steps, with less than this between them.
const QUIET: Duration = Duration::from_millis(50);
/// The longest wait for quiet, and the time between scans where nothing can be watched.
const POLL: Duration = Duration::from_millis(200);
/// Network and virtual machine mounts accept a watch, and then report nothing.
const BACKSTOP: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Notifier {
    list: Arc<WatchList>,
    watcher: Option<RecommendedWatcher>,
    has_failed: bool,
    events: Arc<Notify>,
}

impl Notifier {
    /// Resolves when something may have changed.
    pub(super) async fn event(&self) {
        let _due_anyway = timeout(if self.has_failed { POLL } else { BACKSTOP }, self.events.notified()).await;
    }

    /// Waits for a pause in the events, so that a scan does not read a file that is half written.
    pub(super) async fn quiet(&self) {
        let pause = async { while timeout(QUIET, self.events.notified()).await.is_ok() {} };
        let _never_quiet = timeout(POLL, pause).await;
    }

    /// Runs `scan`, which lists what to watch. Any later change to that leads to an event.
    pub(super) fn around_scan(&mut self, scan: impl FnOnce() -> WatchList) {
        self.renew();
        let list = scan();
        if list != *self.list {
            // What is new has no watch yet, so another scan is due.
            self.list = Arc::new(list);
            self.events.notify_one();
        }
    }

    /// Starts every watch again, as a folder that was replaced has lost its own.
    fn renew(&mut self) {
        self.watcher = None;
        if self.has_failed {
            return;
        }
        match self.start() {
            Ok(watcher) => self.watcher = Some(watcher),
            Err(error) => {
                warn(format!("note: polling for changes, as files cannot be watched: {error}"));
                self.has_failed = true;
            }
        }
    }

    fn start(&self) -> notify::Result<RecommendedWatcher> {
        let (list, events) = (Arc::clone(&self.list), Arc::clone(&self.events));
        let handler = move |event: notify::Result<Event>| match event {
            Ok(event) if !event.need_rescan() && !event.paths.iter().any(|path| list.covers(path)) => {}
            _ => events.notify_one(),
        };
        // Reads are left out, or each scan would set off the next.
        let mut watcher = RecommendedWatcher::new(handler, Config::default().with_event_kinds(EventKindMask::CORE))?;
        // A recursive watch would take in the ignored folders, which hold most of a project's files.
        let mut watches: Vec<_> = self.list.folders().into_iter().map(PathOp::watch_non_recursive).collect();
        while let Err(error) = watcher.update_paths(watches) {
            let is_gone_or_unreadable = matches!(error.source.kind, ErrorKind::PathNotFound | ErrorKind::Io(_));
            if !is_gone_or_unreadable || error.origin.is_none() {
                return Err(error.source);
            }
            watches = error.remaining;
        }
        Ok(watcher)
    }
}

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests;
