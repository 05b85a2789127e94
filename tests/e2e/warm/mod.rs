//! Warm clusters, `--watch`, the environment that nextest's processes share, and shards.

#![cfg(unix)]

mod exec;
mod fixture;
mod fresh;
mod lifetime;
mod log;
mod nextest;
mod shards;
mod watch;
