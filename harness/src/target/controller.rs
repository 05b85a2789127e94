//! The `controller` section of a target file.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::launch::{Launch, LaunchTemplate, LaunchValues};
use super::{InProcess, keys};
use crate::yaml::{Field, InputError, Location, Template};

const DEFAULT_READY_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone, Debug)]
pub(crate) struct ControllerSpec {
    pub(crate) build: Option<Vec<String>>,
    /// Namespace and name.
    pub(crate) service_account: Option<(String, String)>,
    /// It gets the service account folder and the variables of a Pod.
    pub(crate) in_cluster: bool,
    pub(crate) quiet: Option<Duration>,
    pub(crate) ignore: Vec<Ignore>,
    pub(crate) ready_timeout: Duration,
    /// Set for an operator that always listens on the same port.
    pub(crate) webhook_port: Option<u16>,
    program: Program,
}

#[derive(Clone, Debug)]
enum Program {
    Command(Box<LaunchTemplate>),
    InProcess(InProcess),
}

/// Requests that do not count against settling. At least one field is set; the others match anything.
#[derive(Clone, Debug)]
pub(crate) struct Ignore {
    pub(crate) verb: Option<String>,
    pub(crate) kind: Option<String>,
    pub(crate) name: Option<String>,
    pub(crate) location: Location,
}

impl ControllerSpec {
    pub(super) fn parse(field: Field, settings: &BTreeMap<String, String>) -> Result<Self, InputError> {
        let controller = field.record(keys::CONTROLLER)?;
        let ready = controller.optional("ready", |ready| ready.record(keys::READY))?;
        let ready_timeout = ready.and_then(|ready| ready.get("timeout")).map(Field::duration).transpose()?;
        let ignore = controller.optional("ignore", Field::list)?.unwrap_or_default();
        Ok(Self {
            build: controller.optional("build", build)?,
            service_account: controller.optional("serviceAccount", service_account)?,
            in_cluster: controller.optional("inCluster", Field::boolean)?.unwrap_or_default(),
            quiet: controller.optional("quiet", Field::duration)?,
            ignore: ignore.into_iter().map(Ignore::parse).collect::<Result<_, _>>()?,
            ready_timeout: ready_timeout.unwrap_or(DEFAULT_READY_TIMEOUT),
            webhook_port: controller.optional("webhookPort", |port| port.integer(1..=u16::MAX))?,
            program: Program::Command(
                LaunchTemplate::parse(controller, ready.and_then(|ready| ready.get("http")), settings)?.into(),
            ),
        })
    }

    pub(crate) fn of_code(code: InProcess) -> Self {
        Self {
            build: None,
            service_account: None,
            in_cluster: false,
            quiet: None,
            ignore: Vec::new(),
            ready_timeout: DEFAULT_READY_TIMEOUT,
            webhook_port: None,
            program: Program::InProcess(code),
        }
    }

    /// Runs what `other` runs, with the rights and habits that are declared here.
    pub(crate) fn running(self, other: Self) -> Self {
        let in_cluster = self.in_cluster && other.in_process().is_none();
        Self { build: other.build, in_cluster, program: other.program, ..self }
    }

    pub(crate) fn in_process(&self) -> Option<&InProcess> {
        match &self.program {
            Program::Command(_) => None,
            Program::InProcess(code) => Some(code),
        }
    }

    /// Each `ports.<name>` that the target mentions.
    pub(crate) fn port_names(&self) -> BTreeSet<String> {
        match &self.program {
            Program::Command(template) => template.port_names.clone(),
            Program::InProcess(_) => BTreeSet::new(),
        }
    }

    /// Whether the target mentions one of `binaries`, which may have to be downloaded.
    pub(crate) fn needs_binaries(&self) -> bool {
        matches!(&self.program, Program::Command(template) if template.needs_binaries)
    }

    pub(crate) fn launch(&self, values: &LaunchValues) -> Result<Launch, InputError> {
        match &self.program {
            Program::Command(template) => template.render(values),
            Program::InProcess(_) => Err(InputError::plain("an in-process controller has no command")),
        }
    }
}

impl Ignore {
    fn parse(field: Field) -> Result<Self, InputError> {
        let rule = field.record(keys::IGNORE)?;
        if field.named()?.is_empty() {
            let error = field.error("this `ignore` rule would ignore every request");
            return Err(error.hint("give it a `verb`, a `kind` or a `name`"));
        }
        Ok(Self {
            verb: rule.optional("verb", |verb| verb.choice(keys::VERBS))?.map(str::to_owned),
            kind: rule.optional("kind", Field::text)?,
            name: rule.optional("name", Field::text)?,
            location: field.location.clone(),
        })
    }
}

fn build(field: Field) -> Result<Vec<String>, InputError> {
    let literal = |argument: &String| {
        Template::parse(argument, field.location)?.render(|reference| {
            Err(field.error(format!("`build` cannot use `{reference}`: it runs once, before such values exist")))
        })
    };
    field.command()?.iter().map(literal).collect()
}

fn service_account(field: Field) -> Result<(String, String), InputError> {
    let is_name = |part: &str| !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c));
    match field.text()?.split_once('/') {
        Some((namespace, name)) if is_name(namespace) && is_name(name) => Ok((namespace.to_owned(), name.to_owned())),
        _ => Err(field.expected("`NAMESPACE/NAME`")),
    }
}
