//! What a scenario's `simulate` steps ask of its Pods.

use serde_json::Value;

use crate::api::Object;
use crate::matcher::LabelSelector;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum PodState {
    Ready,
    Unready,
    Failed,
}

#[derive(Debug)]
pub(crate) struct Rule {
    pub(crate) step: usize,
    pub(crate) namespace: String,
    pub(crate) name: Option<String>,
    pub(crate) labels: Option<LabelSelector>,
    pub(crate) state: PodState,
}

/// Each with whether a Pod has come under it. The latest that covers a Pod decides.
#[derive(Debug, Default)]
pub(crate) struct Rules(Vec<(Rule, bool)>);

impl Rule {
    fn covers(&self, pod: &Value) -> bool {
        pod.namespace() == Some(&self.namespace)
            && self.name.as_ref().is_none_or(|name| name == pod.name())
            && self.labels.as_ref().is_none_or(|labels| labels.matches(pod))
    }
}

impl Rules {
    pub(crate) fn add<'a>(&mut self, rule: Rule, mut pods: impl Iterator<Item = &'a Value>) {
        // A Pod that has ended stays as it is, but its replacement will not.
        let is_used = pods.any(|pod| rule.covers(pod) && !super::action::is_finished(pod));
        self.0.push((rule, is_used));
    }

    pub(super) fn state_of(&self, pod: &Value) -> Option<PodState> {
        self.0.iter().rfind(|(rule, _)| rule.covers(pod)).map(|(rule, _)| rule.state)
    }

    /// Like `state_of`, and counts the rule as used.
    pub(crate) fn apply(&mut self, pod: &Value) -> Option<PodState> {
        let (rule, is_used) = self.0.iter_mut().rfind(|(rule, _)| rule.covers(pod))?;
        *is_used |= !super::action::is_finished(pod);
        Some(rule.state)
    }

    pub(crate) fn unused(&self) -> Option<usize> {
        self.0.iter().find(|(_, is_used)| !is_used).map(|(rule, _)| rule.step)
    }
}
