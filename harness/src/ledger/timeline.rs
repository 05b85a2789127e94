//! The controller's requests for one scenario, in order.

use std::time::{Duration, Instant};

use super::Request;
use super::event::{Answer, Consumer, Event, Finding};

/// How far back to look for the write that stored a revision.
const RECENT: usize = 50;

/// One request of the controller, and what came of it.
#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub(crate) at: Duration,
    /// The step that was running, from 1.
    pub(crate) step: usize,
    pub(crate) request: Request,
    pub(crate) status: u16,
    pub(crate) fault: Option<&'static str>,
    /// The version that a write stored, unless it changed nothing.
    pub(super) revision: Option<u64>,
    /// What a call into a Pod ran.
    pub(crate) command: Option<String>,
    /// Filled in when the timeline is read.
    pub(crate) changed: Vec<String>,
}

pub(super) struct Timeline {
    began: Instant,
    pub(super) step: usize,
    pub(super) entries: Vec<Entry>,
    /// The writes since this was last reset.
    pub(super) writes: usize,
    last_cause: usize,
    last_progress: usize,
}

impl Timeline {
    pub(super) fn new(began: Instant) -> Self {
        Self { began, step: 0, entries: Vec::new(), writes: 0, last_cause: 0, last_progress: 0 }
    }

    pub(super) fn since_cause(&self) -> &[Entry] {
        &self.entries[self.last_cause..]
    }

    pub(super) fn since_progress(&self) -> impl DoubleEndedIterator<Item = &Request> {
        self.entries[self.last_progress..].iter().map(|entry| &entry.request)
    }
}

impl Consumer for Timeline {
    fn consume(&mut self, now: Instant, event: &Event<'_>) -> Option<Finding> {
        match event {
            Event::Caused => (self.last_cause, self.last_progress) = (self.entries.len(), self.entries.len()),
            Event::Progressed => self.last_progress = self.entries.len(),
            &Event::Answered(&Answer { request, status, body, revision, fault, is_work, .. })
                if is_work || fault.is_some() =>
            {
                let mut recent = self.entries.iter().rev().take(RECENT);
                let revision = revision.filter(|_| recent.all(|entry| entry.revision != revision));
                let (at, step) = (now - self.began, self.step);
                self.entries.push(Entry {
                    at,
                    step,
                    request: request.clone(),
                    status,
                    fault,
                    revision,
                    command: body["command"].as_str().filter(|_| request.is_call()).map(str::to_owned),
                    changed: Vec::new(),
                });
                self.writes += usize::from(is_work && request.is_write());
            }
            _ => {}
        }
        None
    }
}
