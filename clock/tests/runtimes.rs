//! Real programs under the clock.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]
#![allow(clippy::unwrap_used, reason = "helpers of tests")]

use std::io::{BufRead, BufReader, Lines, PipeReader};
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::sync::mpsc;
use std::time::{Duration, Instant, SystemTime};

use towtank_clock::{Child, Clock, Error, Offset, Paused, ThreadClock};

const HOUR: Duration = Duration::from_secs(3600);
const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs");

struct Program {
    child: Child,
    clock: Clock,
    lines: Lines<BufReader<PipeReader>>,
}

impl Program {
    fn start(words: &[&str], offset: Offset) -> Self {
        let ((reader, writer), mut command) = (std::io::pipe().unwrap(), Command::new(words[0]));
        command.args(&words[1..]).current_dir(PROGRAMS).stdout(writer);
        let (child, clock) = towtank_clock::spawn(command, offset).unwrap();
        Self { child, clock, lines: BufReader::new(reader).lines() }
    }

    fn line(&mut self) -> String {
        self.lines.next().unwrap().unwrap()
    }

    /// A moment at which every thread waits, and one of them with a timeout.
    fn idle(&self) -> Paused {
        let deadline = Instant::now() + Duration::from_secs(60);
        loop {
            assert!(Instant::now() < deadline, "it has ended, or never waits");
            if let Some(paused) =
                self.clock.pause().filter(|one| one.running().is_empty() && one.next_timer().is_some())
            {
                return paused;
            }
            // It has to get a turn between two pauses.
            std::thread::sleep(Duration::from_millis(2));
        }
    }
}

/// How many minutes ahead of ours a date in seconds is, to the nearest five.
fn minutes_ahead(date: &str) -> u64 {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
    (date.parse::<u64>().unwrap() + 150 - now) / 300 * 5
}

/// The program says `waiting`, waits for an hour, and prints the date.
fn waits_for_an_hour(words: &[&str]) {
    let mut program = Program::start(words, Offset::default());
    assert_eq!(program.line(), "waiting");
    // It is still there to be paused after 50 minutes, and ends with the next 20.
    for minutes in [25, 25, 20] {
        program.idle().skip(Offset::both(minutes * HOUR / 60));
    }
    assert_eq!(minutes_ahead(&program.line()), 70);
    assert!(program.child.wait().unwrap().success());
}

#[rstest::rstest]
#[case::a_scripts_child(&["sh", "-c", "echo waiting; (sleep 3600); date +%s"])]
#[ignore = "needs python3"]
#[case::python_sleep(&["python3", "sleeper.py", "sleep"])]
#[ignore = "needs python3"]
#[case::python_thread(&["python3", "sleeper.py", "thread"])]
#[ignore = "needs python3"]
#[case::python_asyncio(&["python3", "sleeper.py", "asyncio"])]
#[ignore = "needs python3"]
#[case::python_select(&["python3", "sleeper.py", "select"])]
#[ignore = "needs python3"]
#[case::python_poll(&["python3", "sleeper.py", "poll"])]
#[ignore = "needs a JDK"]
#[case::java(&["java", "-Xshare:auto", "-XX:TieredStopAtLevel=1", "Sleeper.java"])]
#[ignore = "needs node"]
#[case::node(&["node", "-e", "setTimeout(() => console.log(String(Date.now() / 1e3 | 0)), 36e5); console.log('waiting')"])]
fn a_timer_fires_when_it_is_due(#[case] words: &[&str]) {
    waits_for_an_hour(words);
}

#[test]
#[ignore = "needs go"]
fn the_timers_of_a_static_go_program_fire() {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("sleeper").display().to_string();
    let mut build = Command::new("go");
    build.args(["build", "-buildvcs=false", "-o", &program, "."]).env("CGO_ENABLED", "0").current_dir(PROGRAMS);
    assert!(build.status().unwrap().success());
    ["sleep", "ticker", "context"].into_iter().for_each(|way| waits_for_an_hour(&[&program, way]));
}

#[test]
fn the_monotonic_clock_moves_alone_from_where_it_started() {
    let mut program = Program::start(&["sh", "-c", "sleep 3600; date +%s"], Offset::both(2 * HOUR));
    let paused = program.idle();
    assert_eq!(paused.next_timer().map(|left| left.as_secs().div_ceil(60)), Some(60));
    paused.skip(Offset { monotonic: HOUR, ..Offset::default() });
    assert_eq!(minutes_ahead(&program.line()), 120);
}

#[test]
fn signals_and_exit_codes_are_as_without_it() {
    let script = "trap 'exit 7' TERM; (kill -STOP $$; kill -CONT $$; kill -TERM $$) & sleep 3600 & wait";
    assert_eq!(Program::start(&["sh", "-c", script], Offset::default()).child.wait().unwrap().code(), Some(7));
    let killed = Program::start(&["sh", "-c", "kill -KILL $$"], Offset::default());
    assert_eq!(killed.child.wait().unwrap().signal(), Some(9));
}

#[test]
fn a_daemon_ends_with_the_command() {
    let mut program = Program::start(&["sh", "-c", "setsid sleep 3600 & echo started"], Offset::default());
    assert_eq!(program.line(), "started");
    assert!(program.lines.next().is_none());
}

#[test]
fn a_command_that_cannot_start_fails_as_usual() {
    let mut elsewhere = Command::new("true");
    elsewhere.current_dir("/no/such/folder");
    for command in [Command::new("no-such-program"), elsewhere] {
        let error = towtank_clock::spawn(command, Offset::default()).unwrap_err();
        assert!(matches!(&error, Error::Spawn(cause) if cause.kind() == std::io::ErrorKind::NotFound), "{error:?}");
    }
}

#[rstest::rstest]
#[case::a_debugger("ptrace(0, 0, 0, 0)", "a debugger or tracer is attached, and a process can have only one")]
#[case::timerfd("timerfd_settime(0, 0, 0, 0)", "uses timerfd, whose timers cannot be moved")]
#[ignore = "needs python3"]
fn what_would_escape_the_clock_is_an_error(#[case] call: &str, #[case] message: &str) {
    let program =
        Program::start(&["python3", "-c", &format!("import ctypes; ctypes.CDLL(None).{call}")], Offset::default());
    let error = program.child.wait().unwrap_err().to_string();
    assert!(error.ends_with(message), "{error}");
}

#[test]
fn a_thread_clock_moves_only_its_own_threads() {
    let (clock, start) = (ThreadClock::new(Offset::both(HOUR)).unwrap(), (Instant::now(), SystemTime::now()));
    let hours = move || [start.0.elapsed(), start.1.elapsed().unwrap()].map(|time| time.as_secs() / 3600);
    let on_it = std::thread::spawn(move || {
        clock.enter();
        clock.skip(Offset { monotonic: HOUR, ..Offset::default() });
        // This would take two hours if its deadline went to the kernel as it is.
        let (_sender, never) = mpsc::channel::<()>();
        assert!(never.recv_timeout(Duration::from_millis(1)).is_err());
        hours()
    });
    assert_eq!((on_it.join().unwrap(), hours()), ([2, 1], [0, 0]));
}
