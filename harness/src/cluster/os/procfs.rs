//! Linux's `/proc`. On other systems there is no such folder, so everything here finds nothing.

use std::{fs, io::Read, time::Duration};

/// The fields of a `stat` file that we use.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Stat {
    pub(crate) state: char,
    pub(crate) parent: u32,
    pub(crate) group: u32,
    pub(crate) threads: u32,
}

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

pub(crate) fn stat(pid: u32) -> Option<Stat> {
    parse_stat(&read(&format!("/proc/{pid}/stat"))?)
}

/// All of a process's threads, or those with this name.
pub(crate) fn threads(pid: u32, name: Option<&str>) -> impl Iterator<Item = Thread> {
    numbered(&format!("/proc/{pid}/task")).filter_map(move |id| {
        let stat = read(&format!("/proc/{pid}/task/{id}/stat"));
        let state =
            parse_stat(&stat.filter(|stat| name.is_none_or(|name| stat.contains(&format!("({name})"))))?)?.state;
        let schedule = read(&format!("/proc/{pid}/task/{id}/schedstat")).unwrap_or_default();
        let nanos = schedule.split(' ').take(2).filter_map(|field| field.parse::<u64>().ok()).sum();
        Some(Thread { id, state, time: Duration::from_nanos(nanos) })
    })
}

/// Adds those of `candidates` that are in `group` or descend from a member of `family`.
pub(crate) fn extend_family(family: &mut Vec<u32>, group: Option<u32>, candidates: impl Iterator<Item = u32>) {
    let candidates: Vec<_> = candidates.filter_map(|pid| Some((pid, stat(pid)?))).collect();
    loop {
        let known = family.len();
        for (pid, stat) in &candidates {
            if (Some(stat.group) == group || family.contains(&stat.parent)) && !family.contains(pid) {
                family.push(*pid);
            }
        }
        if family.len() == known {
            return;
        }
    }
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

fn parse_stat(text: &str) -> Option<Stat> {
    // The program's name comes first, in brackets, and may hold anything.
    let mut fields = text.rsplit_once(") ")?.1.split(' ');
    Some(Stat {
        state: fields.next()?.chars().next()?,
        parent: fields.next()?.parse().ok()?,
        group: fields.next()?.parse().ok()?,
        threads: fields.nth(14)?.parse().ok()?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_look_like_the_fields_after_it() {
        let stat = parse_stat("9 (a) R 1 1 (b) S 7 8 7 0 -1 4194304 1 0 0 0 0 0 0 0 20 0 3 0 55");
        assert_eq!(stat, Some(Stat { state: 'S', parent: 7, group: 8, threads: 3 }));
    }
}
