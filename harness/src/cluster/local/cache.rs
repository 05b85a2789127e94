//! Where unpacked packages are kept between runs: one folder each, which appears whole or not at all.

use std::path::{Path, PathBuf};

use super::package::Package;
use crate::cluster::{ClusterError, files::cache_dir, platform::Platform};

pub(super) fn folder(package: &Package, platform: Platform) -> Result<PathBuf, ClusterError> {
    Ok(cache_dir().ok_or(ClusterError::NoCacheFolder)?.join(package.folder(platform)))
}

pub(super) fn is_complete(folder: &Path, files: &[String]) -> bool {
    files.iter().all(|file| folder.join(file).is_file())
}
