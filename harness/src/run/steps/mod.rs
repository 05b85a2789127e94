//! One file per kind of step. Each is a function of the step, and of the few parts of the session that it needs.

pub(super) mod advance;
pub(super) mod capture;
pub(super) mod chainsaw;
pub(super) mod controller;
mod delete;
pub(super) mod exec;
pub(super) mod expect;
pub(super) mod fault;
mod patch;
mod retries;
pub(super) mod settle;
pub(super) mod simulate;
pub(super) mod snapshot;
mod store;
pub(super) mod unchanged;
pub(super) mod write;
