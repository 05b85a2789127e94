//! The files and manifests that a project holds.

use std::collections::BTreeSet;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use serde_json::Value;
use walkdir::{DirEntry, WalkDir};

use crate::api::Object;
use crate::install::is_crd;
use crate::yaml::{InputError, read_manifests};

const NOT_SOURCE: [&str; 7] = ["target", "vendor", "node_modules", "venv", "site-packages", "dist", "snapshots"];
const GENERATED_CRDS: &str = "target/classes/META-INF/fabric8";
const CHART: &str = "Chart.yaml";

pub(super) struct Survey {
    pub(super) dir: PathBuf,
    /// Relative to `dir`, and sorted.
    pub(super) files: Vec<PathBuf>,
    /// Each file of manifests, with its objects.
    pub(super) manifests: Vec<(PathBuf, Vec<Value>)>,
}

impl Survey {
    pub(super) fn of(dir: &Path) -> Result<Self, InputError> {
        if !dir.is_dir() {
            return Err(InputError::in_file(dir, "is not a folder"));
        }
        let is_source = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            !name.starts_with('.') && !NOT_SOURCE.contains(&&*name)
        };
        let walk = WalkDir::new(dir).min_depth(1).sort_by_file_name().into_iter().filter_entry(is_source);
        let files = walk.flatten().filter(|entry| entry.file_type().is_file());
        let files: Vec<_> = files.filter_map(|entry| Some(entry.path().strip_prefix(dir).ok()?.to_owned())).collect();
        // The CRD generator of a Java project writes among the classes.
        let generated = std::fs::read_dir(dir.join(GENERATED_CRDS)).into_iter().flatten().flatten();
        let generated: BTreeSet<_> = generated.map(|entry| Path::new(GENERATED_CRDS).join(entry.file_name())).collect();
        // A template may happen to parse, with its expressions taken for values.
        let is_template = |file: &Path| {
            file.ancestors()
                .any(|folder| folder.ends_with("templates") && dir.join(folder).with_file_name(CHART).is_file())
        };
        // Most projects also hold YAML that is no manifest: templates, patches and settings.
        let read = |file: &PathBuf| {
            let objects = read_manifests(&dir.join(file)).ok()?.into_iter().map(|manifest| manifest.object);
            Some((file.clone(), objects.collect()))
        };
        let is_yaml = |file: &&PathBuf| file.extension().is_some_and(|end| end == "yaml" || end == "yml");
        let manifests =
            files.iter().chain(&generated).filter(is_yaml).filter(|file| !is_template(file)).filter_map(read).collect();
        Ok(Self { dir: dir.to_owned(), files, manifests })
    }

    /// The files that define the project's kinds, each kind once.
    pub(super) fn crd_files(&self) -> Vec<&(PathBuf, Vec<Value>)> {
        let mut files: Vec<_> = self.manifests.iter().filter(|(_, objects)| objects.iter().any(is_whole_crd)).collect();
        // A file of nothing but CRDs is better than a whole deployment, and both are better than test data.
        files.sort_by_key(|(path, objects)| (mentions(path, &["test"]), !objects.iter().all(is_crd)));
        let mut seen = BTreeSet::new();
        files.retain(|(_, objects)| {
            objects.iter().filter(|object| is_crd(object)).filter(|crd| seen.insert(crd.name())).count() > 0
        });
        files
    }

    /// The folders of its Helm charts.
    pub(super) fn charts(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().filter(|file| file.ends_with(CHART)).filter_map(|file| file.parent())
    }
}

/// Not a patch of a CRD, nor the input of a generator.
pub(super) fn is_whole_crd(object: &Value) -> bool {
    let versions = &object["spec"]["versions"];
    is_crd(object) && versions[0]["schema"].is_object() && !versions.to_string().contains(r#""$ref":""#)
}

pub(super) fn mentions(path: &Path, words: &[&str]) -> bool {
    let path = with_slashes(path).to_lowercase();
    words.iter().any(|word| path.contains(word))
}

/// The same text on every system.
pub(super) fn with_slashes(path: &Path) -> String {
    path.to_string_lossy().replace(MAIN_SEPARATOR, "/")
}
