//! A suite whose controller is "built" from a script, and ways to look at and disturb its warm cluster.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::{
    Run, SPECIMEN, TempSuite, apply_widget, build, client_config, specimen_config, specimen_target, towtank,
};

pub const AFRESH: &str = "starting the warm cluster afresh";

/// Copies `source` to `target/controller` when they differ, and reports as cargo does.
const CARGO: &str = r#"#!/bin/sh
grep -q 'syntax error' source && { echo 'it does not compile' >&2; exit 1; }
cmp -s source target/controller || { cp source target/new && mv target/new target/controller; }
echo "{\"executable\":\"$(pwd -P)/target/controller\"}"
"#;

static SUITE_PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| build("--example", "specimen-suite"));

/// Ends its warm cluster when it is dropped.
pub struct Fixture(TempSuite);

impl std::ops::Deref for Fixture {
    type Target = TempSuite;

    fn deref(&self) -> &TempSuite {
        &self.0
    }
}

impl Drop for Fixture {
    fn drop(&mut self) {
        self.towtank(&["down"]);
    }
}

pub fn target() -> Value {
    let mut target = specimen_target();
    target["install"] = json!(["config"]);
    target["controller"]["build"] = json!(["./cargo", "build"]);
    target["controller"]["command"] = json!(["${{ build.executable }}"]);
    target
}

impl Fixture {
    pub fn new() -> Self {
        let suite = Self(TempSuite::with_target(&target()));
        for file in ["crd.yaml", "rbac.yaml", "webhooks.yaml"] {
            suite.write(&format!("config/{file}"), &specimen_config(file));
        }
        suite.write("target/CACHEDIR.TAG", "").write("fail.txt", "");
        suite.script("cargo", CARGO);
        suite.source("");
        suite.steps("plain", &[&apply_widget("a", "size: 1"), "expect: configmap/a, match: {data: {size: '1'}}"]);
        suite
    }

    /// The controller fails to start with `failure`, with what is in `fail.txt`, or with `$BREAK`.
    pub fn source(&self, failure: &str) -> &Self {
        let start = format!("FAIL=\"{failure}$(cat fail.txt)$BREAK\" exec '{SPECIMEN}'");
        let alone = "test -e \"$TMPDIR/saved\" && echo 'found what another process saved' && exit 9";
        self.script(
            "source",
            &format!("#!/bin/sh\n{alone}\ntouch \"$TMPDIR/saved\"\necho $PPID >>starts.log\n{start}\n"),
        );
        self
    }

    /// The id of the process that started the controller, for each start.
    pub fn starters(&self) -> Vec<i32> {
        self.read("starts.log").lines().map(|line| line.parse().unwrap()).collect()
    }

    pub fn edit(&self, file: &str, from: &str, to: &str) -> &Self {
        let text = self.read(file);
        assert!(text.contains(from), "no `{from}` in {file}");
        self.write(file, &text.replace(from, to));
        self
    }

    pub fn up(&self, arguments: &[&str]) -> Admin {
        let up = Run::of(self.command().arg("up").args(arguments));
        Admin(up.exits(0).stdout.trim().strip_prefix("export KUBECONFIG=").unwrap().trim_matches('\'').into())
    }

    /// A run that must have used the warm cluster as it was.
    #[track_caller]
    pub fn warm(&self, arguments: &[&str]) -> Run {
        let run = self.run(arguments);
        assert!(!run.says("using the warm cluster").stderr.contains(AFRESH), "{run}");
        run
    }

    /// The suite as a test program, with the same variables as `command`.
    pub fn test_program(&self) -> Command {
        let mut command = Command::new(&*SUITE_PROGRAM);
        like_towtank(command.env_remove("NEXTEST_RUN_ID"), self.path());
        command
    }

    /// Starts a run, and returns when it has made a ClusterRole and waits for the file `release`.
    pub fn start_held_run(&self) -> Child {
        let role = "apply: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: held}}";
        let hold = "exec: [sh, -c, 'touch ../holding; until rm ../release; do sleep 0.05; done'], timeout: 2m";
        self.steps("held", &[role, hold, "expect: clusterrole/held"]).steps("no-role", &["absent: clusterrole/held"]);
        let run = piped(self.command().args(["run", "held"]));
        eventually("the run holds", || std::fs::remove_file(self.path().join("holding")).is_ok());
        run
    }
}

pub fn like_towtank<'a>(command: &'a mut Command, dir: &Path) -> &'a mut Command {
    for (name, _) in towtank(dir).get_envs() {
        command.env_remove(name);
    }
    command.current_dir(dir)
}

pub fn piped(command: &mut Command) -> Child {
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

pub fn finish(child: Child) -> Run {
    child.wait_with_output().unwrap().into()
}

pub fn signal(pid: i32, signal: Signal) {
    kill_process(Pid::from_raw(pid).unwrap(), signal).unwrap();
}

/// An orphan that has ended may stay a zombie where nothing reaps it.
pub fn is_running(pid: i32) -> bool {
    let is_zombie = std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| stat.contains(") Z "));
    rustix::process::test_kill_process(Pid::from_raw(pid).unwrap()).is_ok() && !is_zombie
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !holds() {
        assert!(Instant::now() < deadline, "it never came to be that {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Someone with the kubeconfig that `up` printed.
pub struct Admin(pub PathBuf);

impl Admin {
    /// The file by which clients find the server.
    pub fn address(&self) -> Value {
        serde_json::from_slice(&std::fs::read(self.0.with_extension("json")).unwrap()).unwrap()
    }

    pub fn server_pid(&self) -> i32 {
        self.address()["pid"].as_i64().unwrap().try_into().unwrap()
    }

    pub fn send(&self, method: &str, path: &str, body: &Value) -> Result<Value, kube::Error> {
        let content_type = if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
        let request = http::Request::builder().method(method).uri(path).header("content-type", content_type);
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let mut config = client_config(&self.0).await.unwrap();
            config.default_retry = false;
            kube::Client::try_from(config)?.request(request.body(body.to_string().into_bytes()).unwrap()).await
        })
    }
}
