//! Notices that the operator has died although its command goes on, as a wrapper script's may.

use std::time::Duration;

use super::delivery::REOPEN;
use super::{Ledger, State};

#[derive(Default, Clone, Copy, PartialEq, Eq)]
pub(super) enum Attendance {
    /// It is stopped or not yet ready.
    #[default]
    NotDue,
    /// It is ready and has watched no collection, so having no watch says nothing.
    Optional,
    Watching,
    /// It has hung up on its last watch, this long ago.
    Away(Duration),
}

impl State {
    /// The controller itself closed a watch.
    pub(super) fn hung_up(&mut self) {
        if self.attendance == Attendance::Watching && !self.has_open_watch() {
            self.attendance = Attendance::Away(Duration::ZERO);
        }
    }

    pub(super) fn opened_watch(&mut self) {
        let is_back = self.is_away() && !self.is_deserted();
        if is_back || (self.attendance == Attendance::Optional && self.has_open_collection_watch()) {
            self.attendance = Attendance::Watching;
        }
    }

    pub(super) fn is_away(&self) -> bool {
        matches!(self.attendance, Attendance::Away(_))
    }

    /// Lets a tick pass, and tells whether the controller was away for all of it.
    pub(super) fn stays_away(&mut self, tick: Duration) -> bool {
        let Attendance::Away(time) = &mut self.attendance else { return false };
        *time += tick;
        *time > tick
    }

    pub(super) fn is_deserted(&self) -> bool {
        matches!(self.attendance, Attendance::Away(time) if time > REOPEN)
    }
}

impl Ledger {
    /// The controller is ready. If only a watch has shown that, it has to have one from now on.
    pub(crate) fn expect_attendance(&self, shown_by_watch: bool) {
        let mut state = self.state();
        let is_due = shown_by_watch || state.has_open_collection_watch();
        state.attendance = if is_due { Attendance::Watching } else { Attendance::Optional };
        state.hung_up();
    }

    /// Whether the controller has closed all of its watches for good.
    pub(crate) fn is_deserted(&self) -> bool {
        self.state().is_deserted()
    }

    /// Resolves when `is_deserted`, and keeps no hold on the ledger.
    pub(crate) fn deserted(&self) -> impl Future<Output = ()> + use<> {
        let mut desertions = self.desertions.subscribe();
        async move { drop(desertions.changed().await) }
    }
}
