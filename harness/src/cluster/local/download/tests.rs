use std::{
    collections::BTreeMap,
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    sync::atomic::{AtomicUsize, Ordering},
    thread,
};

use rstest::rstest;
use serde_json::json;
use zip::write::SimpleFileOptions;

use super::*;
use crate::{
    cluster::{local::pins::Pin, version::Version},
    digest::{hex, sha256},
};

const LINUX: Platform = Platform { os: "linux", arch: "arm64" };
const WINDOWS: Platform = Platform { os: "windows", arch: "amd64" };

/// An archive in the format that `file` names. Each of its files holds the archive's name.
fn archive(file: &str, paths: &[&str]) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for path in paths {
        let mut header = tar::Header::new_gnu();
        header.set_size(file.len() as u64);
        tar.append_data(&mut header, path, file.as_bytes()).unwrap();
    }
    let tar = tar.into_inner().unwrap();
    let mut bytes = Vec::new();
    if let Some(stem) = file.strip_suffix(".conda") {
        let mut zip = zip::ZipWriter::new(io::Cursor::new(&mut bytes));
        zip.start_file(format!("pkg-{stem}.tar.zst"), SimpleFileOptions::default()).unwrap();
        zip.write_all(&zstd::encode_all(&tar[..], 1).unwrap()).unwrap();
        zip.finish().unwrap();
    } else if file.ends_with(".gz") {
        flate2::read::GzEncoder::new(&tar[..], flate2::Compression::fast()).read_to_end(&mut bytes).unwrap();
    } else {
        bzip2::read::BzEncoder::new(&tar[..], bzip2::Compression::fast()).read_to_end(&mut bytes).unwrap();
    }
    bytes
}

fn pinned(file: &'static str) -> (Package, Vec<u8>) {
    let bytes = archive(file, &["bin/other", "bin/wanted"]);
    (Package::Pinned(Pin { file, sha256: sha256(&bytes).leak() }, &["wanted"]), bytes)
}

fn answer(status: &str, length: usize, body: &[u8]) -> Vec<u8> {
    [format!("HTTP/1.1 {status}\r\nContent-Length: {length}\r\n\r\n").as_bytes(), body].concat()
}

/// Answers by the path, and counts the requests.
fn mirror(answer: impl Fn(&str) -> Vec<u8> + Send + 'static) -> (String, Arc<AtomicUsize>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://user:secret@{}/", listener.local_addr().unwrap());
    let requests = Arc::new(AtomicUsize::new(0));
    let count = Arc::clone(&requests);
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            count.fetch_add(1, Ordering::SeqCst);
            stream.write_all(&answer(&head[0].split(' ').nth(1).unwrap()[1..])).unwrap();
        }
    });
    (url, requests)
}

fn job(url: &str, package: &Package, platform: Platform, cache: &Path) -> Job {
    let site = Site::of(package).mirrored_at(url);
    Job { site, folder: cache.join("p-1.0"), package: package.clone(), platform, progress: Arc::new(drop) }
}

fn names(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[rstest]
fn eight_at_once_download_once_over_what_a_killed_run_left(#[values("p.conda", "p.tar.bz2")] file: &'static str) {
    let (package, bytes) = pinned(file);
    let (url, requests) = mirror(move |_| answer("200 OK", bytes.len(), &bytes));
    let cache = tempfile::tempdir().unwrap();
    crate::cluster::write_private(cache.path().join("p-1.0.partial/wanted"), "half").unwrap();
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                job(&url, &package, LINUX, cache.path()).run(&|| false).unwrap();
                assert_eq!(fs::read_to_string(cache.path().join("p-1.0/wanted")).unwrap(), file);
            });
        }
    });
    assert_eq!(requests.load(Ordering::SeqCst), 1);
    assert_eq!(names(cache.path()), ["p-1.0", "p-1.0.lock"]);
    assert_eq!(names(&cache.path().join("p-1.0")), ["wanted"]);
}

#[test]
fn a_missing_cut_off_or_corrupt_download_leaves_nothing() {
    let (package, bytes) = pinned("p.conda");
    let mut corrupt = bytes.clone();
    // A field that no unpacker checks, so that only the checksum can tell.
    corrupt[10] ^= 1;
    let cases = [
        (answer("404 Not Found", 0, &[]), "http status: 404"),
        (answer("200 OK", bytes.len(), &bytes[..100]), "cut off after 100 bytes"),
        (answer("200 OK", bytes.len(), &corrupt), "its SHA-256 is"),
    ];
    for (answer, cause) in cases {
        let (cache, (url, _)) = (tempfile::tempdir().unwrap(), mirror(move |_| answer.clone()));
        let message = job(&url, &package, LINUX, cache.path()).run(&|| false).unwrap_err().to_string();
        assert!(message.starts_with("cannot download http://127.0.0.1:") && message.contains(cause), "{message}");
        assert_eq!(names(cache.path()), ["p-1.0.lock"]);
    }
}

/// All three sites in one. Whatever is of 1.33 does not match its checksum.
fn sites() -> BTreeMap<String, Vec<u8>> {
    let mut files = BTreeMap::new();
    let mut publish = |path: String, bytes: Vec<u8>| {
        let tail: &[u8] = if path.contains("1.33.") && !path.ends_with(".sha256") { b"\0" } else { b"" };
        files.insert(path, [&bytes[..], tail].concat())
    };
    let (mut envtest, mut conda) = (json!({}), json!({"other-1.0-0.conda": {"version": 1}}));
    for version in ["1.33.0", "1.35.10", "1.35.9", "1.36.0-rc.0"] {
        let path = format!("release/v{version}/bin/linux/arm64/kube-apiserver");
        publish(format!("{path}.sha256"), sha256(version.as_bytes()).into());
        publish(path, version.into());

        for platform in [LINUX, WINDOWS] {
            let file = format!("envtest-v{version}-{platform}.tar.gz");
            let paths = ["etcd", "kube-apiserver", "kubectl"]
                .map(|program| format!("controller-tools/envtest/{}", platform.file_name(program)));
            let bytes = archive(&file, &paths.each_ref().map(String::as_str));
            let hash = hex(ring::digest::digest(&ring::digest::SHA512, &bytes).as_ref());
            envtest[format!("v{version}")][&file] = json!({"hash": hash});
            publish(format!("envtest-v{version}/{file}"), bytes);
        }
        for build in [10, 9] {
            let file = format!("kubernetes-server-{version}-h_{build}.conda");
            let bytes = archive(&file, &["bin/kube-controller-manager"]);
            conda[&file] = json!({"version": version, "build_number": build, "sha256": sha256(&bytes)});
            publish(format!("osx-arm64/{file}"), bytes);
        }
    }
    let repodata = json!({"info": {}, "packages.conda": conda}).to_string();
    publish("envtest-releases.yaml".into(), json!({"releases": envtest}).to_string().into());
    publish("osx-arm64/repodata.json.zst".into(), zstd::encode_all(repodata.as_bytes(), 1).unwrap());
    publish("release/stable-1.35.txt".into(), "v1.35.10\n".into());
    publish("release/stable-1.34.txt".into(), "v1.35.10".into());
    publish("release/v1.32.0/bin/linux/arm64/kube-apiserver.sha256".into(), "<html>Sign in</html>".into());
    files
}

fn official(version: &str) -> (Package, Platform) {
    (Package::Official("kube-apiserver", Version::parse(version).unwrap()), LINUX)
}

fn envtest(version: &str) -> (Package, Platform) {
    (Package::Envtest(Version::parse(version).unwrap()), WINDOWS)
}

#[rstest]
#[case(official("1.35"), Ok("1.35.10"))]
#[case(official("1.35.9"), Ok("1.35.9"))]
#[case(official("1.36.0-rc.0"), Ok("1.36.0-rc.0"))]
#[case(official("1.36"), Err("no kube-apiserver of Kubernetes 1.36 for linux-arm64"))]
#[case(official("1.35.11"), Err("kube-apiserver.sha256"))]
#[case(official("1.34"), Err("stable-1.34.txt: it does not hold the version"))]
#[case(official("1.33.0"), Err("not the published"))]
#[case(official("1.32.0"), Err("kube-apiserver.sha256: it does not hold"))]
#[case(envtest("1.35"), Ok("envtest-v1.35.10-windows-amd64.tar.gz"))]
#[case(envtest("1.35.9"), Ok("envtest-v1.35.9-windows-amd64.tar.gz"))]
#[case(envtest("1.36"), Err("the index lists 1.33.0, 1.35.9, 1.35.10"))]
#[case(envtest("1.33"), Err("its SHA-512 is"))]
#[case((Package::EnvtestEtcd(37), LINUX), Ok("envtest-v1.35.10-linux-arm64.tar.gz"))]
#[case((Package::EnvtestEtcd(37), Platform::LINUX_AMD64), Err("the index lists none"))]
#[case((Package::CondaManager(36), Platform::MACOS_ARM64), Ok("kubernetes-server-1.35.10-h_10.conda"))]
#[case((Package::CondaManager(34), Platform::MACOS_ARM64), Err("not the published"))]
#[case((Package::CondaManager(32), Platform::MACOS_ARM64), Err("the index lists 1.33.0, 1.35.9, 1.35.10"))]
fn a_version_that_is_not_pinned_is_looked_up_and_checked(
    #[case] (package, platform): (Package, Platform),
    #[case] expected: Result<&str, &str>,
) {
    let files = sites();
    let (url, _) = mirror(move |path| match files.get(path) {
        Some(body) => answer("200 OK", body.len(), body),
        None => answer("404 Not Found", 0, &[]),
    });
    let cache = tempfile::tempdir().unwrap();
    match (job(&url, &package, platform, cache.path()).run(&|| false), expected) {
        (Ok(()), Ok(origin)) => {
            for file in package.files(platform) {
                assert_eq!(fs::read_to_string(cache.path().join("p-1.0").join(file)).unwrap(), origin);
            }
        }
        (Err(error), Err(part)) => {
            assert!(error.to_string().contains(part) && !error.to_string().contains("secret"), "{error}");
            assert_eq!(names(cache.path()), ["p-1.0.lock"]);
        }
        (outcome, _) => panic!("{outcome:?}"),
    }
}
