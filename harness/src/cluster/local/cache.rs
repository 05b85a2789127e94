//! Where unpacked packages are kept between runs: one folder each, which appears whole or not at all.

use std::path::{Path, PathBuf};

use crate::cluster::{ClusterError, files::cache_dir, releases::Package};

pub(super) fn folder(package: Package) -> Result<PathBuf, ClusterError> {
    let root = cache_dir().ok_or(ClusterError::NoCacheFolder)?;
    Ok(root.join(package.file.trim_end_matches(".conda").trim_end_matches(".tar.bz2")))
}

pub(super) fn is_complete(folder: &Path, package: Package) -> bool {
    package.programs.iter().all(|program| folder.join(program).is_file())
}
