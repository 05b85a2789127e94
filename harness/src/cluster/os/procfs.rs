//! The processes that Linux's `/proc` lists. On other systems everything here finds nothing.

/// The fields of a process's `stat` file that we use.
pub(crate) struct Stat {
    pid: u32,
    pub(crate) state: char,
    parent: u32,
    pub(crate) group: u32,
    threads: i64,
}

/// The `roots`, the members of the process group, and all their descendants.
pub(crate) fn process_tree(mut roots: Vec<u32>, group: u32) -> Vec<u32> {
    extend_tree(&mut roots, Some(group), &all());
    roots
}

/// Whether a process may still hold ports and files. It shows as a zombie as soon as its first thread has ended.
pub(crate) fn lingers(pid: u32) -> bool {
    stat(pid).is_some_and(|stat| stat.state != 'Z' || stat.threads > 1)
}

fn extend_tree(tree: &mut Vec<u32>, group: Option<u32>, candidates: &[Stat]) {
    loop {
        let known = tree.len();
        for stat in candidates {
            if (Some(stat.group) == group || tree.contains(&stat.parent)) && !tree.contains(&stat.pid) {
                tree.push(stat.pid);
            }
        }
        if tree.len() == known {
            return;
        }
    }
}

#[cfg(target_os = "linux")]
pub(crate) fn stat(pid: u32) -> Option<Stat> {
    stat_of(&procfs::process::Process::new(pid.cast_signed()).ok()?)
}

#[cfg(target_os = "linux")]
fn all() -> Vec<Stat> {
    procfs::process::all_processes().into_iter().flatten().filter_map(|process| stat_of(&process.ok()?)).collect()
}

#[cfg(target_os = "linux")]
fn stat_of(process: &procfs::process::Process) -> Option<Stat> {
    let stat = process.stat().ok()?;
    let [pid, parent, group] = [stat.pid, stat.ppid, stat.pgrp].map(i32::cast_unsigned);
    Some(Stat { pid, state: stat.state, parent, group, threads: stat.num_threads })
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn stat(_pid: u32) -> Option<Stat> {
    None
}

#[cfg(not(target_os = "linux"))]
fn all() -> Vec<Stat> {
    Vec::new()
}

// Only the CPU probe uses what follows.

pub(crate) use self::for_cpu_probe::{extend_family, newest_pid, pids, threads};

mod for_cpu_probe {
    use std::{fs, io::Read, time::Duration};

    pub(crate) struct Thread {
        pub(crate) id: u32,
        pub(crate) state: char,
        /// On a CPU or queued for one, since it began.
        pub(crate) time: Duration,
    }

    pub(crate) fn pids() -> impl Iterator<Item = u32> {
        numbered("/proc")
    }

    /// The id given to the latest process or thread.
    pub(crate) fn newest_pid() -> Option<u32> {
        read("/proc/loadavg")?.split_whitespace().nth(4)?.parse().ok()
    }

    /// All of a process's threads, or those with this name.
    pub(crate) fn threads(pid: u32, name: Option<&str>) -> impl Iterator<Item = Thread> {
        numbered(&format!("/proc/{pid}/task")).filter_map(move |id| {
            let stat = read(&format!("/proc/{pid}/task/{id}/stat"));
            let stat = stat.filter(|stat| name.is_none_or(|name| stat.contains(&format!("({name})"))))?;
            // The thread's name comes first, in brackets, and may hold anything.
            let state = stat.rsplit_once(") ")?.1.chars().next()?;
            let schedule = read(&format!("/proc/{pid}/task/{id}/schedstat")).unwrap_or_default();
            let nanos = schedule.split(' ').take(2).filter_map(|field| field.parse::<u64>().ok()).sum();
            Some(Thread { id, state, time: Duration::from_nanos(nanos) })
        })
    }

    /// Adds those of `candidates` that are in `group` or descend from a member of `tree`.
    pub(crate) fn extend_family(tree: &mut Vec<u32>, group: Option<u32>, candidates: impl Iterator<Item = u32>) {
        super::extend_tree(tree, group, &Vec::from_iter(candidates.filter_map(super::stat)));
    }

    fn numbered(folder: &str) -> impl Iterator<Item = u32> + use<> {
        fs::read_dir(folder).into_iter().flatten().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
    }

    /// One call reads these files whole, and they are read many times a second.
    fn read(path: &str) -> Option<String> {
        let mut bytes = [0; 1024];
        let read = fs::File::open(path).ok()?.read(&mut bytes).ok()?;
        Some(String::from_utf8_lossy(&bytes[..read]).into_owned())
    }
}
