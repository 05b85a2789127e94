//! A cluster with the target's manifests installed and its controller running behind the tap.

mod blueprint;
mod census;
mod controllers;
mod kubelet;
mod lend;
mod rig;
mod schemas;
mod start;

pub(crate) use blueprint::Blueprint;
pub(crate) use rig::{Fatal, Rig};
pub(crate) use start::{Progress, StartError, Update};
