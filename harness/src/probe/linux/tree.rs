//! A process and its descendants: which threads run, and which children are at work.

use std::collections::{HashMap, HashSet};
use std::os::unix::fs::FileExt;
use std::time::Duration;

use procfs::process::{FDTarget, Process, Stat, Syscall, Task};
use procfs::{Current, LoadAverage, Uptime};

use super::proc::{self, Thread};
use crate::probe::Reading;
use crate::settle::{Ages, Reason};

/// The JVM compiles for seconds after new code has run, and no other thread waits for that.
const COMPILER_THREADS: [&str; 3] = ["C1 CompilerThre", "C2 CompilerThre", "JVMCI"];
/// The kernel gives start times in hundredths of a second.
const CLOCK_ERROR: Duration = Duration::from_millis(20);
const MOST_COMMAND_CHARS: usize = 60;

const READ: &[libc::c_long] = &[libc::SYS_read, libc::SYS_readv, libc::SYS_recvfrom, libc::SYS_recvmsg];
const POLL: &[libc::c_long] = &[
    libc::SYS_ppoll,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_poll,
];
const EPOLL: &[libc::c_long] = &[
    libc::SYS_epoll_pwait,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_epoll_wait,
];

pub(super) struct Tree {
    /// The root first.
    members: Vec<Process>,
    /// Its process group, unless that is also ours. It finds descendants whose parents have gone.
    group: Option<i32>,
    /// The processes at the last look: only newer ones can have joined.
    seen: HashSet<i32>,
    latest_pid: Option<u32>,
    /// Each thread's time on a CPU or in the queue for one.
    times: HashMap<i32, Duration>,
    /// Set where only our own threads of this name count.
    thread_name: Option<String>,
    exempt_names: Vec<String>,
    at_start: Option<AtStart>,
}

/// What was there when the controller had started.
struct AtStart {
    threads: HashSet<i32>,
    /// A wrapper script runs the same commands over and over.
    commands: HashSet<Vec<String>>,
}

/// What the threads are waiting for.
#[derive(Default)]
pub(super) struct Blocked {
    pub(super) readers: Vec<Reader>,
    /// A thread waits on many descriptors at once, so that nothing shows on which.
    pub(super) has_event_loop: bool,
}

/// A thread that is blocked reading from a descriptor.
pub(super) struct Reader {
    pub(super) pid: i32,
    pub(super) fd: u64,
    pub(super) was_there_at_start: bool,
}

impl Tree {
    pub(super) fn of_process(pid: i32, exempt_names: Vec<String>) -> Self {
        let group_of = |process: procfs::ProcResult<Process>| Some(process.ok()?.stat().ok()?.pgrp);
        let group = group_of(Process::new(pid)).filter(|group| Some(*group) != group_of(Process::myself()));
        Self { group, exempt_names, ..Self::new(Process::new(pid).ok(), None) }
    }

    pub(super) fn of_threads(name: &str) -> Self {
        Self::new(Process::myself().ok(), Some(name.to_owned()))
    }

    fn new(root: Option<Process>, thread_name: Option<String>) -> Self {
        Self {
            members: root.into_iter().collect(),
            group: None,
            seen: HashSet::new(),
            latest_pid: None,
            times: HashMap::new(),
            thread_name,
            exempt_names: Vec::new(),
            at_start: None,
        }
    }

    pub(super) fn members(&self) -> &[Process] {
        &self.members
    }

    /// Tells whether this is the first time.
    pub(super) fn mark_started(&mut self) -> bool {
        if self.at_start.is_some() {
            return false;
        }
        self.refresh();
        let threads = self.threads().map(|task| task.tid).collect();
        let commands = self.members.iter().filter_map(|process| process.cmdline().ok()).collect();
        self.at_start = Some(AtStart { threads, commands });
        true
    }

    pub(super) fn refresh(&mut self) {
        // Some sandboxes always say 0.
        let latest_pid = LoadAverage::current().ok().map(|load| load.latest_pid).filter(|pid| *pid > 0);
        let earlier = std::mem::replace(&mut self.latest_pid, latest_pid);
        if self.thread_name.is_some() || (latest_pid.is_some() && latest_pid == earlier) {
            return;
        }
        let seen = std::mem::take(&mut self.seen);
        // `all_processes` would open the folder of each.
        let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        self.seen = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
        let new = self.seen.difference(&seen).filter_map(|pid| Process::new(*pid).ok()?.stat().ok());
        let mut new: Vec<_> = new.collect();
        self.members.retain(|member| self.seen.contains(&member.pid));
        while let Some(at) = new.iter().position(|stat| Some(stat.pgrp) == self.group || self.has(stat.ppid)) {
            let pid = new.swap_remove(at).pid;
            if !self.has(pid) {
                self.members.extend(Process::new(pid));
            }
        }
    }

    fn has(&self, pid: i32) -> bool {
        self.members.iter().any(|member| member.pid == pid)
    }

    fn threads(&self) -> impl Iterator<Item = Thread<'_>> {
        self.members.iter().flat_map(proc::threads)
    }

    pub(super) fn read_threads(&mut self, reading: &mut Reading) {
        let mut times = HashMap::with_capacity(self.times.len());
        for task in self.threads() {
            let Some((thread, state)) = task.name_and_state() else { continue };
            if !self.counts(&thread) {
                continue;
            }
            let time = task.run_time();
            reading.busy += time.saturating_sub(self.times.get(&task.tid).copied().unwrap_or_default());
            times.insert(task.tid, time);
            match state {
                'R' | 'D' => reading.waits.push(Reason::Running { thread, pid: task.pid() }),
                'T' | 't' => reading.waits.push(Reason::Stopped { thread, pid: task.pid() }),
                _ => {}
            }
        }
        self.times = times;
    }

    fn counts(&self, thread: &str) -> bool {
        self.thread_name.as_ref().is_none_or(|name| name == thread) && !is_compiler(thread)
    }

    pub(super) fn awake_thread(&self) -> Option<Reason> {
        let mut asleep = Vec::new();
        for task in self.threads() {
            let time = task.run_time();
            let Some((thread, state)) = task.name_and_state().filter(|(name, _)| self.counts(name)) else {
                continue;
            };
            let awake = Reason::Running { thread, pid: task.pid() };
            if !matches!(state, 'S' | 'Z') {
                return Some(awake);
            }
            asleep.push((task, time, awake));
        }
        asleep.into_iter().find(|(task, time, _)| task.run_time() != *time).map(|(.., awake)| awake)
    }

    /// Some kernels are built without them.
    pub(super) fn has_run_times(&self) -> bool {
        self.times.values().any(|time| !time.is_zero())
    }

    pub(super) fn blocked(&self) -> Blocked {
        let mut blocked = Blocked::default();
        let tasks = self.members.iter().filter_map(|process| process.tasks().ok()).flatten().flatten();
        for call in tasks.filter_map(|task| Call::of(&task)) {
            let was_there_at_start = self.at_start.as_ref().is_some_and(|start| start.threads.contains(&call.tid));
            blocked.readers.extend(call.descriptor().map(|fd| Reader { pid: call.pid, fd, was_there_at_start }));
            blocked.has_event_loop |= call.arguments_of(EPOLL).is_some();
        }
        blocked
    }

    /// The children that were started for the present work, or just before it. `servers` are processes that listen.
    pub(super) fn children_at_work(&self, ages: Ages, servers: &[i32]) -> Vec<Reason> {
        let Some(at_start) = self.at_start.as_ref().filter(|_| self.thread_name.is_none()) else { return Vec::new() };
        let is_candidate =
            |process: &&Process| !at_start.threads.contains(&process.pid) && !servers.contains(&process.pid);
        let at_work = |process: &Process| {
            let (stat, command) = (process.stat().ok()?, process.cmdline().ok()?);
            let started = Duration::from_secs_f64(stat.starttime as f64 / procfs::ticks_per_second() as f64);
            let age = Uptime::current().ok()?.uptime_duration().saturating_sub(started);
            let parent = self.members.iter().find(|member| member.pid == stat.ppid);
            let is_fork = parent.and_then(|parent| parent.cmdline().ok()).is_some_and(|theirs| theirs == command);
            let is_idle = stat.state == 'Z'
                || age > ages.reach() + CLOCK_ERROR
                || (!is_fork && at_start.commands.contains(&command))
                || self.is_exempt(&stat)
                || (stat.num_threads == 1 && waits_for_another(process));
            let command = command.join(" ").chars().take(MOST_COMMAND_CHARS).collect();
            (!is_idle).then_some(Reason::Child { command, name: stat.comm, pid: stat.pid })
        };
        self.members.iter().filter(is_candidate).filter_map(at_work).collect()
    }

    /// Whether the target names the process, or one of its ancestors below the root.
    fn is_exempt(&self, stat: &Stat) -> bool {
        let parent = |stat: &Stat| self.members.iter().skip(1).find(|member| member.pid == stat.ppid)?.stat().ok();
        // The kernel keeps 15 bytes of a name.
        let is_named = |stat: Stat| self.exempt_names.iter().any(|name| name.bytes().take(15).eq(stat.comm.bytes()));
        std::iter::successors(Some(stat.clone()), parent).any(is_named)
    }
}

fn is_compiler(thread: &str) -> bool {
    COMPILER_THREADS.iter().any(|name| thread.starts_with(name))
}

/// Names a thread that is known to run, unless that is no work.
pub(super) fn at_work(tid: i32) -> Option<Reason> {
    let status = Process::new(tid).and_then(|thread| thread.status()).ok()?;
    (!is_compiler(&status.name)).then_some(Reason::Running { thread: status.name, pid: status.tgid })
}

/// A process of one thread that waits for its input, a lock or its own child has nothing to do until another has.
fn waits_for_another(process: &Process) -> bool {
    let Some(call) = process.task_main_thread().ok().as_ref().and_then(Call::of) else { return false };
    let input = call.descriptor().and_then(|fd| process.fd_from_fd(fd.try_into().ok()?).ok());
    // Node's pipes are sockets.
    input.is_some_and(|input| input.fd == 0 || matches!(input.target, FDTarget::Pipe(_)))
        || call.arguments_of(&[libc::SYS_wait4]).is_some()
        || call.arguments_of(&[libc::SYS_futex]).is_some_and(|[_, _, _, timeout, ..]| timeout == 0)
}

/// The system call that a thread is blocked in.
struct Call {
    pid: i32,
    tid: i32,
    number: i64,
    arguments: [u64; 6],
}

impl Call {
    fn of(task: &Task) -> Option<Self> {
        let Syscall::Blocked { syscall_number, argument_registers, .. } = task.syscall().ok()? else { return None };
        Some(Self { pid: task.pid, tid: task.tid, number: syscall_number, arguments: argument_registers })
    }

    /// Its arguments, if it is one of these.
    fn arguments_of(&self, calls: &[libc::c_long]) -> Option<[u64; 6]> {
        calls.iter().any(|call| i128::from(*call) == i128::from(self.number)).then_some(self.arguments)
    }

    /// The one descriptor that it is waiting for.
    fn descriptor(&self) -> Option<u64> {
        let polled = || {
            // A read with a timeout is a poll of one descriptor, which is the first field of its argument.
            let ([address, 1, ..], mut fd) = (self.arguments_of(POLL)?, [0; 4]) else { return None };
            Process::new(self.pid).ok()?.mem().ok()?.read_exact_at(&mut fd, address).ok()?;
            Some(u32::from_ne_bytes(fd).into())
        };
        self.arguments_of(READ).map(|[fd, ..]| fd).or_else(polled)
    }
}
