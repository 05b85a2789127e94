//! What the controllers create outside the scenarios' namespaces, so that it can be removed.

use std::collections::BTreeSet;

use super::event::Answer;
use super::request::{LEASES, is_background};
use super::{ControllerId, Ignored, State};
use crate::api::Key;
use crate::settle::Owner;

const OLD_LOCK: &str = "control-plane.alpha.kubernetes.io/leader";

#[derive(Default)]
pub(super) struct Leftovers {
    /// Those that no scenario answers for.
    pub(super) objects: Vec<serde_json::Value>,
    pub(super) leases: BTreeSet<(ControllerId, Key)>,
}

impl State {
    pub(super) fn note_creation(&mut self, Answer { controller, request, body, .. }: &Answer<'_>) {
        let key = &request.key;
        if self.scopes.is_home(&key.namespace) || request.subresource.is_some() {
            return;
        }
        // Before Leases, client-go kept its lock in a ConfigMap.
        let is_old_lock = key.resource == "configmaps" && !body["metadata"]["annotations"][OLD_LOCK].is_null();
        if is_old_lock {
            let renewals = Ignored { verb: None, resource: Some(key.resource.clone()), name: Some(key.name.clone()) };
            self.controllers[*controller].ignored.push(renewals);
        }
        if (key.resource == LEASES || is_old_lock) && self.scopes.owner_of(key) != Owner::Finished {
            self.leftovers.leases.insert((*controller, key.clone()));
        } else if !is_background(key) {
            match self.scopes.holding(key).filter(|scope| !scope.namespaces.is_empty()) {
                Some(scope) => {
                    scope.outside.insert(key.clone());
                    scope.made_outside.push((*body).clone());
                }
                None => self.leftovers.objects.push((*body).clone()),
            }
        }
    }
}
