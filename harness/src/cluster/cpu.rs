//! Whether a process is working, or waiting for a CPU to work on.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use super::os::procfs;

/// What a process and its descendants have been doing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Busy {
    /// Time on a CPU or in the queue for one, over all threads, since the last reading.
    pub(crate) time: Duration,
    /// Whether a thread is now running, queued, waiting for a disk or stopped.
    pub(crate) runnable: bool,
}

/// Takes cheap readings of a process and its descendants. Only Linux has them: elsewhere nothing is ever busy.
#[derive(Debug)]
pub(crate) struct CpuProbe {
    family: Vec<u32>,
    /// Its process group, unless that is also ours. It finds descendants whose parents have gone.
    group: Option<u32>,
    /// The processes at the last look: only newer ones can have joined the family.
    seen: HashSet<u32>,
    newest_pid: Option<u32>,
    threads: HashMap<u32, Duration>,
    /// Set where only our own threads of this name count.
    thread_name: Option<String>,
}

impl CpuProbe {
    pub(crate) fn new(pid: u32) -> Self {
        let group_of = |pid| procfs::stat(pid).map(|stat| stat.group);
        let group = group_of(pid).filter(|&group| Some(group) != group_of(std::process::id()));
        Self::start(pid, group, None)
    }

    /// A probe of this process's threads with this name. A thread that is given none takes its parent's.
    pub(crate) fn of_threads(name: &str) -> Self {
        Self::start(std::process::id(), None, Some(name.to_owned()))
    }

    fn start(pid: u32, group: Option<u32>, thread_name: Option<String>) -> Self {
        let (seen, threads) = (HashSet::new(), HashMap::new());
        let mut probe = Self { family: vec![pid], group, seen, newest_pid: None, threads, thread_name };
        probe.busy();
        probe
    }

    pub(crate) fn busy(&mut self) -> Busy {
        if self.thread_name.is_none() {
            self.find_newcomers();
        }
        let mut busy = Busy::default();
        let mut threads = HashMap::with_capacity(self.threads.len());
        for thread in self.family.iter().flat_map(|&pid| procfs::threads(pid, self.thread_name.as_deref())) {
            busy.time += thread.time.saturating_sub(self.threads.get(&thread.id).copied().unwrap_or_default());
            busy.runnable |= matches!(thread.state, 'R' | 'D' | 'T' | 't');
            threads.insert(thread.id, thread.time);
        }
        self.threads = threads;
        busy
    }

    fn find_newcomers(&mut self) {
        let newest_pid = procfs::newest_pid();
        if std::mem::replace(&mut self.newest_pid, newest_pid) == newest_pid {
            return;
        }
        let now: HashSet<_> = procfs::pids().collect();
        self.family.retain(|pid| now.contains(pid));
        procfs::extend_family(&mut self.family, self.group, now.difference(&self.seen).copied());
        self.seen = now;
    }
}
