//! Turns live objects into text that is the same on every run, and keeps that text in insta's files.

mod aliases;
mod diff;
mod fields;
mod format;
mod generated;
mod instability;
mod issued;
mod layout;
mod normaliser;
mod numbering;
mod order;
mod simulated;
mod store;
#[cfg(test)]
mod tests;
mod times;
mod volatile;

pub(crate) use diff::diff;
pub(crate) use fields::Fields;
pub(crate) use format::Format;
pub(crate) use instability::explain as explain_instability;
pub(crate) use layout::with_sorted_lists;
pub(crate) use normaliser::{Group, Normaliser, Request};
pub(crate) use store::{Mode, Stored, clear_pending, same, stored, write, write_pending};
pub(crate) use times::TIMESTAMP;
