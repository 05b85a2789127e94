//! A test that an operator is known to fail.

use super::keys;
use crate::yaml::{Field, InputError, Location};

#[derive(Clone, Debug)]
pub(crate) struct Deviation {
    pub(crate) reason: String,
    /// The step at which it fails, from 1. Without one, any failure will do.
    pub(crate) step: Option<usize>,
    /// The failure's `cause` in the JSON report, if it is not the step's own verdict.
    pub(crate) cause: Option<&'static str>,
    pub(crate) location: Location,
}

impl Deviation {
    pub(super) fn parse(field: Field) -> Result<Self, InputError> {
        let location = field.location.clone();
        if field.node.entries().is_none() {
            return Ok(Self { reason: field.text()?, step: None, cause: None, location });
        }
        let deviation = field.record(keys::DEVIATION)?;
        Ok(Self {
            reason: deviation.required("reason")?.text()?,
            step: deviation.optional("step", |step| step.at_least(1))?,
            cause: deviation.optional("cause", |cause| cause.choice(keys::CAUSES))?,
            location,
        })
    }
}
