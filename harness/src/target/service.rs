//! The `services` section of a target file: what the controller talks to outside the cluster.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Map, Value, json};

use super::controller::{DEFAULT_READY_TIMEOUT, checked_name};
use super::launch::{LaunchTemplate, LaunchValues};
use super::{keys, variables};
use crate::scenario::{LogPattern, Stub};
use crate::yaml::{Field, InputError, Record, STAND_IN};

#[derive(Clone, Debug)]
pub(crate) struct ServiceSpec {
    pub(crate) name: String,
    pub(crate) kind: ServiceKind,
}

#[derive(Clone, Debug)]
pub(crate) enum ServiceKind {
    Stub { tls: bool, answers: Vec<Stub> },
    Process(Box<ProcessSpec>),
}

#[derive(Clone, Debug)]
pub(crate) struct ProcessSpec {
    pub(crate) dir: PathBuf,
    pub(crate) template: LaunchTemplate,
    pub(crate) ready_log: Option<LogPattern>,
    pub(crate) ready_timeout: Duration,
}

impl ServiceSpec {
    pub(crate) fn process(&self) -> Option<&ProcessSpec> {
        if let ServiceKind::Process(process) = &self.kind { Some(process) } else { None }
    }

    /// The names of its ports. A stub has one, with an empty name.
    pub(crate) fn port_names(&self) -> Vec<String> {
        self.process()
            .map_or_else(|| vec![String::new()], |process| process.template.port_names.iter().cloned().collect())
    }

    /// What `${{ services.NAME }}` stands for.
    pub(crate) fn values(&self, ports: &BTreeMap<String, u16>, ca_file: &str) -> Value {
        match (&self.kind, ports.get("")) {
            (ServiceKind::Stub { tls, .. }, Some(port)) => {
                let url = format!("{}://127.0.0.1:{port}", if *tls { "https" } else { "http" });
                json!({"url": url, "port": port, "caFile": ca_file})
            }
            _ => json!({"ports": ports}),
        }
    }
}

/// The shape of `${{ services }}`, with made-up values.
pub(crate) fn outline(services: &[ServiceSpec]) -> Value {
    let values = |spec: &ServiceSpec| spec.values(&spec.port_names().into_iter().map(|name| (name, 1)).collect(), "ca");
    services.iter().map(|spec| (spec.name.clone(), values(spec))).collect::<Map<_, _>>().into()
}

pub(super) fn parse_all(field: Field, settings: &BTreeMap<String, String>) -> Result<Vec<ServiceSpec>, InputError> {
    let mut services = Vec::new();
    for field in field.named()? {
        let (name, service) = (checked_name(field, "service")?, field.record(keys::SERVICE)?);
        let is_stub = service.get("stub").is_some();
        let is_misplaced = |key: &Field| matches!(key.name, "stub" | "answers") != is_stub;
        if let Some(key) = field.named()?.into_iter().find(is_misplaced) {
            let what = if is_stub { "a stub has no" } else { "only a `stub` has" };
            return Err(key.error(format!("{what} `{}`", key.name)));
        }
        let kind = if is_stub {
            let answers = service.optional("answers", Field::list)?.unwrap_or_default().into_iter();
            let answers = answers.map(|answer| Stub::of_service(answer, &name)).collect::<Result<_, _>>()?;
            ServiceKind::Stub { tls: service.required("stub")?.choice(keys::SCHEMES)? == "https", answers }
        } else {
            let values = LaunchValues { settings: settings.clone(), services: STAND_IN.into(), ..Default::default() };
            ServiceKind::Process(process(service, values)?.into())
        };
        services.push(ServiceSpec { name, kind });
    }
    // Only now is it known what each can refer to.
    let values = LaunchValues { settings: settings.clone(), services: outline(&services), ..Default::default() };
    for (service, process) in services.iter().filter_map(|service| Some((service, service.process()?))) {
        let ports = service.port_names().into_iter().map(|name| (name, 1)).collect();
        process.template.render(&LaunchValues { ports, work_dir: "work".into(), ..values.clone() })?;
    }
    Ok(services)
}

fn process(service: Record, values: LaunchValues) -> Result<ProcessSpec, InputError> {
    if service.get("command").is_none() {
        return Err(service.field.error("a service needs `stub` or `command`"));
    }
    let ready = service.optional("ready", |ready| ready.record(keys::SERVICE_READY))?;
    let ready = |key| ready.and_then(|ready| ready.get(key));
    Ok(ProcessSpec {
        dir: variables::dir(service)?,
        template: LaunchTemplate::parse(
            service,
            ready("http"),
            values,
            &["webhook", "kubeconfig", "build", "binaries"],
        )?,
        ready_log: ready("log").map(LogPattern::parse).transpose()?,
        ready_timeout: ready("timeout").map_or(Ok(DEFAULT_READY_TIMEOUT), Field::duration)?,
    })
}
