//! Snapshots from Rust: the scenario's step, with its files beside the test.

use std::path::{Path, PathBuf};
use std::pin::Pin;

use serde_json::{Value, json};

use super::state::{Caller, place, scenario_of};
use super::{Error, Namespace, Result};

/// A comparison with a stored snapshot, made when it is awaited.
///
/// The objects are read once the controller has settled, and lose whatever differs between runs, as in a scenario.
/// For a test in `tests/widgets.rs` the file is `tests/snapshots/widgets/NAME.snap`, so give each case of a table a
/// name of its own.
///
/// One that is missing or differs fails, and outside CI is left as `.snap.new` for `cargo insta review`.
/// `TOWTANK_UPDATE=1` writes it and passes.
#[derive(Debug)]
#[must_use = "nothing is compared until it is awaited"]
pub struct Snapshot<'a> {
    namespace: &'a Namespace,
    step: Value,
    caller: Caller,
}

impl<'a> Snapshot<'a> {
    pub(super) fn new(namespace: &'a Namespace, name: &str, of: &[&str], caller: Caller) -> Self {
        Self { namespace, step: json!({"snapshot": name, "of": of}), caller }
    }

    /// Records only this field, and others that are kept: `spec`, `metadata.labels["a.b/c"]`, `spec.ports[*].name`.
    pub fn keep(self, path: &str) -> Self {
        self.with("keep", path)
    }

    /// Leaves this field out.
    pub fn drop(self, path: &str) -> Self {
        self.with("drop", path)
    }

    /// Records that this field is there and what shape it has, but not its values.
    pub fn mask(self, path: &str) -> Self {
        self.with("mask", path)
    }

    /// Treats the ends of names that match this regular expression as random, like those from `generateName`.
    pub fn generated(self, suffix: &str) -> Self {
        self.with("generated", suffix)
    }

    fn with(mut self, key: &str, item: &str) -> Self {
        match &mut self.step[key] {
            Value::Array(items) => items.push(item.into()),
            unset => *unset = json!([item]),
        }
        self
    }

    async fn compare(self) -> Result {
        let (state, caller) = (&self.namespace.state, self.caller);
        let call = scenario_of(&self.step).map_err(|error| Error::in_call(place(caller), &error))?;
        let source = source_file(caller)?;
        let folder = source.with_file_name("snapshots").join(source.file_stem().unwrap_or_default());
        let mut session = state.begin_check().await;
        session.keep_snapshots(folder, source);
        let outcome = state.perform(&mut session, &call).await;
        state.verdict(&session, caller, outcome).await
    }
}

/// The compiler names files from the workspace's root, and cargo runs a test in its package's folder.
fn source_file(caller: Caller) -> Result<PathBuf> {
    let (file, current) = (Path::new(caller.file()), std::env::current_dir().map_err(Error::new)?);
    current.ancestors().map(|folder| folder.join(file)).find(|path| path.is_file()).ok_or_else(|| {
        Error::new(format!("{}: snapshots are kept beside this file, so run the test in its crate", place(caller)))
    })
}

impl<'a> IntoFuture for Snapshot<'a> {
    type Output = Result;
    type IntoFuture = Pin<Box<dyn Future<Output = Result> + Send + 'a>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.namespace.state.shared.in_runtime(self.compare()))
    }
}
