use std::{
    io::{BufRead, BufReader},
    net::TcpListener,
    sync::atomic::{AtomicUsize, Ordering},
    thread,
};

use rstest::rstest;
use zip::write::SimpleFileOptions;

use super::*;

/// A package with `bin/wanted` and `bin/other`, in the format that `file` names.
fn package(file: &'static str) -> (Package, Vec<u8>) {
    let mut tar = tar::Builder::new(Vec::new());
    for name in ["bin/other", "bin/wanted"] {
        let mut header = tar::Header::new_gnu();
        header.set_size(name.len() as u64);
        header.set_mode(0o755);
        tar.append_data(&mut header, name, name.as_bytes()).unwrap();
    }
    let tar = tar.into_inner().unwrap();
    let mut bytes = Vec::new();
    if let Some(stem) = file.strip_suffix(".conda") {
        let mut zip = zip::ZipWriter::new(io::Cursor::new(&mut bytes));
        zip.start_file(format!("pkg-{stem}.tar.zst"), SimpleFileOptions::default()).unwrap();
        zip.write_all(&zstd::encode_all(&tar[..], 1).unwrap()).unwrap();
        zip.finish().unwrap();
    } else {
        bzip2::read::BzEncoder::new(&tar[..], bzip2::Compression::fast()).read_to_end(&mut bytes).unwrap();
    }
    let sha256 = crate::digest::sha256(&bytes).leak();
    (Package { file, sha256, programs: &["wanted"] }, bytes)
}

/// Gives the same answer to every request, and counts them.
fn mirror(status: &str, length: usize, body: &[u8]) -> (String, Arc<AtomicUsize>) {
    let answer = [format!("HTTP/1.1 {status}\r\nContent-Length: {length}\r\n\r\n").as_bytes(), body].concat();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://user:secret@{}/package", listener.local_addr().unwrap());
    let requests = Arc::new(AtomicUsize::new(0));
    let count = Arc::clone(&requests);
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
            count.fetch_add(1, Ordering::SeqCst);
            stream.write_all(&answer).unwrap();
        }
    });
    (url, requests)
}

fn job(url: &str, package: Package, cache: &Path) -> Job {
    Job { url: url.to_owned(), folder: cache.join("p-1.0"), package, progress: Arc::new(drop) }
}

fn names(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[rstest]
fn eight_at_once_download_once_over_what_a_killed_run_left(#[values("p.conda", "p.tar.bz2")] file: &'static str) {
    let (package, bytes) = package(file);
    let (url, requests) = mirror("200 OK", bytes.len(), &bytes);
    let cache = tempfile::tempdir().unwrap();
    crate::cluster::write_private(cache.path().join("p-1.0.partial/wanted"), "half").unwrap();
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                job(&url, package, cache.path()).run(&|| false).unwrap();
                assert_eq!(fs::read_to_string(cache.path().join("p-1.0/wanted")).unwrap(), "bin/wanted");
            });
        }
    });
    assert_eq!(requests.load(Ordering::SeqCst), 1);
    assert_eq!(names(cache.path()), ["p-1.0", "p-1.0.lock"]);
    assert_eq!(names(&cache.path().join("p-1.0")), ["wanted"]);
}

#[test]
fn a_missing_cut_off_or_corrupt_download_leaves_nothing() {
    let (package, bytes) = package("p.conda");
    let mut corrupt = bytes.clone();
    // A field that no unpacker checks, so that only the checksum can tell.
    corrupt[10] ^= 1;
    let cases = [
        (mirror("404 Not Found", 0, &[]), "http status: 404"),
        (mirror("200 OK", bytes.len(), &bytes[..100]), "cut off after 100 bytes"),
        (mirror("200 OK", bytes.len(), &corrupt), "its SHA-256 is"),
    ];
    for ((url, _), cause) in cases {
        let cache = tempfile::tempdir().unwrap();
        let message = job(&url, package, cache.path()).run(&|| false).unwrap_err().to_string();
        assert!(message.starts_with("cannot download http://127.0.0.1:") && message.contains(cause), "{message}");
        assert_eq!(names(cache.path()), ["p-1.0.lock"]);
    }
}
