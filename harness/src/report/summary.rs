//! A whole run's results. This type is the JSON report.

use std::collections::HashMap;

use serde::Serialize;

use super::Exit;
use crate::run::{Status, TestResult};
use crate::target::Backend;

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Summary {
    /// Rises when a field changes its meaning or goes.
    format: u32,
    towtank: &'static str,
    pub(crate) backend: Option<String>,
    pub(crate) kubernetes: Option<String>,
    pub(crate) seconds: f64,
    pub(crate) passed: usize,
    pub(crate) failed: usize,
    pub(crate) errors: usize,
    /// What went wrong outside any test.
    pub(crate) problems: Vec<String>,
    /// The names of the tests that need a virtual clock, where there is none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) skipped: Vec<String>,
    pub(crate) tests: Vec<TestResult>,
}

impl Summary {
    /// A test that ran several times is given once, by its first run that did not pass.
    pub(crate) fn new(results: Vec<TestResult>) -> Self {
        let (mut tests, mut positions) = (Vec::<TestResult>::new(), HashMap::new());
        for result in results {
            let position = *positions.entry(result.name.clone()).or_insert(tests.len());
            match tests.get_mut(position) {
                None => tests.push(result),
                Some(first) if first.status == Status::Passed && result.status != Status::Passed => *first = result,
                Some(_) => {}
            }
        }
        let having = |status| tests.iter().filter(|test| test.status == status).count();
        let (passed, failed, errors) = (having(Status::Passed), having(Status::Failed), having(Status::Error));
        Self { format: 1, towtank: env!("CARGO_PKG_VERSION"), passed, failed, errors, tests, ..Self::default() }
    }

    pub(crate) fn ran_on(&mut self, backend: Backend, version: &str) {
        (self.backend, self.kubernetes) = (Some(backend.to_string()), Some(version.to_owned()));
    }

    pub(crate) fn exit(&self) -> Exit {
        if self.failed > 0 {
            Exit::Failed
        } else if self.errors > 0 || !self.problems.is_empty() {
            Exit::Environment
        } else {
            Exit::Passed
        }
    }
}
