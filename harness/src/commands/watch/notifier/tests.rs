use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use futures::FutureExt;

use super::*;
use crate::commands::watch::files::{real, walk};

fn list(roots: &[&Path]) -> WatchList {
    let mut list = WatchList::default();
    for root in roots {
        walk(root, &mut list);
    }
    list
}

/// Scans until every root is watched, and then waits for an event without the backstop.
async fn assert_noticed(roots: &[&Path], change: impl FnOnce() -> std::io::Result<()>) {
    let mut notifier = Notifier::default();
    notifier.around_scan(|| list(roots));
    assert!(notifier.events.notified().now_or_never().is_some(), "new folders need a second scan");
    notifier.around_scan(|| list(roots));
    assert!(notifier.events.notified().now_or_never().is_none(), "a scan is no event");
    change().unwrap();
    timeout(Duration::from_secs(60), notifier.events.notified()).await.unwrap();
}

#[tokio::test]
async fn new_folders_and_their_files_are_noticed() {
    let dir = tempfile::tempdir().unwrap();
    let root = &dir.path().join("not/yet");
    assert_noticed(&[root], || fs::create_dir_all(root)).await;
    assert_noticed(&[root], || fs::create_dir(root.join("new"))).await;
    assert_noticed(&[root], || fs::write(root.join("new/file"), "a")).await;
}

#[tokio::test]
async fn a_single_file_is_noticed_when_a_rename_replaces_it() {
    let dir = tempfile::tempdir().unwrap();
    let [file, draft] = &["file", "draft"].map(|name| dir.path().join(name));
    fs::write(file, "a").and_then(|()| fs::write(draft, "b")).unwrap();
    assert_noticed(&[file], || fs::rename(draft, file)).await;
}

#[tokio::test]
async fn links_are_followed() {
    let dir = tempfile::tempdir().unwrap();
    let [root, folder, file] = &["root", "folder", "file"].map(|name| dir.path().join(name));
    fs::create_dir(root).and_then(|()| fs::create_dir(folder)).unwrap();
    symlink(folder, root.join("folder")).and_then(|()| symlink("../file", root.join("file"))).unwrap();
    symlink("loop", root.join("loop")).unwrap();
    assert_noticed(&[root], || fs::write(folder.join("inner"), "a")).await;
    assert_noticed(&[root], || fs::write(file, "the link no longer dangles")).await;
    assert_noticed(&[root], || fs::write(file, "b")).await;
}

#[test]
fn what_is_ignored_has_no_watch() {
    let dir = tempfile::tempdir().unwrap();
    let (outside, root) = (real(dir.path()), real(dir.path()).join("root"));
    for folder in ["src", "target/debug", ".git/objects", "node_modules/left-pad"] {
        fs::create_dir_all(root.join(folder)).unwrap();
    }
    fs::write(root.join("target/CACHEDIR.TAG"), "").unwrap();
    let list = list(&[&root]);
    assert_eq!(Vec::from_iter(list.folders()), [&outside, &root, &root.join("src")]);
    assert!(list.covers(&root.join("src/main.rs")));
    assert!(!list.covers(&root.join("run.log")) && !list.covers(&outside.join("neighbour")));
}
