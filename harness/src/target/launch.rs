//! Fills in the references of a controller's command, environment and files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use serde_json::{Value, json};

use crate::yaml::{self, Content, Entry, Field, InputError, Location, Node, Record, Reference, Template};

/// What the references stand for in one start of the controller.
#[derive(Clone, Debug, Default)]
pub(crate) struct LaunchValues {
    pub(crate) settings: BTreeMap<String, String>,
    pub(crate) build_executable: Option<PathBuf>,
    pub(crate) controller_manager: PathBuf,
    pub(crate) webhook_port: u16,
    pub(crate) cert_dir: PathBuf,
    pub(crate) work_dir: PathBuf,
    pub(crate) kubeconfig: PathBuf,
    pub(crate) ports: BTreeMap<String, u16>,
    pub(crate) services: Value,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Launch {
    pub(crate) command: Vec<String>,
    pub(crate) env: BTreeMap<String, String>,
    /// By path inside the work folder.
    pub(crate) files: BTreeMap<PathBuf, String>,
    pub(crate) ready_http: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct LaunchTemplate {
    command: Node,
    env: Option<Node>,
    files: Option<Node>,
    ready_http: Option<Node>,
    pub(super) port_names: BTreeSet<String>,
    pub(super) needs_binaries: bool,
}

type Lookup<'a> = dyn FnMut(&Reference, &Location) -> Result<Node, InputError> + 'a;

impl LaunchTemplate {
    /// `given` has what differs between targets. A reference cannot start with one of `only_for_controllers`.
    pub(super) fn parse(
        controller: Record,
        ready_http: Option<Field>,
        given: LaunchValues,
        only_for_controllers: &[&str],
    ) -> Result<Self, InputError> {
        let node = |field: Field| Node { location: field.location.clone(), ..field.node.clone() };
        let template = Self {
            command: node(controller.required("command")?),
            env: controller.get("env").map(node),
            files: controller.get("files").map(node),
            ready_http: ready_http.map(node),
            port_names: BTreeSet::new(),
            needs_binaries: false,
        };
        // A dry run finds the ports, and every mistake that does not depend on the real values.
        let mut values = LaunchValues {
            controller_manager: "manager".into(),
            cert_dir: "certs".into(),
            work_dir: "work".into(),
            kubeconfig: "kubeconfig".into(),
            ..given
        };
        let mut needs_binaries = false;
        template.render_with(&mut |reference, location| {
            if only_for_controllers.contains(&reference.root()) {
                return Err(InputError::at(location, format!("only a controller can use `{reference}`")));
            }
            needs_binaries |= reference.root() == "binaries";
            if let [root, name] = reference.path.as_slice()
                && root == "ports"
            {
                values.ports.insert(name.clone(), 1);
            }
            values.find(reference, location)
        })?;
        Ok(Self { port_names: values.ports.into_keys().collect(), needs_binaries, ..template })
    }

    pub(crate) fn render(&self, values: &LaunchValues) -> Result<Launch, InputError> {
        self.render_with(&mut |reference, location| values.find(reference, location))
    }

    fn render_with(&self, lookup: &mut Lookup) -> Result<Launch, InputError> {
        let command = Field::new("command", &substitute(&self.command, lookup)?).command()?;
        let mut launch = Launch { command, env: BTreeMap::new(), files: BTreeMap::new(), ready_http: None };
        if let Some(env) = &self.env {
            for variable in Field::new("env", &substitute(env, lookup)?).named()? {
                if variable.name.is_empty() || variable.name.contains('=') {
                    return Err(variable.error(format!("`{}` is not a variable's name", variable.name)));
                }
                launch.env.insert(variable.name.to_owned(), variable.any_text()?);
            }
            check_kubeconfig(env)?;
        }
        if let Some(files) = &self.files {
            for file in Field::new("files", &substitute(files, lookup)?).named()? {
                let text =
                    if file.node.entries().is_some() { yaml::to_yaml(&file.node.to_json()) } else { file.any_text()? };
                launch.files.insert(inside_work_dir(file)?, text);
            }
        }
        if let Some(url) = &self.ready_http {
            let url = substitute(url, lookup)?;
            let text = url.as_str().filter(|text| text.starts_with("http://") || text.starts_with("https://"));
            launch.ready_http = Some(text.ok_or_else(|| Field::new("http", &url).expected("a URL"))?.to_owned());
        }
        Ok(launch)
    }
}

impl LaunchValues {
    fn find(&self, reference: &Reference, location: &Location) -> Result<Node, InputError> {
        if let Some(variable) = super::variables::find(reference, location) {
            return Ok(Node::string(variable?, location));
        }
        if reference.root() == "build" && self.build_executable.is_none() {
            return Err(InputError::at(
                location,
                format!("`{reference}` needs a `build` in which cargo makes a program"),
            ));
        }
        let values = json!({
            "build": {"executable": self.build_executable.as_deref().map(Path::to_string_lossy)},
            "binaries": {"kubeControllerManager": self.controller_manager.to_string_lossy()},
            "settings": self.settings,
            "webhook": {"port": self.webhook_port, "certDir": self.cert_dir.to_string_lossy()},
            "workDir": self.work_dir.to_string_lossy(),
            "kubeconfig": self.kubeconfig.to_string_lossy(),
            "ports": self.ports,
            "services": self.services,
        });
        let values = Node::from_json(&values, location);
        let value = reference.find(&values, location)?;
        reference.text(value, location)?;
        Ok(value.clone())
    }
}

fn substitute(node: &Node, lookup: &mut Lookup) -> Result<Node, InputError> {
    let location = &node.location;
    Ok(match &node.content {
        Content::Plain { .. } => node.clone(),
        Content::String(text) => {
            let template = Template::parse(text, location)?;
            match template.whole() {
                Some(reference) => lookup(reference, location)?,
                None => Node::string(template.render(|r| r.text(&lookup(r, location)?, location))?, location),
            }
        }
        Content::List(items) => {
            node.with_items(items.iter().map(|item| substitute(item, lookup)).collect::<Result<_, _>>()?)
        }
        Content::Map(entries) => {
            let entry = |entry: &Entry| {
                Ok(Entry { key: substitute(&entry.key, lookup)?, value: substitute(&entry.value, lookup)? })
            };
            node.with_entries(entries.iter().map(entry).collect::<Result<_, InputError>>()?)
        }
    })
}

/// Another kubeconfig would point the controller at another cluster.
fn check_kubeconfig(env: &Node) -> Result<(), InputError> {
    let Some(value) = env.get("KUBECONFIG") else { return Ok(()) };
    let template = Template::parse(value.written().unwrap_or_default(), &value.location)?;
    if template.whole().is_some_and(|reference| reference.root() == "kubeconfig") {
        return Ok(());
    }
    Err(value.error("`KUBECONFIG` is always set to the test cluster's, and cannot be changed"))
}

fn inside_work_dir(file: Field) -> Result<PathBuf, InputError> {
    let path: PathBuf = Path::new(file.name).components().filter(|part| *part != Component::CurDir).collect();
    if path.file_name().is_some() && path.components().all(|part| matches!(part, Component::Normal(_))) {
        return Ok(path);
    }
    Err(file.error(format!("`{}` is not a path inside `workDir`", file.name)).hint("use a relative path without `..`"))
}
