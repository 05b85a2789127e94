//! Faults that a scenario has armed, and which request each one strikes.

use std::time::Instant;

use super::Request;
use super::event::{Consumer, Event, Finding};
use crate::api::Key;
use crate::scenario::{Fault, Respond};
use crate::settle::timing::RETRY_WAIT;

/// A `fault` step with its kind resolved.
#[derive(Debug, Clone)]
pub(crate) struct ArmedFault {
    pub(crate) fault: Fault,
    /// `None` for any kind.
    pub(crate) resource: Option<String>,
    pub(crate) step: usize,
}

struct Armed {
    spec: ArmedFault,
    matched: usize,
    fired: usize,
    /// It is holding back watch events.
    withholding: bool,
}

impl Armed {
    fn aims_at(&self, verb: &str, key: &Key) -> bool {
        let ArmedFault { fault, resource, .. } = &self.spec;
        let named = |name: &String| if fault.generated { key.name.starts_with(name) } else { key.name == *name };
        self.fired < fault.times
            && fault.verb == verb
            && resource.as_ref().is_none_or(|resource| *resource == key.resource)
            && fault.name.as_ref().is_none_or(named)
    }
}

#[derive(Default)]
pub(super) struct Faults {
    armed: Vec<Armed>,
    /// After a fault, until when the controller's retry is waited for.
    retry_due: Option<Instant>,
}

impl Consumer for Faults {
    fn consume(&mut self, _: Instant, event: &Event<'_>) -> Option<Finding> {
        match event {
            Event::Requested { request, is_work: true } if request.is_write() => self.retry_due = None,
            Event::Skipped(time) => self.retry_due = self.retry_due.and_then(|due| due.checked_sub(*time)),
            _ => {}
        }
        None
    }
}

impl Faults {
    pub(super) fn arm(&mut self, spec: ArmedFault) {
        self.armed.push(Armed { spec, matched: 0, fired: 0, withholding: false });
    }

    pub(super) fn are_armed(&self) -> bool {
        !self.armed.is_empty()
    }

    /// The first fault that has not fired as often as it should, and how often it has.
    pub(super) fn unfired(&self) -> Option<(ArmedFault, usize)> {
        let short = self.armed.iter().find(|armed| armed.fired < armed.spec.fault.times);
        short.map(|armed| (armed.spec.clone(), armed.fired))
    }

    pub(super) fn is_withholding(&self) -> bool {
        self.armed.iter().any(|armed| armed.withholding)
    }

    /// Also before the first event has come.
    pub(super) fn may_withhold(&self) -> bool {
        self.armed
            .iter()
            .any(|armed| armed.spec.fault.respond == Respond::Missed && armed.fired < armed.spec.fault.times)
    }

    pub(super) fn awaits_retry(&self, now: Instant) -> bool {
        self.retry_due.is_some_and(|due| due > now)
    }

    /// The fault, if any, that strikes this request.
    pub(super) fn strike(&mut self, now: Instant, request: &Request) -> Option<Respond> {
        let aimed = |armed: &&mut Armed| {
            let subresource = &armed.spec.fault.subresource;
            armed.aims_at(request.verb, &request.key)
                && !request.dry_run
                && subresource.as_ref().is_none_or(|wanted| wanted == request.subresource.as_deref().unwrap_or("none"))
        };
        let mut due = None;
        for armed in self.armed.iter_mut().filter(aimed) {
            armed.matched += 1;
            if due.is_none() && armed.matched > armed.spec.fault.skip {
                armed.fired += 1;
                due = Some(armed.spec.fault.respond);
            }
        }
        if matches!(due, Some(Respond::Status(_) | Respond::Lost)) {
            self.retry_due = Some(now + RETRY_WAIT);
        }
        due
    }

    /// Whether a fault keeps the watch event for this object from the controller.
    pub(super) fn withholds(&mut self, key: &Key) -> bool {
        let armed = self.armed.iter_mut().find(|armed| armed.aims_at("watch", key));
        armed.map(|armed| armed.withholding = true).is_some()
    }

    /// Ends the withholding, and tells whether there was any.
    pub(super) fn stop_withholding(&mut self) -> bool {
        let mut any = false;
        for armed in self.armed.iter_mut().filter(|armed| armed.withholding) {
            (armed.withholding, any) = (false, true);
            armed.fired += 1;
        }
        any
    }
}
