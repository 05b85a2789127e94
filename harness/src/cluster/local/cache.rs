//! Where unpacked packages are kept between runs: one folder each, which appears whole or not at all.

use std::path::{Path, PathBuf};

use super::binaries::path_in;
use crate::cluster::{ClusterError, releases::Package};

pub(super) fn folder(package: Package) -> Result<PathBuf, ClusterError> {
    let root = path_in("TOWTANK_CACHE_DIR").or_else(|| Some(dirs::cache_dir()?.join("towtank")));
    let root = root.ok_or_else(|| ClusterError::Spec("this user has no cache folder: set TOWTANK_CACHE_DIR".into()))?;
    Ok(root.join(package.file.trim_end_matches(".conda").trim_end_matches(".tar.bz2")))
}

pub(super) fn is_complete(folder: &Path, package: Package) -> bool {
    package.programs.iter().all(|program| folder.join(program).is_file())
}
