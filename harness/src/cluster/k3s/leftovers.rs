//! No container outlives its run: a guard removes it when we die and, failing that, the next run does.

use std::{
    fs::{self, File},
    io,
    path::PathBuf,
    time::Duration,
};

use testcontainers::bollard::{Docker, errors::Error as DockerError, query_parameters::RemoveContainerOptions};

use crate::cluster::{
    certificates::random,
    files::cache_dir,
    os::{self, container_guard::ContainerGuard},
};

const PREFIX: &str = "towtank-k3s-";

/// The name of a container that this run is to remove.
pub(super) struct Claim {
    name: String,
    guard: ContainerGuard,
    /// A file of that name, locked while we live. Labels would not do: a daemon can serve runs that we cannot see.
    note: Option<(PathBuf, File)>,
}

impl Claim {
    /// Picks a name, having removed the containers of this user's dead runs.
    pub(super) async fn take(docker: &Docker) -> io::Result<Self> {
        sweep(docker).await;
        let name = format!("{PREFIX}{}", crate::digest::hex(&random::<6>()));
        let mut guard = ContainerGuard::spawn()?;
        guard.watch(&name)?;
        Ok(Self { note: write_note(&name), name, guard })
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    /// Has the guard remove another container with ours.
    pub(super) fn also(&mut self, container: &str) {
        let _testcontainers_removes_it_too = self.guard.watch(container);
    }

    /// For when the container is gone.
    pub(super) fn release(self) {
        self.guard.dismiss();
        if let Some((path, lock)) = self.note {
            drop(lock);
            let _left_to_the_next_sweep = fs::remove_file(path);
        }
    }

    /// For when the container may exist, or be about to: the guard and the note stay for that case.
    pub(super) async fn clear_up(self, docker: &Docker) {
        remove(docker, &self.name).await;
    }
}

fn notes() -> Option<PathBuf> {
    Some(cache_dir()?.join("containers"))
}

fn write_note(name: &str) -> Option<(PathBuf, File)> {
    let folder = notes()?;
    fs::create_dir_all(&folder).ok()?;
    let path = folder.join(name);
    let lock = os::private_file().open(&path).ok()?;
    lock.lock().ok()?;
    Some((path, lock))
}

async fn sweep(docker: &Docker) {
    for note in notes().into_iter().flat_map(fs::read_dir).flatten().flatten() {
        let (name, path) = (note.file_name().to_string_lossy().into_owned(), note.path());
        let Ok(lock) = File::open(&path) else { continue };
        if name.starts_with(PREFIX) && lock.try_lock().is_ok() && remove(docker, &name).await {
            let _swept_meanwhile = fs::remove_file(path);
        }
    }
}

/// Whether the container is now gone, with its volumes.
async fn remove(docker: &Docker, name: &str) -> bool {
    let options = RemoveContainerOptions { force: true, v: true, link: false };
    let removed = tokio::time::timeout(Duration::from_secs(10), docker.remove_container(name, Some(options))).await;
    matches!(removed, Ok(Ok(()) | Err(DockerError::DockerResponseServerError { status_code: 404, .. })))
}
