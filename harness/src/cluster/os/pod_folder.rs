//! Gives a process the service account folder of a Pod, in namespaces of its own, so that the host is not changed.

use std::ffi::OsString;
use std::io;
use std::path::Path;

#[derive(Debug, thiserror::Error)]
pub(crate) enum PodFolderError {
    #[error("only Linux can give a process a folder of its own")]
    #[cfg_attr(target_os = "linux", expect(dead_code))]
    Unsupported,
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    #[error("`unshare`, of util-linux, could not be run: {0}")]
    NoTool(#[source] io::Error),
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    #[error("this system does not let a process have its own mounts ({0})")]
    Refused(String),
}

/// The words to put before a command so that it finds `token`, `ca.crt` and `namespace` of `files` in that folder.
/// `attempt` runs such words, to find out what the system allows.
#[cfg(target_os = "linux")]
pub(crate) fn wrapper(
    files: &Path,
    attempt: impl Fn(&[OsString]) -> io::Result<std::process::Output>,
) -> Result<Vec<OsString>, PodFolderError> {
    let (user, group) = (rustix::process::geteuid(), rustix::process::getegid());
    // In a user namespace, root would lose its right to other users' files.
    let ways = [&["--mount"][..], &["--mount", "--map-root-user"]];
    let mut refusal = String::new();
    for flags in &ways[usize::from(!user.is_root())..] {
        let script = ["--", "/bin/sh", "-c", include_str!("pod_folder.sh"), "towtank"];
        let mut words: Vec<OsString> = ["unshare"].iter().chain(*flags).chain(&script).map(Into::into).collect();
        words.extend([files.into(), user.as_raw().to_string().into(), group.as_raw().to_string().into()]);
        let output = attempt(&[&words[..], &["true".into()]].concat()).map_err(PodFolderError::NoTool)?;
        if output.status.success() {
            return Ok(words);
        }
        String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or_default().clone_into(&mut refusal);
    }
    Err(PodFolderError::Refused(refusal))
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn wrapper(
    _files: &Path,
    _attempt: impl Fn(&[OsString]) -> io::Result<std::process::Output>,
) -> Result<Vec<OsString>, PodFolderError> {
    Err(PodFolderError::Unsupported)
}
