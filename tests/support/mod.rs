//! Runs the `towtank` binary on suites in temporary folders.

#![allow(dead_code, clippy::unwrap_used, reason = "shared by tests that each use a part")]

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use serde_json::{Value, json};

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");
pub const SPECIMEN: &str = env!("CARGO_BIN_EXE_specimen");

/// The binary belongs to another package, so cargo does not build it for these tests unless asked.
static BINARY: LazyLock<PathBuf> = LazyLock::new(|| build("--bin", "towtank"));

/// Builds a program of the workspace, of the `kind` `--bin` or `--example`.
pub fn build(kind: &str, name: &str) -> PathBuf {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--workspace", kind, name, "--message-format=json-render-diagnostics"]).current_dir(ROOT);
    // Cargo sets these for tests; a nested cargo would see them change, and rebuild.
    for (name, _) in
        std::env::vars().filter(|(name, _)| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
    {
        cargo.env_remove(name);
    }
    let output = cargo.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    messages.filter_map(|message| message.unwrap()["executable"].as_str().map(PathBuf::from)).last().unwrap()
}

pub fn binary() -> &'static Path {
    &BINARY
}

/// `towtank` in `dir`, unaffected by the variables of whoever runs the tests.
pub fn towtank(dir: impl AsRef<Path>) -> Command {
    let mut command = Command::new(binary());
    command.current_dir(dir);
    let chosen = ["BACKEND", "KUBE_VERSION", "TARGET", "CONTEXT", "TIMEOUT", "UPDATE", "COLD"]
        .map(|name| format!("TOWTANK_{name}"));
    for name in chosen.iter().map(String::as_str).chain(["CI", "GITHUB_ACTIONS", "USE_EXISTING_CLUSTER"]) {
        command.env_remove(name);
    }
    command
}

/// The target for the specimen controller, with its webhooks and under its role. JSON is YAML.
pub fn specimen_target() -> Value {
    json!({
        "install": [Path::new(ROOT).join("tests/specimen/config")],
        "settings": {"think": "0", "webhookDelay": "0", "fail": ""},
        "controller": {
            "command": [SPECIMEN],
            "serviceAccount": "default/specimen",
            "env": {
                "THINK_MS": "${{ settings.think }}",
                "WEBHOOK_DELAY_MS": "${{ settings.webhookDelay }}",
                "FAIL": "${{ settings.fail }}",
                "WEBHOOK_PORT": "${{ webhook.port }}",
                "CERT_DIR": "${{ webhook.certDir }}",
            },
        },
    })
}

/// The text of one of the specimen's manifests.
pub fn specimen_config(file: &str) -> String {
    std::fs::read_to_string(format!("{ROOT}/tests/specimen/config/{file}")).unwrap()
}

/// The files in a folder and its subfolders.
pub fn files_under(dir: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

/// What a kubeconfig says, without any proxy that the machine's variables name.
pub async fn client_config(kubeconfig: impl AsRef<Path>) -> Result<kube::Config, kube::config::KubeconfigError> {
    let file = kube::config::Kubeconfig::read_from(kubeconfig)?;
    let mut config = kube::Config::from_custom_kubeconfig(file, &Default::default()).await?;
    config.proxy_url = None;
    Ok(config)
}

/// A step that installs the kind Thing.
pub fn apply_thing_crd() -> String {
    let versions = "[{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]";
    let spec =
        format!("{{group: a.test, scope: Namespaced, names: {{kind: Thing, plural: things}}, versions: {versions}}}");
    format!(
        "apply: {{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: things.a.test}}, spec: {spec}}}"
    )
}

/// A step that applies a Widget with this `spec`, such as `behaviour: plain, size: 2`.
pub fn apply_widget(name: &str, spec: &str) -> String {
    format!("apply: {{apiVersion: specimen.test/v1, kind: Widget, metadata: {{name: {name}}}, spec: {{{spec}}}}}")
}

/// A suite that is removed when it is dropped.
pub struct TempSuite(tempfile::TempDir);

impl TempSuite {
    /// With no target file.
    pub fn empty() -> Self {
        Self(tempfile::Builder::new().prefix("towtank suite ").tempdir().unwrap())
    }

    pub fn with_target(target: &Value) -> Self {
        let suite = Self::empty();
        suite.write("towtank.yaml", &format!("{target:#}"));
        suite
    }

    pub fn specimen() -> Self {
        Self::with_target(&specimen_target())
    }

    /// A copy of a suite under `tests/suites`, with the specimen as its target.
    pub fn copy_of(name: &str) -> Self {
        let (suite, original) = (Self::specimen(), Path::new(ROOT).join("tests/suites").join(name));
        for file in files_under(&original) {
            let copy = suite.path().join(file.strip_prefix(&original).unwrap());
            std::fs::create_dir_all(copy.parent().unwrap()).unwrap();
            std::fs::copy(file, copy).unwrap();
        }
        suite
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, file: &str, text: &str) -> &Self {
        let path = self.path().join(file);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
        self
    }

    /// Writes a file that can be run.
    #[cfg(unix)]
    pub fn script(&self, file: &str, text: &str) -> &Self {
        use std::os::unix::fs::PermissionsExt;

        self.write(file, text);
        std::fs::set_permissions(self.path().join(file), PermissionsExt::from_mode(0o755)).unwrap();
        self
    }

    pub fn read(&self, file: &str) -> String {
        std::fs::read_to_string(self.path().join(file)).unwrap()
    }

    pub fn scenario(&self, name: &str, text: &str) -> &Self {
        self.write(&format!("scenarios/{name}.yaml"), text)
    }

    /// A scenario of these steps, each the inside of a flow mapping and on a line of its own, from line 2.
    pub fn steps(&self, name: &str, steps: &[&str]) -> &Self {
        self.scenario(name, &steps.iter().fold("steps:\n".to_owned(), |text, step| format!("{text}  - {{{step}}}\n")))
    }

    pub fn command(&self) -> Command {
        towtank(self.path())
    }

    /// Any subcommand.
    pub fn towtank(&self, arguments: &[&str]) -> Run {
        Run::of(self.command().args(arguments))
    }

    /// `towtank run`, with its JSON report read back.
    pub fn run(&self, arguments: &[&str]) -> Run {
        Run::reported(self.command().arg("run").args(arguments))
    }
}

/// A finished command.
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    /// The JSON report, if one was asked for.
    pub report: Value,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    /// Adds `--json` to a `towtank run` command.
    pub fn reported(command: &mut Command) -> Self {
        let file = tempfile::NamedTempFile::new().unwrap();
        let run = Self::of(command.arg("--json").arg(file.path()));
        Self { report: serde_json::from_slice(&std::fs::read(file.path()).unwrap()).unwrap_or_default(), ..run }
    }

    #[track_caller]
    pub fn exits(&self, code: i32) -> &Self {
        assert_eq!(self.code, Some(code), "{self}");
        self
    }

    /// Asserts that stdout or stderr has the text.
    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(self.stdout.contains(text) || self.stderr.contains(text), "no `{text}` in:\n{self}");
        self
    }

    /// A test's entry in the JSON report.
    #[track_caller]
    pub fn test(&self, name: &str) -> &Value {
        let found = self.report["tests"].as_array().and_then(|tests| tests.iter().find(|test| test["name"] == name));
        found.unwrap_or_else(|| panic!("no test {name} in:\n{self}"))
    }

    #[track_caller]
    pub fn passed(&self, name: &str) -> &Self {
        assert_eq!(self.test(name)["status"], "passed", "{name}: {self}");
        self
    }

    /// A failure's step, cause, message and differing paths, without what changes from run to run.
    #[track_caller]
    pub fn failure(&self, name: &str) -> String {
        let failure = &self.test(name)["failure"];
        assert!(failure.is_object(), "{name} passed");
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let mut lines =
            format!("step {} [{}] {}", failure["step"]["number"], text(&failure["cause"]), text(&failure["message"]));
        for one in failure["mismatches"].as_array().unwrap() {
            lines += &format!(
                "\n  {}: expected {}, seen {}",
                text(&one["path"]),
                text(&one["expected"]),
                text(&one["seen"])
            );
        }
        stable(&lines)
    }

    /// The failure of each test that `must_fail`, under its name. Asserts that all the others passed.
    #[track_caller]
    pub fn failures(&self, must_fail: impl Fn(&str) -> bool) -> String {
        let Some(tests) = self.report["tests"].as_array() else { panic!("no report in:\n{self}") };
        let mut failures = String::new();
        for name in tests.iter().filter_map(|test| test["name"].as_str()) {
            if must_fail(name) {
                failures += &format!("{name}: {}\n", self.failure(name));
            } else {
                self.passed(name);
            }
        }
        failures
    }

    /// What `explore`, `fuzz` or `upgrade` found, in the order printed.
    pub fn findings(&self) -> Vec<&str> {
        self.stdout.lines().filter_map(|line| line.strip_prefix("FINDING ")).collect()
    }
}

/// Masks the names, ports and counts that differ between runs.
pub fn stable(text: &str) -> String {
    let masks = [
        (r"tt-[a-z0-9]{6}-(\d{5}-)?", "tt-"),
        (r"https://[^\s\\]+", "URL"),
        (r"\d{2,} times", "N times"),
        (r"\d+\.\d+s", "T"),
    ];
    masks.iter().fold(text.to_owned(), |text, (pattern, mask)| {
        regex::Regex::new(pattern).unwrap().replace_all(&text, *mask).into()
    })
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
            report: Value::Null,
        }
    }
}

impl std::fmt::Display for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "exit code {:?}\n--- stdout\n{}\n--- stderr\n{}", self.code, self.stdout, self.stderr)
    }
}
