//! Whether the controller has seen any of the writes that a check follows.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Instant;

use serde_json::Value;

use super::event::{Consumer, Event, Finding};
use super::selection::Selection;
use crate::api::{Key, Object};

/// The latest run of writes with no check between them.
#[derive(Default)]
pub(super) struct Visibility {
    writes: Vec<(Key, Vec<Arc<Value>>)>,
    /// No check has followed these writes yet.
    is_growing: bool,
    has_program: bool,
    /// A watch or a webhook has shown the controller one of them.
    was_told: bool,
    /// The kinds that it has read since the last write to them. A controller that polls has to look again.
    was_read: HashSet<String>,
    /// The kind and name of each object that a step has written, in this run of writes or an earlier one.
    written: HashSet<(String, String)>,
}

impl Visibility {
    /// The writes, if the controller has seen none of them.
    pub(super) fn unseen(&self) -> Vec<&Key> {
        self.writes.iter().map(|(key, _)| key).filter(|_| !self.is_seen()).collect()
    }

    pub(super) fn has_written(&self, resource: String, name: String) -> bool {
        self.written.contains(&(resource, name))
    }

    fn add(&mut self, key: &Key, versions: &[Arc<Value>], is_watched: bool) {
        self.writes.push((key.clone(), versions.to_vec()));
        self.was_told |= is_watched;
        self.was_read.remove(&key.resource);
    }

    fn is_seen(&self) -> bool {
        self.was_told || !self.was_read.is_empty()
    }

    fn is_among(&self, selection: &Selection) -> bool {
        self.writes.iter().any(|(key, versions)| versions.iter().any(|version| selection.covers(key, version)))
    }
}

impl Consumer for Visibility {
    fn consume(&mut self, _: Instant, event: &Event<'_>) -> Option<Finding> {
        let was_unseen = !self.writes.is_empty() && !self.is_seen();
        match event {
            Event::StepWriting if !self.is_growing => {
                *self = Self { is_growing: true, written: std::mem::take(&mut self.written), ..Self::default() };
            }
            Event::StepChecked => self.is_growing = false,
            Event::StepRunsProgram => self.has_program = true,
            Event::StepWrote { key, versions, is_watched } => {
                self.written.insert((key.resource.clone(), key.name.clone()));
                self.add(key, versions, *is_watched);
            }
            Event::Changed { key, object, is_watched } if self.has_program && self.is_growing => {
                self.add(key, std::slice::from_ref(object), *is_watched);
            }
            // The garbage collector or a workload controller has passed a write on to what the object owns.
            Event::Changed { object, is_watched: true, .. } if !object.owners().is_empty() => self.was_told = true,
            Event::WebhookCalled => self.was_told = true,
            Event::WatchOpened(selection) if was_unseen => self.was_told = self.is_among(selection),
            Event::Requested { request, .. }
                if !self.was_told
                    && (request.verb == "list" || !request.key.name.is_empty())
                    && self.writes.iter().any(|(key, _)| key.resource == request.key.resource)
                    && self.is_among(&Selection::of(request)) =>
            {
                self.was_read.insert(request.key.resource.clone());
            }
            _ => {}
        }
        (was_unseen && self.is_seen()).then_some(Finding::FirstSight)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::ledger::Request;

    /// Each word is an event. A write is of `things/a` in the namespace `n`, with the label `x=1`.
    #[rstest::rstest]
    #[case("", true)]
    #[case("write", false)]
    #[case("watched-write", true)]
    #[case("watched-write write", true)]
    #[case("watched-write check write", false)]
    #[case("write check check", false)]
    #[case("write check watch::", true)]
    #[case("write watch:n:x=1", true)]
    #[case("write watch:other:", false)]
    #[case("write watch::x=2", false)]
    #[case("write list:n:", true)]
    #[case("list:n: write", false)]
    #[case("write list:n: write", false)]
    #[case("webhook check write", false)]
    #[case("writing webhook write", true)]
    #[case("write dependant", true)]
    #[case("writing change", true)]
    #[case("writing program change", false)]
    #[case("writing program change watch::", true)]
    fn what_counts_as_seen(#[case] events: &str, #[case] is_seen: bool) {
        let key = Key { resource: "things".into(), namespace: "n".into(), name: "a".into() };
        let (versions, mut visibility) =
            ([Arc::new(json!({"metadata": {"labels": {"x": "1"}}}))], Visibility::default());
        let dependant = Arc::new(json!({"metadata": {"ownerReferences": [{}]}}));
        let mut consume = |event: Event<'_>| visibility.consume(Instant::now(), &event);
        for word in events.split_whitespace() {
            let read = |verb, namespace: &str, labels: &str| Request {
                selectors: (labels.to_owned(), String::new()),
                ..Request::new(verb, Key { namespace: namespace.into(), name: String::new(), ..key.clone() })
            };
            match Vec::from_iter(word.split(':'))[..] {
                ["watch", namespace, labels] => {
                    consume(Event::WatchOpened(&Selection::of(&read("watch", namespace, labels))))
                }
                ["list", namespace, labels] => {
                    consume(Event::Requested { request: &read("list", namespace, labels), is_work: true })
                }
                ["check"] => consume(Event::StepChecked),
                ["webhook"] => consume(Event::WebhookCalled),
                ["dependant"] => consume(Event::Changed { key: &key, object: &dependant, is_watched: true }),
                ["change"] => consume(Event::Changed { key: &key, object: &versions[0], is_watched: false }),
                ["program"] => consume(Event::StepRunsProgram),
                ["writing"] => consume(Event::StepWriting),
                _ => consume(Event::StepWriting).or(consume(Event::StepWrote {
                    key: &key,
                    versions: &versions,
                    is_watched: word != "write",
                })),
            };
        }
        assert_eq!(visibility.unseen().is_empty(), is_seen);
    }
}
