//! Lowers a folder of kuttl's numbered files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::draft::Draft;
use super::fields::{Fields, referenced_object};
use super::files::{entries_of, objects, refuse_url};
use crate::yaml::{Field, InputError, Location, Node, display_path, read_documents};

pub(super) const CONFIG_FILE: &str = "kuttl-test.yaml";
const DEFAULT_SECONDS: i64 = 30;
/// towtank starts the cluster, installs the target, cleans up and reports in its own way.
const WITHOUT_EFFECT: &str = "crdDir manifestDirs commands startControlPlane controlPlaneArgs attachControlPlaneOutput startKIND \
    kindConfig kindContext kindNodeCache kindContainers skipDelete skipClusterDelete parallel artifactsDir reportFormat reportName \
    reportGranularity suppress";

static STEP_FILE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:(\d+)-)?([^-.]+)(?:-[^.]+)?(?:(?:\.gotmpl)?\.yaml)?$").expect("a valid expression")
});

#[derive(Default)]
pub(super) struct Config {
    pub(super) test_dirs: Vec<PathBuf>,
    seconds: Option<i64>,
    namespace: Option<String>,
    ignored: Vec<glob::Pattern>,
    pub(super) note: Option<String>,
}

impl Config {
    pub(super) fn in_folder(folder: &Path) -> Result<Option<Self>, InputError> {
        let file = folder.join(CONFIG_FILE);
        let documents = if file.is_file() { read_documents(&file)? } else { Vec::new() };
        let Some(document) = documents.iter().find(|one| kind(one) == "TestSuite") else { return Ok(None) };
        let known = format!("apiVersion kind metadata testDirs timeout namespace ignoreFiles {WITHOUT_EFFECT}");
        let suite = Fields::of(Field::new("TestSuite", document), &known, "config")?;
        let unused = suite.present(WITHOUT_EFFECT).join(", ");
        Ok(Some(Self {
            test_dirs: suite.list("testDirs")?.into_iter().map(Field::path).collect::<Result<_, _>>()?,
            seconds: seconds(suite)?,
            namespace: suite.text("namespace")?,
            ignored: suite
                .list("ignoreFiles")?
                .into_iter()
                .map(|one| one.parsed(glob::Pattern::new))
                .collect::<Result<_, _>>()?,
            note: (!unused.is_empty())
                .then(|| format!("{}: the target takes the place of {unused}", display_path(&file))),
        }))
    }
}

fn kind(object: &Node) -> &str {
    let is_kuttls = object
        .get("apiVersion")
        .and_then(Node::as_str)
        .is_some_and(|one| one.starts_with("kuttl.dev/") || one.starts_with("kudo.dev/"));
    object.get("kind").and_then(Node::as_str).filter(|_| is_kuttls).unwrap_or_default()
}

fn seconds(fields: Fields) -> Result<Option<i64>, InputError> {
    let number = |field: Field| field.node.to_json().as_i64().ok_or_else(|| field.expected("a number of seconds"));
    Ok(fields.get("timeout").map(number).transpose()?.filter(|seconds| *seconds != 0))
}

/// A negative number is no limit.
fn duration(seconds: i64) -> String {
    if seconds < 0 { "24h".to_owned() } else { format!("{seconds}s") }
}

/// A file's number, and the operation that its objects are for.
fn role(name: &str) -> Option<(Option<u64>, &'static str)> {
    let parts = STEP_FILE.captures(name)?;
    let verb = match &*parts[2].to_lowercase() {
        "assert" => "assert",
        "errors" => "error",
        _ => "apply",
    };
    Some((parts.get(1).and_then(|number| number.as_str().parse().ok()), verb))
}

fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

pub(super) fn test_in(folder: &Path, config: &Config, notes: &mut BTreeSet<String>) -> Option<Draft> {
    let (mut steps, mut strays) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for entry in entries_of(folder)
        .into_iter()
        .filter(|one| !config.ignored.iter().any(|pattern| pattern.matches(file_name(one))))
    {
        match role(file_name(&entry)) {
            Some((Some(number), _)) if entry.is_dir() => steps.entry(number).or_default().extend(entries_of(&entry)),
            Some((Some(number), _)) => steps.entry(number).or_default().push(entry),
            _ if file_name(&entry).starts_with(char::is_numeric) => strays.push(entry),
            _ => {}
        }
    }
    // Tests may be in numbered folders themselves.
    let first = steps.values().flatten().find(|file| file.parent() == Some(folder))?.clone();
    notes.extend(
        strays
            .iter()
            .map(|file| format!("{} is left out, as in kuttl: a step's file is NUMBER-NAME.yaml", display_path(file))),
    );
    Some(Draft::of(folder, None, &Location::start_of(&first, String::new()), |draft| {
        if let Some(name) = &config.namespace {
            let step = json!({"chainsaw": {"test": {"namespace": {"metadata": {"name": name}}}}});
            draft.push(&step, &Location::start_of(&first, String::new()), None);
        }
        let seconds = config.seconds.unwrap_or(DEFAULT_SECONDS);
        steps.values().try_for_each(|files| Step { draft, folder, seconds, notes }.lower(files)).map(|()| true)
    }))
}

struct Step<'a> {
    draft: &'a mut Draft,
    folder: &'a Path,
    seconds: i64,
    notes: &'a mut BTreeSet<String>,
}

impl Step<'_> {
    fn push(&mut self, task: Value, seconds: i64, location: &Location) {
        self.draft.push(&json!({"chainsaw": task, "timeout": duration(seconds)}), location, None);
    }

    fn lower(mut self, files: &[PathBuf]) -> Result<(), InputError> {
        let (mut by_verb, mut own) = (BTreeMap::<_, Vec<Node>>::new(), BTreeMap::new());
        for file in files {
            let verb = role(file_name(file))
                .ok_or_else(|| InputError::in_file(file, "kuttl takes no file of this name in a step"))?
                .1;
            if file_name(file).contains(".gotmpl.") {
                return Err(InputError::in_file(file, "Go templates are not supported"));
            }
            for object in objects(std::slice::from_ref(file))? {
                match (kind(&object), verb) {
                    ("TestFile", _) => drop(Fields::of(
                        Field::new("TestFile", &object),
                        "apiVersion kind metadata",
                        "testRunSelector",
                    )?),
                    ("TestStep", "apply") | ("TestAssert", "assert") if !own.contains_key(verb) => {
                        drop(own.insert(verb, object))
                    }
                    (kind @ ("TestStep" | "TestAssert"), _) => {
                        return Err(
                            object.error(format!("a step has at most one {kind}, and not in a file of this name"))
                        );
                    }
                    _ => by_verb.entry(verb).or_default().push(object),
                }
            }
        }
        let known = "apiVersion kind metadata timeout collectors commands resourceRefs assertAny assertAll";
        let assert = own.get("assert").map(|one| Fields::of(Field::new("TestAssert", one), known, "")).transpose()?;
        let assert_seconds = assert.map(seconds).transpose()?.flatten().unwrap_or(self.seconds);
        if let Some(step) = own.get("apply") {
            let known =
                "apiVersion kind metadata index unitTest apply assert error delete commands kubeconfigLoading timeout";
            let step = Fields::of(Field::new("TestStep", step), known, "kubeconfig context")?;
            self.notes.extend(step.get("timeout").map(|timeout| {
                format!("{}: a TestStep's `timeout` has no effect, as in kuttl", display_path(timeout.location.file()))
            }));
            step.list("delete")?.into_iter().try_for_each(|reference| self.delete(reference, assert_seconds))?;
            step.list("commands")?.into_iter().try_for_each(|command| self.command(command, None))?;
            for verb in ["apply", "assert", "error"] {
                for path in step.list(verb)? {
                    by_verb.entry(verb).or_default().extend(objects(&self.files(path)?)?);
                }
            }
        }
        let first_check =
            ["assert", "error"].iter().find_map(|verb| Some(by_verb.get(verb)?.first()?.location.clone()));
        for verb in ["apply", "assert", "error"] {
            for object in by_verb.remove(verb).unwrap_or_default() {
                if ["apiVersion", "kind"].iter().any(|key| object.get(key).is_none()) {
                    return Err(object.error("an object needs `apiVersion` and `kind`"));
                }
                let seconds = if verb == "apply" { self.seconds } else { assert_seconds };
                self.push(json!({verb: {"resource": object.to_json(), "dialect": "kuttl"}}), seconds, &object.location);
            }
            if let Some(assert) = assert.filter(|_| verb == "assert") {
                assert
                    .list("commands")?
                    .into_iter()
                    .try_for_each(|command| self.command(command, Some(assert_seconds)))?;
                self.expressions(assert, assert_seconds)?;
            }
        }
        if let Some(location) = first_check {
            // Where a step ends, its checks must all hold.
            self.push(json!({"step": {}}), assert_seconds, &location);
        }
        Ok(())
    }

    fn files(&self, path: Field) -> Result<Vec<PathBuf>, InputError> {
        let text = crate::chainsaw::expanded(&path.text()?, crate::caller::text);
        refuse_url(path, &text)?;
        let found = self.folder.join(text);
        let is_yaml = |file: &PathBuf| file.extension().is_some_and(|extension| extension == "yaml");
        let files = if found.is_dir() { entries_of(&found).into_iter().filter(is_yaml).collect() } else { vec![found] };
        path.non_empty(files)
    }

    fn delete(&mut self, reference: Field, seconds: i64) -> Result<(), InputError> {
        let resource = referenced_object(reference)?;
        self.push(json!({"delete": {"resource": resource, "dialect": "kuttl"}}), seconds, reference.location);
        Ok(())
    }

    /// A `TestAssert` gives `assert_seconds`: its commands are run again for that long, until they pass.
    fn command(&mut self, command: Field, assert_seconds: Option<i64>) -> Result<(), InputError> {
        let own = if assert_seconds.is_some() { "" } else { " ignoreFailure timeout" };
        let fields = Fields::of(command, &format!("command script namespaced skipLogOutput{own}"), "background")?;
        let is_namespaced = fields.flag("namespaced")? == Some(true);
        let mut program = match (fields.text("command")?, fields.text("script")?) {
            (None, Some(script)) if !is_namespaced => json!({"entrypoint": "sh", "args": ["-c"], "content": script}),
            (Some(line), None) => {
                let words = shlex::split(&line).filter(|words| !words.is_empty());
                let mut words = words.ok_or_else(|| command.error("this command has a quote that is not closed"))?;
                let names_one = |word: &String| word.starts_with("-n") || word.starts_with("--namespace");
                if is_namespaced && !words.iter().any(names_one) {
                    words.extend(["--namespace", "$NAMESPACE"].map(str::to_owned));
                }
                json!({"entrypoint": words[0], "args": words[1..]})
            }
            _ => return Err(command.error("it takes `command`, or `script` without `namespaced`")),
        };
        program["workDir"] = self.folder.to_string_lossy().into();
        if assert_seconds.is_some() {
            program["retry"] = true.into();
        } else if fields.flag("ignoreFailure")? == Some(true) {
            program["check"] = json!({"(starts_with($error || '', 'it could not be run'))": false});
        }
        self.push(
            json!({"command": program}),
            assert_seconds.or(seconds(fields)?).unwrap_or(self.seconds),
            command.location,
        );
        Ok(())
    }

    fn expressions(&mut self, assert: Fields, seconds: i64) -> Result<(), InputError> {
        let sources = |name| -> Result<Vec<String>, InputError> {
            let source = |one| {
                Ok(format!("({})", Fields::of(one, "celExpr", "")?.required("celExpr")?.text()?.replace('\n', " ")))
            };
            assert.list(name)?.into_iter().map(source).collect()
        };
        let any = Some(sources("assertAny")?.join(" || ")).filter(|any| !any.is_empty());
        let mut tree: Value =
            sources("assertAll")?.into_iter().chain(any).map(|one| (format!("(cel;{one})"), json!(true))).collect();
        if tree == json!({}) && assert.list("resourceRefs")?.is_empty() {
            return Ok(());
        }
        for reference in assert.list("resourceRefs")? {
            let fields = Fields::of(reference, "apiVersion kind namespace name ref", "")?;
            let quoted =
                |name| Ok::<_, InputError>(format!("'{}'", fields.required(name)?.text()?.replace('\'', r"\'")));
            let namespace = fields.text("namespace")?.map_or(Ok("$namespace".to_owned()), |_| quoted("namespace"))?;
            let get = format!(
                "x_k8s_get($client, {}, {}, {namespace}, {})",
                quoted("apiVersion")?,
                quoted("kind")?,
                quoted("name")?
            );
            tree = json!({format!("({get})->{}", fields.required("ref")?.text()?): tree});
        }
        self.push(json!({"assert": {"resource": tree}}), seconds, assert.0.location);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case("00-assert.yaml", Some((Some(0), "assert")))]
    #[case("10-Assert-more.yaml", Some((Some(10), "assert")))]
    #[case("1-errors.yaml", Some((Some(1), "error")))]
    #[case("01-error.yaml", Some((Some(1), "apply")))]
    #[case("01-pod-assert.yaml", Some((Some(1), "apply")))]
    #[case("assert.yaml", Some((None, "assert")))]
    #[case("00-assert.yml", None)]
    fn a_file_is_known_by_its_name(#[case] name: &str, #[case] role: Option<(Option<u64>, &str)>) {
        assert_eq!(super::role(name), role);
    }
}
