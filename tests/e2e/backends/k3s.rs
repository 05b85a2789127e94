use std::{os::unix::fs::symlink, process::Command};

use rstest::rstest;
use rustix::process::Signal;

use crate::{
    backends::local::ALPHA,
    sandbox::{self, CLOSED, HELD, QUICK, Run, Sandbox, assert_soon_empty, status_with_and_without_credentials},
};

const STAND_IN: &str = "towtank-k3s-stand-in:latest";

fn k3s(sandbox: &Sandbox) -> Command {
    let mut command = sandbox.towtank();
    command.args(["--backend", "k3s"]).env("TOWTANK_K3S_IMAGE", STAND_IN).env("TOWTANK_CACHE_DIR", "cache");
    command
}

/// The words that `docker` prints.
fn docker(arguments: &[&str]) -> Vec<String> {
    let output = Command::new("docker").args(arguments).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().split_whitespace().map(str::to_owned).collect()
}

fn containers_named(name: &str) -> Vec<String> {
    docker(&["ps", "--all", "--quiet", "--filter", &format!("name={name}")])
}

/// The name of the run's container, which it notes before it creates it.
fn container_name(sandbox: &Sandbox, run: &mut Run) -> String {
    let note = run.until("a container is named", || sandbox::entries(&sandbox.path("cache/containers")).pop());
    note.file_name().unwrap().to_str().unwrap().to_owned()
}

#[test]
fn no_docker_says_what_to_do() {
    let sandbox = Sandbox::new("{}", QUICK);
    for host in ["unix:///nonexistent/docker.sock".to_owned(), format!("tcp://{CLOSED}")] {
        // testcontainers' own settings, in the home folder, would beat the variable.
        let mut run = sandbox.start(k3s(&sandbox).env("DOCKER_HOST", host).env("HOME", sandbox.path("")));
        run.ends_with(3, &["cannot reach Docker", "point DOCKER_HOST at its socket"]);
    }
}

#[test]
#[ignore = "needs Docker"]
fn an_image_that_cannot_be_pulled_says_what_to_do() {
    let sandbox = Sandbox::new("{}", QUICK);
    let image = format!("{CLOSED}/k3s:none");
    let mut run = sandbox.start(k3s(&sandbox).env("TOWTANK_K3S_IMAGE", &image));
    run.ends_with(3, &[&format!("cannot pull {image}"), "connection refused", "TOWTANK_K3S_IMAGE"]);
}

#[test]
#[ignore = "needs Docker and the stand-in image"]
fn a_container_that_exits_before_it_has_a_kubeconfig_is_reported_with_its_status_and_log() {
    let sandbox = Sandbox::new("{}", QUICK);
    sandbox.write("image/Dockerfile", &format!("FROM {STAND_IN}\nENTRYPOINT [\"/bin/k3s\", \"agent\"]\n"));
    let image = format!("towtank-k3s-broken:{}", std::process::id());
    docker(&["build", "--tag", &image, sandbox.path("image").to_str().unwrap()]);
    let mut run = sandbox.start(k3s(&sandbox).env("TOWTANK_K3S_IMAGE", &image));
    run.wait();
    // Docker refuses this while a container of the image is left.
    docker(&["rmi", &image]);
    run.ends_with(3, &["the k3s container", "exited by itself (exit status: 1)", "--server is required"]);
}

#[test]
#[ignore = "needs Docker and the stand-in image"]
fn a_container_that_exits_before_it_is_ready_is_reported_with_its_status_and_log() {
    let sandbox = Sandbox::new("cluster: {apiServerArgs: [--no-such-flag=1]}", QUICK);
    let mut run = sandbox.start(&mut k3s(&sandbox));
    let name = container_name(&sandbox, &mut run);
    run.ends_with(3, &["the k3s container", "exited by itself (exit status: 1)", "unknown flag: --no-such-flag"]);
    assert_soon_empty(|| containers_named(&name));
}

#[test]
#[ignore = "needs Docker and the stand-in image"]
fn a_container_that_dies_mid_run_is_reported() {
    let sandbox = Sandbox::new("{}", HELD);
    let (mut run, _) = sandbox.hold(&mut k3s(&sandbox));
    let name = container_name(&sandbox, &mut run);
    docker(&["kill", &name]);
    run.ends_with(3, &["the k3s container", "exited by itself (exit status: 137)"]);
    assert_soon_empty(|| containers_named(&name));
}

#[test]
#[ignore = "needs Docker and the stand-in image"]
fn the_container_is_unprivileged_closed_to_others_and_removed_with_its_volumes() {
    let sandbox = Sandbox::new("{}", HELD);
    let (mut run, kubeconfig) = sandbox.hold(&mut k3s(&sandbox));
    let name = container_name(&sandbox, &mut run);
    let inspect = |format| docker(&["inspect", "--format", format, &name]);
    assert_eq!(inspect("{{.HostConfig.Privileged}}"), ["false"]);
    assert_eq!(inspect("{{range .NetworkSettings.Ports}}{{range .}}{{.HostIp}} {{end}}{{end}}"), ["127.0.0.1"]);
    assert_eq!(status_with_and_without_credentials(&kubeconfig), [200, 401]);
    let volumes = inspect("{{range .Mounts}}{{.Name}} {{end}}");
    assert_eq!(volumes.len(), 4);

    sandbox.release(0);
    run.ends_with(0, &[]);
    assert_eq!(containers_named(&name), [] as [String; 0]);
    assert!(docker(&["volume", "ls", "--quiet"]).iter().all(|volume| !volumes.contains(volume)));
}

#[rstest]
#[case::sigint(Signal::INT)]
#[case::sigterm(Signal::TERM)]
#[case::sigkill(Signal::KILL)]
#[ignore = "needs Docker and the stand-in image"]
fn no_container_outlives_a_signal(#[case] signal: Signal, #[values("start-up", "mid-run")] moment: &str) {
    let sandbox = Sandbox::new("{}", HELD);
    let mut run =
        if moment == "mid-run" { sandbox.hold(&mut k3s(&sandbox)).0 } else { sandbox.start(&mut k3s(&sandbox)) };
    let name = container_name(&sandbox, &mut run);
    run.until("the container exists", || containers_named(&name).pop());
    run.signal(signal);
    assert!(!run.wait().success());
    assert_soon_empty(|| containers_named(&name));
}

#[test]
#[ignore = "needs Docker and the stand-in image"]
fn the_next_run_removes_a_container_that_its_guard_could_not_but_not_a_living_runs() {
    let sandbox = Sandbox::new("{}", HELD);
    // A PATH without docker or curl.
    std::fs::create_dir(sandbox.path("bin")).unwrap();
    for tool in ["sh", "sleep", "cat"] {
        symlink(format!("/bin/{tool}"), sandbox.path("bin").join(tool)).unwrap();
    }
    let (mut first, _) = sandbox.hold(k3s(&sandbox).env("PATH", sandbox.path("bin")));
    let name = container_name(&sandbox, &mut first);

    let sweep = || {
        sandbox.start(k3s(&sandbox).env("TOWTANK_K3S_IMAGE", format!("{CLOSED}/k3s"))).ends_with(3, &["cannot pull"])
    };
    sweep();
    assert_eq!(containers_named(&name).len(), 1);
    first.signal(Signal::KILL);
    first.wait();
    assert_eq!(containers_named(&name).len(), 1);
    sweep();
    assert_eq!(containers_named(&name), [] as [String; 0]);
}

#[test]
#[ignore = "needs Docker and the stand-in image"]
fn flags_and_feature_gates_reach_the_api_server() {
    let sandbox = Sandbox::new(ALPHA[0], ALPHA[1]);
    sandbox.start(&mut k3s(&sandbox)).ends_with(0, &[]);
}

#[rstest]
#[case(&[], "--server is required")]
#[case(&["server", "--disable-agent", "--no-deploy=traefik"], "flag provided but not defined: --no-deploy")]
#[ignore = "needs Docker and the stand-in image"]
fn the_stand_in_refuses_what_k3s_refuses(#[case] arguments: &[&str], #[case] complaint: &str) {
    let output =
        Command::new("docker").args(["run", "--rm", "--pull=never", STAND_IN]).args(arguments).output().unwrap();
    assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains(complaint), "{output:?}");
}
