//! Tests of the `towtank` binary. They are one program, so that they are linked once and all run side by side.
//!
//! An ignored test either needs a tool, or has a name that starts with `slow_`. `.ci/run` goes by that.

#![allow(clippy::unwrap_used, reason = "helpers of tests")]

mod backends;
mod bugs;
mod clock;
mod conform;
mod crowds;
mod defects;
mod docs;
mod evidence;
mod explore;
mod html;
mod imported;
mod install;
mod isolation;
mod layouts;
mod lifecycle;
mod repro;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod sandbox;
mod services;
mod settling;
mod several_controllers;
mod snapshots;
mod start_up;
mod steps;
#[path = "../support/mod.rs"]
mod support;
mod survivors;
mod tap;
mod tooling;
mod upstream;
mod warm;
