//! What came of one test. These types are the JSON report.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::api::ApiError;
use crate::environment::{Fatal, StartError};
use crate::install::InstallError;
use crate::ledger::{CALL, Trouble};
use crate::matcher::Mismatch;
use crate::scenario::Scenario;
use crate::tap::FAILED_CALL;
use crate::yaml::{InputError, Location};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Status {
    Passed,
    Failed,
    /// The environment did not start, or broke, so the test has no verdict.
    Error,
}

/// What showed that the controller had finished.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum SettledBy {
    Evidence,
    Window,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TestResult {
    pub(crate) name: String,
    pub(crate) file: PathBuf,
    pub(crate) description: Option<String>,
    pub(crate) status: Status,
    /// The namespace that it ran in.
    pub(crate) namespace: Option<String>,
    pub(crate) seconds: f64,
    pub(crate) settled_by: Option<SettledBy>,
    /// Why there was no evidence to settle by.
    pub(crate) window_reason: Option<String>,
    /// The steps that were begun.
    pub(crate) steps: Vec<StepResult>,
    pub(crate) failure: Option<Failure>,
    pub(crate) snapshots_written: Vec<PathBuf>,
    /// The rest is kept for failures, and for every test where a report asks for it.
    pub(crate) timeline: Vec<Activity>,
    pub(crate) events: Vec<String>,
    pub(crate) log: String,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) service_logs: BTreeMap<String, String>,
    /// The folder that replays a failure.
    pub(crate) bundle: Option<PathBuf>,
    /// The scenario's objects before clean-up, with Secret values as digests.
    #[serde(skip)]
    pub(crate) objects: Vec<Value>,
    /// Its calls to stubs, with nothing hidden.
    #[serde(skip)]
    pub(crate) calls: Vec<Value>,
}

impl TestResult {
    pub(crate) fn new(scenario: &Scenario, failure: Option<Failure>) -> Self {
        let status = match &failure {
            None => Status::Passed,
            Some(failure) if failure.cause == Cause::Environment => Status::Error,
            Some(_) => Status::Failed,
        };
        Self {
            name: scenario.name.clone(),
            file: scenario.file.clone(),
            description: scenario.description.clone(),
            status,
            namespace: None,
            seconds: 0.0,
            settled_by: None,
            window_reason: None,
            steps: Vec::new(),
            failure,
            snapshots_written: Vec::new(),
            timeline: Vec::new(),
            events: Vec::new(),
            log: String::new(),
            bundle: None,
            objects: Vec::new(),
            calls: Vec::new(),
            service_logs: BTreeMap::new(),
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct StepResult {
    pub(crate) title: String,
    pub(crate) line: usize,
    /// Seconds since the test began.
    pub(crate) start: f64,
    pub(crate) seconds: f64,
}

/// One request of the controller.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Activity {
    /// Seconds since the test began.
    pub(crate) at: f64,
    pub(crate) step: usize,
    pub(crate) verb: String,
    /// `plural.group`.
    pub(crate) resource: String,
    /// A scenario's namespace goes by its alias.
    pub(crate) namespace: String,
    pub(crate) name: String,
    pub(crate) subresource: Option<String>,
    pub(crate) status: u16,
    pub(crate) changed: Vec<String>,
    pub(crate) fault: Option<String>,
    /// It was a write, and no dry run.
    pub(crate) write: bool,
    /// It named the resource version that it expected.
    pub(crate) conditional: bool,
    /// What it ran in a Pod.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) command: Option<String>,
}

impl Activity {
    /// The stubbed service, `pods/exec` or `pods/log`, if it is a call to one.
    pub(crate) fn called(&self) -> Option<String> {
        match self.subresource.as_deref() {
            Some(kind @ ("exec" | "log")) if self.resource == "pods" => Some(format!("pods/{kind}")),
            _ => (self.verb == CALL).then(|| self.resource.clone()),
        }
    }

    /// `plural/name/subresource`, with the namespace unless it is the scenario's own.
    pub(crate) fn object(&self) -> String {
        if self.verb == CALL {
            return format!("{} {}", self.resource, self.name);
        }
        let plural = self.resource.split('.').next().unwrap_or_default();
        let parts = [plural, &self.name, self.subresource.as_deref().unwrap_or_default()];
        let path = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/");
        if matches!(self.namespace.as_str(), "" | crate::scenario::OWN_ALIAS) {
            path
        } else {
            format!("{path} in {}", self.namespace)
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Cause {
    /// The cluster did not do what a step expected.
    Check,
    /// A step could not be carried out as written.
    Step,
    Snapshot,
    HotLoop,
    Unsettled,
    Rbac,
    Webhook,
    /// The controller sent something that the tap could not carry.
    Tap,
    UnfiredFault,
    /// The controller made a call that no stub answers.
    UnansweredCall,
    ControllerExit,
    Cleanup,
    Environment,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Place {
    /// From 1.
    pub(crate) number: usize,
    pub(crate) title: String,
    /// `file:line`.
    pub(crate) location: String,
    /// In the scenario's own file, so for an included step that of the `include`.
    pub(crate) line: usize,
    pub(crate) source: String,
    /// `file:line` of each `include` that led to it, from the scenario's own.
    #[serde(default, rename = "includedFrom", skip_serializing_if = "Vec::is_empty")]
    pub(crate) included_from: Vec<String>,
}

impl Place {
    pub(crate) fn new(number: usize, title: String, location: &Location, includes: &[Location]) -> Self {
        let line = location.source_line();
        let source = line.char_indices().nth(200).map_or(line.to_owned(), |(end, _)| format!("{}...", &line[..end]));
        let (line, included_from) =
            (includes.first().unwrap_or(location).line(), includes.iter().map(Location::to_string).collect());
        Self { number, title, location: location.to_string(), line, source, included_from }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Failure {
    pub(crate) cause: Cause,
    pub(crate) message: String,
    pub(crate) step: Option<Box<Place>>,
    pub(crate) waited_seconds: Option<f64>,
    pub(crate) mismatches: Box<[Mismatch]>,
    pub(crate) diff: Option<String>,
    /// Clean-up then failed for a reason of its own.
    #[serde(skip)]
    pub(crate) also_at_clean_up: bool,
    /// The server refused a step's write.
    #[serde(skip)]
    pub(crate) is_refusal: bool,
}

impl Failure {
    pub(crate) fn first_line(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }

    pub(crate) fn new(cause: Cause, message: impl ToString) -> Self {
        Self {
            cause,
            message: message.to_string(),
            step: None,
            waited_seconds: None,
            mismatches: Box::default(),
            diff: None,
            also_at_clean_up: false,
            is_refusal: false,
        }
    }

    pub(crate) fn check(message: impl ToString) -> Self {
        Self::new(Cause::Check, message)
    }

    pub(crate) fn step(message: impl ToString) -> Self {
        Self::new(Cause::Step, message)
    }

    pub(crate) fn with(self, mismatches: Vec<Mismatch>) -> Self {
        Self { mismatches: mismatches.into(), ..self }
    }

    pub(crate) fn after(self, waited: Duration) -> Self {
        Self { waited_seconds: Some(waited.as_secs_f64()), ..self }
    }

    /// As the death of a server or of the controller causes. Any request may need a conversion webhook.
    pub(super) fn is_of_broken_connection(&self) -> bool {
        matches!(self.cause, Cause::Environment | Cause::Webhook | Cause::Tap) || self.message.contains(FAILED_CALL)
    }

    /// Every piece of text that may quote the cluster or the scenario.
    pub(super) fn texts(&mut self) -> impl Iterator<Item = &mut String> {
        let mismatches = self
            .mismatches
            .iter_mut()
            .flat_map(|one| [&mut one.expected, &mut one.seen].into_iter().chain(&mut one.hint));
        let step = self.step.iter_mut().flat_map(|place| [&mut place.source, &mut place.title]);
        [&mut self.message].into_iter().chain(&mut self.diff).chain(step).chain(mismatches)
    }
}

impl From<ApiError> for Failure {
    fn from(error: ApiError) -> Self {
        Self::new(if matches!(error, ApiError::Unreachable(_)) { Cause::Environment } else { Cause::Step }, error)
    }
}

impl From<InstallError> for Failure {
    fn from(error: InstallError) -> Self {
        if let InstallError::Api(error) = error { error.into() } else { Self::step(error) }
    }
}

impl From<StartError> for Failure {
    fn from(error: StartError) -> Self {
        Self::new(Cause::Environment, error)
    }
}

impl From<InputError> for Failure {
    fn from(error: InputError) -> Self {
        Self::step(error)
    }
}

impl From<Trouble> for Failure {
    fn from(trouble: Trouble) -> Self {
        let cause = match trouble {
            Trouble::HotLoop(_) => Cause::HotLoop,
            Trouble::Restless(_) => Cause::Unsettled,
            Trouble::Forbidden(_) => Cause::Rbac,
            Trouble::Webhook(_) => Cause::Webhook,
            Trouble::Unanswered(_) => Cause::UnansweredCall,
            Trouble::Tap(_) => Cause::Tap,
        };
        Self::new(cause, trouble)
    }
}

impl From<Fatal> for Failure {
    fn from(fatal: Fatal) -> Self {
        Self::new(if matches!(fatal, Fatal::Controller(_)) { Cause::ControllerExit } else { Cause::Environment }, fatal)
    }
}
