//! Fills the cache: once however many runs ask, and only with what matches its checksum.

mod archive;
mod fetch;
mod index;
mod locate;

use std::{
    fs::{self, File},
    io::{self, Seek},
    ops::ControlFlow,
    path::{Path, PathBuf},
    sync::Arc,
};

use tokio::sync::oneshot;

use self::locate::Site;
use super::{cache, package::Package};
use crate::cluster::{ClusterError, Progress, Update, platform::Platform};

/// Puts the package's programs into the cache, or else those of its substitute, and gives their folder.
pub(super) async fn fill(
    package: Package,
    substitute: Option<Package>,
    platform: Platform,
    progress: &Progress,
) -> Result<PathBuf, ClusterError> {
    let Some(substitute) = substitute else { return fill_with(package, platform, progress).await };
    let site = Site::of(&package);
    // Whoever has set up one mirror does not expect a request to another public site.
    let why = if Site::of(&substitute).is_mirrored() && !site.is_mirrored() {
        format!("{} is not set", site.variable)
    } else {
        match fill_with(package, platform, progress).await {
            Err(ClusterError::Download { url, source, .. }) => format!("{url} could not be downloaded: {source}"),
            Err(ClusterError::NotPublished { what, detail }) => format!("there is no {what}: {detail}"),
            outcome => return outcome,
        }
    };
    let folder = cache::folder(&substitute, platform)?;
    let note =
        format!("using the older {}, as {why}. To try for a current one again, delete that folder", folder.display());
    // First, so that both causes are shown if this fails too.
    progress(Update::Note(note));
    fill_with(substitute, platform, progress).await
}

async fn fill_with(package: Package, platform: Platform, progress: &Progress) -> Result<PathBuf, ClusterError> {
    let failed = ClusterError::io(format!("download {}", package.folder(platform)));
    let (site, folder) = (Site::of(&package), cache::folder(&package, platform)?);
    let job = Job { site, folder: folder.clone(), package, platform, progress: Arc::clone(progress) };
    let (report, outcome) = oneshot::channel();
    // Not the runtime's blocking pool: an interrupted run would wait for that at exit.
    std::thread::spawn(move || {
        let outcome = job.run(&|| report.is_closed());
        let _nobody_waits = report.send(outcome);
    });
    outcome.await.map_err(io::Error::other).map_err(failed)?.map(|()| folder)
}

struct Job {
    site: Site,
    folder: PathBuf,
    package: Package,
    platform: Platform,
    progress: Progress,
}

impl Job {
    fn run(&self, cancelled: &dyn Fn() -> bool) -> Result<(), ClusterError> {
        let unwritable =
            || ClusterError::io(format!("fill the cache at {} (TOWTANK_CACHE_DIR moves it)", self.folder.display()));
        let files = self.package.files(self.platform);
        let _lock = self.lock().map_err(unwritable())?;
        if cache::is_complete(&self.folder, &files) {
            return Ok(());
        }
        let located = self.site.locate(&self.package, self.platform)?;
        // Without a name, so that nothing of it is left however we end.
        let mut download = tempfile::tempfile_in(self.root()).map_err(unwritable())?;
        let progress = |done, total| {
            (self.progress)(Update::Download { name: located.file().to_owned(), done, total });
            if cancelled() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        fetch::save(&located.url, &located.checksum, &mut download, progress)
            .map_err(|error| self.site.failure(&located.url, error))?;
        self.install(download, located.file(), &files).map_err(unwritable())
    }

    fn root(&self) -> &Path {
        self.folder.parent().unwrap_or(&self.folder)
    }

    fn lock(&self) -> io::Result<File> {
        fs::create_dir_all(self.root())?;
        let path = self.folder.with_added_extension("lock");
        let lock = File::options().write(true).create(true).truncate(false).open(path)?;
        lock.lock()?;
        Ok(lock)
    }

    fn install(&self, mut download: File, name: &str, files: &[String]) -> io::Result<()> {
        let staging = self.folder.with_added_extension("partial");
        for leftover in [&staging, &self.folder].into_iter().filter(|folder| folder.exists()) {
            fs::remove_dir_all(leftover)?;
        }
        fs::create_dir(&staging)?;
        download.rewind()?;
        archive::unpack(download, name, files, &staging)?;
        fs::rename(staging, &self.folder)
    }
}

#[cfg(test)]
mod tests;
