//! Takes programs out of conda packages.

use std::{
    fs::File,
    io::{self, BufReader, Read},
    path::Path,
};

use crate::cluster::releases::Package;

/// Unpacks the package's programs from `archive` into `folder`.
pub(super) fn unpack(archive: File, package: Package, folder: &Path) -> io::Result<()> {
    if package.file.ends_with(".tar.bz2") {
        return unpack_tar(bzip2::read::MultiBzDecoder::new(archive), package, folder);
    }
    let mut zip = zip::ZipArchive::new(BufReader::new(archive))?;
    let contents = zip.by_name(&format!("pkg-{}.tar.zst", package.file.trim_end_matches(".conda")))?;
    unpack_tar(zstd::Decoder::new(contents)?, package, folder)
}

fn unpack_tar(tar: impl Read, package: Package, folder: &Path) -> io::Result<()> {
    let mut wanted = package.programs.to_vec();
    for entry in tar::Archive::new(tar).entries()? {
        let mut entry = entry?;
        let path = entry.path()?.into_owned();
        let Some(found) = wanted.iter().position(|program| path == Path::new("bin").join(program)) else { continue };
        let program = folder.join(wanted.swap_remove(found));
        entry.set_mask(0o022);
        entry.unpack(&program)?;
        // On disk before the folder gets its name, so that a power cut leaves no half of a program there.
        File::open(program)?.sync_all()?;
        if wanted.is_empty() {
            return Ok(());
        }
    }
    Err(io::Error::other(format!("it has no bin/{}", wanted.join(", bin/"))))
}
