//! Notices that the operator has died although its command goes on, as a wrapper script's may.

use std::time::Duration;

use super::delivery::REOPEN;
use super::{Ledger, State};

#[derive(Default, Clone, Copy, PartialEq, Eq)]
pub(super) enum Attendance {
    /// It had no watch open when it became ready, so having none says nothing.
    #[default]
    Unknown,
    Watching,
    /// It has hung up on its last watch, this long ago.
    Away(Duration),
}

impl State {
    /// The controller itself closed a watch. What it has yet to see is open again, for every scenario.
    pub(super) fn hung_up(&mut self) {
        if self.attendance == Attendance::Watching && !self.has_open_watch() {
            self.attendance = Attendance::Away(Duration::ZERO);
            self.scopes.values_mut().for_each(super::scope::Record::unsettle);
        }
    }

    /// Lets a tick pass, and tells whether the controller is still away.
    pub(super) fn stays_away(&mut self, tick: Duration) -> bool {
        let Attendance::Away(time) = &mut self.attendance else { return false };
        *time += tick;
        true
    }

    pub(super) fn came_back(&mut self) {
        if matches!(self.attendance, Attendance::Away(_)) && !self.is_deserted() {
            self.attendance = Attendance::Watching;
        }
    }

    pub(super) fn is_deserted(&self) -> bool {
        matches!(self.attendance, Attendance::Away(time) if time > REOPEN)
    }
}

impl Ledger {
    /// A controller that is watching now has to go on doing so.
    pub(crate) fn expect_attendance(&self) {
        let mut state = self.state();
        if state.has_open_watch() {
            state.attendance = Attendance::Watching;
        }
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
