//! `snapshot`.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::api::{Call, Object};
use crate::ledger::Budget;
use crate::run::reader::Reader;
use crate::run::source::Source;
use crate::run::{Cause, Failure};
use crate::scenario::{Operation, Patch, Snapshot};
use crate::snapshot::{self, Fields, Format, Group, Mode, Normaliser, Request, Stored};

/// One selector of the step: a source for each namespace that it covers, and what its view records.
struct Part {
    title: String,
    sources: Vec<Source>,
    view: Fields,
}

/// The snapshots of one run, by path.
pub(crate) type Drafts = BTreeMap<PathBuf, String>;

/// An update runs a scenario twice, and writes only what is the same both times.
#[derive(Debug, Clone, Default)]
pub(crate) enum Round {
    #[default]
    Only,
    First {
        drafts: Drafts,
        has_news: bool,
    },
    Second(Drafts),
}

/// Where a scenario's snapshots are, and what its earlier ones have named.
pub(in crate::run) struct Snapshots {
    pub(in crate::run) dir: PathBuf,
    pub(in crate::run) mode: Mode,
    pub(in crate::run) round: Round,
    /// The file that they name as their source.
    pub(in crate::run) source: PathBuf,
    pub(in crate::run) normaliser: Normaliser,
    pub(in crate::run) written: Vec<PathBuf>,
}

impl Snapshots {
    /// A time that a step spells out is the same in every run.
    pub(in crate::run) fn note_input(&mut self, operation: &Operation) {
        match operation {
            Operation::Apply { objects, .. } | Operation::Create { objects, .. } => {
                objects.iter().for_each(|manifest| self.normaliser.note_input(&manifest.object));
            }
            Operation::Patch { patch: Patch::Merge(patch) | Patch::Json(patch), .. } => {
                self.normaliser.note_input(patch)
            }
            Operation::Delete { .. } => {}
        }
    }

    pub(in crate::run) async fn take(
        &mut self,
        reader: &mut Reader,
        step: &Snapshot,
        budget: &mut Budget,
    ) -> Result<(), Failure> {
        let parts = parts(reader, step).await?;
        let sources: Vec<_> = parts.iter().flat_map(|part| part.sources.clone()).collect();
        let path = self.dir.join(format!("{}.snap", step.name));
        let mode = match self.mode {
            Mode::Complete if path.exists() => Mode::Strict,
            Mode::Complete => Mode::Update,
            mode => mode,
        };
        let stored = match snapshot::stored(&path) {
            Err(_) if mode == Mode::Update => None,
            stored => stored.map_err(Failure::step)?,
        };
        let format = stored.as_ref().filter(|_| mode != Mode::Update).map_or(Format::CURRENT, |stored| stored.format);
        let (found, is_same) = loop {
            let (read, mut mark) = reader.read_settled(&sources, budget).await?;
            // A selector that finds nothing records an absence.
            let mut each = read.iter();
            let is_empty = |part: &Part| each.by_ref().take(part.sources.len()).map(Vec::len).sum::<usize>() == 0;
            if parts.iter().any(is_empty) && !reader.has_had_its_turn(None, &mut mark, budget).await? {
                continue;
            }
            let found = Found::of(reader, step, &parts, read).await?;
            self.normaliser.time_ahead = reader.rig.ledger.time_ahead();
            let mut normaliser = self.normaliser.clone();
            let rendered = normaliser.render(&found.request(step, format));
            let is_same =
                stored.as_ref().is_some_and(|one| one.format == format && snapshot::same(&one.text, &rendered));
            // A controller's timer may yet bring the stored state about.
            if is_same
                || mode == Mode::Update
                || stored.is_none()
                || !reader.next_chance(false, &mut mark, budget).await
            {
                break ((found, rendered, std::mem::replace(&mut self.normaliser, normaliser)), is_same);
            }
        };
        let ((found, rendered, mut before), shown) = (found, crate::yaml::display_path(&path));
        let differs = stored.filter(|_| !is_same && mode != Mode::Update);
        if format != Format::One && differs.is_none() {
            found.check_matched(&before, step, &parts)?;
        }
        if !self.confirm(&path, &rendered, is_same)? {
            return Ok(());
        }
        if is_same {
            let cleared = if mode == Mode::Strict { Ok(()) } else { snapshot::clear_pending(&path) };
            return cleared.map_err(|error| unwritable(&path, &error));
        }
        let current = (format != Format::CURRENT).then(|| before.render(&found.request(step, Format::CURRENT)));
        self.record(mode, &path, current.as_ref().unwrap_or(&rendered))?;
        match differs {
            _ if mode == Mode::Update => Ok(()),
            None => Err(Failure {
                diff: Some(snapshot::diff("", &rendered)),
                ..Failure::new(Cause::Snapshot, format!("there is no snapshot {shown}"))
            }),
            Some(Stored { text, .. }) => {
                let failure =
                    Failure::new(Cause::Snapshot, format!("the objects differ from {shown}")).after(budget.total);
                Err(Failure { diff: Some(snapshot::diff(&text, &rendered)), ..failure })
            }
        }
    }

    /// Tells whether the step may touch the snapshot's files.
    fn confirm(&mut self, path: &Path, rendered: &str, is_stored: bool) -> Result<bool, Failure> {
        match &mut self.round {
            Round::Only => Ok(true),
            Round::First { drafts, has_news } => {
                drafts.insert(path.to_owned(), rendered.to_owned());
                *has_news |= !is_stored;
                Ok(is_stored)
            }
            Round::Second(drafts) => match drafts.get(path) {
                Some(first) if first != rendered => {
                    let why = snapshot::explain_instability(first, rendered);
                    let failure =
                        Failure::step(format!("two runs gave different snapshots, so it was not written: {why}"));
                    Err(Failure { diff: Some(snapshot::diff(first, rendered)), ..failure })
                }
                first => Ok(first.is_some()),
            },
        }
    }

    fn record(&mut self, mode: Mode, path: &Path, rendered: &str) -> Result<(), Failure> {
        let source = source_name(&self.source, path);
        let written = match mode {
            Mode::Update => snapshot::write(path, &source, rendered).map(|()| self.written.push(path.to_owned())),
            mode if mode.writes_pending() => snapshot::write_pending(path, &source, rendered),
            _ => Ok(()),
        };
        written.map_err(|error| unwritable(path, &error))
    }
}

async fn parts(reader: &Reader, step: &Snapshot) -> Result<Vec<Part>, Failure> {
    let mut views = Vec::new();
    for (kind, fields, location) in &step.view {
        let resource =
            reader.api().resource_named(kind).await.map_err(|error| Failure::step(format!("{location}: {error}")))?;
        views.push((resource.id(), fields));
    }
    let mut parts = Vec::new();
    for subject in &step.of {
        let (title, mut view) = (subject.to_string(), Fields::default());
        let Some(selector) = subject.objects() else {
            parts.push(Part { title, sources: vec![Source::of(reader, subject).await?], view });
            continue;
        };
        let query = reader.query(selector).await?;
        for (_, fields) in views.iter().filter(|(resource, _)| *resource == query.resource.id()) {
            view = view.joined(fields);
        }
        let queries = if selector.namespace.is_none() && query.resource.namespaced {
            reader.scope.namespaces().into_iter().map(|namespace| query.in_namespace(namespace)).collect()
        } else {
            vec![query]
        };
        parts.push(Part { title, sources: queries.into_iter().map(Source::Cluster).collect(), view });
    }
    Ok(parts)
}

/// What one read gave.
struct Found {
    groups: Vec<Group>,
    context: Vec<Value>,
    live_owners: HashSet<String>,
    now: jiff::Timestamp,
}

impl Found {
    async fn of(reader: &Reader, step: &Snapshot, parts: &[Part], read: Vec<Vec<Value>>) -> Result<Self, Failure> {
        let mut read = read.into_iter();
        let mut group = |part: &Part| Group {
            title: part.title.clone(),
            objects: match (read.by_ref().take(part.sources.len()).flatten(), &part.sources[0]) {
                (objects, Source::Cluster(_)) => objects.collect(),
                (calls, Source::Controller(_)) => {
                    calls.zip(1..).map(|call| recorded_call(reader, &step.fields, call)).collect()
                }
            },
            fields: part.view.joined(&step.fields),
        };
        let groups: Vec<_> = parts.iter().map(&mut group).collect();
        check_fields(reader, step, parts, &groups).await?;
        let shown: HashSet<_> = groups.iter().flat_map(|group| &group.objects).map(Object::uid).collect();
        let others = reader.scope.objects().into_values().filter(|object| !shown.contains(object.uid()));
        let context: Vec<_> = others.map(|object| Value::clone(&object)).collect();
        let live_owners = live_owners(reader, &groups, &context).await?;
        Ok(Self { groups, context, live_owners, now: jiff::Timestamp::now() })
    }

    fn request<'a>(&'a self, step: &'a Snapshot, format: Format) -> Request<'a> {
        let Self { groups, context, live_owners, now } = self;
        let Snapshot { generated, any_order, .. } = step;
        Request { format, now: *now, groups: groups.clone(), context, live_owners, generated, any_order: *any_order }
    }

    /// A misspelt key of a map is in no schema, and would leave the field that was meant unchecked.
    fn check_matched(&self, normaliser: &Normaliser, step: &Snapshot, parts: &[Part]) -> Result<(), Failure> {
        let (request, kind) = (self.request(step, Format::CURRENT), |part: &Part| {
            part.sources[0].query().map_or("Call", |query| &query.resource.kind).to_owned()
        });
        let of_view = parts.iter().map(|part| {
            let groups = parts.iter().zip(&self.groups).filter(|(other, _)| kind(other) == kind(part));
            (&part.view, Vec::from_iter(groups.map(|(_, group)| group)), kind(part))
        });
        for (fields, groups, what) in of_view.chain([(&step.fields, self.groups.iter().collect(), "object".to_owned())])
        {
            if let Some((key, path)) = normaliser.unmatched(&request, &groups, fields) {
                return Err(Failure::step(format!(
                    "`{key}` names `{path}`, which no {what} in this snapshot has; if it may be missing, write `{path}?`"
                )));
            }
        }
        Ok(())
    }
}

/// Headers hold dates, versions and credentials, so only those that `keep` names are recorded.
fn recorded_call(reader: &Reader, fields: &Fields, (mut call, number): (Value, usize)) -> Value {
    let keeps_headers = fields.keep.iter().any(|path| path.to_string().starts_with("headers"));
    let is_shown = |field: &String, value: &mut Value| match field.as_str() {
        "headers" => keeps_headers,
        _ => field != "calls" && value.as_object().is_none_or(|map| !map.is_empty()),
    };
    call["metadata"]["name"] = number.to_string().into();
    call.as_object_mut().into_iter().for_each(|call| call.retain(is_shown));
    let mut texts = Vec::new();
    crate::run::evidence::payload_texts(&mut call, &mut texts);
    reader.rig.ledger.hide_secrets(texts);
    call
}

/// A path that selects nothing must at least be in the schema; one of the step's own, for one of its kinds.
async fn check_fields(reader: &Reader, step: &Snapshot, parts: &[Part], groups: &[Group]) -> Result<(), Failure> {
    let unproven = |fields: &Fields, groups: &[Group]| {
        let selects = |path: &&crate::matcher::FieldPath| {
            groups.iter().flat_map(|group| &group.objects).any(|object| !path.select(object).is_empty())
        };
        fields.paths().filter(|path| !selects(path)).cloned().collect::<Vec<_>>()
    };
    for (part, group) in parts.iter().zip(groups) {
        part.sources[0].check_paths(reader, &unproven(&part.view, std::slice::from_ref(group))).await?;
    }
    for path in unproven(&step.fields, groups) {
        let mut outcome = Ok(());
        for part in parts.iter().rev() {
            outcome = part.sources[0].check_paths(reader, std::slice::from_ref(&path)).await;
            if outcome.is_ok() {
                break;
            }
        }
        outcome?;
    }
    Ok(())
}

/// The owners that exist as the garbage collector sees it: in the dependant's namespace, or in none.
async fn live_owners(reader: &Reader, groups: &[Group], context: &[Value]) -> Result<HashSet<String>, Failure> {
    let objects: Vec<_> = groups.iter().flat_map(|group| &group.objects).collect();
    let owned: Vec<_> =
        objects.iter().flat_map(|object| object.owners().iter().map(move |owner| (*object, owner))).collect();
    let known: HashSet<_> =
        objects.into_iter().chain(context).map(|object| (object.namespace(), object.uid())).collect();
    let (mut live, mut asked) = (HashSet::new(), HashSet::new());
    for (object, owner) in owned {
        let uid = owner["uid"].as_str().unwrap_or_default();
        if known.contains(&(object.namespace(), uid)) {
            live.insert(uid.to_owned());
        } else if asked.insert(uid)
            && let Ok(resource) = reader.api().resource_of(owner).await
        {
            let path = resource.path(object.namespace(), owner["name"].as_str());
            let found = reader.api().call_if_found(Call::get(path).metadata_only()).await?;
            live.extend(found.filter(|found| found.uid() == uid).map(|_| uid.to_owned()));
        }
    }
    Ok(live)
}

fn unwritable(path: &Path, error: &std::io::Error) -> Failure {
    Failure::step(format!("{} could not be written: {error}", path.display()))
}

/// The scenario's path from the folder that it shares with the snapshot: the same on every machine.
fn source_name(source: &Path, snapshot: &Path) -> String {
    let shared = source.components().zip(snapshot.components()).take_while(|(ours, theirs)| ours == theirs).count();
    source.components().skip(shared).map(|part| part.as_os_str().to_string_lossy()).collect::<Vec<_>>().join("/")
}
