//! Faults that a scenario has armed, and which request each one strikes.

use std::time::{Duration, Instant};

use super::Request;
use super::scope::Record;
use crate::api::Key;
use crate::scenario::{Fault, Respond};

/// The controller's retry timer is invisible. A scenario stays unsettled for this long after a
/// fault, unless the controller writes again sooner.
const RETRY_WAIT: Duration = Duration::from_millis(1200);

/// A `fault` step with its kind resolved.
#[derive(Debug, Clone)]
pub(crate) struct ArmedFault {
    pub(crate) fault: Fault,
    /// `None` for any kind.
    pub(crate) resource: Option<String>,
    pub(crate) step: usize,
}

pub(super) struct Armed {
    pub(super) spec: ArmedFault,
    matched: usize,
    pub(super) fired: usize,
    /// It is holding back watch events.
    pub(super) withholding: bool,
}

impl Armed {
    pub(super) fn new(spec: ArmedFault) -> Self {
        Self { spec, matched: 0, fired: 0, withholding: false }
    }

    fn aims_at(&self, verb: &str, key: &Key) -> bool {
        let ArmedFault { fault, resource, .. } = &self.spec;
        let named = |name: &String| if fault.generated { key.name.starts_with(name) } else { key.name == *name };
        self.fired < fault.times
            && fault.verb == verb
            && resource.as_ref().is_none_or(|resource| *resource == key.resource)
            && fault.name.as_ref().is_none_or(named)
    }
}

impl Record {
    /// The fault, if any, that strikes this request.
    pub(super) fn strike(&mut self, request: &Request) -> Option<Respond> {
        let aimed = |armed: &&mut Armed| {
            let subresource = &armed.spec.fault.subresource;
            armed.aims_at(request.verb, &request.key)
                && !request.dry_run
                && subresource.as_ref().is_none_or(|wanted| wanted == request.subresource.as_deref().unwrap_or("none"))
        };
        let mut due = None;
        for armed in self.faults.iter_mut().filter(aimed) {
            armed.matched += 1;
            if due.is_none() && armed.matched > armed.spec.fault.skip {
                armed.fired += 1;
                due = Some(armed.spec.fault.respond);
            }
        }
        if matches!(due, Some(Respond::Status(_) | Respond::Lost)) {
            self.retry_due = Some(Instant::now() + RETRY_WAIT);
        }
        due
    }

    /// Whether a fault keeps the watch event for this object from the controller.
    pub(super) fn withholds(&mut self, key: &Key) -> bool {
        let armed = self.faults.iter_mut().find(|armed| armed.aims_at("watch", key));
        armed.map(|armed| armed.withholding = true).is_some()
    }

    /// Ends the withholding, and tells whether there was any.
    pub(super) fn stop_withholding(&mut self) -> bool {
        let mut any = false;
        for armed in self.faults.iter_mut().filter(|armed| armed.withholding) {
            (armed.withholding, any) = (false, true);
            armed.fired += 1;
        }
        any
    }
}
