//! Turns the files of a bug report into steps.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde_json::{Value, json};

use super::dump::{self, Reported};
use super::namespaces::{Namespaces, is_namespace};
use crate::api::Object;
use crate::yaml::{InputError, Template, manifest_files};

/// Other objects may need these, and a dump is in alphabetical order.
const FIRST: [&str; 5] = ["Namespace", "CustomResourceDefinition", "ServiceAccount", "Secret", "ConfigMap"];
const NAMED_IN_NOTE: usize = 5;

pub(crate) struct Imported {
    pub(crate) scenario: Value,
    /// What was changed or left out.
    pub(crate) notes: Vec<String>,
}

struct Import<'a> {
    all: Vec<&'a Reported>,
    namespaces: Namespaces,
    keep_status: &'a [String],
    steps: Vec<Value>,
    /// The objects that each note is about.
    notes: BTreeMap<&'static str, BTreeSet<String>>,
}

pub(crate) fn import(paths: &[PathBuf], keep_status: &[String], snapshot: bool) -> Result<Imported, InputError> {
    let mut files = Vec::new();
    for path in paths {
        let before = files.len();
        for file in manifest_files(path)? {
            let name = Template::escape(&file.file_name().unwrap_or_default().to_string_lossy());
            files.extend(Some((name, dump::read(&file)?)).filter(|(_, objects)| !objects.is_empty()));
        }
        if files.len() == before {
            return Err(InputError::in_file(path, "holds no manifests"));
        }
    }
    let all: Vec<_> = files.iter().flat_map(|(_, objects)| objects).filter(|one| !one.is_noise()).collect();
    let namespaces = Namespaces::of(&Vec::from_iter(all.iter().map(|one| &one.object)));
    let mut import = Import { all, namespaces, keep_status, steps: Vec::new(), notes: BTreeMap::new() };
    import.check_kept_kinds()?;

    // What a controller makes can be expected only once its owner is there.
    let (mut written, mut pending) = (Vec::new(), Vec::new());
    for (name, objects) in &files {
        let (noise, objects): (Vec<_>, Vec<_>) = objects.iter().partition(|one| one.is_noise());
        noise.into_iter().for_each(|one| import.note("left out, as Kubernetes makes them", one));
        let (made, given): (Vec<_>, Vec<_>) = objects.into_iter().partition(|one| one.maker(&import.all).is_some());
        import.write(name, given.clone());
        written.extend(given.iter().map(|one| one.object.title()));
        pending.extend(made);
        let all = import.all.clone();
        for one in pending.extract_if(.., |one| written.contains(&root(one, &all).object.title())) {
            import.expect(one);
        }
        given.into_iter().for_each(|one| import.finish(one));
    }
    pending.into_iter().for_each(|one| import.note("left out, as their owners own each other", one));
    for ((_, earlier), (_, later)) in files.iter().zip(&files[1..]) {
        let identity = |one: &Reported| (one.object.title(), one.object.namespace().map(str::to_owned));
        let kept: BTreeSet<_> = later.iter().map(identity).collect();
        // Files that have nothing in common are parts of one state, not a before and an after.
        if earlier.iter().any(|one| kept.contains(&identity(one))) {
            for one in earlier.iter().filter(|one| !one.is_noise() && !kept.contains(&identity(one))) {
                import.note("in one file but not in the next; if they went, add a `delete` or `absent` step", one);
            }
        }
    }
    if import.steps.is_empty() {
        return Err(InputError::plain("the files hold no object that a scenario could apply"));
    }
    if snapshot {
        let kinds: BTreeSet<_> =
            import.all.iter().filter(|one| !is_namespace(&one.object)).map(|one| one.object.qualified_kind()).collect();
        import.steps.push(json!({"snapshot": "outcome", "of": kinds}));
    }
    let names: Vec<_> = files.iter().map(|(name, _)| name.as_str()).collect();
    let mut scenario = json!({"description": format!("From {}", names.join(", ")), "steps": import.steps});
    if !import.namespaces.further().is_empty() {
        scenario["namespaces"] = json!(import.namespaces.further());
    }
    let note = |(what, objects): (&str, BTreeSet<String>)| {
        let more =
            objects.len().checked_sub(NAMED_IN_NOTE).filter(|more| *more > 0).map(|more| format!(" and {more} more"));
        format!(
            "{what}: {}{}",
            Vec::from_iter(objects.into_iter().take(NAMED_IN_NOTE)).join(", "),
            more.unwrap_or_default()
        )
    };
    Ok(Imported { scenario, notes: import.notes.into_iter().map(note).collect() })
}

impl Import<'_> {
    fn note(&mut self, what: &'static str, about: &Reported) {
        self.notes.entry(what).or_default().insert(about.object.title());
    }

    fn check_kept_kinds(&self) -> Result<(), InputError> {
        let has_status = |kind: &&String| {
            self.all
                .iter()
                .any(|one| one.object.kind().eq_ignore_ascii_case(kind) && one.original["status"].is_object())
        };
        self.keep_status.iter().find(|kind| !has_status(kind)).map_or(Ok(()), |kind| {
            let error = InputError::plain(format!("--keep-status {kind}: no object of that kind has a status"));
            Err(error.hint("write the kind as it is in the files"))
        })
    }

    /// Adds a write, after the controller has answered the one before.
    fn push_write(&mut self, step: Value) {
        if self.steps.last().is_some_and(|last| last.get("expect").is_none()) {
            self.steps.push(json!({"settle": {}}));
        }
        self.steps.push(step);
    }

    fn write(&mut self, file: &str, mut given: Vec<&Reported>) {
        given.sort_by_key(|one| FIRST.iter().position(|kind| *kind == one.object.kind()).unwrap_or(FIRST.len()));
        for one in &given {
            let has = |object: &Value| object.finalizers().next().is_some();
            let notes = [
                (one.object.kind() == "Secret", "the scenario holds the values of these Secrets; replace real ones"),
                (!one.original.owners().is_empty(), "applied without their owner references"),
                (has(&one.original) && !has(&one.object), "applied without their finalizers"),
            ];
            notes.into_iter().filter(|(applies, _)| *applies).for_each(|(_, what)| self.note(what, one));
        }
        let (unnamed, named): (Vec<_>, Vec<_>) = given.into_iter().partition(|one| one.object.name().is_empty());
        for (verb, objects) in [("apply", named), ("create", unnamed)] {
            let objects: Vec<_> = objects.iter().map(|one| self.namespaces.moved(&one.object)).collect();
            if !objects.is_empty() {
                self.push_write(json!({verb: objects, "name": format!("{verb} {file}")}));
            }
        }
    }

    fn expect(&mut self, made: &Reported) {
        let object = &made.object;
        if made.maker(&self.all).is_some_and(|owner| is_built_in(&owner.object)) {
            return self.note("left out, as a controller of Kubernetes makes them", made);
        }
        self.note("expected, and left for the controller to make", made);
        if made.original.owners().iter().all(|owner| owner["controller"] != true) {
            self.note("have an owner but no controller; if a user made them, apply them instead", made);
        }
        let step = match object["metadata"]["generateName"].as_str().map(Template::escape) {
            Some(prefix) => {
                json!({"expect": self.selector(object, None), "any": {"metadata": {"generateName": prefix}}})
            }
            None => json!({"expect": self.selector(object, Some(object.name()))}),
        };
        if !self
            .steps
            .iter()
            .rev()
            .take_while(|earlier| earlier.get("expect").is_some())
            .any(|earlier| *earlier == step)
        {
            self.steps.push(step);
        }
        if object["metadata"]["generateName"].is_null() {
            self.write_status(made);
        }
    }

    /// What had happened to an applied object by the time of the dump.
    fn finish(&mut self, given: &Reported) {
        if given.object.name().is_empty() || is_namespace(&given.object) {
            return;
        }
        if !self.write_status(given) && given.original["status"].as_object().is_some_and(|status| !status.is_empty()) {
            self.note("applied without their status, which --keep-status KIND would write", given);
        }
        if given.original.is_terminating() {
            self.note("deleted by a later step, as they were terminating", given);
            self.push_write(json!({"delete": self.selector(&given.object, Some(given.object.name()))}));
        }
    }

    fn write_status(&mut self, one: &Reported) -> bool {
        let (object, status) = (&one.object, &one.original["status"]);
        let is_kept =
            status.is_object() && self.keep_status.iter().any(|kind| kind.eq_ignore_ascii_case(object.kind()));
        if is_kept {
            let status = self.namespaces.moved(&json!({"status": status}))["status"].take();
            let selector = self.selector(object, Some(object.name()));
            self.push_write(json!({"patch": selector, "subresource": "status", "merge": {"status": status}}));
        }
        is_kept
    }

    fn selector(&self, object: &Value, name: Option<&str>) -> Value {
        match (self.namespaces.alias_for(object), name) {
            (None, None) => object.qualified_kind().into(),
            (None, Some(name)) => format!("{}/{name}", object.qualified_kind()).into(),
            (Some(alias), None) => json!({"kind": object.qualified_kind(), "namespace": alias}),
            (Some(alias), Some(name)) => json!({"kind": object.qualified_kind(), "name": name, "namespace": alias}),
        }
    }
}

/// The applied object that this one descends from. Owners can form a ring, so the walk is bounded.
fn root<'a>(one: &'a Reported, all: &[&'a Reported]) -> &'a Reported {
    std::iter::successors(Some(one), |one| one.maker(all)).take(16).last().unwrap_or(one)
}

fn is_built_in(object: &Value) -> bool {
    !object.group().contains('.')
}
