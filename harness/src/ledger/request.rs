//! A request of the controller, in the terms of the Kubernetes API.

use std::fmt;

use crate::api::Key;

/// The verb of a call to a stubbed service. The resource is then the service, and the name its method and path.
pub(crate) const CALL: &str = "call";

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Request {
    /// As RBAC names it: `get`, `list`, `watch`, `create`, `update`, `patch`, `delete`, `deletecollection`.
    pub(crate) verb: &'static str,
    /// The resource is empty outside the resource API, as in discovery. The name is then the path.
    pub(crate) key: Key,
    pub(crate) subresource: Option<String>,
    /// The label selector and the field selector.
    pub(crate) selectors: (String, String),
    /// The name is the `generateName` of an object that has none yet.
    pub(crate) generated: bool,
    /// The write names the resource version that it expects, so it can meet a conflict.
    pub(crate) conditional: bool,
    pub(crate) dry_run: bool,
    /// It is made with another user's rights: by impersonation, or with that user's token.
    pub(crate) as_other: bool,
}

impl Request {
    pub(crate) fn new(verb: &'static str, key: Key) -> Self {
        Self {
            verb,
            key,
            subresource: None,
            selectors: Default::default(),
            generated: false,
            conditional: false,
            dry_run: false,
            as_other: false,
        }
    }

    pub(crate) fn is_write(&self) -> bool {
        !matches!(self.verb, "get" | "list" | "watch" | CALL)
            && !self.dry_run
            && !self.is_review()
            && !self.is_connection()
    }

    /// The API server only passes it on to a kubelet, a Pod or a Service, and stores nothing.
    pub(crate) fn is_connection(&self) -> bool {
        matches!(self.subresource.as_deref(), Some("attach" | "exec" | "log" | "portforward" | "proxy"))
    }

    /// Whether a stub can answer it.
    pub(crate) fn is_call(&self) -> bool {
        self.verb == CALL
            || (self.key.resource == "pods" && matches!(self.subresource.as_deref(), Some("exec" | "log")))
    }

    pub(crate) fn is_background(&self) -> bool {
        is_background(&self.key)
    }

    /// Unlike a renewal, this makes a new leader, which then starts its work.
    pub(super) fn takes_lease(&self) -> bool {
        self.verb == "create" && self.key.resource == LEASES
    }

    pub(crate) fn is_event(&self) -> bool {
        background_kind(&self.key) == Some("events")
    }

    /// Reviews are posted, but store nothing.
    fn is_review(&self) -> bool {
        self.key.resource.ends_with("reviews.authorization.k8s.io")
            || self.key.resource.ends_with("reviews.authentication.k8s.io")
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.key.resource.is_empty() {
            return write!(f, "{} {}", self.verb, self.key.name);
        }
        if self.verb == CALL {
            return write!(f, "{} to {}", self.key.name, self.key.resource);
        }
        write!(f, "{} {}", self.verb, self.key)?;
        self.subresource.iter().try_for_each(|subresource| write!(f, "/{subresource}"))
    }
}

/// Traffic that the target declares to be periodic.
#[derive(Debug, Clone)]
pub(crate) struct Ignored {
    pub(crate) verb: Option<String>,
    pub(crate) resource: Option<String>,
    pub(crate) name: Option<String>,
}

impl Ignored {
    fn covers_object(&self, key: &Key) -> bool {
        self.resource.as_ref().is_none_or(|resource| *resource == key.resource)
            && self.name.as_ref().is_none_or(|name| *name == key.name)
    }

    pub(super) fn covers(&self, request: &Request) -> bool {
        self.verb.as_ref().is_none_or(|verb| verb == request.verb) && self.covers_object(&request.key)
    }

    /// Whether the changes that such requests make to the object are periodic too.
    pub(super) fn covers_changes(&self, key: &Key) -> bool {
        !matches!(self.verb.as_deref(), Some("get" | "list" | "watch")) && self.covers_object(key)
    }
}

pub(super) const LEASES: &str = "leases.coordination.k8s.io";

/// Leases and Events are sent whether or not there is work. Events have two APIs, and are one kind.
pub(super) fn background_kind(key: &Key) -> Option<&'static str> {
    match key.resource.as_str() {
        LEASES => Some(LEASES),
        "events" | "events.events.k8s.io" => Some("events"),
        _ => None,
    }
}

pub(super) fn is_background(key: &Key) -> bool {
    background_kind(key).is_some()
}
