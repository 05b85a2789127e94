//! Faults that a scenario has armed, which request each one strikes, and the retries that are then waited for.

use std::time::{Duration, Instant};

use serde_json::Value;

use super::Request;
use super::event::{Consumer, Event, Finding};
use crate::api::Key;
use crate::scenario::{Aim, Calls, Fault, Respond};
use crate::settle::timing::{LONGEST_RETRY_WAIT, RETRY_WAIT};

/// A `fault` step. Its kind is `*` or a resource's id.
#[derive(Debug, Clone)]
pub(crate) struct ArmedFault {
    pub(crate) fault: Fault,
    pub(crate) step: usize,
    pub(crate) name: Option<String>,
}

struct Armed {
    spec: ArmedFault,
    matched: usize,
    fired: usize,
    first_fired: Option<Instant>,
    /// The kinds whose watch events it holds back, and whether one has come.
    lagging: Vec<String>,
    withholding: bool,
    rewind: Rewind,
}

/// How far a `stale` fault has come.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Rewind {
    #[default]
    AwaitsWrite,
    /// The revision of the latest write of the step that follows it.
    Writing(u64),
    AwaitsRestart(u64),
    Due(u64),
}

/// What becomes of a watch event that is kept from the controller.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Hold {
    Delay,
    /// The watch is then ended with 410.
    Drop,
}

/// What the controller has sent.
#[derive(Clone, Copy)]
enum Sent<'a> {
    Request(&'a Request),
    Call(&'a Value),
}

fn is_about(aim: &Aim, verb: &str, key: &Key) -> bool {
    let Aim::Requests(aim) = aim else { return false };
    let named = |name: &String| if aim.generated { key.name.starts_with(name) } else { key.name == *name };
    aim.verb == verb && (aim.kind == "*" || aim.kind == key.resource) && aim.name.as_ref().is_none_or(named)
}

fn covers(aim: &Aim, sent: Sent) -> bool {
    match (aim, sent) {
        (Aim::Requests(requests), Sent::Request(request)) => {
            let subresource = request.subresource.as_deref().unwrap_or("none");
            is_about(aim, request.verb, &request.key)
                && !request.dry_run
                && requests.subresource.as_ref().is_none_or(|wanted| wanted == subresource)
        }
        (Aim::Calls(calls), Sent::Call(call)) => calls.include(call),
        _ => false,
    }
}

impl Armed {
    fn is_live(&self) -> bool {
        self.spec.fault.times.is_none_or(|times| self.fired < times)
    }

    fn stands(&self) -> bool {
        self.spec.fault.times.is_none()
    }

    fn is_short(&self) -> bool {
        self.fired < self.spec.fault.times.unwrap_or(1)
    }
}

/// A request that has been failing, and would now succeed.
struct Awaited {
    aim: Aim,
    /// By the controller's clock, and by the real one.
    until: (Instant, Instant),
}

#[derive(Default)]
pub(super) struct Faults {
    armed: Vec<Armed>,
    /// After a fault, until when the controller's next write is waited for.
    retry_due: Option<Instant>,
    awaited: Vec<Awaited>,
    /// How far a virtual clock has been moved.
    skipped: Duration,
    /// The controller has met something that it may answer after a timer.
    has_surprised: bool,
}

impl Consumer for Faults {
    fn consume(&mut self, _: Instant, event: &Event<'_>) -> Option<Finding> {
        match event {
            Event::Requested { request, is_work: true } if request.is_write() || request.is_call() => {
                self.retry_due = None
            }
            Event::Skipped(time) => self.skipped += *time,
            _ => {}
        }
        None
    }
}

impl Faults {
    /// The time by the controller's clock.
    pub(super) fn time(&self, now: Instant) -> Instant {
        now + self.skipped
    }

    pub(super) fn arm(&mut self, spec: ArmedFault) {
        self.armed.push(Armed {
            spec,
            matched: 0,
            fired: 0,
            first_fired: None,
            lagging: Vec::new(),
            withholding: false,
            rewind: Rewind::default(),
        });
    }

    pub(super) fn are_armed(&self) -> bool {
        !self.armed.is_empty()
    }

    /// The first fault, of this name or of any, that has not fired as often as it should, and how often it has.
    pub(super) fn unfired(&self, name: Option<&str>) -> Option<(ArmedFault, usize)> {
        let mut named = self.armed.iter().filter(|armed| name.is_none() || armed.spec.name.as_deref() == name);
        named.find(|armed| armed.is_short()).map(|armed| (armed.spec.clone(), armed.fired))
    }

    /// Ends the standing faults of this name.
    pub(super) fn clear(&mut self, now: Instant, name: &str) {
        let stands = |armed: &mut Armed| armed.stands() && armed.spec.name.as_deref() == Some(name);
        for mut armed in self.armed.extract_if(.., stands).collect::<Vec<_>>() {
            if armed.withholding {
                // It ends as any other, once the controller is quiet.
                (armed.spec.fault.times, armed.fired) = (Some(1), 0);
                self.armed.push(armed);
            } else {
                self.await_retry(now, armed.spec.fault.aim, armed.first_fired);
            }
        }
    }

    pub(super) fn await_call(&mut self, now: Instant, calls: Calls, failing_since: Option<Instant>) {
        self.await_retry(now, Aim::Calls(calls), failing_since);
    }

    /// A back-off that doubles is never longer than the failure has lasted.
    fn await_retry(&mut self, now: Instant, aim: Aim, failing_since: Option<Instant>) {
        let wait = failing_since.map_or(Duration::ZERO, |since| self.time(now) - since) + RETRY_WAIT;
        self.awaited.push(Awaited { aim, until: (self.time(now) + wait, now + wait.min(LONGEST_RETRY_WAIT)) });
        self.has_surprised = true;
    }

    /// A standing fault holds nothing up.
    pub(super) fn is_withholding(&self) -> bool {
        self.armed.iter().any(|armed| armed.withholding && !armed.stands())
    }

    /// Also before the first event has come.
    pub(super) fn may_withhold(&self) -> bool {
        self.armed.iter().any(|armed| armed.spec.fault.respond.is_of_cache() && armed.is_live())
    }

    pub(super) fn awaits_retry(&self, now: Instant) -> bool {
        self.retry_due.is_some_and(|due| due > self.time(now)) || self.awaits_recovery(now)
    }

    pub(super) fn awaits_recovery(&self, now: Instant) -> bool {
        self.awaited.iter().any(|one| one.until.0 > self.time(now) && one.until.1 > now)
    }

    pub(super) fn take_surprise(&mut self) -> bool {
        std::mem::take(&mut self.has_surprised)
    }

    /// The fault, if any, that strikes this request.
    pub(super) fn strike(&mut self, now: Instant, request: &Request) -> Option<Respond> {
        self.strike_sent(now, Sent::Request(request))
    }

    pub(super) fn strike_call(&mut self, now: Instant, call: &Value) -> Option<Respond> {
        self.strike_sent(now, Sent::Call(call))
    }

    fn strike_sent(&mut self, now: Instant, sent: Sent) -> Option<Respond> {
        self.awaited.retain(|one| !covers(&one.aim, sent));
        let (time, mut due) = (self.time(now), None);
        for armed in self.armed.iter_mut().filter(|armed| armed.is_live() && covers(&armed.spec.fault.aim, sent)) {
            armed.matched += 1;
            let (respond, is_due) = (armed.spec.fault.respond, due.is_none() && armed.matched > armed.spec.fault.skip);
            if let (Respond::Late, Sent::Request(request)) = (respond, sent) {
                if is_due && !armed.lagging.contains(&request.key.resource) {
                    armed.lagging.push(request.key.resource.clone());
                    due = Some((respond, false));
                }
            } else if is_due && !respond.is_of_cache() {
                // A standing fault is news only once: its retries have no end.
                due = Some((armed.spec.fault.respond, armed.is_short()));
                armed.fired += 1;
                armed.first_fired.get_or_insert(time);
            }
        }
        let (respond, is_news) = due?;
        self.has_surprised |= is_news;
        if is_news && matches!(respond, Respond::Status(_) | Respond::Lost) {
            self.retry_due = Some(time + RETRY_WAIT);
        }
        Some(respond)
    }

    pub(super) fn step_wrote(&mut self, revision: u64) {
        self.rewinds(|rewind| {
            if let Rewind::AwaitsWrite | Rewind::Writing(_) = rewind { Rewind::Writing(revision) } else { rewind }
        });
    }

    pub(super) fn step_ended(&mut self) {
        self.rewinds(
            |rewind| if let Rewind::Writing(revision) = rewind { Rewind::AwaitsRestart(revision) } else { rewind },
        );
    }

    pub(super) fn controller_stopped(&mut self) {
        self.rewinds(
            |rewind| if let Rewind::AwaitsRestart(revision) = rewind { Rewind::Due(revision) } else { rewind },
        );
    }

    fn rewinds(&mut self, next: impl Fn(Rewind) -> Rewind) {
        let stale = self.armed.iter_mut().filter(|armed| armed.spec.fault.respond == Respond::Stale);
        stale.for_each(|armed| armed.rewind = next(armed.rewind));
    }

    /// The revision to answer with, for a list that takes any. Its watch then lags behind.
    pub(super) fn rewind(&mut self, list: &Request) -> Option<u64> {
        self.armed.iter_mut().filter(|armed| armed.is_live()).find_map(|armed| match armed.rewind {
            Rewind::Due(revision) if is_about(&armed.spec.fault.aim, "list", &list.key) => {
                armed.lagging.push(list.key.resource.clone());
                Some(revision)
            }
            _ => None,
        })
    }

    /// What a fault does to the watch event for this object.
    pub(super) fn withholds(&mut self, key: &Key) -> Option<Hold> {
        let holds = self.armed.iter_mut().filter(|armed| armed.is_live()).filter_map(|armed| {
            let is_aimed_at = is_about(&armed.spec.fault.aim, "watch", key);
            let hold = match armed.spec.fault.respond {
                Respond::Missed => is_aimed_at.then_some(Hold::Drop)?,
                _ if armed.lagging.contains(&key.resource) => Hold::Delay,
                _ => {
                    armed.matched += usize::from(is_aimed_at);
                    (is_aimed_at && armed.matched > armed.spec.fault.skip)
                        .then(|| armed.lagging.push(key.resource.clone()))?;
                    Hold::Delay
                }
            };
            armed.withholding = true;
            armed.fired += usize::from(armed.stands());
            Some(hold)
        });
        holds.max()
    }

    /// For a quiet controller: ends the withholding, and tells whether there was any.
    pub(super) fn stop_withholding(&mut self) -> bool {
        let mut any = false;
        for armed in self.armed.iter_mut().filter(|armed| !armed.stands()) {
            armed.lagging.clear();
            if std::mem::take(&mut armed.withholding) {
                (armed.fired, any) = (armed.fired + 1, true);
            }
        }
        any
    }
}
