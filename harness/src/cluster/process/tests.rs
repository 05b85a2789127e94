use std::fs;

use rstest::rstest;

use super::*;
use crate::cluster::{WorkDir, os::procfs};

fn script(text: &str, dir: &WorkDir) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", text]).current_dir(dir.path());
    command
}

fn spawn(text: &str, dir: &WorkDir) -> Process {
    Process::spawn("script", script(text, dir), &dir.path().join("log")).unwrap()
}

async fn until<T>(what: &str, mut found: impl FnMut() -> Option<T>) -> T {
    let found = std::cell::RefCell::new(&mut found);
    let probe = || std::future::ready(found.borrow_mut()().ok_or_else(|| format!("waiting until {what}")));
    readiness::poll(Duration::from_millis(5), probe).await.unwrap()
}

/// The id that a script has written to the file `pid`.
async fn written_pid(dir: &WorkDir) -> u32 {
    until("an id is written", || fs::read_to_string(dir.path().join("pid")).ok()?.strip_suffix('\n')?.parse().ok())
        .await
}

fn is_alive(pid: u32) -> bool {
    procfs::stat(pid).is_some_and(|stat| stat.state != 'Z')
}

const SLEEPER: &str = "sh -c 'echo $$ >pid; exec sleep 600'";

#[rstest]
#[case::a_child("{} & wait")]
#[case::an_orphan("({} &); exec sleep 600")]
#[case::in_a_session_of_its_own("setsid {} & wait")]
#[case::under_a_wrapper_that_leaves_the_group("exec timeout 600 {}")]
#[tokio::test]
async fn a_kill_ends_every_descendant(#[case] shape: &str) {
    let dir = WorkDir::create().unwrap();
    let process = spawn(&shape.replace("{}", SLEEPER), &dir);
    let descendant = written_pid(&dir).await;
    assert!(is_alive(descendant) && !process.has_exited());
    process.kill().await;
    assert!(process.has_exited() && !is_alive(process.id()) && !is_alive(descendant));
}

#[tokio::test]
async fn an_exit_reaches_every_waiter_and_ends_what_was_left() {
    let dir = WorkDir::create().unwrap();
    let process = spawn("sleep 600 & echo $! >pid; exit 7", &dir);
    let (first, second) = tokio::join!(process.exited(), process.exited());
    assert_eq!([first.code(), second.code(), process.exited().await.code()], [Some(7); 3]);
    assert!(!is_alive(written_pid(&dir).await));
}

#[tokio::test]
async fn the_tail_has_both_streams_and_nothing_of_an_earlier_process() {
    let dir = WorkDir::create().unwrap();
    spawn("echo earlier", &dir).exited().await;
    let process = spawn(r"echo one; echo two >&2; printf 'caf\351'", &dir);
    let status = process.exited().await;
    assert_eq!(process.log_tail(2), "two\ncaf\u{fffd}");
    let report = "script exited by itself (exit status: 0); its log ends:\none\ntwo\ncaf\u{fffd}";
    assert_eq!(process.death(status).to_string(), report);
}

#[tokio::test]
async fn run_to_end_collects_more_than_a_pipe_holds_and_gives_no_input() {
    let dir = WorkDir::create().unwrap();
    let output = run_to_end(script("cat; head -c 300000 /dev/zero; echo bad >&2; sleep 600 & exit 3", &dir)).await;
    let output = output.unwrap();
    assert_eq!((output.status.code(), output.stdout.len(), &output.stderr[..]), (Some(3), 300_000, &b"bad\n"[..]));
}

#[tokio::test]
async fn a_dropped_run_is_killed_with_its_children() {
    let dir = WorkDir::create().unwrap();
    let descendant = tokio::select! {
        output = run_to_end(script(&format!("{SLEEPER} & wait"), &dir)) => panic!("{output:?}"),
        pid = written_pid(&dir) => pid,
    };
    until("it is gone", || (!is_alive(descendant)).then_some(())).await;
}

#[tokio::test]
async fn a_missing_program_is_not_found() {
    let error = run_to_end(Command::new("/no/such/program")).await.unwrap_err();
    assert_eq!(error.kind(), io::ErrorKind::NotFound);
}
