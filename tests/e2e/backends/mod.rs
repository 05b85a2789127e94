//! Where each backend finds its cluster, and what it says when it cannot.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod existing;
mod k3s;
mod local;
