//! The process at the other end of a Unix socket.

use std::time::{Duration, Instant};

use procfs::process::{FDTarget, Process};

use super::tree::run_time;

pub(super) struct Peer {
    process: Process,
    time: Duration,
    ran_at: Option<Instant>,
}

impl Peer {
    /// `None` if it belongs to another user.
    pub(super) fn holding(inode: u64) -> Option<Self> {
        let holds = |process: &Process| {
            let mut descriptors = process.fd().into_iter().flatten().flatten();
            descriptors.any(|descriptor| matches!(descriptor.target, FDTarget::Socket(other) if other == inode))
        };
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
    process.tasks().into_iter().flatten().flatten().map(|task| run_time(&task)).sum()
}
