//! What every controller shares: caches, writes that are safe to repeat, conditions and the reconcile loop.

mod cache;
mod condition;
mod controller;
mod managed_fields;
mod object;
mod write;

pub(crate) use cache::{Cache, Change};
pub(crate) use condition::Condition;
pub(crate) use controller::{Reconciler, spawn};
pub(crate) use managed_fields::is_applied_at;
pub(crate) use object::{Child, Object, ObjectExt, Strings, is_dns_label, resource};
pub(crate) use write::FIELD_MANAGER;
