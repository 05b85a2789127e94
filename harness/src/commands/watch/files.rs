//! Finds the files whose content has changed.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::Permissions;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use walkdir::{DirEntry, WalkDir};

use super::affected::installed;
use super::notifier::{Notifier, WatchList};
use crate::commands::RunOptions;
use crate::digest::digest;
use crate::scenario::StepTemplate;
use crate::suite::Plan;
use crate::target::{ControllerSpec, LaunchValues, Target};

/// A larger file is taken for the product of a build.
const LARGEST_SOURCE: u64 = 8 << 20;
const NO_SOURCES_IN: [&str; 2] = ["node_modules", "__pycache__"];
const NO_SOURCE_ENDS: [&str; 4] = [".snap.new", ".log", ".swp", "~"];

#[derive(Clone)]
struct FileState {
    stamp: (Option<SystemTime>, u64),
    content: u64,
    permissions: Permissions,
}

/// The files as they were at one scan.
pub(super) struct Scan(BTreeMap<PathBuf, FileState>);

pub(super) struct Files {
    seen: BTreeMap<PathBuf, FileState>,
    /// What the runs themselves write.
    reports: Vec<PathBuf>,
    /// Where the last scan began. One that has been removed stays, so that its return is noticed.
    roots: BTreeSet<PathBuf>,
    pub(super) notifier: Notifier,
}

impl Files {
    pub(super) fn new(options: &RunOptions) -> Self {
        let reports =
            [&options.junit, &options.json, &options.html, &options.rbac, &options.bundles].into_iter().flatten();
        Self {
            seen: BTreeMap::new(),
            reports: reports.cloned().collect(),
            roots: BTreeSet::new(),
            notifier: Notifier::default(),
        }
    }

    /// What was added, changed or removed since the last call. Writing the same bytes again is no
    /// change, so a build that generates code does not set off run after run.
    pub(super) fn changes(&mut self, plan: &Plan) -> BTreeSet<PathBuf> {
        let (programs, mut now) = (named_by_command(&plan.target), BTreeMap::new());
        let reports: Vec<_> = self.reports.iter().map(|report| real(report)).collect();
        let own = plan.target.controllers.iter().filter_map(|spec| spec.dir.as_ref());
        let roots =
            [&plan.dir, &plan.target.dir].into_iter().chain(own).map(|dir| real(dir)).chain(installed(&plan.target));
        let roots: BTreeSet<_> = roots.chain(programs.iter().cloned()).chain(read_elsewhere(plan)).collect();
        self.roots.retain(|root| !root.exists());
        self.roots.extend(roots);
        let mut found = Vec::new();
        self.notifier.around_scan(|| {
            let mut list = WatchList::default();
            found.extend(self.roots.iter().flat_map(|root| walk(root, &mut list)));
            list
        });
        for entry in found {
            let Ok(metadata) = entry.metadata() else { continue };
            let (path, stamp) = (entry.into_path(), (metadata.modified().ok(), metadata.len()));
            let is_large = metadata.len() > LARGEST_SOURCE;
            if reports.iter().any(|report| path.starts_with(report)) || (is_large && !programs.contains(&path)) {
                continue;
            }
            let content = match self.seen.get(&path) {
                Some(seen) if seen.stamp == stamp => seen.content,
                _ if is_large => digest(stamp),
                _ => digest(std::fs::read(&path).ok()),
            };
            now.insert(path, FileState { stamp, content, permissions: metadata.permissions() });
        }
        let before = Scan(std::mem::replace(&mut self.seen, now));
        self.changes_since(&before)
    }

    pub(super) fn last_scan(&self) -> Scan {
        Scan(self.seen.clone())
    }

    /// What differs between an earlier scan and the last.
    pub(super) fn changes_since(&self, Scan(before): &Scan) -> BTreeSet<PathBuf> {
        let essence = |seen: &FileState| (seen.content, seen.permissions.clone());
        let all = before.keys().chain(self.seen.keys());
        all.filter(|path| before.get(*path).map(essence) != self.seen.get(*path).map(essence)).cloned().collect()
    }
}

/// The one spelling of a path that all comparisons use.
pub(super) fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// The files under `root`, with links followed. Adds to `list` where a change to them would show.
pub(super) fn walk(root: &Path, list: &mut WatchList) -> Vec<DirEntry> {
    let mut files = Vec::new();
    list.add_path(root);
    for entry in WalkDir::new(root).follow_links(true).into_iter().filter_entry(may_hold_sources) {
        match entry {
            Ok(entry) => {
                if entry.path_is_symlink() {
                    list.add_path(entry.path());
                }
                if entry.file_type().is_dir() {
                    list.add_folder(entry.path());
                } else if entry.file_type().is_file() {
                    files.push(entry);
                }
            }
            // A dangling link may come to have a target.
            Err(error) => error.path().into_iter().for_each(|path| list.add_path(path)),
        }
    }
    files
}

fn may_hold_sources(entry: &DirEntry) -> bool {
    // Cargo's `target` and other caches have this tag.
    let is_cache = || entry.file_type().is_dir() && entry.path().join("CACHEDIR.TAG").exists();
    entry.depth() == 0 || !(is_ignored_name(entry.file_name()) || is_cache())
}

pub(super) fn is_ignored_name(name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    name.starts_with('.') || NO_SOURCES_IN.contains(&&*name) || NO_SOURCE_ENDS.iter().any(|end| name.ends_with(end))
}

/// Fixtures and views outside the suite, and the API server's files.
fn read_elsewhere(plan: &Plan) -> impl Iterator<Item = PathBuf> {
    let steps = plan.jobs.iter().flat_map(|job| &job.scenario.steps);
    let files: BTreeSet<_> = steps.flat_map(StepTemplate::sources).chain(plan.target.cluster.files()).collect();
    let dir = real(&plan.dir);
    files.into_iter().map(real).filter(move |file| !file.starts_with(&dir))
}

/// The files in the command of a controller that something else builds.
fn named_by_command(target: &Target) -> BTreeSet<PathBuf> {
    let named = |spec: &ControllerSpec| {
        let ports = spec.port_names().into_iter().map(|name| (name, 1)).collect();
        let launch = spec.launch(&LaunchValues { settings: target.settings.clone(), ports, ..LaunchValues::default() });
        let words = launch.into_iter().flat_map(|launch| launch.command);
        words.map(|word| real(&target.dir_of(spec).join(word))).filter(|path| path.is_file()).collect::<Vec<_>>()
    };
    target.controllers.iter().filter(|spec| spec.build.is_none()).flat_map(named).collect()
}
