//! What the user asked for: flags beat `TOWTANK_*` variables, which beat the target file.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use crate::report::shell_word;
use crate::target::{Backend, Target};
use crate::yaml::{InputError, display_path};

const TARGET_FILE: &str = "towtank.yaml";

/// Which suite runs against which operator, on which cluster.
#[derive(Debug, Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct Setup {
    /// The folder with `scenarios/` and `snapshots/`; the current one by default.
    pub suite: Option<PathBuf>,
    /// The target file.
    pub target: Option<PathBuf>,
    /// Overrides `cluster.backend`.
    pub backend: Option<Backend>,
    /// Overrides `cluster.version`.
    pub kube_version: Option<String>,
    /// Overrides `cluster.context`.
    pub context: Option<String>,
    /// Overrides the defaults of settings.
    pub set: Vec<(String, String)>,
    /// Overrides the target's `timeout`.
    pub timeout: Option<Duration>,
}

/// Which tests of the suite.
#[derive(Debug, Clone, Default)]
pub struct Selection {
    /// Substrings of test names, or paths of scenarios.
    pub filters: Vec<String>,
    /// A test needs one of these.
    pub tags: Vec<String>,
    /// A test may have none of these.
    pub skip_tags: Vec<String>,
    /// This machine's share.
    pub shard: Option<Shard>,
}

/// One of several shares of a suite, written `I/N`.
#[derive(Debug, Clone, Copy)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl Shard {
    pub(super) fn has(self, position: usize) -> bool {
        position % self.count == self.index - 1
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let shard = text
            .split_once('/')
            .and_then(|(index, count)| Some(Self { index: index.parse().ok()?, count: count.parse().ok()? }));
        shard
            .filter(|shard| (1..=shard.count).contains(&shard.index))
            .ok_or_else(|| "write I/N, with I from 1 to N".to_owned())
    }
}

/// A variable's value; an empty one counts as unset.
pub(crate) fn variable<T: FromStr<Err: std::fmt::Display>>(name: &str) -> Result<Option<T>, InputError> {
    let value = crate::caller::text(name);
    value.map(|value| value.parse().map_err(|error| InputError::plain(format!("{name}={value}: {error}")))).transpose()
}

/// Whether a variable is `1` or `true`.
pub(crate) fn is_switched_on(name: &str) -> bool {
    crate::caller::variable(name).is_some_and(|value| value == "1" || value == "true")
}

impl Setup {
    pub(crate) fn suite_dir(&self) -> Result<PathBuf, InputError> {
        let dir = self.suite.as_deref().unwrap_or(Path::new("."));
        std::path::absolute(dir).map_err(|error| InputError::in_file(dir, error.to_string()))
    }

    /// Where the target file is, or would be.
    pub(crate) fn target_file(&self) -> Result<PathBuf, InputError> {
        Ok(self.target.clone().or(variable("TOWTANK_TARGET")?).unwrap_or(self.suite_dir()?.join(TARGET_FILE)))
    }

    /// The target with every override applied. A suite need not have a target file, but one that is named must exist.
    pub(crate) fn load_target(&self, notes: &mut Vec<String>) -> Result<Target, InputError> {
        let dir = self.suite_dir()?;
        let misnamed = dir.join("towtank.yml");
        let mut target = match self.target.clone().or(variable("TOWTANK_TARGET")?) {
            Some(file) => Target::load(&file)?,
            None if dir.join(TARGET_FILE).symlink_metadata().is_ok() => Target::load(&dir.join(TARGET_FILE))?,
            None if misnamed.exists() => {
                return Err(InputError::in_file(&misnamed, format!("name it {TARGET_FILE}, or pass it as --target")));
            }
            None => {
                notes.push(format!("the suite has no {TARGET_FILE}, so nothing is installed and no controller runs"));
                Target::empty(&dir)
            }
        };
        if target.file.exists() && target.written.as_object().is_some_and(serde_json::Map::is_empty) {
            let file = display_path(&target.file);
            notes.push(format!("{file} is empty, so nothing is installed and no controller runs"));
        }
        for spec in &mut target.controllers {
            let own = spec.dir.as_mut().unwrap_or(&mut target.dir);
            if !own.is_dir() {
                let key = spec.name.as_ref().map_or("controller".to_owned(), |name| format!("controllers.{name}"));
                let missing = format!("`{key}.dir`, {}, is not a folder on this machine", own.display());
                if !super::is_bundle(&dir) {
                    return Err(InputError::in_file(&target.file, missing));
                }
                notes.push(format!("{missing}, so the controller is built and run in the current folder"));
                *own = Self::default().suite_dir()?;
            }
        }
        self.overridden(target)
    }

    /// The target with the flags and variables applied.
    pub(crate) fn overridden(&self, mut target: Target) -> Result<Target, InputError> {
        let existing =
            variable::<String>("USE_EXISTING_CLUSTER")?.is_some_and(|value| value.eq_ignore_ascii_case("true"));
        let cluster = &mut target.cluster;
        let backend = self.backend.or(variable("TOWTANK_BACKEND")?).or(existing.then_some(Backend::Existing));
        cluster.backend = backend.unwrap_or(cluster.backend);
        cluster.version = self.kube_version.clone().or(variable("TOWTANK_KUBE_VERSION")?).or(cluster.version.take());
        cluster.context = self.context.clone().or(variable("TOWTANK_CONTEXT")?).or(cluster.context.take());
        cluster.image = variable("TOWTANK_K3S_IMAGE")?.or(cluster.image.take());
        crate::cluster::check(cluster).map_err(InputError::wrap)?;

        let timeout = self.timeout.or(variable::<humantime::Duration>("TOWTANK_TIMEOUT")?.map(Into::into));
        target.timeout = timeout.unwrap_or(target.timeout);
        if target.timeout.is_zero() || target.timeout > Duration::from_secs(24 * 60 * 60) {
            return Err(InputError::plain("the timeout must be longer than zero and at most a day"));
        }
        for (name, value) in &self.set {
            let undeclared = InputError::plain(format!("--set {name}: {}", undeclared_setting(name, &target)));
            value.clone_into(target.settings.get_mut(name).ok_or(undeclared)?);
        }
        Ok(target)
    }

    /// The flags that repeat this set-up, each after a space.
    pub(crate) fn flags(&self) -> String {
        let path = |path: &PathBuf| path.display().to_string();
        let flags = [
            ("suite", self.suite.as_ref().map(path)),
            ("target", self.target.as_ref().map(path)),
            ("backend", self.backend.map(|backend| backend.to_string())),
            ("kube-version", self.kube_version.clone()),
            ("context", self.context.clone()),
            ("timeout", self.timeout.map(|timeout| humantime::format_duration(timeout).to_string())),
        ];
        let given = flags.into_iter().filter_map(|(flag, value)| Some((flag, value?)));
        let settings = self.set.iter().map(|(name, value)| ("set", format!("{name}={value}")));
        given.chain(settings).map(|(flag, value)| format!(" --{flag} {}", shell_word(&value))).collect()
    }
}

pub(super) fn undeclared_setting(name: &str, target: &Target) -> String {
    let declared: Vec<_> = target.settings.keys().map(|name| format!("`{name}`")).collect();
    let known = if declared.is_empty() { "none".to_owned() } else { declared.join(", ") };
    format!("the target declares no setting `{name}`; it has {known}")
}
