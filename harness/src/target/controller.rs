//! The `controller` section of a target file.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use super::clock::{self, ClockSpec};
use super::launch::{Launch, LaunchTemplate, LaunchValues};
use super::{InProcess, keys, variables};
use crate::probe::Exemptions;
use crate::scenario::{LogPattern, VERBS};
use crate::yaml::{Field, InputError, Location, Record, Template};

pub(super) const DEFAULT_READY_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone, Debug)]
pub(crate) struct ControllerSpec {
    /// Only those under `controllers` have a name, and a folder of their own.
    pub(crate) name: Option<String>,
    pub(crate) dir: Option<PathBuf>,
    pub(crate) build: Option<Vec<String>>,
    /// Namespace and name.
    pub(crate) service_account: Option<(String, String)>,
    /// It gets the service account folder and the variables of a Pod.
    pub(crate) in_cluster: bool,
    pub(crate) clock: ClockSpec,
    pub(crate) quiet: Option<Duration>,
    pub(crate) ignore: Vec<Ignore>,
    pub(crate) exemptions: Exemptions,
    pub(crate) ready_timeout: Duration,
    /// Set for an operator that always listens on the same port.
    pub(crate) webhook_port: Option<u16>,
    pub(crate) webhook_services: Vec<String>,
    pub(crate) fail_on_log: Vec<LogPattern>,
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

/// The name of a controller or a service, which becomes part of a path.
pub(super) fn checked_name(field: Field, what: &str) -> Result<String, InputError> {
    if field.name.is_empty() || !field.name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-') {
        let error = field.error(format!("`{}` is not a {what}'s name", field.name));
        return Err(error.hint("use lower-case letters, digits and `-`"));
    }
    Ok(field.name.to_owned())
}

/// The target's `controller`, or its `controllers`. `given` has the settings and the services.
pub(super) fn parse_all(target: Record, given: &LaunchValues) -> Result<Vec<ControllerSpec>, InputError> {
    let named = |field: Field| {
        let name = Some(checked_name(field, "controller")?);
        let dir = Some(variables::dir(field.record(keys::CONTROLLER)?)?);
        Ok(ControllerSpec { name, dir, ..ControllerSpec::parse(field, given)? })
    };
    match (target.get("controller"), target.get("controllers")) {
        (Some(_), Some(several)) => Err(several.error("a target has `controller` or `controllers`, not both")),
        (_, Some(several)) => {
            let specs = several.non_empty(several.named()?)?.into_iter().map(named).collect::<Result<Vec<_>, _>>()?;
            clock::check_all_agree(&specs, several).map(|()| specs)
        }
        (one, None) => one.into_iter().map(|one| ControllerSpec::parse(one, given)).collect(),
    }
}

impl ControllerSpec {
    fn parse(field: Field, given: &LaunchValues) -> Result<Self, InputError> {
        let controller = field.record(keys::CONTROLLER)?;
        let ready = controller.optional("ready", |ready| ready.record(keys::READY))?;
        let ready_timeout = ready.and_then(|ready| ready.get("timeout")).map(Field::duration).transpose()?;
        let (mut ignore, mut exemptions) = (Vec::new(), Exemptions::default());
        for field in controller.optional("ignore", Field::list)?.unwrap_or_default() {
            let rule = field.record(keys::IGNORE)?;
            match (rule.optional("process", Field::text)?, rule.optional("address", address)?, field.named()?.len()) {
                (None, None, _) => ignore.push(Ignore::parse(field)?),
                (Some(name), _, 1) => exemptions.processes.push(name),
                (_, Some(address), 1) => exemptions.addresses.push(address),
                _ => return Err(field.error("a `process` or an `address` needs an `ignore` rule of its own")),
            }
        }
        let fail_on_log = controller.optional("failOnLog", Field::one_or_more)?.unwrap_or_default();
        let given =
            LaunchValues { build_executable: controller.get("build").map(|_| "executable".into()), ..given.clone() };
        Ok(Self {
            name: None,
            dir: None,
            build: controller.optional("build", build)?,
            service_account: controller.optional("serviceAccount", service_account)?,
            in_cluster: controller.optional("inCluster", Field::boolean)?.unwrap_or_default(),
            clock: ClockSpec::parse(controller)?,
            quiet: controller.optional("quiet", Field::duration)?,
            ignore,
            exemptions,
            ready_timeout: ready_timeout.unwrap_or(DEFAULT_READY_TIMEOUT),
            webhook_port: controller.optional("webhookPort", |port| port.integer(1..=u16::MAX))?,
            webhook_services: controller.optional("webhookServices", Field::texts)?.unwrap_or_default(),
            fail_on_log: fail_on_log.into_iter().map(LogPattern::parse).collect::<Result<_, _>>()?,
            program: Program::Command(
                LaunchTemplate::parse(controller, ready.and_then(|ready| ready.get("http")), given, &[])?.into(),
            ),
        })
    }

    pub(crate) fn of_code(code: InProcess) -> Self {
        Self {
            name: None,
            dir: None,
            build: None,
            service_account: None,
            in_cluster: false,
            clock: ClockSpec::default(),
            quiet: None,
            ignore: Vec::new(),
            exemptions: Exemptions::default(),
            ready_timeout: DEFAULT_READY_TIMEOUT,
            webhook_port: None,
            webhook_services: Vec::new(),
            fail_on_log: Vec::new(),
            program: Program::InProcess(code),
        }
    }

    /// Runs what `other` runs, with the account and the other options that are declared here.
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
            verb: rule.optional("verb", |verb| verb.choice(VERBS))?.map(str::to_owned),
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

/// A host's name would match nothing: the kernel knows only addresses.
fn address(field: Field) -> Result<String, InputError> {
    let text = field.text()?;
    let is_port = text.strip_prefix(':').is_some_and(|port| port.parse::<u16>().is_ok());
    if is_port || text.starts_with(['/', '@', '.']) || matches!(&*text, "udp" | "unix") {
        return Ok(text);
    }
    let address =
        text.parse::<std::net::SocketAddr>().map_err(|_| field.expected("`IP:PORT`, `:PORT` or a socket's path"))?;
    Ok(address.to_string())
}

fn service_account(field: Field) -> Result<(String, String), InputError> {
    let is_name = |part: &str| !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c));
    match field.text()?.split_once('/') {
        Some((namespace, name)) if is_name(namespace) && is_name(name) => Ok((namespace.to_owned(), name.to_owned())),
        _ => Err(field.expected("`NAMESPACE/NAME`")),
    }
}
