//! The steps that check that a run ends as the clean runs did.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use regex::Regex;
use serde_json::{Value, json};

use super::names::{Generated, Namespaces};
use crate::api::Object;
use crate::matcher::{FieldPath, Segment, changed_paths};
use crate::run::{Activity, Cause, TestResult};
use crate::scenario::{OWN_ALIAS, Scenario};
use crate::snapshot::{Fields, Format, Group, Normaliser, Request, TIMESTAMP, with_sorted_lists};

/// A kind, and the namespace if it is not one of the scenario's.
type Collection = (String, Option<String>);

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

    /// How two runs end differently: a kind of which one has more objects, or a kind's field.
    pub(super) fn differences(
        &self,
        scenario: &Scenario,
        reference: &TestResult,
        trial: &TestResult,
    ) -> BTreeSet<String> {
        let (reference, trial, mut found) =
            (self.by_title(scenario, reference), self.by_title(scenario, trial), BTreeSet::new());
        found.extend(
            trial
                .iter()
                .filter(|(title, _)| !reference.contains_key(title))
                .map(|(_, one)| format!("one {} more", one.kind())),
        );
        for (title, ours) in &reference {
            let Some(theirs) = trial.get(title) else {
                found.insert(format!("one {} less", ours.kind()));
                continue;
            };
            let drop = self.dropped(&ours.qualified_kind()).filter_map(|path| FieldPath::parse(path).ok()).collect();
            let [one, other] = [ours, theirs]
                .map(|object| Fields { drop: Vec::clone(&drop), ..Fields::default() }.apply(object.clone()))
                .map(with_sorted_lists);
            found.extend(
                changed_paths(&one, &other)
                    .iter()
                    .map(|path| format!("{} {}", ours.kind(), super::symptom::field(path))),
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
        let selector = |(kind, namespace): &Collection| match namespace {
            Some(namespace) => json!({"kind": kind, "namespace": namespace}),
            None => json!(kind),
        };
        // Go shuffles a small map only now and then, so no number of clean runs would show every list that is made from one.
        let of: Value = self.of.iter().map(selector).collect();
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

    /// An `absent` step for each kind that the run left and the snapshot does not look at.
    pub(super) fn absence_steps(&self, scenario: &Scenario, run: &TestResult) -> Vec<Value> {
        let (namespaces, mut steps) = (Namespaces::of(scenario, run), Vec::new());
        for ((kind, outside), object) in
            left(scenario, run, &self.compared).into_iter().filter(|(of, _)| !self.of.contains(of))
        {
            let name = namespaces.referring(object.name());
            let selector = match (object.namespace().and_then(|namespace| namespaces.alias(namespace)), outside) {
                (Some(OWN_ALIAS), _) => json!(kind),
                (Some(alias), _) => json!({"kind": kind, "namespace": alias}),
                (None, Some(namespace)) => json!({"kind": kind, "name": name, "namespace": namespace}),
                (None, None) => json!({"kind": kind, "name": name}),
            };
            let step = json!({"name": super::comparison::NOTHING_LEFT, "absent": selector});
            if !steps.contains(&step) {
                steps.push(step);
            }
        }
        steps
    }
}

/// What is in the scenario's namespaces at the end, and what the controller wrote outside them.
fn left<'a>(scenario: &Scenario, run: &'a TestResult, compared: &Compared) -> Vec<(Collection, &'a Value)> {
    let namespaces = Namespaces::of(scenario, run);
    let place = |object: &'a Value| {
        let inside = object.namespace().is_some_and(|namespace| namespaces.alias(namespace).is_some());
        let written = || run.timeline.iter().any(|activity| activity.write && activity.name == object.name());
        let outside = object.namespace().filter(|_| !inside).map(|namespace| namespaces.referring(namespace));
        let is_lease = object.group() == "coordination.k8s.io";
        let is_made = || writes_to(run, object).any(|write| write.status == 201);
        let counts = if *compared == Compared::Made { is_made() } else { inside || written() };
        (!is_lease && counts).then(|| ((object.qualified_kind(), outside), object))
    };
    run.objects.iter().filter_map(place).collect()
}

fn writes_to<'a>(run: &'a TestResult, object: &'a Value) -> impl Iterator<Item = &'a Activity> {
    let stem = object.kind().to_lowercase().trim_end_matches('y').to_owned();
    run.timeline.iter().filter(move |one| one.write && one.name == object.name() && one.resource.starts_with(&stem))
}

/// The step that expects an object of this kind to have the field, if this one does and a step can say so.
fn presence(scenario: &Scenario, object: &Value, path: &FieldPath) -> Option<Value> {
    path.select(object).first().filter(|value| !value.is_null())?;
    let namespace =
        object.namespace().filter(|alias| *alias == OWN_ALIAS || scenario.namespaces.iter().any(|own| own == alias))?;
    let wrap = |inner: Value, segment: &Segment| match segment {
        // A key with a placeholder in it is not the key that the object has.
        Segment::Key(key) => (!key.contains(['<', '$'])).then(|| json!({key: inner})),
        _ => Some(json!([inner])),
    };
    let pattern = path.segments().iter().rev().try_fold(json!({"$present": true}), wrap)?;
    Some(
        json!({"name": format!("{path} is set"), "expect": {"kind": object.qualified_kind(), "namespace": namespace}, "any": pattern}),
    )
}

/// The annotations of a normalised object, and of the templates in it, that hold the time of the run.
fn stamps(path: &FieldPath, value: &Value) -> Vec<FieldPath> {
    let is_annotations = matches!(path.segments().last(), Some(Segment::Key(key)) if key == "annotations");
    match value {
        Value::Object(fields) if is_annotations => {
            fields.iter().filter(|(_, text)| *text == TIMESTAMP).map(|(key, _)| path.key(key)).collect()
        }
        Value::Object(fields) => fields.iter().flat_map(|(key, field)| stamps(&path.key(key), field)).collect(),
        Value::Array(items) => items.iter().flat_map(|item| stamps(&path.join(Segment::Each), item)).collect(),
        _ => Vec::new(),
    }
}

/// Which item of a list differs can be chance too.
fn in_every_item(path: &FieldPath) -> FieldPath {
    let is_index = |segment: &Segment| matches!(segment, Segment::Index(_));
    let length = path.segments().iter().rposition(|segment| !is_index(segment)).map_or(0, |last| last + 1);
    path.segments()[..length].iter().map(|one| if is_index(one) { Segment::Each } else { one.clone() }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::explore::names::generated_in;

    fn scenario() -> Scenario {
        crate::scenario::load_text("s.yaml".as_ref(), "s", "steps: [{settle: {}}]").unwrap().remove(0)
    }

    fn run(namespace: &str, objects: &[(&str, &str, Value)]) -> TestResult {
        let object = |(kind, name, spec): &(&str, &str, Value)| json!({"apiVersion": "a.test/v1", "kind": kind, "metadata": {"name": name, "namespace": namespace}, "spec": spec});
        let objects = objects.iter().map(object).collect();
        TestResult { namespace: Some(namespace.into()), objects, ..TestResult::new(&scenario(), None) }
    }

    fn reconciled(first: &TestResult, second: &TestResult) -> Result<EndState, DifferentObjects> {
        let mut end = EndState::new(&scenario(), first, Compared::Everything);
        end.reconcile(&scenario(), [first, second], &generated_in(&scenario(), [first, second])).map(|()| end)
    }

    #[test]
    fn only_what_differs_between_clean_runs_is_left_out() {
        let spec = |home: &str, pin: u8| json!({"home": home, "size": 1, "keys": [{"pin": pin}], "order": [pin]});
        let first = run("t1-main", &[("Box", "b-x7k2p", spec("t1-main", 1))]);
        let second = run("t2-main", &[("Box", "b-qq9zz", spec("t2-main", 2))]);
        let step = json!({"snapshot": "end-state", "of": ["Box.a.test"], "anyOrder": true, "generated": ["-[a-z0-9]{5}"],
            "view": {"Box.a.test": {"drop": ["spec.keys[*].pin?", "spec.order?"]}}});
        assert_eq!(reconciled(&first, &second).unwrap().step(), Some(step));
    }

    #[test]
    fn the_order_of_a_list_is_no_difference_and_its_items_are() {
        let [first, second] = [("t1-main", [1, 2], 3), ("t2-main", [2, 1], 4)].map(|(namespace, order, last)| {
            let ports = order.map(|port| json!({"name": format!("p{port}"), "at": last * port % 4}));
            run(namespace, &[("Box", "b", json!({"order": order, "ports": ports, "sizes": [1, last]}))])
        });
        let end = EndState::new(&scenario(), &first, Compared::Everything);
        assert_eq!(
            Vec::from_iter(end.differences(&scenario(), &first, &second)),
            ["Box spec.ports.at", "Box spec.sizes"]
        );
    }

    #[rstest::rstest]
    #[case(jiff::Timestamp::now().to_string(), 0)]
    #[case("sample".to_owned(), 1)]
    fn an_annotation_is_history_only_if_it_holds_a_time(#[case] text: String, #[case] differences: usize) {
        let first = run("t1-main", &[("Box", "b", json!({"size": 1}))]);
        let template = json!({"metadata": {"annotations": {"a.test/restarted": text}}});
        let second = run("t2-main", &[("Box", "b", json!({"size": 1, "template": template}))]);
        let end = EndState::new(&scenario(), &first, Compared::Everything).without_stamps(&scenario(), &[&second]);
        assert_eq!(end.differences(&scenario(), &first, &second).len(), differences);
    }

    #[test]
    fn a_random_field_must_still_be_there() {
        let [first, second] = [("t1-main", 1), ("t2-main", 2)]
            .map(|(namespace, pin)| run(namespace, &[("Box", "b", json!({"pin": pin}))]));
        let step = json!({"name": "spec.pin is set", "expect": {"kind": "Box.a.test", "namespace": "main"},
            "any": {"spec": {"pin": {"$present": true}}}});
        assert_eq!(reconciled(&first, &second).unwrap().present, [step]);
    }

    #[test]
    fn runs_that_end_with_other_objects_cannot_agree() {
        let [a, b] = ["a", "b"].map(|name| ("Box", name, json!({})));
        let why = reconciled(&run("t1-main", std::slice::from_ref(&a)), &run("t2-main", &[a, b])).unwrap_err();
        insta::assert_snapshot!(why, @"one clean run ends with [Box/a], and another with [Box/a, Box/b]");
    }

    #[test]
    fn an_outside_object_counts_only_if_the_controller_wrote_it_for_this_scenario() {
        let mut outside = run("elsewhere", &[("Box", "ours", json!({})), ("Note", "theirs", json!({}))]);
        outside.namespace = Some("t1-main".into());
        let write = json!({"at": 0, "step": 1, "verb": "create", "resource": "boxes.a.test", "namespace": "elsewhere",
            "name": "ours", "status": 201, "changed": [], "write": true, "conditional": false});
        outside.timeline.push(serde_json::from_value(write).unwrap());
        let step = EndState::new(&scenario(), &outside, Compared::Everything).step().unwrap();
        assert_eq!(step["of"], json!([{"kind": "Box.a.test", "namespace": "elsewhere"}]));
    }

    #[test]
    fn another_way_is_held_only_to_what_the_controller_wrote() {
        let mut clean = run("t1-main", &[("Box", "a", json!({})), ("Revision", "a", json!({}))]);
        clean.objects[0]["status"] = json!({"capacity": 1});
        let write = json!({"at": 0, "step": 1, "verb": "update", "resource": "boxes.a.test", "namespace": "main",
            "name": "a", "status": 200, "changed": [], "write": true, "conditional": false});
        clean.timeline.push(serde_json::from_value(write).unwrap());
        let end = EndState::new(&scenario(), &clean, Compared::Everything).by_another_way(&scenario(), &clean);
        let step = end.step().unwrap();
        assert_eq!((&step["of"], &step["drop"][0]), (&json!(["Box.a.test"]), &json!("status?")));
        assert!(end.absence_steps(&scenario(), &clean).is_empty());
    }

    #[test]
    fn a_kind_that_the_clean_run_did_not_leave_must_be_absent() {
        let objects = [("Box", "a", json!({})), ("Note", "a", json!({})), ("Note", "b", json!({}))];
        let steps = EndState::new(&scenario(), &run("t1-main", &objects[..1]), Compared::Everything)
            .absence_steps(&scenario(), &run("t2-main", &objects));
        assert_eq!(steps.iter().map(|step| &step["absent"]).collect::<Vec<_>>(), ["Note.a.test"]);
    }
}
