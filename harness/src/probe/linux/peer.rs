//! The process at the other end of a Unix socket.

use std::time::{Duration, Instant};

use procfs::process::Process;

use super::proc;

pub(super) struct Peer {
    process: Process,
    time: Duration,
    ran_at: Option<Instant>,
}

impl Peer {
    /// `None` if it belongs to another user.
    pub(super) fn holding(inode: u64) -> Option<Self> {
        let holds = |process: &Process| proc::sockets(process).iter().any(|(_, other)| *other == inode);
        let process = procfs::process::all_processes().ok()?.flatten().find(holds)?;
        Some(Self { time: time_of(&process), process, ran_at: None })
    }

    /// How long ago it was last seen to have run.
    pub(super) fn ran(&mut self, now: Instant) -> Option<Duration> {
        let time = time_of(&self.process);
        if std::mem::replace(&mut self.time, time) != time {
            self.ran_at = Some(now);
        }
        self.ran_at.map(|at| now - at)
    }
}

fn time_of(process: &Process) -> Duration {
    proc::threads(process).map(|thread| thread.run_time()).sum()
}
