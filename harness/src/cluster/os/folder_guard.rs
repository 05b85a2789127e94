//! Removes a folder when this process ends without running destructors, as it does for a `static`.

use std::io;
use std::path::Path;
use std::process::Child;

/// Does nothing once it is dropped, nor on Windows, where the next run removes the folder.
pub(crate) struct FolderGuard(Option<Child>);

impl FolderGuard {
    #[cfg(unix)]
    pub(crate) fn new(folder: &Path) -> io::Result<Self> {
        // Twice, as the servers are being killed at the same moment and may still write.
        let script = r#"trap '' HUP INT QUIT TERM; read -r _; rm -rf -- "$1"; sleep 1; rm -rf -- "$1""#;
        super::unix::shell(script).arg("towtank-guard").arg(folder).spawn().map(|guard| Self(Some(guard)))
    }

    #[cfg(not(unix))]
    pub(crate) fn new(_: &Path) -> io::Result<Self> {
        Ok(Self(None))
    }
}

impl Drop for FolderGuard {
    fn drop(&mut self) {
        if let Some(guard) = &mut self.0 {
            let _already_gone = guard.kill().and_then(|()| guard.wait());
        }
    }
}
