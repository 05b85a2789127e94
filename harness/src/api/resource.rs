//! One served version of one kind, and its URLs.

use std::fmt::Write;

#[derive(Debug, Clone, Default)]
pub(crate) struct Resource {
    pub(crate) group: String,
    pub(crate) version: String,
    pub(crate) kind: String,
    pub(crate) plural: String,
    /// The singular and the short names.
    pub(crate) aliases: Vec<String>,
    pub(crate) namespaced: bool,
    pub(crate) watchable: bool,
    /// Each with the kind that it takes.
    pub(crate) subresources: Vec<(String, String)>,
}

impl Resource {
    /// `plural.group`, or the bare plural in the core group.
    pub(crate) fn id(&self) -> String {
        Self::id_of(&self.group, &self.plural)
    }

    pub(crate) fn id_of(group: &str, plural: &str) -> String {
        if group.is_empty() { plural.to_owned() } else { format!("{plural}.{group}") }
    }

    pub(crate) fn api_version(&self) -> String {
        if self.group.is_empty() { self.version.clone() } else { format!("{}/{}", self.group, self.version) }
    }

    pub(crate) fn has_subresource(&self, name: &str) -> bool {
        self.subresources.iter().any(|(subresource, _)| subresource == name)
    }

    /// A question to the server, whose answer is not stored.
    pub(crate) fn is_review(&self) -> bool {
        !self.watchable && self.kind.ends_with("Review")
    }

    /// `/api/v1` or `/apis/<group>/<version>`.
    pub(crate) fn root(&self) -> String {
        format!("/{}/{}", if self.group.is_empty() { "api" } else { "apis" }, self.api_version())
    }

    pub(crate) fn path(&self, namespace: Option<&str>, name: Option<&str>) -> String {
        let mut path = self.root();
        if let Some(namespace) = namespace.filter(|_| self.namespaced) {
            let _ = write!(path, "/namespaces/{}", segment(namespace));
        }
        let _ = write!(path, "/{}", self.plural);
        if let Some(name) = name {
            let _ = write!(path, "/{}", segment(name));
        }
        path
    }
}

/// The URL of the CRD with this name, which is the id of its resource.
pub(crate) fn crd_path(name: &str) -> String {
    format!("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{name}")
}

/// A name stays one path segment, whatever it holds.
fn segment(name: &str) -> String {
    form_urlencoded::byte_serialize(name.as_bytes()).collect::<String>().replace('+', "%20")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_change_the_url() {
        let maps = Resource { version: "v1".into(), plural: "maps".into(), namespaced: true, ..Resource::default() };
        assert_eq!(maps.path(Some("a"), Some("b/c?d e")), "/api/v1/namespaces/a/maps/b%2Fc%3Fd%20e");
    }
}
