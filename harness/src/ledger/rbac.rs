//! The rights that the controllers used, and those that they lacked.

use std::collections::BTreeSet;
use std::time::Instant;

use super::ControllerId;
use super::event::{Answer, Consumer, Event, Finding};
use crate::api::Key;

/// A right that a controller made use of.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Permission {
    pub(crate) group: String,
    /// With its subresource, as in `widgets/status`. Outside the resource API, the path.
    pub(crate) resource: String,
    pub(crate) verb: String,
}

#[derive(Default)]
pub(super) struct Rbac {
    pub(super) used: BTreeSet<(ControllerId, Permission)>,
}

impl Consumer for Rbac {
    fn consume(&mut self, _: Instant, event: &Event<'_>) -> Option<Finding> {
        let Event::Answered(answer) = event else { return None };
        if answer.request.verb == super::CALL {
            return None;
        }
        let refusal = refusal(answer);
        // The target expects an ignored request to be refused.
        if refusal.is_some() && answer.is_ignored {
            return None;
        }
        if !answer.request.as_other {
            self.used.extend(permissions(answer).map(|permission| (answer.controller, permission)));
        }
        refusal.map(Finding::Forbidden)
    }
}

fn permissions(Answer { request, status, .. }: &Answer<'_>) -> impl Iterator<Item = Permission> {
    let (plural, group) = request.key.resource.split_once('.').unwrap_or((&request.key.resource, ""));
    let resource = request.subresource.as_ref().map_or_else(|| plural.to_owned(), |sub| format!("{plural}/{sub}"));
    let resource = if plural.is_empty() { request.key.name.clone() } else { resource };
    // An apply that creates its object needs both verbs.
    let verbs = [Some(request.verb), (*status == 201).then_some("create")].into_iter().flatten();
    verbs.map(move |verb| Permission { group: group.into(), resource: resource.clone(), verb: verb.into() })
}

/// A refusal by RBAC, as opposed to one by a webhook or a terminating namespace.
fn refusal(Answer { request, status, body, .. }: &Answer<'_>) -> Option<String> {
    let message = body["message"].as_str().filter(|_| *status == 403)?;
    let by_rbac = message.contains("forbidden: User \"") || message.contains("attempting to grant RBAC permissions");
    let Key { resource, namespace, .. } = &request.key;
    let subresource = request.subresource.as_ref().map(|sub| format!("/{sub}")).unwrap_or_default();
    let place =
        if namespace.is_empty() { "across the cluster".to_owned() } else { format!("in namespace {namespace}") };
    let what = format!("`{}` on `{resource}{subresource}` {place}", request.verb);
    let text = match request.as_other {
        true if message.contains("cannot impersonate") => {
            format!("the controller's roles do not let it impersonate for {what}")
        }
        true => format!("the roles of the user that the controller acts as do not allow {what}"),
        false => format!("the controller's roles do not allow {what}"),
    };
    by_rbac.then(|| format!("{text}: {message}"))
}
