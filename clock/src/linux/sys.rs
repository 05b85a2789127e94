//! Safe wrappers of the system calls that the tracer makes.

use std::io;
use std::mem::{size_of, zeroed};
use std::os::unix::process::ExitStatusExt;
use std::os::unix::thread::JoinHandleExt;
use std::process::ExitStatus;
use std::sync::Once;
use std::thread::JoinHandle;
use std::time::Duration;

use libc::c_int;

use super::arch::Registers;

/// Why a traced thread has stopped.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Stop {
    /// It is about to make a call that the filter names.
    Entry,
    /// It has made a call that it was resumed into with [`Resume::ToExit`].
    Exit,
    /// It is new, was interrupted, or was continued.
    Trap,
    Signal(c_int),
    /// A signal has stopped its whole process.
    Group,
    Spawned,
    Exec,
    Exiting,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Resume {
    Run,
    ToExit,
    Deliver(c_int),
    /// It stays stopped until it gets SIGCONT, as it would without a tracer.
    Listen,
}

pub(super) enum Event {
    Stopped(Stop),
    Ended(ExitStatus),
}

/// The next event of a thread that the calling thread traces.
pub(super) fn wait() -> io::Result<(i32, Event)> {
    let mut status = 0;
    // SAFETY: `status` is valid for the write. `__WNOTHREAD` leaves the children of other threads alone.
    let tid = checked(unsafe { libc::waitpid(-1, &raw mut status, libc::__WALL | libc::__WNOTHREAD) })?;
    if !libc::WIFSTOPPED(status) {
        return Ok((tid, Event::Ended(ExitStatus::from_raw(status))));
    }
    let stop = match (status >> 16, libc::WSTOPSIG(status)) {
        (0, signal) if signal == libc::SIGTRAP | 0x80 => Stop::Exit,
        (0, signal) => Stop::Signal(signal),
        (libc::PTRACE_EVENT_SECCOMP, _) => Stop::Entry,
        (libc::PTRACE_EVENT_EXEC, _) => Stop::Exec,
        (libc::PTRACE_EVENT_EXIT, _) => Stop::Exiting,
        (libc::PTRACE_EVENT_STOP, libc::SIGTRAP) => Stop::Trap,
        (libc::PTRACE_EVENT_STOP, _) => Stop::Group,
        _ => Stop::Spawned,
    };
    Ok((tid, Event::Stopped(stop)))
}

fn checked<T: Default + PartialOrd>(result: T) -> io::Result<T> {
    if result < T::default() { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// For the requests whose data is a number.
fn request(request: i64, tid: i32, data: c_int) -> io::Result<()> {
    // SAFETY: such a request touches no memory of ours.
    checked(unsafe { libc::syscall(libc::SYS_ptrace, request, i64::from(tid), 0usize, i64::from(data)) }).map(drop)
}

/// Traces the process and all that it starts. They are killed when the calling thread ends, however it does.
pub(super) fn seize(pid: i32) -> io::Result<()> {
    let descendants = libc::PTRACE_O_TRACECLONE | libc::PTRACE_O_TRACEFORK | libc::PTRACE_O_TRACEVFORK;
    let events =
        libc::PTRACE_O_TRACEEXEC | libc::PTRACE_O_TRACEEXIT | libc::PTRACE_O_TRACESECCOMP | libc::PTRACE_O_TRACESYSGOOD;
    request(libc::PTRACE_SEIZE.into(), pid, descendants | events | libc::PTRACE_O_EXITKILL)
}

pub(super) fn interrupt(tid: i32) -> io::Result<()> {
    request(libc::PTRACE_INTERRUPT.into(), tid, 0)
}

pub(super) fn resume(tid: i32, how: Resume) -> io::Result<()> {
    match how {
        Resume::Run => request(libc::PTRACE_CONT.into(), tid, 0),
        Resume::ToExit => request(libc::PTRACE_SYSCALL.into(), tid, 0),
        Resume::Deliver(signal) => request(libc::PTRACE_CONT.into(), tid, signal),
        Resume::Listen => request(libc::PTRACE_LISTEN.into(), tid, 0),
    }
}

/// The id of the new thread at [`Stop::Spawned`], and the thread's own former id at [`Stop::Exec`].
pub(super) fn other_thread(tid: i32) -> io::Result<i32> {
    let mut message: libc::c_ulong = 0;
    // SAFETY: the kernel writes one `unsigned long`.
    checked(unsafe { libc::ptrace(libc::PTRACE_GETEVENTMSG, tid, 0usize, &raw mut message) })?;
    Ok(message as i32)
}

pub(super) fn registers(tid: i32) -> io::Result<Registers> {
    // SAFETY: the struct is integers alone.
    let mut registers = Registers(unsafe { zeroed() });
    transfer(libc::PTRACE_GETREGSET.into(), tid, &mut registers).map(|()| registers)
}

pub(super) fn set_registers(tid: i32, mut registers: Registers) -> io::Result<()> {
    transfer(libc::PTRACE_SETREGSET.into(), tid, &mut registers)
}

fn transfer(request: i64, tid: i32, registers: &mut Registers) -> io::Result<()> {
    let mut buffer =
        libc::iovec { iov_base: (&raw mut registers.0).cast(), iov_len: size_of::<libc::user_regs_struct>() };
    let (tid, set) = (i64::from(tid), i64::from(libc::NT_PRSTATUS));
    // SAFETY: the kernel keeps within `buffer`, which describes `registers`.
    checked(unsafe { libc::syscall(libc::SYS_ptrace, request, tid, set, &raw mut buffer) }).map(drop)
}

/// Only for a thread that is traced and has not been waited for, so that the id is still its own.
pub(super) fn kill(tid: i32) {
    // SAFETY: it touches no memory.
    unsafe { libc::kill(tid, libc::SIGKILL) };
}

/// The system's own time.
pub(super) fn now(clock: libc::clockid_t) -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid for the write.
    unsafe { libc::clock_gettime(clock, &raw mut time) };
    Duration::new(time.tv_sec.cast_unsigned(), time.tv_nsec as u32)
}

/// Nothing but a signal ends a `waitpid` early. Programs that use real-time signals count from the lowest.
fn wake_signal() -> c_int {
    libc::SIGRTMAX() - 3
}

pub(super) fn allow_waking() {
    extern "C" fn do_nothing(_: c_int) {}
    static HANDLER: Once = Once::new();
    // SAFETY: zeroes are a valid `sigaction`, without `SA_RESTART`, and an empty handler can run at any point.
    HANDLER.call_once(|| unsafe {
        let action = libc::sigaction { sa_sigaction: do_nothing as *const () as usize, ..zeroed() };
        libc::sigaction(wake_signal(), &raw const action, std::ptr::null_mut());
    });
}

/// Makes the thread's present [`wait`] return an error.
pub(super) fn wake(thread: &JoinHandle<()>) {
    // SAFETY: the handle keeps the thread's id valid, even after its end.
    unsafe { libc::pthread_kill(thread.as_pthread_t() as libc::pthread_t, wake_signal()) };
}
