//! Where each backend finds its cluster, and what it says when it cannot.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]
#![allow(clippy::unwrap_used)]

#[path = "backends/existing.rs"]
mod existing;
#[path = "backends/k3s.rs"]
mod k3s;
#[path = "backends/local.rs"]
mod local;
#[path = "support/sandbox.rs"]
mod sandbox;
mod support;
