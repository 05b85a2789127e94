//! The fault points of a scenario, from the timeline of its clean run.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::names::{Generated, Namespaces};
use crate::api::Object;
use crate::run::Activity;
use crate::scenario::{Action, Operation, POD_LOG, Scenario};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Refused,
    Conflict,
    Lost,
    Crash,
    Missed,
    Late,
    Merged,
    Stale,
}

impl Kind {
    pub(super) const ALL: [Self; 8] =
        [Self::Refused, Self::Conflict, Self::Lost, Self::Crash, Self::Missed, Self::Late, Self::Merged, Self::Stale];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Refused => "refused",
            Self::Conflict => "conflict",
            Self::Lost => "lost",
            Self::Crash => "crash",
            Self::Missed => "missed",
            Self::Late => "late",
            Self::Merged => "merged",
            Self::Stale => "stale",
        }
    }

    fn respond(self) -> Value {
        match self {
            Self::Refused => json!(500),
            Self::Conflict => json!(409),
            _ => json!(self.name()),
        }
    }
}

#[derive(Debug, Clone)]
pub(super) struct Point {
    pub(super) kind: Kind,
    /// Tells it from the scenario's other points of its kind, unless its step does.
    number: Option<usize>,
    /// How many writes with that number come first.
    earlier: usize,
    /// The index of the step that the fault goes before.
    pub(super) before: usize,
    /// That of the step after which it is cleared, if it stands.
    pub(super) last: Option<usize>,
    /// The `fault` step.
    pub(super) step: Value,
    /// Without the step.
    title: String,
}

impl Point {
    /// What tells it from the scenario's other points, as part of a file's name.
    pub(super) fn label(&self, steps: &[(usize, Value)]) -> String {
        let part = if self.kind == Kind::Stale && self.step["fault"]["kind"] != "*" { "-one-kind" } else { "" };
        let turn = if self.earlier > 0 { format!("-{}", self.earlier + 1) } else { String::new() };
        format!("{}-{}{turn}{part}", self.kind.name(), self.number.unwrap_or(steps[self.before].0 + 1))
    }

    /// Its kind, and the request that it strikes without the object's name.
    pub(super) fn sort_of_request(&self) -> (&str, [Option<&str>; 5]) {
        (
            self.kind.name(),
            ["verb", "kind", "subresource", "calls", "method"].map(|key| self.step["fault"][key].as_str()),
        )
    }

    /// `steps` have their positions in the scenario's own file.
    pub(super) fn title(&self, steps: &[(usize, Value)]) -> String {
        let number = |index: usize| steps[index].0 + 1;
        let last = self.last.map(|last| format!(" and step {}", number(last))).unwrap_or_default();
        format!("{} step {}{last}", self.title, number(self.before))
    }
}

/// A write by what it is. The fields sort as points are numbered, whatever order the controller wrote in.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Aim<'a> {
    before: usize,
    resource: &'a str,
    name: String,
    /// The name is only the start of one.
    is_prefix: bool,
    subresource: Option<&'a str>,
    verb: &'a str,
    /// How many writes of the same description come first.
    skip: usize,
}

impl Aim<'_> {
    fn covers(&self, write: &Activity, name: &str) -> bool {
        (self.verb, self.resource, self.subresource) == (&write.verb, &write.resource, write.subresource.as_deref())
            && if self.is_prefix { name.starts_with(&self.name) } else { name == self.name }
    }

    fn point(&self, kind: Kind, number: usize, namespaces: &Namespaces) -> Point {
        let mut fault = json!({"verb": self.verb, "kind": self.resource});
        fault["subresource"] = self.subresource.unwrap_or("none").into();
        if !self.name.is_empty() {
            fault[if self.is_prefix { "namePrefix" } else { "name" }] = namespaces.referring(&self.name).into();
        }
        let mut title =
            format!("{} {} {}", kind.name(), self.verb, self.resource.split('.').next().unwrap_or_default());
        title += &format!("/{}{}", self.name, if self.is_prefix { "*" } else { "" });
        title.extend(self.subresource.map(|subresource| format!("/{subresource}")));
        if self.skip > 0 {
            fault["skip"] = self.skip.into();
            title += &format!(" #{}", self.skip + 1);
        }
        let step = json!({"fault": fault, "respond": kind.respond()});
        let (earlier, title) = (self.skip, format!("{title} from"));
        Point { kind, number: Some(number), earlier, before: self.before, last: None, step, title }
    }
}

pub(super) fn of(
    scenario: &Scenario,
    timeline: &[Activity],
    namespaces: &Namespaces,
    generated: &BTreeMap<String, Generated>,
) -> Vec<Point> {
    let actions: Vec<_> = scenario.steps.iter().map(|step| &step.outline().action).collect();
    let writes: Vec<_> = (timeline.iter().filter(|activity| activity.write && activity.step > 0))
        .map(|write| (cause(&actions, write.step - 1), write, namespaces.aliased(&write.name)))
        .collect();
    let mut aims = BTreeMap::new();
    for (position, (before, write, name)) in writes.iter().enumerate().filter(|(_, one)| one.1.fault.is_none()) {
        let prefix = generated.get(name).map(|generated| &generated.prefix);
        let mut aim = Aim {
            before: *before,
            resource: &write.resource,
            name: prefix.unwrap_or(name).clone(),
            is_prefix: prefix.is_some(),
            subresource: write.subresource.as_deref(),
            verb: &write.verb,
            skip: 0,
        };
        let earlier = writes[..position].iter().filter(|(cause, ..)| cause == before);
        aim.skip = earlier.filter(|(_, write, name)| aim.covers(write, name)).count();
        // A controller that updates in every reconcile would have hundreds of these, all alike.
        let is_idle = matches!(aim.verb, "update" | "patch") && write.changed.is_empty() && write.status != 201;
        let is_repeat = is_idle && aim.skip > 0;
        aims.insert(aim, (write.conditional, is_repeat));
    }
    let (mut points, mut number, mut previous) = (Vec::new(), 0, None);
    for (aim, (conditional, _)) in aims.into_iter().filter(|(_, (_, is_repeat))| !is_repeat) {
        // How often a write is repeated differs from run to run, and must not renumber the others.
        let write = Some(Aim { skip: 0, ..aim.clone() });
        number += usize::from(write != previous);
        previous = write;
        let kinds = [Kind::Refused, Kind::Lost, Kind::Crash]
            .into_iter()
            .chain(conditional.then_some(Kind::Conflict))
            .chain((aim.skip == 0).then_some(Kind::Late));
        points.extend(kinds.map(|kind| aim.point(kind, number, namespaces)));
    }
    points.extend(of_calls(&actions, timeline, number));
    points.extend(of_steps(&actions));
    points
}

/// The points that are about what a step writes.
fn of_steps(actions: &[&Action]) -> Vec<Point> {
    let stored = |index: usize| match actions[index] {
        Action::Write(write) if write.rejected.is_none() => Some((index, Vec::from_iter(names(&write.operation)))),
        // Its steps have bindings, so none can be left out for a merge.
        action => action.chainsaw()?.change().filter(|(_, one)| one.expect.is_empty()).map(|_| (index, Vec::new())),
    };
    let (writes, mut points): (Vec<_>, _) = ((0..actions.len()).filter_map(stored).collect(), Vec::new());
    for (turn, (before, written)) in writes.iter().enumerate() {
        let before = *before;
        let point = |kind, step, title: &str| Point {
            kind,
            number: None,
            earlier: 0,
            before,
            last: None,
            step,
            title: title.to_owned(),
        };
        let fault = |verb: &str, kind: Kind| json!({"fault": {"verb": verb, "kind": "*"}, "respond": kind.respond()});
        points.push(point(Kind::Missed, fault("watch", Kind::Missed), "missed events of"));
        points.push(point(Kind::Stale, fault("list", Kind::Stale), "a restart with the stale view of"));
        // Each informer may reach another API server. A write to an old object conflicts, which can hide what the
        // controller would do to the present one.
        if let Some(kind) = written_kind(actions[before]) {
            let mut step = fault("list", Kind::Stale);
            step["fault"]["kind"] = kind.into();
            points.push(point(Kind::Stale, step, "a restart with one stale kind, that of"));
        }
        let Some((next, next_written)) = writes.get(turn + 1).map(|(next, names)| (*next, names)) else { continue };
        let are_checks = actions[before + 1..next]
            .iter()
            .all(|one| matches!(one, Action::Write(_) | Action::Settle(_)) || !one.subjects().is_empty());
        let has_capture = actions[before + 1..next].iter().any(|one| matches!(one, Action::Capture(_)));
        if are_checks && !has_capture && written.iter().any(|name| next_written.contains(name)) {
            let mut step = fault("watch", Kind::Missed);
            (step["times"], step["name"]) = ("always".into(), "merge the changes".into());
            points.push(Point { last: Some(next), ..point(Kind::Merged, step, "merged changes of") });
        }
    }
    points
}

/// Of several objects that of the last, as the others are likely its parts.
fn written_kind(action: &Action) -> Option<String> {
    let Action::Write(write) = action else { return None };
    match &write.operation {
        Operation::Apply { objects, .. } | Operation::Create { objects, .. } => {
            objects.last().map(|manifest| manifest.object.qualified_kind())
        }
        Operation::Patch { selector, .. } | Operation::Delete { selector, .. } => Some(selector.kind.clone()),
    }
}

fn names(operation: &Operation) -> impl Iterator<Item = &str> {
    let (objects, name) = match operation {
        Operation::Apply { objects, .. } | Operation::Create { objects, .. } => (&objects[..], None),
        Operation::Patch { selector, .. } | Operation::Delete { selector, .. } => (&[][..], selector.name.as_deref()),
    };
    objects.iter().map(|manifest| manifest.object.name()).chain(name).filter(|name| !name.is_empty())
}

/// A call is known by its service, its method and its turn, as its path may differ from run to run.
fn of_calls(actions: &[&Action], timeline: &[Activity], last_number: usize) -> Vec<Point> {
    let (mut turns, mut points) = (BTreeMap::<_, usize>::new(), Vec::new());
    let calls = timeline.iter().filter(|call| call.step > 0).filter_map(|call| Some((call, call.called()?)));
    for ((call, service), number) in calls.zip(last_number + 1..) {
        let (before, mut fault) = (cause(actions, call.step - 1), json!({"calls": service}));
        let method = call.name.split_once(' ').map(|(method, _)| method);
        method.into_iter().for_each(|method| fault["method"] = method.into());
        let turn = turns.entry((before, fault.to_string())).or_default();
        let (skip, only_reads) = (*turn, matches!(method, Some("GET" | "HEAD")) || service == POD_LOG);
        *turn += 1;
        if skip > 0 {
            fault["skip"] = skip.into();
        }
        let kinds: &[Kind] = if only_reads { &[Kind::Refused] } else { &[Kind::Refused, Kind::Lost, Kind::Crash] };
        points.extend(kinds.iter().filter(|_| call.fault.is_none()).map(|&kind| {
            let title = format!("{} call {} from", kind.name(), call.object());
            Point {
                kind,
                number: Some(number),
                earlier: 0,
                before,
                last: None,
                step: json!({"fault": fault, "respond": kind.respond()}),
                title,
            }
        }));
    }
    points
}

/// The step that set off what the controller did during step `during`: the first since the scenario was
/// last settled. A fault that was armed any later would come after the write.
fn cause(actions: &[&Action], during: usize) -> usize {
    let settles = |index: usize| match actions[index] {
        action if action.causes_work() => false,
        Action::Expect(expect) => expect.settle,
        _ => true,
    };
    (1..=during).rev().find(|index| !settles(*index) && settles(index - 1)).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::run::TestResult;

    #[test]
    fn a_restart_finds_every_kind_stale_or_only_the_one_that_was_written() {
        let scenario =
            crate::scenario::load_text("s.yaml".as_ref(), "s", "steps: [{delete: box/a}]").unwrap().remove(0);
        let points = of_steps(&[&scenario.steps[0].outline().action]);
        let stale = points.iter().filter(|point| point.kind == Kind::Stale);
        let shown = stale.map(|point| format!("{} {}", point.label(&[(0, Value::Null)]), point.step["fault"]["kind"]));
        assert_eq!(Vec::from_iter(shown), [r#"stale-1 "*""#, r#"stale-1-one-kind "box""#]);
    }

    /// Each word is a write: its name, and `!` if it is refused with a conflict.
    #[rstest::rstest]
    #[case("a b", "refused-1 refused-2")]
    #[case("a a! b", "refused-1 refused-2")]
    #[case("a! a b", "refused-1 refused-1-2 refused-2")]
    fn a_repeated_write_renumbers_no_other(#[case] writes: &str, #[case] labels: &str) {
        let scenario = crate::scenario::load_text("s.yaml".as_ref(), "s", "steps: [{delete: a/a}]").unwrap().remove(0);
        let write = |word: &str| {
            let (status, changed) = if word.ends_with('!') { (409, vec![]) } else { (200, vec!["spec"]) };
            let activity = json!({"at": 0, "step": 1, "verb": "update", "resource": "as.b", "namespace": "main",
                "name": word[..1], "status": status, "changed": changed, "write": true, "conditional": true});
            serde_json::from_value::<Activity>(activity).unwrap()
        };
        let (timeline, run) = (Vec::from_iter(writes.split(' ').map(write)), TestResult::new(&scenario, None));
        let points = of(&scenario, &timeline, &Namespaces::of(&scenario, &run), &BTreeMap::new());
        let refused = points.iter().filter(|point| point.kind == Kind::Refused);
        assert_eq!(Vec::from_iter(refused.map(|point| point.label(&[(0, Value::Null)]))).join(" "), labels);
    }

    #[test]
    fn a_write_is_known_by_what_it_is_and_armed_before_its_cause() {
        let text = "steps: [{delete: a/a}, {delete: a/b}, {expect: a/c}, {delete: a/c, rejected: {}}, {delete: a/d}, {settle: {}}]";
        let scenario = crate::scenario::load_text("s.yaml".as_ref(), "s", text).unwrap().remove(0);
        let write = |step: usize, name: &str, conditional: bool| {
            let activity = json!({"at": 0, "step": step, "verb": "patch", "resource": "as.b", "namespace": "main",
                "name": name, "status": 200, "changed": ["spec"], "write": true, "conditional": conditional});
            serde_json::from_value::<Activity>(activity).unwrap()
        };
        let timeline = [write(2, "x-1", false), write(3, "x-q", true), write(3, "w", false), write(6, "x-1", false)];
        let generated = [("x-q".to_owned(), Generated { prefix: "x-".into(), suffix: String::new() })].into();
        let run = TestResult { namespace: Some("t-main".into()), ..TestResult::new(&scenario, None) };
        let points = of(&scenario, &timeline, &Namespaces::of(&scenario, &run), &generated);
        let shown = points.iter().filter(|point| !matches!(point.kind, Kind::Lost | Kind::Crash | Kind::Stale));
        let steps = Vec::from_iter((0..6).map(|position| (position, Value::Null)));
        insta::assert_snapshot!(shown.map(|point| format!("{}\n", point.title(&steps))).collect::<String>(), @r"
        refused patch as/w from step 1
        late patch as/w from step 1
        refused patch as/x-* #2 from step 1
        conflict patch as/x-* #2 from step 1
        refused patch as/x-1 from step 1
        late patch as/x-1 from step 1
        refused patch as/x-1 from step 4
        late patch as/x-1 from step 4
        missed events of step 1
        missed events of step 2
        missed events of step 5
        ");
    }
}
