//! `snapshot`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::api::{Call, Object};
use crate::ledger::Budget;
use crate::run::query::Query;
use crate::run::reader::Reader;
use crate::run::{Cause, Failure};
use crate::scenario::Snapshot;
use crate::snapshot::{self, Fields, Group, Mode, Normaliser, Request};

/// One selector of the step: a query for each namespace that it covers, and what its view records.
struct Part {
    title: String,
    queries: Vec<Query>,
    view: Fields,
}

/// Where a scenario's snapshots are, and what its earlier ones have named.
pub(in crate::run) struct Snapshots {
    pub(in crate::run) dir: PathBuf,
    pub(in crate::run) mode: Mode,
    /// The file that they name as their source.
    pub(in crate::run) source: PathBuf,
    pub(in crate::run) normaliser: Normaliser,
    pub(in crate::run) written: Vec<PathBuf>,
}

impl Snapshots {
    pub(in crate::run) async fn take(
        &mut self,
        reader: &mut Reader,
        step: &Snapshot,
        budget: &mut Budget,
    ) -> Result<(), Failure> {
        let parts = parts(reader, step).await?;
        let queries: Vec<_> = parts.iter().flat_map(|part| part.queries.clone()).collect();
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
        let (rendered, stored) = loop {
            let (read, mut mark) = reader.read_settled(&queries, budget).await?;
            // A selector that finds nothing records an absence.
            let mut each = read.iter();
            let is_empty = |part: &Part| each.by_ref().take(part.queries.len()).map(Vec::len).sum::<usize>() == 0;
            if parts.iter().any(is_empty) && !reader.has_had_its_turn(None, &mut mark, budget).await? {
                continue;
            }
            let mut normaliser = self.normaliser.clone();
            let rendered = render(reader, &mut normaliser, step, &parts, read).await?;
            if stored.as_ref().is_some_and(|stored| snapshot::same(stored, &rendered)) {
                self.normaliser = normaliser;
                if mode != Mode::Strict {
                    snapshot::clear_pending(&path).map_err(|error| unwritable(&path, &error))?;
                }
                return Ok(());
            }
            // A controller's timer may yet bring the stored state about.
            if mode == Mode::Update || stored.is_none() || !reader.next_change(&mut mark, budget).await {
                self.normaliser = normaliser;
                break (rendered, stored);
            }
        };
        self.record(mode, &path, &rendered)?;
        let shown = crate::yaml::display_path(&path);
        match stored {
            _ if mode == Mode::Update => Ok(()),
            None => Err(Failure {
                diff: Some(snapshot::diff("", &rendered)),
                ..Failure::new(Cause::Snapshot, format!("there is no snapshot {shown}"))
            }),
            Some(stored) => {
                let failure =
                    Failure::new(Cause::Snapshot, format!("the objects differ from {shown}")).after(budget.total);
                Err(Failure { diff: Some(snapshot::diff(&stored, &rendered)), ..failure })
            }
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
    for selector in &step.of {
        let query = reader.query(selector).await?;
        let mut view = Fields::default();
        for (_, fields) in views.iter().filter(|(resource, _)| *resource == query.resource.id()) {
            view = joined(&view, fields);
        }
        let queries = if selector.namespace.is_none() && query.resource.namespaced {
            reader.scope.namespaces().into_iter().map(|namespace| query.in_namespace(namespace)).collect()
        } else {
            vec![query]
        };
        parts.push(Part { title: selector.to_string(), queries, view });
    }
    Ok(parts)
}

async fn render(
    reader: &Reader,
    normaliser: &mut Normaliser,
    step: &Snapshot,
    parts: &[Part],
    read: Vec<Vec<Value>>,
) -> Result<String, Failure> {
    let mut read = read.into_iter();
    let mut group = |part: &Part| Group {
        title: part.title.clone(),
        objects: read.by_ref().take(part.queries.len()).flatten().collect(),
        fields: joined(&part.view, &step.fields),
    };
    let groups: Vec<_> = parts.iter().map(&mut group).collect();
    check_fields(reader, step, parts, &groups).await?;
    let shown: HashSet<_> = groups.iter().flat_map(|group| &group.objects).map(Object::uid).collect();
    let others = reader.scope.objects().into_values().filter(|object| !shown.contains(object.uid()));
    let context: Vec<_> = others.map(|object| Value::clone(&object)).collect();
    let live_owners = live_owners(reader, &groups, &context).await?;
    normaliser.time_ahead = reader.rig.ledger.time_ahead();
    Ok(normaliser.render(&Request { groups, context: &context, live_owners: &live_owners, generated: &step.generated }))
}

/// A path that selects nothing must at least be in the schema; one of the step's own, for one of its kinds.
async fn check_fields(reader: &Reader, step: &Snapshot, parts: &[Part], groups: &[Group]) -> Result<(), Failure> {
    let unproven = |fields: &Fields, groups: &[Group]| {
        let selects = |path: &&crate::matcher::FieldPath| {
            groups.iter().flat_map(|group| &group.objects).any(|object| !path.select(object).is_empty())
        };
        fields.keep.iter().chain(&fields.drop).filter(|path| !selects(path)).cloned().collect::<Vec<_>>()
    };
    for (part, group) in parts.iter().zip(groups) {
        reader.check_paths(&part.queries[0].resource, &unproven(&part.view, std::slice::from_ref(group))).await?;
    }
    for path in unproven(&step.fields, groups) {
        let mut outcome = Ok(());
        for part in parts.iter().rev() {
            outcome = reader.check_paths(&part.queries[0].resource, std::slice::from_ref(&path)).await;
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

fn joined(first: &Fields, second: &Fields) -> Fields {
    Fields { keep: [&first.keep[..], &second.keep].concat(), drop: [&first.drop[..], &second.drop].concat() }
}

/// The scenario's path from the folder that it shares with the snapshot: the same on every machine.
fn source_name(source: &Path, snapshot: &Path) -> String {
    let shared = source.components().zip(snapshot.components()).take_while(|(ours, theirs)| ours == theirs).count();
    source.components().skip(shared).map(|part| part.as_os_str().to_string_lossy()).collect::<Vec<_>>().join("/")
}
