//! Which objects a step is about.

use std::fmt;

use super::{keys, names};
use crate::matcher::LabelSelector;
use crate::yaml::{Field, InputError};

const EVERY_NAMESPACE: &str = "*";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Selector {
    /// As it was written.
    pub(crate) kind: String,
    pub(crate) name: Option<String>,
    /// A label selector in the API server's form.
    pub(crate) labels: Option<String>,
    /// As it was written, so perhaps an alias.
    pub(crate) namespace: Option<String>,
}

impl Selector {
    pub(crate) fn is_everywhere(&self) -> bool {
        self.namespace.as_deref() == Some(EVERY_NAMESPACE)
    }

    /// Across namespaces even a name selects a collection.
    pub(crate) fn is_single(&self) -> bool {
        self.name.is_some() && !self.is_everywhere()
    }

    /// For a step that has to know which objects it is about.
    pub(super) fn parse_in_one_namespace(field: Field) -> Result<Self, InputError> {
        let refusal = || field.error("only `expect`, `absent` and `snapshot` can select across all namespaces");
        Some(Self::parse(field)?).filter(|selector| !selector.is_everywhere()).ok_or_else(refusal)
    }

    pub(super) fn parse(field: Field) -> Result<Self, InputError> {
        if field.node.entries().is_none() {
            let text = field.node.as_str().ok_or_else(|| field.expected("`kind`, `kind/name` or a map with `kind`"))?;
            let (kind, name) = text.split_once('/').map_or((text, None), |(kind, name)| (kind, Some(name)));
            let (kind, name) = (checked_kind(kind, field)?, name.map(|name| checked_name(name, field)).transpose()?);
            return Ok(Self { kind, name, labels: None, namespace: None });
        }
        let selector = field.record(keys::SELECTOR)?;
        if let (Some(_), Some(labels)) = (selector.get("name"), selector.get("labels")) {
            return Err(labels.error("a selector takes `name` or `labels`, not both"));
        }
        Ok(Self {
            kind: kind(selector.required("kind")?)?,
            name: selector.optional("name", name)?,
            labels: selector.optional("labels", labels)?,
            namespace: selector.optional("namespace", namespace)?,
        })
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.kind)?;
        self.name.iter().try_for_each(|name| write!(f, "/{name}"))?;
        self.labels.iter().try_for_each(|labels| write!(f, " with {labels}"))?;
        self.namespace.iter().try_for_each(|namespace| write!(f, " in {namespace}"))
    }
}

pub(super) fn kind(field: Field) -> Result<String, InputError> {
    checked_kind(&field.text()?, field)
}

pub(super) fn name(field: Field) -> Result<String, InputError> {
    checked_name(&field.text()?, field)
}

pub(super) fn checked_kind(kind: &str, field: Field) -> Result<String, InputError> {
    if names::is_kind(kind) {
        return Ok(kind.to_owned());
    }
    let error = field.error(format!("`{kind}` is not a kind"));
    Err(error.hint("write one kind as kubectl takes it, such as `Deployment`, `deploy` or `deployments.apps`"))
}

/// A name that no object can have would make `absent` pass.
fn checked_name(name: &str, field: Field) -> Result<String, InputError> {
    if matches!(name, "" | "." | "..") || name.contains(|c: char| c.is_whitespace() || "/%*?,{}".contains(c)) {
        let error = field.error(format!("`{name}` is not an object's name"));
        return Err(error.hint("a name is exact; select several objects with `{kind, labels, namespace}`"));
    }
    Ok(name.to_owned())
}

fn namespace(field: Field) -> Result<String, InputError> {
    let namespace = field.text()?;
    let is_valid = names::is_dns_label(&namespace) || namespace == EVERY_NAMESPACE;
    if is_valid { Ok(namespace) } else { Err(field.expected("a namespace, its alias or `\"*\"`")) }
}

fn labels(field: Field) -> Result<String, InputError> {
    let check = |text: String, field: Field| match LabelSelector::parse(&text) {
        Err(cause) if !field.node.is_pending() => Err(field.wrap(cause)),
        _ => Ok(text),
    };
    if field.node.entries().is_none() {
        return check(field.text()?, field);
    }
    let requirement = |label: Field| {
        let text = format!("{}={}", label.name, label.any_text()?);
        // Neither a key nor a value may add selector syntax of its own.
        if text.contains([',', '!', ' ']) || text.matches('=').count() > 1 {
            return Err(label.error(format!("`{text}` is not a valid label")));
        }
        check(text, label)
    };
    let mut requirements =
        field.non_empty(field.named()?)?.into_iter().map(requirement).collect::<Result<Vec<_>, _>>()?;
    requirements.sort();
    Ok(requirements.join(","))
}
