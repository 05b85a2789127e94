//! Integration tests for Kubernetes operators against a real control plane.

mod cluster;
mod matcher;
mod scenario;
mod snapshot;
mod target;
mod yaml;
