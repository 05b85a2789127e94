//! A controller that is code in the test's own program, not a command.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use futures::future::{BoxFuture, LocalBoxFuture};
use kube::Client;
use serde_json::Value;

/// Runs until it is dropped. If it ends, it gives what it returned, as text.
pub(crate) type Run = Arc<dyn Fn(Client) -> LocalBoxFuture<'static, String> + Send + Sync>;

/// From an AdmissionReview to the one that answers it, or to why it cannot be read.
pub(crate) type Admit = Arc<dyn Fn(Value, Client) -> BoxFuture<'static, Result<Value, String>> + Send + Sync>;

#[derive(Clone, Default)]
pub(crate) struct InProcess {
    pub(crate) controller: Option<Run>,
    /// By the path that a webhook configuration names.
    pub(crate) handlers: BTreeMap<String, Admit>,
}

impl fmt::Debug for InProcess {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("InProcess").field("handlers", &self.handlers.keys()).finish_non_exhaustive()
    }
}
