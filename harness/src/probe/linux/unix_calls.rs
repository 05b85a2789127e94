//! Whether a Unix socket was last read or written. inotify reports `read` and `write`, though not `recv` and `send`.

use std::collections::HashMap;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::time::Instant;

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};

#[derive(Default)]
pub(super) struct UnixCalls {
    /// Made when it is first needed: a user may have only so many.
    inotify: Option<OwnedFd>,
    /// By watch: whether the last call was a write, and when that was learnt.
    last: HashMap<i32, (bool, Instant)>,
    /// A `read` has been seen on some socket, so the program is not one that uses `recv`.
    pub(super) shows_reads: bool,
}

impl UnixCalls {
    pub(super) fn watch(&mut self, path: &str) -> Option<i32> {
        self.add(path, WatchFlags::ACCESS | WatchFlags::MODIFY)
    }

    /// Learns from another socket of the program whether its reads can be seen.
    pub(super) fn sample(&mut self, path: &str) {
        self.add(path, WatchFlags::ACCESS | WatchFlags::ONESHOT);
    }

    fn add(&mut self, path: &str, calls: WatchFlags) -> Option<i32> {
        if self.inotify.is_none() {
            self.inotify = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok();
        }
        inotify::add_watch(self.inotify.as_ref()?, path, calls).ok()
    }

    pub(super) fn forget(&mut self, watch: i32) {
        self.last.remove(&watch);
        let _already_gone = self.inotify.as_ref().map(|inotify| inotify::remove_watch(inotify, watch));
    }

    pub(super) fn catch_up(&mut self, now: Instant) {
        let (Some(inotify), mut buffer) = (&self.inotify, [MaybeUninit::uninit(); 1024]) else { return };
        let mut events = inotify::Reader::new(inotify, &mut buffer);
        while let Ok(event) = events.next() {
            self.shows_reads |= event.events().contains(ReadFlags::ACCESS);
            if event.events().intersects(ReadFlags::ACCESS | ReadFlags::MODIFY) {
                self.last.insert(event.wd(), (event.events().contains(ReadFlags::MODIFY), now));
            }
        }
    }

    pub(super) fn last(&self, watch: i32) -> Option<(bool, Instant)> {
        self.last.get(&watch).copied()
    }
}
