//! Runs of the `towtank` binary that can be held mid-scenario, signalled, and searched for what they leave.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    sync::atomic::{AtomicUsize, Ordering},
    thread,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::support;

/// Nothing listens on this port.
pub const CLOSED: &str = "127.0.0.1:1";

/// A controller with a child, an orphan, and a child in a session of its own. It writes its kubeconfig's path to `tap`.
pub const WITH_CONTROLLER: &str = r#"
install: [widgets.yaml]
controller:
  command:
    - sh
    - -c
    - echo "$KUBECONFIG" >tap; sleep 600 & (sleep 600 &); setsid sleep 600 & exec "$SPECIMEN"
"#;

pub const QUICK: &str = "
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: note}, data: {a: b}}
  - expect: configmap/note
    match: {data: {a: b}}
";

/// Writes the step's kubeconfig path to `reached`, and waits for a verdict in `release`.
pub const HELD: &str = r#"
timeout: 5m
steps:
  - exec:
      - sh
      - -c
      - cd "$SANDBOX"; echo "$KUBECONFIG" >reached; until [ -s release ]; do sleep 0.05; done; exit "$(cat release)"
"#;

/// A suite with a temporary directory of its own. Its path has spaces, as users' paths do.
pub struct Sandbox {
    root: TempDir,
    runs: AtomicUsize,
}

impl Sandbox {
    pub fn new(target: &str, scenario: &str) -> Self {
        let root = tempfile::Builder::new().prefix("tow tank, é ").tempdir().unwrap();
        let sandbox = Self { root, runs: AtomicUsize::new(0) };
        fs::create_dir(sandbox.path("tmp")).unwrap();
        sandbox.write("towtank.yaml", target);
        sandbox.write("scenarios/only.yaml", scenario);
        sandbox.write("widgets.yaml", include_str!("../specimen/config/crd.yaml"));
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    /// `towtank run`, whatever backend or binaries the tests' own variables choose.
    pub fn towtank(&self) -> Command {
        let mut command = self.command(support::binary());
        command.arg("run");
        command
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        for (name, _) in std::env::vars_os() {
            let ours = ["TOWTANK_", "TEST_ASSET_", "KUBE", "USE_EXISTING"]
                .iter()
                .any(|p| name.to_string_lossy().starts_with(p));
            if ours
                && !["TOWTANK_CACHE_DIR", "TOWTANK_MIRROR", "TOWTANK_RELEASE_MIRROR"].iter().any(|kept| name == *kept)
            {
                command.env_remove(name);
            }
        }
        command.current_dir(self.root.path()).env("TMPDIR", self.path("tmp")).env("SANDBOX", self.root.path());
        command.env("KUBECONFIG", self.path("no-kubeconfig")).env("SPECIMEN", support::SPECIMEN);
        command
    }

    pub fn start(&self, command: &mut Command) -> Run {
        let log = self.path(&format!("run-{}.log", self.runs.fetch_add(1, Ordering::SeqCst)));
        let file = File::create(&log).unwrap();
        let child = command.stdin(Stdio::null()).stdout(file.try_clone().unwrap()).stderr(file).spawn().unwrap();
        Run { child, log }
    }

    /// Starts a run of [`HELD`], and returns it once it is in its step, with the step's kubeconfig.
    pub fn hold(&self, command: &mut Command) -> (Run, PathBuf) {
        let mut run = self.start(command);
        let kubeconfig = run.until("the step is reached", || {
            Some(fs::read_to_string(self.path("reached")).ok()?.strip_suffix('\n')?.into())
        });
        (run, kubeconfig)
    }

    pub fn release(&self, exit_code: u8) {
        self.write("release", &exit_code.to_string());
    }

    /// The processes at work in the sandbox, which include those that have lost their parent.
    pub fn processes(&self) -> Vec<Process> {
        let root = self.root.path().canonicalize().unwrap();
        let is_here = |process: &Process| {
            fs::read_link(format!("/proc/{}/cwd", process.pid)).is_ok_and(|folder| folder.starts_with(&root))
        };
        Process::all().filter(is_here).collect()
    }

    pub fn temporary_files(&self) -> Vec<PathBuf> {
        entries(&self.path("tmp"))
    }

    /// Checks that neither `seen` nor anything else in the sandbox outlives a run that has just ended.
    pub fn assert_no_process_remains(&self, seen: &[Process]) {
        assert_soon_empty(|| seen.iter().filter_map(|seen| Process::read(seen.pid)).chain(self.processes()).collect());
    }
}

/// The three seconds are the product's promise.
pub fn assert_soon_empty<T: std::fmt::Debug>(remaining: impl Fn() -> Vec<T>) {
    let deadline = Instant::now() + Duration::from_secs(3);
    loop {
        let (late, left) = (Instant::now() > deadline, remaining());
        if left.is_empty() {
            return;
        }
        assert!(!late, "left behind: {left:?}");
        thread::sleep(Duration::from_millis(20));
    }
}

pub fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

/// Killed on drop.
pub struct Run {
    child: Child,
    log: PathBuf,
}

impl Run {
    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Waits for something that must happen before the run ends.
    pub fn until<T>(&mut self, what: &str, mut found: impl FnMut() -> Option<T>) -> T {
        let deadline = Instant::now() + Duration::from_secs(300);
        loop {
            let ended = self.child.try_wait().unwrap();
            if let Some(found) = found() {
                return found;
            }
            assert!(
                ended.is_none() && Instant::now() < deadline,
                "never saw that {what} ({ended:?}):\n{}",
                self.output()
            );
            thread::sleep(Duration::from_millis(5));
        }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn wait(&mut self) -> ExitStatus {
        let pid = self.pid();
        self.until("it ended", || Process::read(pid).is_none().then_some(()));
        self.child.wait().unwrap()
    }

    /// Waits for the end, and checks the exit code and that the output has each of `parts`.
    #[track_caller]
    pub fn ends_with(&mut self, code: i32, parts: &[&str]) {
        let (status, output) = (self.wait(), self.output());
        assert_eq!(status.code(), Some(code), "{output}");
        for part in parts {
            assert!(output.contains(part), "no `{part}` in:\n{output}");
        }
    }

    pub fn output(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// A living process.
#[derive(Debug, Clone)]
pub struct Process {
    pub pid: u32,
    /// Its first 15 bytes.
    pub name: String,
    parent: u32,
}

impl Process {
    fn read(pid: u32) -> Option<Self> {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
        let (name, fields) = stat.split_once('(')?.1.rsplit_once(") ")?;
        let mut fields = fields.split(' ');
        fields.next().filter(|&state| state != "Z")?;
        Some(Self { pid, name: name.to_owned(), parent: fields.next()?.parse().ok()? })
    }

    fn all() -> impl Iterator<Item = Self> {
        entries(Path::new("/proc")).into_iter().filter_map(|path| Self::read(path.file_name()?.to_str()?.parse().ok()?))
    }

    pub fn descendants_of(pid: u32) -> Vec<Self> {
        let all: Vec<_> = Self::all().collect();
        let (mut found, mut parents) = (Vec::new(), vec![pid]);
        while let Some(parent) = parents.pop() {
            for child in all.iter().filter(|process| process.parent == parent) {
                parents.push(child.pid);
                found.push(child.clone());
            }
        }
        found
    }

    pub fn kill(&self) {
        kill_process(Pid::from_raw(self.pid.cast_signed()).unwrap(), Signal::KILL).unwrap();
    }
}

/// The status of `GET /api` at a kubeconfig's server, with its credentials and without.
pub fn status_with_and_without_credentials(kubeconfig: &Path) -> [u16; 2] {
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let config = support::client_config(kubeconfig).await.unwrap();
        let mut anonymous = config.clone();
        anonymous.auth_info = Default::default();
        let status = async |config: kube::Config| {
            let request = http::Request::get("/api").body(kube::client::Body::empty()).unwrap();
            kube::Client::try_from(config).unwrap().send(request).await.unwrap().status().as_u16()
        };
        [status(config).await, status(anonymous).await]
    })
}
