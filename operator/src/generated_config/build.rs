//! Kustomize's rules for laying one ConfigMap over another.

use super::{Layer, hash};
use crate::{defect::Defect, runtime::Strings};

pub(super) const BEHAVIOR: &str = "kustomize.config.k8s.io/behavior";
pub(super) const NEEDS_HASH: &str = "kustomize.config.k8s.io/needs-hash";
pub(super) const LOCAL_CONFIG: &str = "config.kubernetes.io/local-config";
const INTERNAL_PREFIX: &str = "internal.config.kubernetes.io/";
const LEGACY_INTERNAL: [&str; 3] = ["config.kubernetes.io/path", "config.kubernetes.io/index", "config.k8s.io/id"];

#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum BuildError {
    #[error("{BEHAVIOR} is {0:?}, but must be create, merge or replace")]
    UnknownBehavior(String),
    #[error("{NEEDS_HASH} is {0:?}, but must be true or false")]
    InvalidNeedsHash(String),
    #[error("ConfigMap {0} does not exist; cannot merge or replace")]
    NoBase(String),
    #[error("ConfigMap {0} exists already; behavior must be merge or replace")]
    Duplicate(String),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Behavior {
    Create,
    Merge,
    Replace,
}

pub(super) fn behavior(layer: &Layer) -> Result<Behavior, BuildError> {
    match layer.annotations.get(BEHAVIOR).map(String::as_str) {
        None | Some("create") => Ok(Behavior::Create),
        Some("merge") => Ok(Behavior::Merge),
        Some("replace") => Ok(Behavior::Replace),
        Some(other) => Err(BuildError::UnknownBehavior(other.to_owned())),
    }
}

pub(super) fn needs_hash(layer: &Layer) -> Result<bool, BuildError> {
    match layer.annotations.get(NEEDS_HASH).map(String::as_str) {
        Some("1" | "t" | "T" | "true" | "True" | "TRUE") => Ok(true),
        None | Some("0" | "f" | "F" | "false" | "False" | "FALSE") => Ok(false),
        Some(other) => Err(BuildError::InvalidNeedsHash(other.to_owned())),
    }
}

struct Built {
    content: Layer,
    hashed: bool,
}

/// The ConfigMaps that the layers come to, under their final names.
pub(super) fn build(layers: Vec<Layer>) -> Result<Vec<Layer>, BuildError> {
    let mut built: Vec<Built> = Vec::new();
    for mut content in layers {
        let mut options = (Behavior::Create, false);
        if std::mem::take(&mut content.generated) {
            options = (behavior(&content)?, needs_hash(&content)?);
            content.annotations.retain(|key, _| key != BEHAVIOR && key != NEEDS_HASH);
        }
        let (behavior, hashed) = options;
        match (built.iter_mut().find(|base| base.content.name == content.name), behavior) {
            (None, Behavior::Create) => built.push(Built { content, hashed }),
            (None, _) => return Err(BuildError::NoBase(content.name)),
            (Some(_), Behavior::Create) => return Err(BuildError::Duplicate(content.name)),
            (Some(base), _) => base.overlay(Built { content, hashed }, behavior),
        }
    }
    Ok(built.into_iter().filter(|built| !built.is_local()).map(Built::finish).collect())
}

impl Built {
    fn overlay(&mut self, overlay: Self, behavior: Behavior) {
        self.hashed = overlay.hashed && (self.hashed || Defect::MergeKeepsOverlayHash.is_on());
        let (base, overlay) = (&mut self.content, overlay.content);
        if behavior == Behavior::Replace {
            (base.data, base.binary_data) = (Strings::new(), Strings::new());
        }
        base.data.extend(overlay.data);
        base.binary_data.extend(overlay.binary_data);
        base.labels.extend(overlay.labels);
        base.annotations.extend(overlay.annotations);
        base.immutable = overlay.immutable;
    }

    fn is_local(&self) -> bool {
        self.content.annotations.get(LOCAL_CONFIG).is_some_and(|value| value != "false")
    }

    fn finish(self) -> Layer {
        let mut content = self.content;
        if self.hashed {
            content.name = format!("{}-{}", content.name, hash::suffix(&content.data, &content.binary_data));
        }
        if !Defect::LeaksInternalAnnotations.is_on() {
            content
                .annotations
                .retain(|key, _| !key.starts_with(INTERNAL_PREFIX) && !LEGACY_INTERNAL.contains(&&**key));
        }
        content
    }
}
