//! Where a check's objects come from.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use super::query::{Query, found};
use super::reader::Reader;
use super::{Failure, output};
use crate::matcher::{FieldPath, Schema};
use crate::scenario::{Output, Subject};

#[derive(Clone)]
pub(super) enum Source {
    Cluster(Query),
    Controller(Box<Output>),
}

impl Source {
    pub(super) async fn of(reader: &Reader, subject: &Subject) -> Result<Self, Failure> {
        match subject {
            Subject::Objects(selector) => reader.query(selector).await.map(Self::Cluster),
            Subject::Output(output) => Ok(Self::Controller(output.clone().into())),
        }
    }

    pub(super) fn query(&self) -> Option<&Query> {
        if let Self::Cluster(query) = self { Some(query) } else { None }
    }

    pub(super) fn is_single(&self) -> bool {
        match self {
            Self::Cluster(query) => query.is_single(),
            Self::Controller(output) => output.is_single(),
        }
    }

    /// Whether it can change without waking the scenario.
    pub(super) fn is_polled(&self) -> bool {
        matches!(self, Self::Controller(output) if output.calls().is_none())
    }

    /// The objects as they are now, with the cluster's revision if they are the cluster's.
    pub(super) async fn read(&self, reader: &Reader) -> Result<(Vec<Value>, u64), Failure> {
        match self {
            Self::Cluster(query) => Ok(query.read(reader.api()).await?),
            Self::Controller(output) => Ok((output::read(reader, output).await?, 0)),
        }
    }

    pub(super) async fn schema(&self, reader: &Reader) -> Result<Arc<Schema>, Failure> {
        match self {
            Self::Cluster(query) => Ok(reader.rig.schemas.of(reader.api(), &query.resource).await?),
            Self::Controller(output) => Ok(output::schema(output).into()),
        }
    }

    /// Fails on a path that its objects cannot have: a check of it would pass or wait for no reason.
    pub(super) async fn check_paths(&self, reader: &Reader, paths: &[FieldPath]) -> Result<(), Failure> {
        if paths.is_empty() {
            return Ok(());
        }
        let has_capitals = |path: &&FieldPath| {
            let path = path.to_string();
            matches!(self, Self::Controller(_)) && path.starts_with("headers") && path.contains(char::is_uppercase)
        };
        if let Some(path) = paths.iter().find(has_capitals) {
            return Err(Failure::step(format!("no call has `{path}`, as the names of headers are in lower case")));
        }
        let schema = self.schema(reader).await?;
        paths.iter().try_for_each(|path| schema.check(path).map_err(Failure::step))
    }

    /// The one object that a step needs.
    pub(super) fn only<'a>(&self, objects: &'a [Value]) -> Result<&'a Value, Failure> {
        match objects {
            [only] => Ok(only),
            [] if self.is_single() => Err(Failure::check(format!("{self} does not exist"))),
            _ => Err(Failure::check(format!("{self}: expected exactly one, {}", found(objects)))),
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cluster(query) => query.fmt(f),
            Self::Controller(output) => output.fmt(f),
        }
    }
}
