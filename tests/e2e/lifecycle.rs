//! However a run ends it leaves nothing behind, and while it lasts it is closed to others.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use crate::sandbox::{self, HELD, Process, QUICK, Run, Sandbox, WITH_CONTROLLER, status_with_and_without_credentials};
use rstest::rstest;
use rustix::process::Signal;

fn family(run: &Run) -> Vec<Process> {
    Process::descendants_of(run.pid())
}

fn member(run: &Run, name: &str) -> Process {
    family(run).into_iter().find(|process| process.name == name).unwrap_or_else(|| panic!("no {name} is running"))
}

/// A run in the middle of a step, with everything running.
fn held() -> (Sandbox, Run, PathBuf) {
    let sandbox = Sandbox::new(WITH_CONTROLLER, HELD);
    let (run, kubeconfig) = sandbox.hold(&mut sandbox.towtank());
    for name in ["etcd", "kube-apiserver", "kube-controller", "specimen", "sleep"] {
        member(&run, name);
    }
    (sandbox, run, kubeconfig)
}

#[rstest]
#[case::pass(0)]
#[case::failure(1)]
fn nothing_outlives_a_verdict(#[case] verdict: u8) {
    let (sandbox, mut run, _) = held();
    let seen = family(&run);
    sandbox.release(verdict);
    run.ends_with(verdict.into(), &[]);
    sandbox.assert_no_process_remains(&seen);
    assert_eq!(sandbox.temporary_files(), [] as [PathBuf; 0]);
}

#[rstest]
#[case::sigint(Signal::INT)]
#[case::sigterm(Signal::TERM)]
#[case::sigkill(Signal::KILL)]
fn nothing_outlives_a_signal(#[case] signal: Signal, #[values("start-up", "mid-run")] moment: &str) {
    let (sandbox, mut run) = if moment == "mid-run" {
        let (sandbox, run, _) = held();
        (sandbox, run)
    } else {
        let sandbox = Sandbox::new(WITH_CONTROLLER, HELD);
        let mut run = sandbox.start(&mut sandbox.towtank());
        run.until("the API server started", || sandbox.processes().into_iter().find(|p| p.name == "kube-apiserver"));
        (sandbox, run)
    };
    let seen = family(&run);
    run.signal(signal);
    assert!(!run.wait().success(), "an interrupted run passed:\n{}", run.output());
    sandbox.assert_no_process_remains(&seen);
    if signal != Signal::KILL {
        assert_eq!(sandbox.temporary_files(), [] as [PathBuf; 0]);
    }
}

#[test]
fn a_controller_on_a_virtual_clock_does_not_outlive_a_kill() {
    let sandbox = Sandbox::new(&WITH_CONTROLLER.replace("controller:", "controller:\n  clock: virtual"), HELD);
    let (mut run, _) = sandbox.hold(&mut sandbox.towtank());
    let seen = family(&run);
    member(&run, "specimen");
    run.signal(Signal::KILL);
    run.wait();
    sandbox.assert_no_process_remains(&seen);
}

#[test]
fn the_next_run_sweeps_the_folder_of_a_killed_one() {
    let (sandbox, mut run, _) = held();
    run.signal(Signal::KILL);
    run.wait();
    sandbox.assert_no_process_remains(&[]);
    assert_eq!(sandbox.temporary_files().len(), 1);
    sandbox.release(0);
    sandbox.start(&mut sandbox.towtank()).ends_with(0, &[]);
    assert_eq!(sandbox.temporary_files(), [] as [PathBuf; 0]);
}

#[test]
fn nothing_outlives_a_rejected_crd() {
    let sandbox = Sandbox::new("install: [crd.yaml]", QUICK);
    sandbox.write(
        "crd.yaml",
        "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: misnamed.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Thing, plural: things}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
",
    );
    sandbox.start(&mut sandbox.towtank()).ends_with(3, &["misnamed.example.com", "spec.names.plural"]);
    sandbox.assert_no_process_remains(&[]);
    assert_eq!(sandbox.temporary_files(), [] as [PathBuf; 0]);
}

#[rstest]
#[case("etcd", "etcd")]
#[case("kube-apiserver", "kube-apiserver")]
#[case("kube-controller", "kube-controller-manager")]
fn a_server_that_dies_is_reported_with_its_status_and_log(#[case] process: &str, #[case] name: &str) {
    let (sandbox, mut run, _) = held();
    let seen = family(&run);
    member(&run, process).kill();
    let report = format!("{name} exited by itself (signal: 9 (SIGKILL)); its log ends:");
    run.ends_with(3, &[&report]);
    sandbox.assert_no_process_remains(&seen);
}

#[test]
fn a_run_is_closed_to_other_users_and_other_machines() {
    let (sandbox, run, kubeconfig) = held();

    let secrets = secrets_under(&sandbox.path("tmp"));
    assert!(secrets.contains(&kubeconfig) && secrets.iter().any(|path| path.ends_with("serving.key")), "{secrets:?}");
    for path in secrets.iter().chain(&sandbox.temporary_files()) {
        assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o077, 0, "{}", path.display());
    }

    let tap = fs::read_to_string(sandbox.path("tap")).unwrap();
    assert_eq!(status_with_and_without_credentials(&kubeconfig), [200, 401]);
    assert_eq!(status_with_and_without_credentials(Path::new(tap.trim_end())), [200, 401]);

    for portless in ["etcd", "kube-controller"] {
        assert_eq!(listening_addresses(member(&run, portless).pid), [] as [String; 0]);
    }
    for pid in [run.pid(), member(&run, "kube-apiserver").pid] {
        let addresses = listening_addresses(pid);
        assert!(
            !addresses.is_empty() && addresses.iter().all(|address| address.starts_with("0100007F:")),
            "{addresses:?}"
        );
    }
}

/// The files that hold a private key or a token.
fn secrets_under(path: &Path) -> Vec<PathBuf> {
    if path.is_dir() {
        return sandbox::entries(path).iter().flat_map(|entry| secrets_under(entry)).collect();
    }
    let text = fs::read_to_string(path).unwrap_or_default();
    let is_secret = ["PRIVATE KEY", "token: ", ",system:masters"].iter().any(|sign| text.contains(sign));
    is_secret.then(|| path.to_owned()).into_iter().collect()
}

/// Where a process listens for TCP, in the kernel's hexadecimal.
fn listening_addresses(pid: u32) -> Vec<String> {
    let descriptors = sandbox::entries(Path::new(&format!("/proc/{pid}/fd")));
    let open: Vec<_> = descriptors.iter().filter_map(|descriptor| fs::read_link(descriptor).ok()).collect();
    let table =
        ["tcp", "tcp6"].map(|name| fs::read_to_string(format!("/proc/{pid}/net/{name}")).unwrap_or_default()).concat();
    let rows = table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    rows.filter(|row| row[3] == "0A" && open.contains(&format!("socket:[{}]", row[9]).into()))
        .map(|row| row[1].to_owned())
        .collect()
}
