//! Every call that differs between operating systems. Nothing here depends on the rest of the crate.

#[cfg(feature = "k3s")]
pub(super) mod container_guard;
mod folder_guard;
pub(crate) mod foreground;
pub(crate) mod pod_folder;
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "there is no /proc to read"))]
pub(super) mod procfs;
mod signals;
pub(crate) mod socket;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub(crate) use folder_guard::FolderGuard;
pub(crate) use signals::stop_requested;
#[cfg(all(unix, feature = "download"))]
pub(super) use unix::program_file;
#[cfg(unix)]
pub(super) use unix::{ProcessGroup, private_dir, private_file, unknown_failure};
#[cfg(all(windows, feature = "download"))]
pub(super) use windows::private_file as program_file;
#[cfg(windows)]
pub(super) use windows::{ProcessGroup, private_dir, private_file, unknown_failure};

/// Windows does not let a build replace a program that runs.
pub(crate) const REPLACES_RUNNING_PROGRAMS: bool = cfg!(unix);
