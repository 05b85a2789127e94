//! A cluster with the target's manifests installed and its controller running behind the tap.

mod census;
mod kubelet;
mod rig;
mod schemas;
mod start;

pub(crate) use rig::{Fatal, Rig};
pub(crate) use start::{Blueprint, Progress, StartError, Update};
