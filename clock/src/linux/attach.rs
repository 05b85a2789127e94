//! Starts a command so that it is filtered and traced from its first instruction.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::Command;

use seccompiler::BpfProgram;

use super::filter;
use super::sys::{self, Event, Resume};
use crate::Error;

/// The calling thread becomes the tracer. Gives the process id.
pub(super) fn spawn(mut command: Command) -> Result<i32, Error> {
    let filter = filter::compile().map_err(|error| Error::Seccomp(io::Error::other(error)))?;
    let ((from_child, to_parent), (from_parent, to_child)) =
        (io::pipe().map_err(Error::Spawn)?, io::pipe().map_err(Error::Spawn)?);
    // SAFETY: between fork and exec the closure makes only system calls. It neither allocates nor takes a lock.
    unsafe { command.pre_exec(move || await_tracer(&filter, &to_parent, &from_parent)) };
    // `spawn` returns only after the exec, so another thread has to call it.
    std::thread::scope(|scope| {
        let spawning = scope.spawn(move || command.spawn());
        let attached = attach(&from_child, &to_child);
        let spawned = spawning.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        if let (Ok(Some(pid)), Err(_)) = (&attached, &spawned) {
            // Its exec has failed, and `spawn` has taken its last stop for its end.
            let _already_gone = sys::resume(*pid, Resume::Run);
            while let Ok((_, Event::Stopped(_))) = sys::wait() {
                let _already_gone = sys::resume(*pid, Resume::Run);
            }
        }
        attached?;
        spawned.map(|child| child.id().cast_signed()).map_err(Error::Spawn)
    })
}

/// In the child. It sends its id, or why it has no filter, and is told whether to go on.
fn await_tracer(filter: &BpfProgram, mut to_parent: &PipeWriter, mut from_parent: &PipeReader) -> io::Result<()> {
    let report = match seccompiler::apply_filter(filter) {
        Ok(()) => std::process::id().cast_signed(),
        Err(_) => -io::Error::last_os_error().raw_os_error().unwrap_or(libc::EINVAL),
    };
    to_parent.write_all(&report.to_ne_bytes())?;
    let mut is_traced = [0];
    from_parent.read_exact(&mut is_traced)?;
    if is_traced == [1] { Ok(()) } else { Err(io::Error::from_raw_os_error(libc::EPERM)) }
}

/// Gives the child's id, unless it failed before it could send that.
fn attach(mut from_child: &PipeReader, mut to_child: &PipeWriter) -> Result<Option<i32>, Error> {
    let mut report = [0; 4];
    if from_child.read_exact(&mut report).is_err() {
        return Ok(None);
    }
    let attached = match i32::from_ne_bytes(report) {
        errno @ ..=0 => Err(Error::Seccomp(io::Error::from_raw_os_error(-errno))),
        pid => sys::seize(pid).map(|()| Some(pid)).map_err(|error| {
            let status = procfs::process::Process::new(pid).and_then(|process| process.status());
            if status.is_ok_and(|status| status.tracerpid != 0) { Error::Debugger } else { Error::Ptrace(error) }
        }),
    };
    let _already_killed = to_child.write_all(&[attached.is_ok().into()]);
    attached
}
