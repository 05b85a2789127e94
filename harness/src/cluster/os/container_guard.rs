//! testcontainers has no reaper, so a small process removes our containers if we die. Windows has no such guard.

use std::{
    io::{self, Write},
    process::Child,
};

/// Dropped without being dismissed, it removes the containers in the background.
pub(crate) struct ContainerGuard(Option<Child>);

impl ContainerGuard {
    #[cfg(unix)]
    pub(crate) fn spawn() -> io::Result<Self> {
        super::unix::shell(include_str!("container_guard.sh")).spawn().map(|guard| Self(Some(guard)))
    }

    #[cfg(not(unix))]
    pub(crate) fn spawn() -> io::Result<Self> {
        Ok(Self(None))
    }

    /// The container need not exist yet.
    pub(crate) fn watch(&mut self, container: &str) -> io::Result<()> {
        let pipe = self.0.as_mut().and_then(|guard| guard.stdin.as_mut());
        pipe.map_or(Ok(()), |pipe| pipe.write_all(format!("{container}\n").as_bytes()))
    }

    /// For when the containers are known to be gone.
    pub(crate) fn dismiss(mut self) {
        if let Some(mut guard) = self.0.take() {
            let _ = guard.kill().and_then(|()| guard.wait());
        }
    }
}

impl Drop for ContainerGuard {
    fn drop(&mut self) {
        if let Some(mut guard) = self.0.take() {
            // Waiting closes its input first.
            std::thread::spawn(move || guard.wait());
        }
    }
}
