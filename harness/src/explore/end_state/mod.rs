//! The steps that check that a run ends as the clean runs did.

mod difference;
mod objects;
#[cfg(test)]
mod tests;
mod unstable;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use regex::Regex;
use serde_json::{Value, json};

pub(super) use self::difference::Difference;
use self::objects::{Collection, left, outside_name, writes_to};
use self::unstable::{in_every_item, presence, stamps};
use super::names::{Generated, Namespaces};
use crate::api::Object;
use crate::matcher::{FieldPath, changed_paths};
use crate::run::{Cause, TestResult};
use crate::scenario::{OWN_ALIAS, Scenario};
use crate::snapshot::{Fields, Format, Group, Normaliser, Request, with_sorted_lists};

/// What an object has because of the way by which it came to be.
const HISTORY: [&str; 2] = ["status", r#"metadata.annotations["deployment.kubernetes.io/revision"]"#];

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Compared {
    Everything,
    /// For runs that take different ways: what the controller made, without its history.
    Made,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct EndState {
    name: String,
    compared: Compared,
    of: BTreeSet<Collection>,
    /// For those that also hold objects of others, such as ClusterRoles: the names that are the scenario's.
    names: BTreeMap<Collection, BTreeSet<String>>,
    /// A snapshot refuses to drop a field that none of its kinds has.
    has_status: bool,
    generated: BTreeSet<String>,
    /// The fields that differ between clean runs, by kind.
    unstable: BTreeMap<String, BTreeSet<String>>,
    /// `expect` steps for those of them that every clean run has, and for what was created outside the cluster.
    present: Vec<Value>,
}

/// The titles of what two clean runs left.
#[derive(Debug, thiserror::Error)]
#[error("one clean run ends with [{}], and another with [{}]", first.join(", "), second.join(", "))]
pub(super) struct DifferentObjects {
    first: Vec<String>,
    second: Vec<String>,
}

impl EndState {
    /// Covers every kind that the run left an object of.
    pub(super) fn new(scenario: &Scenario, run: &TestResult, compared: Compared) -> Self {
        let taken: Vec<_> = super::subject::snapshots(scenario).map(|step| step.name.to_lowercase()).collect();
        let mut name = "end-state".to_owned();
        while taken.contains(&name) {
            name += "-again";
        }
        let declared = super::subject::snapshots(scenario).flat_map(|step| &step.generated).map(Regex::as_str);
        let as_written = |anchored: &str| Some(anchored.strip_prefix("(?:")?.strip_suffix(")$")?.to_owned());
        Self {
            name,
            of: left(scenario, run, &compared).into_iter().map(|(collection, _)| collection).collect(),
            names: names(scenario, run, &compared),
            has_status: left(scenario, run, &compared).iter().any(|(_, object)| object.get("status").is_some()),
            generated: declared.filter_map(as_written).collect(),
            unstable: BTreeMap::new(),
            present: if compared == Compared::Everything {
                super::outputs::creation_steps(&run.calls)
            } else {
                Vec::new()
            },
            compared,
        }
    }

    /// For a run that skips a state: only the kinds that the controller wrote in `clean`, and without their history.
    /// The cluster rightly remembers the way, as in a StatefulSet's revisions. And for an object that it never sees, a
    /// controller rightly creates nothing outside the cluster.
    pub(super) fn by_another_way(&self, scenario: &Scenario, clean: &TestResult) -> Self {
        let mut written = left(scenario, clean, &self.compared);
        written.retain(|(_, object)| writes_to(clean, object).next().is_some());
        Self {
            compared: Compared::Made,
            has_status: written.iter().any(|(_, object)| object.get("status").is_some()),
            of: written.into_iter().map(|(collection, _)| collection).collect(),
            present: Vec::new(),
            ..self.clone().without_stamps(scenario, &[clean])
        }
    }

    /// Leaves out the annotations that say when something happened, such as a restart. They too are history.
    pub(super) fn without_stamps(mut self, scenario: &Scenario, runs: &[&TestResult]) -> Self {
        for run in runs {
            for object in self.normalised(scenario, run) {
                for path in stamps(&FieldPath::default(), &object) {
                    self.unstable.entry(object.qualified_kind()).or_default().insert(path.to_string());
                }
            }
        }
        self
    }

    pub(super) fn file_name(&self) -> String {
        format!("{}.snap", self.name)
    }

    /// Whether the run failed at the snapshot of the end state, and for no other reason.
    pub(super) fn is_all_that_failed(&self, run: &TestResult) -> bool {
        let failure = run.failure.as_ref().filter(|one| one.cause == Cause::Snapshot && !one.also_at_clean_up);
        failure.and_then(|one| one.step.as_ref()).is_some_and(|step| step.title == format!("snapshot {}", self.name))
    }

    /// Leaves out what differs between two clean runs. An error says why nothing would make them agree.
    pub(super) fn reconcile(
        &mut self,
        scenario: &Scenario,
        runs: [&TestResult; 2],
        generated: &BTreeMap<String, Generated>,
    ) -> Result<(), DifferentObjects> {
        let (namespaces, declared) = (Namespaces::of(scenario, runs[0]), self.patterns());
        let again = names(scenario, runs[1], &self.compared);
        self.names.retain(|collection, names| again.get(collection) == Some(names));
        for (_, object) in left(scenario, runs[0], &self.compared) {
            let name = namespaces.aliased(object.name());
            if object["metadata"]["generateName"].is_null() && !declared.iter().any(|known| known.is_match(&name)) {
                self.generated.extend(generated.get(&name).map(|generated| generated.suffix.clone()));
            }
        }
        let [first, second] = runs.map(|run| self.normalised(scenario, run));
        let titles = |objects: &[Value]| objects.iter().map(Object::title).collect::<Vec<_>>();
        if titles(&first) != titles(&second) {
            return Err(DifferentObjects { first: titles(&first), second: titles(&second) });
        }
        for (ours, theirs) in first.iter().zip(&second) {
            let is_history =
                |path: &&String| self.compared == Compared::Made && HISTORY.iter().any(|field| path.starts_with(field));
            for path in changed_paths(ours, theirs)
                .iter()
                .filter(|path| !is_history(path))
                .filter_map(|path| FieldPath::parse(path).ok())
            {
                self.unstable.entry(ours.qualified_kind()).or_default().insert(in_every_item(&path).to_string());
                let step = presence(scenario, ours, &path).filter(|_| presence(scenario, theirs, &path).is_some());
                self.present.extend(step.filter(|step| !self.present.contains(step)));
            }
        }
        Ok(())
    }

    fn patterns(&self) -> Vec<Regex> {
        self.generated.iter().filter_map(|suffix| Regex::new(&format!("(?:{suffix})$")).ok()).collect()
    }

    fn by_title(&self, scenario: &Scenario, run: &TestResult) -> BTreeMap<(String, Option<String>), Value> {
        let objects = self.normalised_among(scenario, run, left(scenario, run, &self.compared));
        objects.into_iter().map(|object| ((object.title(), object.namespace().map(str::to_owned)), object)).collect()
    }

    /// How the trial ends otherwise than the reference.
    pub(super) fn differences(
        &self,
        scenario: &Scenario,
        reference: &TestResult,
        trial: &TestResult,
    ) -> BTreeSet<Difference> {
        let (reference, trial, mut found) =
            (self.by_title(scenario, reference), self.by_title(scenario, trial), BTreeSet::new());
        found.extend(
            trial
                .iter()
                .filter(|(title, _)| !reference.contains_key(title))
                .map(|(_, one)| Difference::More(one.kind().to_owned())),
        );
        for (title, ours) in &reference {
            let Some(theirs) = trial.get(title) else {
                found.insert(Difference::Less(ours.kind().to_owned()));
                continue;
            };
            let drop = self.dropped(&ours.qualified_kind()).filter_map(|path| FieldPath::parse(path).ok()).collect();
            let [one, other] = [ours, theirs]
                .map(|object| Fields { drop: Vec::clone(&drop), ..Fields::default() }.apply(object.clone()))
                .map(with_sorted_lists);
            found.extend(
                changed_paths(&one, &other)
                    .iter()
                    .map(|path| Difference::Field { kind: ours.kind().to_owned(), path: super::symptom::field(path) }),
            );
        }
        found
    }

    /// The fields of the kind that are not compared.
    fn dropped(&self, kind: &str) -> impl Iterator<Item = &str> {
        let history = HISTORY.into_iter().filter(|_| self.compared == Compared::Made);
        self.unstable.get(kind).into_iter().flatten().map(String::as_str).chain(history)
    }

    fn normalised(&self, scenario: &Scenario, run: &TestResult) -> Vec<Value> {
        let mut covered = left(scenario, run, &self.compared);
        covered.retain(|(collection, _)| self.of.contains(collection));
        self.normalised_among(scenario, run, covered)
    }

    fn normalised_among(
        &self,
        scenario: &Scenario,
        run: &TestResult,
        covered: Vec<(Collection, &Value)>,
    ) -> Vec<Value> {
        let live_owners: HashSet<_> = run.objects.iter().map(|object| object.uid().to_owned()).collect();
        let mut normaliser = Normaliser::new(Namespaces::of(scenario, run).aliases());
        normaliser.time_ahead = scenario.advances();
        normaliser.objects(&Request {
            format: Format::CURRENT,
            now: jiff::Timestamp::now(),
            groups: vec![Group {
                objects: covered.into_iter().map(|(_, object)| object.clone()).collect(),
                ..Group::default()
            }],
            context: &run.objects,
            live_owners: &live_owners,
            generated: &self.patterns(),
            any_order: true,
        })
    }

    /// `Kind.field` for each field that is not compared.
    pub(super) fn unstable_fields(&self) -> Vec<String> {
        let paths = self.unstable.iter().flat_map(|(kind, paths)| paths.iter().map(move |path| (kind, path)));
        paths.map(|(kind, path)| format!("{}.{path}", kind.split('.').next().unwrap_or_default())).collect()
    }

    /// The `snapshot` step, unless the clean run left nothing.
    fn step(&self) -> Option<Value> {
        let selectors = |collection @ (kind, namespace): &Collection| match self.names.get(collection) {
            Some(names) => names.iter().map(|name| selector(kind, namespace.as_deref(), Some(name))).collect(),
            None => vec![selector(kind, namespace.as_deref(), None)],
        };
        // Go shuffles a small map only now and then, so no number of clean runs would show every list that is made from one.
        let of: Value = self.of.iter().flat_map(selectors).collect();
        let mut step = json!({"snapshot": self.name, "of": of, "anyOrder": true});
        if !self.generated.is_empty() {
            step["generated"] = json!(self.generated);
        }
        for (kind, paths) in &self.unstable {
            step["view"][kind] = json!({"drop": Vec::from_iter(paths.iter().map(|path| format!("{path}?")))});
        }
        if self.compared == Compared::Made {
            let history = HISTORY.iter().filter(|path| self.has_status || **path != "status");
            step["drop"] = history.map(|path| format!("{path}?")).collect();
        }
        (!self.of.is_empty()).then_some(step)
    }

    /// All that checks it.
    pub(super) fn steps(&self) -> Vec<Value> {
        self.present.iter().cloned().chain(self.step()).collect()
    }

    /// Checks that find what the trial left and the snapshot does not look at.
    pub(super) fn absence_steps(&self, scenario: &Scenario, [reference, trial]: [&TestResult; 2]) -> Vec<Value> {
        let (namespaces, of_reference) = (Namespaces::of(scenario, trial), Namespaces::of(scenario, reference));
        let mut steps = Vec::new();
        for (collection, object) in left(scenario, trial, &self.compared) {
            let (name, (kind, outside)) = (namespaces.referring(object.name()), &collection);
            if self.of.contains(&collection) && self.names.get(&collection).is_none_or(|names| names.contains(&name)) {
                continue;
            }
            let mut step = json!({"name": super::comparison::NOTHING_LEFT});
            match object.namespace().and_then(|namespace| namespaces.alias(namespace)) {
                None => step["absent"] = selector(kind, outside.as_deref(), Some(&name)),
                Some(alias) => {
                    let is_beside = |one: &&Value| {
                        one.qualified_kind() == *kind
                            && one.namespace().and_then(|its| of_reference.alias(its)) == Some(alias)
                    };
                    let all = selector(kind, Some(alias).filter(|alias| *alias != OWN_ALIAS), None);
                    // The steps may have made some of the kind.
                    match reference.objects.iter().filter(is_beside).count() {
                        0 => step["absent"] = all,
                        count => (step["expect"], step["count"]) = (all, count.into()),
                    }
                }
            }
            if !steps.contains(&step) {
                steps.push(step);
            }
        }
        steps
    }
}

fn selector(kind: &str, namespace: Option<&str>, name: Option<&str>) -> Value {
    let parts = [("kind", Some(kind)), ("namespace", namespace), ("name", name)];
    match namespace.or(name) {
        Some(_) => parts.into_iter().filter_map(|(key, value)| Some((key, value?))).collect(),
        None => kind.into(),
    }
}

/// For each collection whose objects can all be selected by name.
fn names(scenario: &Scenario, run: &TestResult, compared: &Compared) -> BTreeMap<Collection, BTreeSet<String>> {
    let (namespaces, mut names) = (Namespaces::of(scenario, run), BTreeMap::<_, Vec<_>>::new());
    for (collection, object) in left(scenario, run, compared) {
        names.entry(collection).or_default().push(outside_name(&namespaces, object));
    }
    names.into_iter().filter_map(|(collection, names)| Some((collection, Option::from_iter(names)?))).collect()
}
