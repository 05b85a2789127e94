//! The parts of `/proc` that are read before every jump of a clock. procfs makes more system calls for each entry.

use std::io::Read;
use std::time::Duration;

use procfs::process::Process;
use rustix::fs::{Dir, readlinkat};

pub(super) struct Thread<'a> {
    process: &'a Process,
    pub(super) tid: i32,
}

pub(super) fn threads(process: &Process) -> impl Iterator<Item = Thread<'_>> {
    let tids = process.open_relative("task").ok().map(|folder| numbers_in(&folder));
    tids.into_iter().flatten().map(move |tid| Thread { process, tid })
}

/// The descriptor and the inode of each.
pub(super) fn sockets(process: &Process) -> Vec<(i32, u64)> {
    let Ok(folder) = process.open_relative("fd") else { return Vec::new() };
    let socket = |fd: i32| {
        let target = readlinkat(&folder, fd.to_string(), Vec::new()).ok()?;
        Some((fd, target.to_str().ok()?.strip_prefix("socket:[")?.strip_suffix(']')?.parse().ok()?))
    };
    numbers_in(&folder).into_iter().filter_map(socket).collect()
}

fn numbers_in(folder: &std::fs::File) -> Vec<i32> {
    let entries = Dir::read_from(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str().ok()?.parse().ok()).collect()
}

impl Thread<'_> {
    pub(super) fn pid(&self) -> i32 {
        self.process.pid
    }

    /// `None` once it has ended.
    pub(super) fn name_and_state(&self) -> Option<(String, char)> {
        name_and_state(&self.start_of("stat")?)
    }

    /// Its time on a CPU or in the queue for one.
    pub(super) fn run_time(&self) -> Duration {
        let times = self.start_of("schedstat").unwrap_or_default();
        Duration::from_nanos(times.split(' ').take(2).filter_map(|time| time.parse::<u64>().ok()).sum())
    }

    fn start_of(&self, file: &str) -> Option<String> {
        let mut start = [0; 128];
        let length = self.process.open_relative(format!("task/{}/{file}", self.tid)).ok()?.read(&mut start).ok()?;
        Some(String::from_utf8_lossy(&start[..length]).into_owned())
    }
}

/// A name may hold any character, and only numbers follow the state.
fn name_and_state(stat: &str) -> Option<(String, char)> {
    let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
    Some((name.to_owned(), rest.chars().next()?))
}

#[cfg(test)]
mod tests {
    use std::os::fd::AsRawFd;

    use super::*;

    #[rstest::rstest]
    #[case("7 (manager) S 1 7 7 0 -1", Some(("manager", 'S')))]
    #[case("7 (a) S (b) ) R 1 7", Some(("a) S (b) ", 'R')))]
    #[case("7 () t 1", Some(("", 't')))]
    #[case("", None)]
    fn the_state_follows_any_name(#[case] stat: &str, #[case] expected: Option<(&str, char)>) {
        assert_eq!(name_and_state(stat), expected.map(|(name, state)| (name.to_owned(), state)));
    }

    #[test]
    fn it_reads_what_procfs_does() {
        let (process, own) = (Process::myself().unwrap(), std::fs::read_link("/proc/thread-self").unwrap());
        let tid = own.file_name().unwrap().to_str().unwrap().parse().unwrap();
        // A listing may miss later threads while those of other tests end.
        assert_eq!(threads(&process).next().map(|first| first.tid), Some(process.pid));
        let (thread, task) = (Thread { process: &process, tid }, process.task_from_tid(tid).unwrap());
        assert_eq!(thread.name_and_state(), Some((task.stat().unwrap().comm, 'R')));
        let time = || task.schedstat().map_or(0, |times| times.sum_exec_runtime + times.run_delay);
        let (before, read) = (time(), thread.run_time().as_nanos().try_into().unwrap());
        assert!((before..=time()).contains(&read), "{read}");

        let socket = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let file = std::fs::File::open("/proc/self/stat").unwrap();
        let sockets = sockets(&process);
        assert!(sockets.contains(&(socket.as_raw_fd(), rustix::fs::fstat(&socket).unwrap().st_ino)));
        assert!(sockets.iter().all(|(fd, _)| *fd != file.as_raw_fd()));
    }
}
