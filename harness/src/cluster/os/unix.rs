use std::{
    fs::{DirBuilder, OpenOptions},
    io::{self, Write},
    os::unix::{
        fs::{DirBuilderExt, OpenOptionsExt},
        process::{CommandExt, ExitStatusExt},
    },
    process::{Child, Command, ExitStatus, Stdio},
    sync::{Mutex, MutexGuard, PoisonError},
    thread,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::procfs;

/// How long a killed process may take to let go of its ports and files.
const EXIT_PATIENCE: Duration = Duration::from_secs(2);

/// Options that create a file for writing, readable by the user alone.
pub(crate) fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true).create(true).mode(0o600);
    options
}

/// Options that create a program.
#[cfg(feature = "download")]
pub(crate) fn program_file() -> OpenOptions {
    let mut options = private_file();
    options.mode(0o755);
    options
}

pub(crate) fn private_dir() -> DirBuilder {
    let mut builder = DirBuilder::new();
    builder.mode(0o700);
    builder
}

/// Stands for an exit status that could not be collected.
pub(crate) fn unknown_failure() -> ExitStatus {
    ExitStatus::from_raw(255 << 8)
}

/// A child and its descendants, in a process group led by a guard that kills them if we die.
///
/// The parent-death signal would not do: it follows the spawning thread, and misses grandchildren.
#[derive(Debug)]
pub(crate) struct ProcessGroup {
    child: u32,
    /// `None` once reaped, when the ids may belong to others.
    running: Mutex<Option<Running>>,
}

#[derive(Debug)]
struct Running {
    guard: Child,
    killed: Vec<u32>,
}

impl ProcessGroup {
    /// `start` starts the command, and gives its process id.
    pub(crate) fn spawn<C, E: From<io::Error>>(
        mut command: Command,
        start: impl FnOnce(Command) -> Result<(u32, C), E>,
    ) -> Result<(u32, C, Self), E> {
        // The guard comes first, so that there is no moment at which the child is unguarded.
        let mut guard = shell(include_str!("guard.sh")).env_clear().spawn()?;
        command.process_group(guard.id().cast_signed());
        let (id, child) = start(command).inspect_err(|_| drop(guard.kill().and_then(|()| guard.wait())))?;
        if let Some(pipe) = &mut guard.stdin {
            let _its_group_is_still_guarded = pipe.write_all(format!("{id}\n").as_bytes());
        }
        Ok((id, child, Self { child: id, running: Mutex::new(Some(Running { guard, killed: Vec::new() })) }))
    }

    /// Sends SIGKILL to them all.
    pub(crate) fn kill(&self) {
        if let Some(running) = self.running().as_mut() {
            running.kill(vec![self.child], self.child);
        }
    }

    /// To be called once the child has been waited for: kills what it left, and waits until that is gone.
    pub(crate) fn reap(&self) {
        let Some(mut running) = self.running().take() else { return };
        running.kill(Vec::new(), self.child);
        let _ = running.guard.wait();
        let deadline = Instant::now() + EXIT_PATIENCE;
        while running.killed.iter().any(|&pid| procfs::lingers(pid)) && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(1));
        }
    }

    fn running(&self) -> MutexGuard<'_, Option<Running>> {
        self.running.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Running {
    fn kill(&mut self, roots: Vec<u32>, child: u32) {
        let tree = procfs::process_tree(roots, self.guard.id());
        let as_pid = |id: u32| Pid::from_raw(id.cast_signed());
        // Wrappers such as `timeout` move to a group of their own, which has the child's id.
        for group in [child, self.guard.id()].into_iter().filter_map(as_pid) {
            let _no_such_group = kill_process_group(group, Signal::KILL);
        }
        for pid in tree.iter().copied().filter_map(as_pid) {
            let _already_gone = kill_process(pid, Signal::KILL);
        }
        self.killed.extend(tree);
    }
}

/// A script that reads a pipe from us, out of reach of the terminal's Ctrl-C.
pub(super) fn shell(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.arg0("towtank-guard").args(["-c", script]).current_dir("/").process_group(0);
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    command
}
