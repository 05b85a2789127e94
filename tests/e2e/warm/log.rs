//! The file that takes a server's standard error.

use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;

use super::fixture::{Fixture, finish, signal};
use crate::support::{Run, TempSuite};

#[test]
fn a_server_that_does_not_come_up_has_its_log_quoted() {
    let (suite, cache) = (Fixture::new(), TempSuite::empty());
    let mut up = suite.command();
    up.arg("up").env("TOWTANK_CACHE_DIR", cache.path()).env("TMPDIR", cache.path().join("missing"));
    let up = Run::of(&mut up);
    up.exits(3).says("the warm cluster could not be started: its background process ended at once");

    let mut files = cache.path().join("warm").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let log = files.find(|file| file.extension().is_some_and(|end| end == "log")).unwrap();
    up.says(&format!("its log, {}, ends:", log.display())).says("cannot create a folder in");
    assert!(std::fs::read_to_string(&log).unwrap().contains("cannot create a folder in"));
    assert_eq!(log.metadata().unwrap().permissions().mode() & 0o077, 0);
}

#[test]
fn a_server_that_dies_under_a_run_has_the_end_of_its_log_quoted() {
    let suite = Fixture::new();
    let admin = suite.up(&[]);
    let (run, log) = (suite.start_held_run(), admin.0.with_extension("log"));
    std::fs::write(&log, format!("the first line\n{}the last line\n", "more\n".repeat(100))).unwrap();
    signal(admin.server_pid(), Signal::KILL);
    let run = finish(run);
    std::fs::remove_file(&log).unwrap();

    run.exits(3).says("the process that keeps the cluster ended before this test did");
    run.says(&format!("its log, {}, ends:", log.display())).says("the last line");
    assert!(!run.to_string().contains("the first line"), "{run}");
}
