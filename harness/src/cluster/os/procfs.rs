//! The processes that Linux's `/proc` lists. On other systems everything here finds nothing.

/// The fields of a process's `stat` file that we use.
pub(crate) struct Stat {
    pid: u32,
    pub(crate) state: char,
    parent: u32,
    group: u32,
    threads: i64,
}

/// The `roots`, the members of the process group, and all their descendants.
pub(crate) fn process_tree(mut roots: Vec<u32>, group: u32) -> Vec<u32> {
    let all = all();
    let joins =
        |stat: &&Stat, tree: &[u32]| (stat.group == group || tree.contains(&stat.parent)) && !tree.contains(&stat.pid);
    while let Some(stat) = all.iter().find(|stat| joins(stat, &roots)) {
        roots.push(stat.pid);
    }
    roots
}

/// Whether a process may still hold ports and files. It shows as a zombie as soon as its first thread has ended.
pub(crate) fn lingers(pid: u32) -> bool {
    stat(pid).is_some_and(|stat| stat.state != 'Z' || stat.threads > 1)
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
