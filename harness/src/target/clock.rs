//! Whether a controller runs on a virtual clock.

use std::sync::LazyLock;
use std::time::Duration;

use super::{ControllerSpec, Target, keys};
use crate::settle::Skipping;
use crate::settle::timing::LOOK_AHEAD;
use crate::yaml::{Field, InputError, Record};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum ClockKind {
    #[default]
    Real,
    Virtual,
    /// Virtual where that works. Elsewhere, the tests that need it are skipped.
    VirtualOrSkip,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ClockSpec {
    pub(crate) kind: ClockKind,
    look_ahead: Option<Duration>,
}

/// Why this system cannot give a program a virtual clock, if it cannot.
pub(crate) fn no_virtual_clock() -> Option<&'static towtank_clock::Error> {
    static TRIED: LazyLock<Option<towtank_clock::Error>> = LazyLock::new(|| towtank_clock::check().err());
    TRIED.as_ref()
}

impl ClockSpec {
    pub(super) fn parse(controller: Record) -> Result<Self, InputError> {
        let kind = match controller.optional("clock", |clock| clock.choice(keys::CLOCKS))? {
            Some("virtual") => ClockKind::Virtual,
            Some("virtual-or-skip") => ClockKind::VirtualOrSkip,
            _ => ClockKind::Real,
        };
        if let Some(field) = controller.get("lookAhead").filter(|_| kind == ClockKind::Real) {
            return Err(field.error("`lookAhead` needs `clock: virtual`"));
        }
        Ok(Self { kind, look_ahead: controller.optional("lookAhead", Field::duration)? })
    }

    pub(crate) fn is_virtual(&self) -> bool {
        self.kind == ClockKind::Virtual || (self.kind == ClockKind::VirtualOrSkip && no_virtual_clock().is_none())
    }
}

/// One that stayed behind would be called by the others with their timeouts running, and would miss its own timers.
pub(super) fn check_all_agree(specs: &[ControllerSpec], field: Field) -> Result<(), InputError> {
    if specs.windows(2).all(|pair| pair[0].clock.kind == pair[1].clock.kind) {
        return Ok(());
    }
    Err(field.error("the controllers share one time, so they all need the same `clock`"))
}

impl Target {
    /// `None` if the controllers run on the system's clock.
    pub(crate) fn skipping(&self) -> Option<Skipping> {
        let specs = || self.controllers.iter().filter(|spec| spec.clock.is_virtual());
        let look_ahead = specs().map(|spec| spec.clock.look_ahead.unwrap_or(LOOK_AHEAD)).max()?;
        Some(Skipping {
            look_ahead,
            keeps_window: specs().any(|spec| spec.in_process().is_some() || spec.quiet.is_some()),
        })
    }

    /// Why the tests that need a virtual clock are skipped, if they are.
    pub(crate) fn skips_clock(&self) -> Option<&'static towtank_clock::Error> {
        self.controllers
            .iter()
            .find(|spec| spec.clock.kind == ClockKind::VirtualOrSkip)
            .and_then(|_| no_virtual_clock())
    }
}
