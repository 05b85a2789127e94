//! Notices that the operator has died although its command goes on, as a wrapper script's may.

use std::time::Duration;

use crate::settle::timing::DELIVERY;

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

impl Attendance {
    pub(super) fn closed_last_watch(&mut self) {
        if *self == Self::Watching {
            *self = Self::Away(Duration::ZERO);
        }
    }

    pub(super) fn opened_watch(&mut self, is_of_collection: bool) {
        if (self.is_away() && !self.is_deserted()) || (*self == Self::Optional && is_of_collection) {
            *self = Self::Watching;
        }
    }

    /// Lets a tick pass, and tells whether the controller was away for all of it.
    pub(super) fn stays_away(&mut self, tick: Duration) -> bool {
        let Self::Away(time) = self else { return false };
        *time += tick;
        *time > tick
    }

    pub(super) fn is_due(self) -> bool {
        self != Self::NotDue
    }

    pub(super) fn is_away(self) -> bool {
        matches!(self, Self::Away(_))
    }

    pub(super) fn is_deserted(self) -> bool {
        matches!(self, Self::Away(time) if time > DELIVERY)
    }
}
