//! A cluster with the target's manifests installed and its controller running behind the tap.

mod blueprint;
mod census;
mod controllers;
mod lend;
mod namespace;
mod restore;
mod rig;
mod schemas;
mod start;
mod switch;

pub(crate) use blueprint::{Blueprint, Executables};
pub(crate) use census::Worn;
pub(crate) use namespace::Contents;
pub(crate) use restore::is_container;
pub(crate) use rig::{Fatal, Rig};
pub(crate) use start::StartError;

pub(crate) use crate::cluster::{Progress, Update};
