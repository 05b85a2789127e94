//! Chainsaw's configuration file, and the options that a test and a step can override.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::import::fields::Fields;
use crate::yaml::{Entry, Field, InputError, Node, display_path, read_document, read_documents};

const TIMEOUTS: [(&str, &str); 6] =
    [("apply", "5s"), ("assert", "30s"), ("cleanup", "30s"), ("delete", "15s"), ("error", "30s"), ("exec", "5s")];
/// towtank schedules, cleans up and reports in its own way.
pub(super) const WITHOUT_EFFECT: &str = "skipDelete failFast parallel repeatCount fullName fastNamespaceDeletion fastDelete \
    forceTerminationGracePeriod delayBeforeCleanup report reportFormat reportPath reportName";
const UNSUPPORTED: &str = "clusters includeTestRegex excludeTestRegex";
/// Version 2 has the options of version 1 in groups. These are the ones that it renames.
const RENAMED: [(&str, &str, &str); 5] = [
    ("deletion", "propagation", "deletionPropagationPolicy"),
    ("templating", "enabled", "template"),
    ("namespace", "name", "namespace"),
    ("namespace", "compiler", "namespaceTemplateCompiler"),
    ("namespace", "template", "namespaceTemplate"),
];
const GROUPS: [&str; 7] = ["cleanup", "deletion", "discovery", "error", "execution", "namespace", "templating"];

#[derive(Clone, Default)]
pub(super) struct Options {
    timeouts: BTreeMap<String, String>,
    pub(super) template: Option<bool>,
    pub(super) compiler: Option<String>,
    pub(super) propagation: Option<String>,
    pub(super) catch: Vec<Node>,
    pub(super) namespace: Option<String>,
    /// With its compiler.
    pub(super) namespace_template: Option<(Value, Option<String>)>,
}

impl Options {
    pub(super) fn with(&self, fields: Fields) -> Result<Self, InputError> {
        let mut timeouts = self.timeouts.clone();
        if let Some(own) = fields.get("timeouts") {
            Fields::of(own, &TIMEOUTS.map(|(name, _)| name).join(" "), "")?;
            for timeout in own.named()? {
                timeouts.insert(timeout.name.to_owned(), timeout.duration().and_then(|_| timeout.text())?);
            }
        }
        let compiler = fields.text("namespaceTemplateCompiler")?;
        let own_template = fields.get("namespaceTemplate").map(|template| (template.node.to_json(), compiler));
        Ok(Self {
            timeouts,
            template: fields.flag("template")?.or(self.template),
            compiler: fields.text("compiler")?.or(self.compiler.clone()),
            propagation: fields.text("deletionPropagationPolicy")?.or(self.propagation.clone()),
            catch: self.catch.iter().chain(fields.list("catch")?.iter().map(|one| one.node)).cloned().collect(),
            namespace: fields.text("namespace")?.or(self.namespace.clone()),
            namespace_template: own_template.or(self.namespace_template.clone()),
        })
    }

    pub(super) fn timeout(&self, name: &str) -> &str {
        let default = TIMEOUTS.iter().find(|(known, _)| *known == name).map_or("", |(_, default)| default);
        self.timeouts.get(name).map_or(default, String::as_str)
    }
}

#[derive(Default)]
pub(in crate::import) struct Config {
    pub(super) options: Options,
    test_file: Option<String>,
    pub(super) values: Option<Value>,
    pub(in crate::import) note: Option<String>,
}

impl Config {
    pub(in crate::import) fn load(file: Option<&Path>, values: Option<&Path>) -> Result<Self, InputError> {
        let values = values.map(read_documents).transpose()?.and_then(|documents| documents.first().map(Node::to_json));
        let Some(file) = file else { return Ok(Self { values, ..Self::default() }) };
        let document = read_document(file)?;
        let spec = Fields::of(Field::new("Configuration", &document), "apiVersion kind metadata spec", "")?.get("spec");
        let flat = document.with_entries(spec.map(flattened).transpose()?.unwrap_or_default());
        let known = format!(
            "timeouts template compiler deletionPropagationPolicy namespace namespaceTemplate namespaceTemplateCompiler testFile catch {WITHOUT_EFFECT}"
        );
        let spec = Fields::of(Field::new("spec", &flat), &known, UNSUPPORTED)?;
        let unused = spec.present(WITHOUT_EFFECT).join(", ");
        let note = (!unused.is_empty())
            .then(|| format!("{}: towtank's own flags take the place of {unused}", display_path(file)));
        Ok(Self { options: Options::default().with(spec)?, test_file: spec.text("testFile")?, values, note })
    }

    pub(in crate::import) fn test_file(&self, folder: &Path) -> Option<PathBuf> {
        let name = self.test_file.as_deref().unwrap_or("chainsaw-test");
        ["", ".yaml", ".yml"].iter().map(|end| folder.join(format!("{name}{end}"))).find(|file| file.is_file())
    }
}

/// The options as version 1 has them.
fn flattened(spec: Field) -> Result<Vec<Entry>, InputError> {
    spec.named()?;
    let mut flat = Vec::new();
    for entry in spec.node.entries().unwrap_or_default() {
        let Some(members) = entry.value.entries().filter(|_| GROUPS.contains(&entry.name())) else {
            flat.push(entry.clone());
            continue;
        };
        for mut member in members.iter().cloned() {
            if let Some((.., name)) =
                RENAMED.iter().find(|(group, name, _)| (*group, *name) == (entry.name(), member.name()))
            {
                member.key = Node::string(name.to_string(), &member.key.location);
            }
            flat.push(member);
        }
    }
    Ok(flat)
}
