//! Warm clusters, `--watch`, the environment that nextest's processes share, and shards.

#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "tests")]

mod exec;
mod fixture;
mod fresh;
mod lifetime;
mod log;
mod nextest;
mod shards;
#[path = "../support/mod.rs"]
mod support;
mod watch;
