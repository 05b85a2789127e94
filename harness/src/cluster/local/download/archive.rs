//! Takes programs out of what was downloaded.

use std::{
    fs::File,
    io::{self, BufReader, Read},
    path::Path,
};

use crate::cluster::os;

/// Unpacks the files `wanted` into `folder`. The download's `name` gives its format.
pub(super) fn unpack(download: File, name: &str, wanted: &[String], folder: &Path) -> io::Result<()> {
    if name.ends_with(".tar.bz2") {
        unpack_tar(bzip2::read::MultiBzDecoder::new(download), "bin", wanted, folder)
    } else if name.ends_with(".tar.gz") {
        unpack_tar(flate2::read::MultiGzDecoder::new(download), "envtest", wanted, folder)
    } else if let Some(stem) = name.strip_suffix(".conda") {
        let mut zip = zip::ZipArchive::new(BufReader::new(download))?;
        let contents = zip.by_name(&format!("pkg-{stem}.tar.zst"))?;
        unpack_tar(zstd::Decoder::new(contents)?, "bin", wanted, folder)
    } else {
        save(download, &folder.join(name))
    }
}

fn unpack_tar(tar: impl Read, inside: &str, wanted: &[String], folder: &Path) -> io::Result<()> {
    let mut wanted = wanted.to_vec();
    for entry in tar::Archive::new(tar).entries()? {
        let entry = entry?;
        let path = entry.path()?.into_owned();
        let found = wanted.iter().position(|file| path.ends_with(Path::new(inside).join(file)));
        let Some(found) = found.filter(|_| entry.header().entry_type().is_file()) else { continue };
        save(entry, &folder.join(wanted.swap_remove(found)))?;
        if wanted.is_empty() {
            return Ok(());
        }
    }
    Err(io::Error::other(format!("the download has no {}", wanted.join(", "))))
}

fn save(mut program: impl Read, path: &Path) -> io::Result<()> {
    let mut file = os::program_file().open(path)?;
    io::copy(&mut program, &mut file)?;
    // On disk before the folder gets its name, so that a power cut leaves no half of a program there.
    file.sync_all()
}
