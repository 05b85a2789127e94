//! The target file: which operator is under test, and on which cluster.

mod clock;
mod cluster;
mod controller;
mod deviation;
mod in_process;
mod install;
mod keys;
mod launch;
mod service;
#[cfg(test)]
mod tests;
mod variables;

use std::collections::BTreeMap;
use std::path::{self, Path, PathBuf};
use std::time::Duration;

use serde_json::Value;

pub(crate) use clock::{ClockKind, no_virtual_clock};
pub use cluster::Backend;
pub(crate) use cluster::ClusterSpec;
pub(crate) use controller::{ControllerSpec, Ignore};
pub(crate) use deviation::Deviation;
pub(crate) use in_process::{Admit, InProcess};
pub(crate) use install::{InstallKind, InstallSource};
pub(crate) use launch::{Launch, LaunchValues};
pub(crate) use service::{ProcessSpec, ServiceKind, ServiceSpec, outline as service_outline};

use crate::yaml::{self, Field, InputError, Location, Shape};

const FILE_NAME: &str = "towtank.yaml";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) type Settings = BTreeMap<String, String>;

#[derive(Clone, Debug)]
pub(crate) struct Target {
    pub(crate) file: PathBuf,
    /// The absolute folder where a controller is built and runs, unless it has its own.
    pub(crate) dir: PathBuf,
    pub(crate) cluster: ClusterSpec,
    pub(crate) install: Vec<InstallSource>,
    /// Where every scenario runs, if not in a fresh namespace.
    pub(crate) namespace: Option<(String, Location)>,
    /// Each setting with its default.
    pub(crate) settings: Settings,
    pub(crate) timeout: Duration,
    /// `None` claims every behaviour.
    pub(crate) claims: Option<Vec<String>>,
    /// Tests that are known to fail.
    pub(crate) deviations: BTreeMap<String, Deviation>,
    pub(crate) controllers: Vec<ControllerSpec>,
    pub(crate) services: Vec<ServiceSpec>,
    pub(crate) chainsaw_config: Option<PathBuf>,
    pub(crate) chainsaw_values: Option<PathBuf>,
    /// The file's content, before any override.
    pub(crate) written: Value,
}

impl Target {
    /// A cluster with nothing installed and no controller.
    pub(crate) fn empty(dir: impl AsRef<Path>) -> Self {
        let dir = path::absolute(&dir).unwrap_or_else(|_| dir.as_ref().to_owned());
        Self {
            file: dir.join(FILE_NAME),
            dir,
            cluster: ClusterSpec::default(),
            install: Vec::new(),
            namespace: None,
            settings: BTreeMap::new(),
            timeout: DEFAULT_TIMEOUT,
            claims: None,
            chainsaw_config: None,
            chainsaw_values: None,
            deviations: BTreeMap::new(),
            controllers: Vec::new(),
            services: Vec::new(),
            written: Value::Object(serde_json::Map::new()),
        }
    }

    pub(crate) fn dir_of<'a>(&'a self, spec: &'a ControllerSpec) -> &'a Path {
        spec.dir.as_deref().unwrap_or(&self.dir)
    }

    pub(crate) fn load(file: &Path) -> Result<Self, InputError> {
        Self::parse(file, yaml::read_text(file)?)
    }

    pub(crate) fn parse(file: &Path, text: String) -> Result<Self, InputError> {
        let document = yaml::parse_one(file, text)?;
        let target = Field::new("target", &document).record(keys::TARGET)?;
        let settings = target.optional("settings", |field| field.by_name(Field::any_text))?.unwrap_or_default();
        let controller = target.optional("controller", |field| field.record(keys::CONTROLLER))?;
        let dir = controller.map(variables::dir).transpose()?;
        let services = target.optional("services", |field| service::parse_all(field, &settings))?.unwrap_or_default();
        if let Some(field) =
            target.get("services").filter(|_| controller.is_none() && target.get("controllers").is_none())
        {
            return Err(field.error("`services` needs a `controller` to use them, and the target has none"));
        }
        let given =
            LaunchValues { settings: settings.clone(), services: service::outline(&services), ..Default::default() };
        let chainsaw = target.optional("chainsaw", |field| field.record(keys::CHAINSAW))?;
        let chainsaw_file = |key| chainsaw.and_then(|record| record.get(key)).map(Field::path).transpose();
        Ok(Self {
            chainsaw_config: chainsaw_file("config")?,
            chainsaw_values: chainsaw_file("values")?,
            file: file.to_owned(),
            dir: dir.unwrap_or_else(|| document.location.folder()),
            written: Shape::Record(keys::TARGET).json_of(&document),
            cluster: target.optional("cluster", ClusterSpec::parse)?.unwrap_or_default(),
            install: target.optional("install", install::parse)?.unwrap_or_default(),
            namespace: target.optional("namespace", namespace)?,
            timeout: target.optional("timeout", Field::duration)?.unwrap_or(DEFAULT_TIMEOUT),
            claims: target.optional("claims", Field::texts)?,
            deviations: target.optional("deviations", |field| field.by_name(Deviation::parse))?.unwrap_or_default(),
            controllers: controller::parse_all(target, &given)?,
            services,
            settings,
        })
    }
}

/// The JSON Schema of a target file, for editors.
pub(crate) fn json_schema() -> Value {
    Shape::Record(keys::TARGET).document_schema("towtank target", false)
}

fn namespace(field: Field) -> Result<(String, Location), InputError> {
    let name = field.text()?;
    if crate::scenario::is_dns_label(&name) {
        Ok((name, field.location.clone()))
    } else {
        Err(field.expected("a namespace's name"))
    }
}
