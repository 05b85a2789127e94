use std::{
    fs::{DirBuilder, OpenOptions},
    io,
    os::windows::process::{CommandExt, ExitStatusExt},
    process::{Command, ExitStatus, Stdio},
    sync::atomic::{AtomicBool, Ordering},
};

const CREATE_NO_WINDOW: u32 = 0x0800_0000;

/// Options that create a file for writing. It inherits the access rules of the user's own folders.
pub(crate) fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true).create(true);
    options
}

pub(crate) fn private_dir() -> DirBuilder {
    DirBuilder::new()
}

/// Stands for an exit status that could not be collected.
pub(crate) fn unknown_failure() -> ExitStatus {
    ExitStatus::from_raw(255)
}

/// A child and its descendants. They share our console, so Ctrl-C reaches them; nothing guards them if we are killed.
#[derive(Debug)]
pub(crate) struct ProcessGroup {
    child: u32,
    reaped: AtomicBool,
}

impl ProcessGroup {
    /// `start` starts the command, and gives its process id.
    pub(crate) fn spawn<C, E: From<io::Error>>(
        command: Command,
        start: impl FnOnce(Command) -> Result<(u32, C), E>,
    ) -> Result<(u32, C, Self), E> {
        let (id, child) = start(command)?;
        Ok((id, child, Self { child: id, reaped: AtomicBool::new(false) }))
    }

    pub(crate) fn kill(&self) {
        if !self.reaped.load(Ordering::SeqCst) {
            let mut taskkill = Command::new("taskkill");
            taskkill.args(["/F", "/T", "/PID", &self.child.to_string()]).creation_flags(CREATE_NO_WINDOW);
            let _already_gone = taskkill.stdout(Stdio::null()).stderr(Stdio::null()).status();
        }
    }

    /// To be called once the child has exited, after which its id may belong to another process.
    pub(crate) fn reap(&self) {
        self.reaped.store(true, Ordering::SeqCst);
    }
}
