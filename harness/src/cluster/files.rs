//! Files that only the user can read, in a folder that does not outlive the run.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use super::{certificates, os};

const PREFIX: &str = "towtank-run-";
const LOCK: &str = "owner.lock";

/// A private folder for one run. It is removed on drop or, if the run is killed, by the next run.
#[derive(Debug)]
pub(crate) struct WorkDir {
    path: PathBuf,
    /// The system releases it however we end, which is how a later run knows that the folder is abandoned.
    lock: Option<File>,
}

impl WorkDir {
    pub(crate) fn create() -> io::Result<Self> {
        let parent = std::path::absolute(std::env::temp_dir())?;
        Self::create_in(&parent).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot create a folder in {}: {error}", parent.display()))
        })
    }

    fn create_in(parent: &Path) -> io::Result<Self> {
        sweep(parent);
        let path = parent.join(format!("{PREFIX}{}", crate::digest::hex(&certificates::random::<6>())));
        os::private_dir().create(&path)?;
        let mut dir = Self { path, lock: None };
        // Locked before it has its name, so that no sweep finds it free.
        let unnamed = dir.path.join("owner.new");
        let lock = os::private_file().open(&unnamed)?;
        lock.lock()?;
        fs::rename(unnamed, dir.path.join(LOCK))?;
        dir.lock = Some(lock);
        Ok(dir)
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for WorkDir {
    fn drop(&mut self) {
        self.lock = None;
        let _left_to_the_next_sweep = fs::remove_dir_all(&self.path);
    }
}

fn sweep(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let is_run = entry.file_name().to_string_lossy().starts_with(PREFIX);
        if is_run && entry.file_type().is_ok_and(|kind| kind.is_dir()) && is_abandoned(&entry.path()) {
            let _another_users_or_swept_meanwhile = fs::remove_dir_all(entry.path());
        }
    }
}

fn is_abandoned(dir: &Path) -> bool {
    match File::open(dir.join(LOCK)) {
        Ok(lock) => lock.try_lock().is_ok(),
        // Its run is about to lock it, or was killed just then.
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let age = fs::metadata(dir).and_then(|dir| dir.modified()).ok().and_then(|time| time.elapsed().ok());
            age.is_some_and(|age| age > Duration::from_secs(600))
        }
        Err(_) => false,
    }
}

/// Writes a file that only the user can read, creating its folders likewise.
pub(crate) fn write_private(path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> io::Result<()> {
    let path = path.as_ref();
    if let Some(parent) = path.parent() {
        os::private_dir().recursive(true).create(parent)?;
    }
    os::private_file().truncate(true).open(path)?.write_all(bytes.as_ref())
}

/// The folder for what is kept between runs.
pub(crate) fn cache_dir() -> Option<PathBuf> {
    path_in("TOWTANK_CACHE_DIR").or_else(|| Some(dirs::cache_dir()?.join("towtank")))
}

/// The path in a variable, made absolute because servers run in another folder. Empty counts as unset.
pub(super) fn path_in(variable: &str) -> Option<PathBuf> {
    std::path::absolute(crate::caller::variable(variable)?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sweeps_the_folders_of_dead_runs_and_no_others() {
        let parent = tempfile::tempdir().unwrap();
        let living = WorkDir::create_in(parent.path()).unwrap();
        let [dead, starting, unrelated] =
            ["towtank-run-dead", "towtank-run-starting", "other"].map(|name| parent.path().join(name));
        write_private(dead.join(LOCK), "").unwrap();
        write_private(starting.join("owner.new"), "").unwrap();
        write_private(unrelated.join(LOCK), "").unwrap();

        let next = WorkDir::create_in(parent.path()).unwrap().path().to_owned();
        assert!(!dead.exists() && !next.exists());
        assert!(living.path().exists() && starting.exists() && unrelated.exists());
    }

    #[cfg(unix)]
    #[test]
    fn only_the_user_can_read_them() {
        use std::os::unix::fs::PermissionsExt;
        let dir = WorkDir::create().unwrap();
        let (folder, file) = (dir.path().join("keys"), dir.path().join("keys/tls.key"));
        write_private(&file, "a longer secret").unwrap();
        write_private(&file, "secret").unwrap();
        assert_eq!(fs::read_to_string(&file).unwrap(), "secret");
        let modes = [dir.path(), &folder, &file].map(|path| fs::metadata(path).unwrap().permissions().mode() & 0o777);
        assert_eq!(modes, [0o700, 0o700, 0o600]);
    }
}
