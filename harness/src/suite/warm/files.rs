//! The private files by which clients find a server.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::log::Log;
use crate::cluster::{cache_dir, write_private};
use crate::digest::sha256;
use crate::suite::Setup;
use crate::target::Target;

/// The same in every program that was built from the same source of this library.
pub(super) const BUILD: &str = env!("TOWTANK_SOURCE_DIGEST");

/// Every build must be able to read it.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Address {
    pub(super) socket: String,
    pub(super) build: String,
    pub(super) pid: u32,
    /// The server's first words, which show that it is the one that wrote this file.
    pub(super) greeting: String,
    pub(super) token: String,
}

/// The files' path, without an extension.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ServerFiles(PathBuf);

impl ServerFiles {
    pub(crate) fn of_target(target: &Target) -> io::Result<Self> {
        Self::of_target_file(&target.file)
    }

    /// The file need not be valid, or exist.
    pub(crate) fn of_target_file(file: &Path) -> io::Result<Self> {
        let file = std::path::absolute(file)?;
        let dir = fs::canonicalize(file.parent().unwrap_or(&file))?;
        Self::named(&[dir.as_os_str().as_encoded_bytes(), file.file_name().unwrap_or_default().as_encoded_bytes()])
    }

    pub(super) fn of_nextest_run(run_id: &str, setup: &Setup) -> io::Result<Self> {
        let program = std::env::current_exe()?;
        Self::named(&[run_id.as_bytes(), program.as_os_str().as_encoded_bytes(), &serde_json::to_vec(setup)?])
    }

    fn named(parts: &[&[u8]]) -> io::Result<Self> {
        let cache =
            cache_dir().ok_or_else(|| io::Error::other("this user has no cache folder: set TOWTANK_CACHE_DIR"))?;
        Ok(Self(cache.join("warm").join(&sha256(&parts.join(&0))[..16])))
    }

    /// It keeps its name when the cluster is replaced.
    pub(crate) fn kubeconfig(&self) -> PathBuf {
        self.0.with_extension("kubeconfig")
    }

    pub(super) fn log(&self) -> Log {
        Log(self.0.with_extension("log"))
    }

    fn address_file(&self) -> PathBuf {
        self.0.with_extension("json")
    }

    pub(super) fn address(&self) -> Option<Address> {
        serde_json::from_slice(&fs::read(self.address_file()).ok()?).ok()
    }

    pub(super) fn publish(&self, address: &Address) -> io::Result<()> {
        write_private(self.address_file(), serde_json::to_vec(address)?)
    }

    /// The address goes last: without it, a client may start another server.
    pub(crate) fn clear(&self) {
        self.log().remove_if_empty();
        for file in [self.kubeconfig(), self.address_file()] {
            let _never_written = fs::remove_file(file);
        }
    }

    /// Held while a server is started, so that clients that come together start only one.
    pub(super) fn lock(&self) -> io::Result<File> {
        let path = self.0.with_file_name("starting.lock");
        write_private(&path, "")?;
        let file = File::open(path)?;
        file.lock()?;
        Ok(file)
    }
}
