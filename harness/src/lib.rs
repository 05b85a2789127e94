//! Integration tests for Kubernetes operators against a real control plane.

mod cluster;
mod lint;
mod matcher;
mod scenario;
mod snapshot;
mod target;
mod yaml;
