//! Fills the cache: once however many runs ask, and only with what matches its checksum.

use std::{
    fs::{self, File},
    io::{self, Read, Seek, Write},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use rattler_conda_types::{Channel, ChannelConfig};
use ring::digest;
use tokio::sync::oneshot;
use ureq::tls::{RootCerts, TlsConfig};

use super::{archive, cache};
use crate::cluster::{ClusterError, Download, Progress, certificates::provider, error::with_causes, releases::Package};
use crate::digest::hex;

/// Several times the largest pinned package.
const SIZE_LIMIT: u64 = 512 << 20;

/// Makes `folder` hold the package's programs.
pub(super) async fn fill(folder: &Path, package: Package, progress: &Progress) -> Result<(), ClusterError> {
    let job = Job { url: url(package)?, folder: folder.to_owned(), package, progress: Arc::clone(progress) };
    let (report, outcome) = oneshot::channel();
    // Not the runtime's blocking pool: an interrupted run would wait for that at exit.
    std::thread::spawn(move || {
        let outcome = job.run(&|| report.is_closed());
        let _nobody_waits = report.send(outcome);
    });
    outcome.await.map_err(io::Error::other).map_err(ClusterError::io(format!("download {}", package.file)))?
}

fn url(package: Package) -> Result<String, ClusterError> {
    let channel = match crate::caller::text("TOWTANK_MIRROR") {
        Some(mirror) => mirror,
        None => Channel::from_str("conda-forge", &ChannelConfig::default_with_root_dir(PathBuf::new()))
            .map_err(ClusterError::Channel)?
            .base_url
            .to_string(),
    };
    Ok(format!("{}/linux-64/{}", channel.trim_end_matches('/'), package.file))
}

#[derive(Debug, thiserror::Error)]
enum FetchError {
    #[error("{}", with_causes(.0))]
    Request(#[source] ureq::Error),
    #[error("cut off after {done} bytes: {source}")]
    CutOff { done: u64, source: io::Error },
    #[error("cannot save it: {0}")]
    Save(#[source] io::Error),
    #[error("its SHA-256 is {found}, not the pinned {pinned}")]
    Checksum { found: String, pinned: &'static str },
}

struct Job {
    url: String,
    folder: PathBuf,
    package: Package,
    progress: Progress,
}

impl Job {
    fn run(&self, cancelled: &dyn Fn() -> bool) -> Result<(), ClusterError> {
        let unwritable =
            || ClusterError::io(format!("fill the cache at {} (TOWTANK_CACHE_DIR moves it)", self.folder.display()));
        let _lock = self.lock().map_err(unwritable())?;
        if cache::is_complete(&self.folder, self.package) {
            return Ok(());
        }
        // Without a name, so that nothing of it is left however we end.
        let mut archive = tempfile::tempfile_in(self.root()).map_err(unwritable())?;
        self.fetch(&mut archive, cancelled)
            .map_err(|error| ClusterError::Download { url: without_password(&self.url), source: error.into() })?;
        self.install(archive).map_err(unwritable())
    }

    fn root(&self) -> &Path {
        self.folder.parent().unwrap_or(&self.folder)
    }

    fn lock(&self) -> io::Result<File> {
        fs::create_dir_all(self.root())?;
        let lock = File::create(self.folder.with_added_extension("lock"))?;
        lock.lock()?;
        Ok(lock)
    }

    fn fetch(&self, archive: &mut File, cancelled: &dyn Fn() -> bool) -> Result<(), FetchError> {
        let response = agent(&self.url).get(&self.url).call().map_err(FetchError::Request)?;
        let total = response.body().content_length();
        let mut body = response.into_body().into_with_config().limit(SIZE_LIMIT).reader();
        let mut digest = digest::Context::new(&digest::SHA256);
        let (mut chunk, mut done) = (vec![0; 256 * 1024], 0);
        while !cancelled() {
            let read = body.read(&mut chunk).map_err(|source| FetchError::CutOff { done, source })?;
            if read == 0 {
                break;
            }
            digest.update(&chunk[..read]);
            archive.write_all(&chunk[..read]).map_err(FetchError::Save)?;
            done += read as u64;
            (self.progress)(Download { name: self.package.file.to_owned(), done, total });
        }
        match hex(digest.finish().as_ref()) {
            found if found == self.package.sha256 => Ok(()),
            found => Err(FetchError::Checksum { found, pinned: self.package.sha256 }),
        }
    }

    fn install(&self, mut archive: File) -> io::Result<()> {
        let staging = self.folder.with_added_extension("partial");
        for leftover in [&staging, &self.folder].into_iter().filter(|folder| folder.exists()) {
            fs::remove_dir_all(leftover)?;
        }
        fs::create_dir(&staging)?;
        archive.rewind()?;
        archive::unpack(archive, self.package, &staging)?;
        fs::rename(staging, &self.folder)
    }
}

fn agent(url: &str) -> ureq::Agent {
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(provider()));
    let mut config = ureq::Agent::config_builder()
        .tls_config(tls.build())
        .timeout_connect(Some(Duration::from_secs(30)))
        .timeout_recv_body(Some(Duration::from_secs(30 * 60)));
    if url.parse::<http::Uri>().is_ok_and(|url| url.host().is_some_and(crate::cluster::ports::is_loopback)) {
        config = config.proxy(None);
    }
    config.build().into()
}

/// A mirror's address may carry credentials, which do not belong in a CI log.
fn without_password(url: &str) -> String {
    match url.split_once("://").and_then(|(scheme, rest)| Some((scheme, rest.rsplit_once('@')?.1))) {
        Some((scheme, rest)) => format!("{scheme}://{rest}"),
        None => url.to_owned(),
    }
}

#[cfg(test)]
mod tests;
