//! Turns live objects into text that is the same on every run, and keeps that text in insta's files.

mod aliases;
mod diff;
mod fields;
mod generated;
mod layout;
mod normaliser;
mod numbering;
mod order;
mod store;
#[cfg(test)]
mod tests;
mod volatile;

pub(crate) use diff::diff;
pub(crate) use fields::Fields;
pub(crate) use normaliser::{Group, Normaliser, Request};
pub(crate) use store::{Mode, clear_pending, same, stored, write, write_pending};
