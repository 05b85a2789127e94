//! How a warm cluster begins and ends, and who may talk to it.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::path::Path;

use rustix::process::Signal;
use serde_json::json;

use super::fixture::{Fixture, eventually, finish, is_running, signal};

#[test]
fn it_is_private_and_down_ends_it_under_a_run() {
    let suite = Fixture::new();
    let admin = suite.up(&[]);
    let (address, server) = (admin.address(), admin.server_pid());
    let socket = Path::new(address["socket"].as_str().unwrap());
    let log = admin.0.with_extension("log");
    for path in [socket.parent().unwrap(), &admin.0, &admin.0.with_extension("json"), &log] {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{}", path.display());
    }
    let mut stranger = UnixStream::connect(socket).unwrap();
    stranger.write_all(b"\"not the token\"\n\"Down\"\n").unwrap();
    assert_eq!(BufReader::new(stranger).lines().map_while(Result::ok).count(), 1);
    assert_eq!(suite.up(&[]).server_pid(), server);

    let run = suite.start_held_run();
    suite.write("towtank.yaml", "broken: [");
    suite.towtank(&["down"]).exits(0).says("ended the warm cluster");
    assert!(!admin.0.exists() && !socket.exists() && !log.metadata().is_ok_and(|log| log.len() == 0));
    finish(run).exits(3).says("the process that keeps the cluster ended before this test did");
    eventually("the server has ended", || !is_running(server));
    suite.towtank(&["down"]).exits(0).says("this target has no warm cluster");
}

#[test]
#[ignore = "slow: it starts four clusters"]
fn slow_it_ends_when_idle_and_a_killed_one_is_passed_over() {
    let suite = Fixture::new();
    let admin = suite.up(&[]);
    let server = admin.server_pid();
    let cold = suite.run(&["--cold"]);
    assert!(!cold.exits(0).stderr.contains("warm"), "{cold}");
    assert_ne!(suite.starters().last(), Some(&server));
    signal(server, Signal::KILL);
    eventually("the server has ended", || !is_running(server));
    eventually("its cluster has ended", || admin.send("GET", "/version", &json!({})).is_err());
    let after = suite.run(&[]);
    assert!(!after.exits(0).stderr.contains("warm"), "{after}");

    suite.up(&["--idle", "1s"]);
    let server = *suite.starters().last().unwrap();
    eventually("the idle server has ended", || !is_running(server));
    assert!(!admin.0.exists());
}

#[test]
fn up_refuses_what_it_cannot_keep() {
    let suite = Fixture::new();
    suite.towtank(&["up", "--idle", "0s"]).exits(2).says("--idle must be longer than zero and at most 30 days");
    suite
        .towtank(&["up", "--backend", "existing", "--context", "any"])
        .exits(2)
        .says("an existing cluster is up already");
    crate::support::Run::of(suite.command().arg("up").env("TEST_ASSET_ETCD", suite.path().join("no-etcd"))).exits(3);
    suite.towtank(&["down"]).says("this target has no warm cluster");
}
