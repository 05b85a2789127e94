//! A child that shares our terminal, and whose exit becomes ours.

use std::process::ExitStatus;

/// As a shell gives it. It is zero only for success.
pub(crate) fn exit_code(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    let code = status.code().or(std::os::unix::process::ExitStatusExt::signal(&status).map(|signal| 128 + signal));
    #[cfg(not(unix))]
    let code = status.code();
    code.and_then(|code| code.try_into().ok()).unwrap_or(1)
}

/// Sends SIGTERM. On Windows, Ctrl-C has reached the child through the console.
#[cfg_attr(not(unix), expect(unused_variables))]
pub(crate) fn ask_to_end(child: u32) {
    #[cfg(unix)]
    if let Some(pid) = rustix::process::Pid::from_raw(child.cast_signed()) {
        let _already_gone = rustix::process::kill_process(pid, rustix::process::Signal::TERM);
    }
}
