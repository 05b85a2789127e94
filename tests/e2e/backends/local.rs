use std::{
    fs,
    io::{self, BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    os::unix::fs::{PermissionsExt, chown, symlink},
    path::{Path, PathBuf},
    process::Command,
    sync::{Arc, Mutex, OnceLock},
    thread,
};

use crate::sandbox::{self, CLOSED, HELD, Process, QUICK, Sandbox, WITH_CONTROLLER};

/// The cached etcd, API server and controller manager, found by seeing what a run uses.
fn cached() -> &'static [PathBuf; 3] {
    static CACHED: OnceLock<[PathBuf; 3]> = OnceLock::new();
    CACHED.get_or_init(|| {
        let sandbox = Sandbox::new("{}", HELD);
        let (mut run, _) = sandbox.hold(&mut sandbox.towtank());
        let running = Process::descendants_of(run.pid());
        let programs = ["etcd", "kube-apiserver", "kube-controller"].map(|name| {
            let process = running.iter().find(|process| process.name == name).unwrap();
            fs::read_link(format!("/proc/{}/exe", process.pid)).unwrap()
        });
        sandbox.release(0);
        run.ends_with(0, &[]);
        programs
    })
}

/// Writes a script that runs `before` and then the real program.
fn wrap(sandbox: &Sandbox, name: &str, before: &str, program: &Path) -> PathBuf {
    let script = format!("#!/bin/sh\nhere=$(dirname \"$0\")\n{before}\nexec '{}' \"$@\"\n", program.display());
    let path = sandbox.path(name);
    // Copied by another process: while one of our threads forks, a file that we wrote may be too busy to run.
    let source = sandbox.write(&format!("{name}.txt"), &script);
    assert!(Command::new("install").arg(source).arg(&path).status().unwrap().success());
    path
}

/// A mirror on loopback, and the paths asked of it.
fn mirror(serve: impl Fn(&str) -> Vec<u8> + Send + 'static) -> (String, Arc<Mutex<Vec<String>>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/channel/", listener.local_addr().unwrap());
    let requests = Arc::new(Mutex::new(Vec::new()));
    let asked = Arc::clone(&requests);
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<_> =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|l| !l.is_empty()).collect();
            let Some(path) = head.first().and_then(|line| line.split(' ').nth(1)) else { continue };
            asked.lock().unwrap().push(path.to_owned());
            let body = serve(path.strip_prefix("/channel/").unwrap());
            let head = format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", body.len());
            let _run_gave_up = stream.write_all(&[head.as_bytes(), &body].concat());
        }
    });
    (url, requests)
}

fn conda_mirror() -> (String, Arc<Mutex<Vec<String>>>) {
    let archives = PathBuf::from(std::env::var_os("TOWTANK_ARCHIVES").expect("TOWTANK_ARCHIVES is set"));
    mirror(move |file| fs::read(archives.join(file.strip_prefix("linux-64/").unwrap())).unwrap())
}

fn with_cold_cache(sandbox: &Sandbox, conda_mirror: &str) -> Command {
    let mut command = sandbox.towtank();
    command.env("TOWTANK_CACHE_DIR", "cache").env("TOWTANK_MIRROR", conda_mirror).env_remove("TOWTANK_RELEASE_MIRROR");
    command
}

/// Its cache has the default API server and controller manager, but no etcd.
fn without_etcd() -> Sandbox {
    let (sandbox, servers) = (Sandbox::new("{}", QUICK), cached()[1].parent().unwrap());
    fs::create_dir(sandbox.path("cache")).unwrap();
    symlink(servers, sandbox.path("cache").join(servers.file_name().unwrap())).unwrap();
    sandbox
}

/// A release mirror with the programs in the sandbox's folder `site`.
fn release_mirror(sandbox: &Sandbox) -> (String, Arc<Mutex<Vec<String>>>) {
    let publish = r#"
        find . -name 'kube-*' ! -name '*.txt' | while read -r program; do
            sha256sum <"$program" | cut -c-64 >"$program.sha256"
        done
        archive=envtest-v1.34.1-linux-amd64.tar.gz
        mkdir envtest-v1.34.1 && tar -czf "envtest-v1.34.1/$archive" controller-tools
        hash=$(sha512sum <"envtest-v1.34.1/$archive" | cut -c-128)
        echo "releases: {v1.34.1: {$archive: {hash: '$hash'}}}" >envtest-releases.yaml"#;
    let site = sandbox.path("site");
    assert!(Command::new("sh").args(["-ec", publish]).current_dir(&site).status().unwrap().success());
    mirror(move |path| fs::read(site.join(path)).unwrap())
}

#[test]
fn the_default_version_gets_the_etcd_of_envtest() {
    let sandbox = without_etcd();
    wrap(&sandbox, "site/controller-tools/envtest/etcd", r#"touch "$here/ran""#, &cached()[0]);
    let mut command = with_cold_cache(&sandbox, &format!("http://{CLOSED}"));
    sandbox.start(command.env("TOWTANK_RELEASE_MIRROR", release_mirror(&sandbox).0)).ends_with(0, &[]);
    assert!(sandbox.path("cache/envtest-etcd-1.34-linux-amd64/ran").exists());
}

#[rstest::rstest]
#[case::unreachable(true, "envtest-releases.yaml could not be downloaded")]
#[case::not_mirrored(false, "TOWTANK_RELEASE_MIRROR is not set")]
#[ignore = "needs TOWTANK_ARCHIVES: a folder with the pinned etcd package"]
fn the_etcd_of_conda_forge_stands_in_with_a_note(#[case] has_release_mirror: bool, #[case] why: &str) {
    let (sandbox, (conda, _), (releases, asked)) = (without_etcd(), conda_mirror(), mirror(|_| b"Sign in".to_vec()));
    let mut command = with_cold_cache(&sandbox, &conda);
    command.envs(has_release_mirror.then_some(("TOWTANK_RELEASE_MIRROR", &releases)));
    sandbox.start(&mut command).ends_with(0, &["note: using the older", "etcd-3.4.16", why]);
    sandbox.start(&mut command).ends_with(0, &[]);
    assert_eq!(asked.lock().unwrap().len(), usize::from(has_release_mirror), "the second run asks for nothing");
}

#[test]
fn a_warm_cache_needs_no_network_and_a_proxy_is_not_used() {
    cached();
    let sandbox = Sandbox::new(WITH_CONTROLLER, QUICK);
    let closed = format!("http://{CLOSED}");
    let mut command = sandbox.towtank();
    command.envs(["TOWTANK_MIRROR", "HTTPS_PROXY", "https_proxy", "HTTP_PROXY"].map(|name| (name, &closed)));
    // etcd refuses to start when a variable repeats one of its flags.
    sandbox.start(command.env_remove("NO_PROXY").env_remove("no_proxy").env("ETCD_DATA_DIR", "x")).ends_with(0, &[]);
}

#[test]
fn a_corrupt_download_is_never_used() {
    let sandbox = Sandbox::new("{}", QUICK);
    let (url, _) = mirror(|_| b"<html>Sign in to use this network</html>".to_vec());
    let mut run = sandbox.start(&mut with_cold_cache(&sandbox, &url));
    run.ends_with(3, &[&format!("cannot download {url}linux-64/"), "not the pinned", "TOWTANK_MIRROR"]);
    let kept = sandbox::entries(&sandbox.path("cache"));
    assert!(kept.iter().all(|path| path.extension().is_some_and(|extension| extension == "lock")), "{kept:?}");
}

#[test]
#[ignore = "slow, and needs TOWTANK_ARCHIVES: a folder with the pinned etcd and 1.34 packages"]
fn slow_eight_runs_on_a_cold_cache_download_once_and_all_pass() {
    let (url, requests) = conda_mirror();
    let sandbox = Sandbox::new("timeout: 2m", QUICK);
    let start = |_| sandbox.start(&mut with_cold_cache(&sandbox, &url));
    for mut run in [(); 8].map(start) {
        run.ends_with(0, &[]);
    }
    assert_eq!(requests.lock().unwrap().len(), 2, "{requests:?}");
}

#[test]
#[ignore = "slow: it starts sixteen control planes"]
fn slow_sixteen_runs_started_together_all_pass() {
    let sandbox = Sandbox::new("timeout: 2m", QUICK);
    for mut run in [(); 16].map(|()| sandbox.start(&mut sandbox.towtank())) {
        run.ends_with(0, &[]);
    }
    assert_eq!(sandbox.temporary_files(), [] as [PathBuf; 0]);
}

#[test]
fn a_stolen_port_is_retried_even_when_it_leads_to_another_runs_server() {
    let other = Sandbox::new("{}", HELD);
    let (_other_run, kubeconfig) = other.hold(&mut other.towtank());
    let server = kube::config::Kubeconfig::read_from(kubeconfig).unwrap().clusters.remove(0).cluster.unwrap().server;
    let server = server.unwrap().replace("https://", "");

    let sandbox = Sandbox::new("{}", QUICK);
    let note_port_and_wait = r#"for arg; do case $arg in --secure-port=*) echo "${arg#*=}" >>"$here/ports" ;; esac; done
        until [ -e "$here/stolen" ]; do sleep 0.02; done"#;
    let wrapper = wrap(&sandbox, "server", note_port_and_wait, &cached()[1]);
    let mut run = sandbox.start(sandbox.towtank().env("TEST_ASSET_KUBE_APISERVER", wrapper));
    let ports = || fs::read_to_string(sandbox.path("ports")).unwrap_or_default();
    let port: u16 = run.until("a port is chosen", || ports().strip_suffix('\n')?.parse().ok());

    let thief = TcpListener::bind(("127.0.0.1", port)).unwrap();
    let stolen = sandbox.path("stolen");
    thread::spawn(move || {
        for (calls, ours) in thief.incoming().flatten().enumerate() {
            let Ok(theirs) = TcpStream::connect(&server) else { return };
            for (mut from, mut to) in [(ours.try_clone().unwrap(), theirs.try_clone().unwrap()), (theirs, ours)] {
                thread::spawn(move || io::copy(&mut from, &mut to));
            }
            // The run has by now met the other server, and turned it down.
            if calls == 2 {
                fs::write(&stolen, "").unwrap();
            }
        }
    });
    run.ends_with(0, &[]);
    assert_eq!(ports().lines().count(), 2);
}

#[test]
#[ignore = "slow: it starts two clusters"]
fn slow_a_warm_cluster_downloads_from_the_mirror_of_the_run() {
    let sandbox = Sandbox::new("{}", QUICK);
    let towtank = |subcommand: &str| {
        let mut command = sandbox.command(crate::support::binary());
        let mirror = format!("http://{CLOSED}/mirror-of-{subcommand}");
        command
            .arg(subcommand)
            .env("TOWTANK_CACHE_DIR", "cache")
            .env("TOWTANK_MIRROR", mirror)
            .env_remove("TOWTANK_RELEASE_MIRROR");
        command
    };
    let names = ["ETCD", "KUBE_APISERVER", "KUBE_CONTROLLER_MANAGER"].map(|name| format!("TEST_ASSET_{name}"));
    sandbox.start(towtank("up").args(["--idle", "1m"]).envs(names.iter().zip(cached()))).ends_with(0, &[]);
    sandbox.start(&mut towtank("run")).ends_with(3, &["starting the warm cluster afresh", "/mirror-of-run/"]);
    sandbox.start(&mut towtank("down")).ends_with(0, &[]);
}

#[test]
fn an_envtest_folder_is_used_and_gets_a_controller_manager() {
    let sandbox = Sandbox::new("{}", QUICK);
    for (name, program) in ["etcd", "kube-apiserver"].iter().zip(cached()) {
        wrap(&sandbox, &format!("assets/{name}"), &format!("touch \"$here/{name}.ran\""), program);
    }
    let with_assets = || {
        let mut command = sandbox.towtank();
        command.env("KUBEBUILDER_ASSETS", "assets");
        command
    };
    sandbox.start(&mut with_assets()).ends_with(0, &[]);
    assert!(sandbox.path("assets/etcd.ran").exists() && sandbox.path("assets/kube-apiserver.ran").exists());

    sandbox.start(with_assets().args(["--kube-version", "1.35"])).ends_with(3, &["1.35 was asked for", "is v1.34.3"]);
    sandbox.start(with_assets().env("TEST_ASSET_ETCD", "nowhere")).ends_with(3, &["TEST_ASSET_ETCD points at"]);
    let offline = [("TOWTANK_CACHE_DIR", "cache".to_owned()), ("TOWTANK_MIRROR", format!("http://{CLOSED}"))];
    sandbox.start(with_assets().envs(offline.clone())).ends_with(3, &["cannot download", "kubernetes-server-1.34"]);

    symlink(&cached()[2], sandbox.path("assets/kube-controller-manager")).unwrap();
    sandbox.start(with_assets().envs(offline)).ends_with(0, &[]);
}

#[test]
fn a_version_that_is_too_old_is_refused_before_anything_starts() {
    let sandbox = Sandbox::new("cluster: {version: '1.20'}", QUICK);
    sandbox.start(&mut sandbox.towtank()).ends_with(2, &["Kubernetes 1.20 is too old", "1.30 or newer"]);
}

/// The mirror offers the cached servers, behind scripts, as a patch release that towtank has never heard of.
#[test]
fn a_new_patch_release_is_downloaded_and_then_needs_no_network() {
    let sandbox = Sandbox::new("cluster: {version: 1.34.99}", QUICK);
    let [etcd, api_server, manager] = cached();
    let is_current = r#"[ "$1" != --version ] || exec echo 'etcd Version: 3.6.4'"#;
    wrap(&sandbox, "site/controller-tools/envtest/etcd", is_current, etcd);
    // The real etcd behind it may be too old for the watch cache.
    let note_flags = r#"echo "$@" >"$here/flags"; set -- "$@" --watch-cache=false"#;
    wrap(&sandbox, "site/release/v1.34.99/bin/linux/amd64/kube-apiserver", note_flags, api_server);
    // The controller manager is of the version that the API server reports.
    wrap(&sandbox, "site/release/v1.34.3/bin/linux/amd64/kube-controller-manager", "", manager);
    let (url, requests) = release_mirror(&sandbox);

    for _ in 0..2 {
        let mut command = sandbox.towtank();
        command.env("TOWTANK_CACHE_DIR", "cache").env("TOWTANK_MIRROR", format!("http://{CLOSED}"));
        sandbox.start(command.env("TOWTANK_RELEASE_MIRROR", &url)).ends_with(0, &[]);
        assert_eq!(requests.lock().unwrap().len(), 6, "{requests:?}");
    }
    let flags = fs::read_to_string(sandbox.path("cache/kube-apiserver-1.34.99-linux-amd64/flags")).unwrap();
    assert!(flags.contains("--watch-cache=true"), "{flags}");
}

#[test]
fn a_server_that_refuses_a_flag_is_reported_with_its_status_and_log() {
    let sandbox = Sandbox::new("cluster: {apiServerArgs: [--no-such-flag=1]}", QUICK);
    let report = ["kube-apiserver exited by itself (exit status: 1)", "unknown flag: --no-such-flag"];
    sandbox.start(&mut sandbox.towtank()).ends_with(3, &report);
    sandbox.assert_no_process_remains(&[]);
}

/// The kind exists only with both the flag and the gate.
pub const ALPHA: [&str; 2] = [
    "
cluster:
  apiServerArgs: [--runtime-config=internal.apiserver.k8s.io/v1alpha1=true, --runtime-config=storagemigration.k8s.io/v1alpha1=true]
  featureGates: {StorageVersionMigrator: true, InformerResourceVersion: true}
",
    "steps: [{expect: storageversionmigrations, count: 0}]",
];

#[test]
fn flags_and_feature_gates_reach_the_api_server() {
    let sandbox = Sandbox::new(ALPHA[0], ALPHA[1]);
    sandbox.start(&mut sandbox.towtank()).ends_with(0, &[]);
    sandbox.write("towtank.yaml", ALPHA[0].split("  featureGates").next().unwrap());
    sandbox.start(&mut sandbox.towtank()).ends_with(1, &["storageversionmigrations"]);
}

#[test]
#[ignore = "needs root, with unshare, ip and setpriv"]
fn works_as_another_user_with_only_a_loopback_interface() {
    const NOBODY: u32 = 65534;
    let sandbox = Sandbox::new("{}", QUICK);
    // That user cannot read root's home folder.
    for program in cached().iter().map(PathBuf::as_path).chain([crate::support::binary()]) {
        assert!(Command::new("install").arg(program).arg(sandbox.path("")).status().unwrap().success());
    }
    fs::set_permissions(sandbox.path(""), fs::Permissions::from_mode(0o755)).unwrap();
    for folder in ["", "tmp"] {
        chown(sandbox.path(folder), Some(NOBODY), Some(NOBODY)).unwrap();
    }
    let script =
        format!("ip link set lo up && exec setpriv --reuid={NOBODY} --regid={NOBODY} --clear-groups ./towtank run");
    let mut command = sandbox.command("unshare");
    command.args(["--net", "sh", "-c", &script]).env("KUBEBUILDER_ASSETS", ".").env("HOME", "/nonexistent");
    sandbox.start(&mut command).ends_with(0, &[]);
    sandbox.assert_no_process_remains(&[]);
}
