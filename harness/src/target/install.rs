//! Where a target's manifests come from.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::{keys, variables};
use crate::yaml::{self, Field, InputError, Location};

#[derive(Clone, Debug)]
pub(crate) struct InstallSource {
    pub(crate) location: Location,
    pub(crate) kind: InstallKind,
    /// The file that a chart's values were read from.
    pub(crate) values_file: Option<PathBuf>,
}

/// Every path is absolute, and existed when the target was loaded.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum InstallKind {
    Path(PathBuf),
    Kustomize(PathBuf),
    Olm(PathBuf),
    /// Its CRDs alone.
    CertManager,
    Helm {
        chart: PathBuf,
        values: Value,
        namespace: Option<String>,
        release: Option<String>,
    },
}

pub(super) fn parse(field: Field) -> Result<Vec<InstallSource>, InputError> {
    let sources =
        if field.node.written().is_some() || field.node.entries().is_some() { vec![field] } else { field.list()? };
    sources.into_iter().map(item).collect()
}

fn item(source: Field) -> Result<InstallSource, InputError> {
    let location = source.location.clone();
    let plain = |kind| InstallSource { location, kind, values_file: None };
    if source.node.entries().is_none() {
        return variables::path(source).map(InstallKind::Path).map(plain);
    }
    let tools = source.record(keys::TOOL)?;
    match Vec::from_iter(keys::TOOL.iter().filter_map(|key| tools.get(key.name)))[..] {
        [folder] if folder.name == "kustomize" => variables::path(folder).map(InstallKind::Kustomize).map(plain),
        [folder] if folder.name == "olm" => variables::path(folder).map(InstallKind::Olm).map(plain),
        [project] if project.name == "crds" => project.choice(keys::CRDS).map(|_| plain(InstallKind::CertManager)),
        [helm] => {
            let helm = helm.record(keys::HELM)?;
            let chart = variables::path(helm.required("chart")?)?;
            let (values, values_file) = helm.optional("values", values)?.unwrap_or_else(|| (json!({}), None));
            let kind = InstallKind::Helm {
                chart,
                values,
                namespace: helm.optional("namespace", Field::text)?,
                release: helm.optional("release", Field::text)?,
            };
            Ok(InstallSource { values_file, ..plain(kind) })
        }
        _ => {
            Err(source
                .error("an item of `install` is a path, or has exactly one of `kustomize`, `helm`, `olm` and `crds`"))
        }
    }
}

fn values(field: Field) -> Result<(Value, Option<PathBuf>), InputError> {
    let file = field.node.as_str().map(|_| variables::path(field)).transpose()?;
    let node = match &file {
        Some(file) => yaml::read_document(file)?,
        None => field.node.clone(),
    };
    match node.entries() {
        Some(_) => Ok((node.to_json(), file)),
        None => Err(Field::new(field.name, &node).expected("a map, or a file that holds one")),
    }
}
