//! The thread that follows a process tree from stop to stop.

use std::collections::HashMap;
use std::io;
use std::process::ExitStatus;
use std::sync::mpsc::{Receiver, Sender};
use std::time::{Duration, Instant};

use super::filter::{DEBUGS, SETS_TIMERFD};
use super::process::{Layout, Process};
use super::sys::{self, Event, Resume, Stop};
use super::thread::Thread;
use crate::{Error, Offset};

/// A request to stop every thread.
pub(super) struct Pause {
    pub(super) deadline: Instant,
    pub(super) stopped: Sender<Standstill>,
    /// Brings the time to skip, or is closed.
    pub(super) resumed: Receiver<Offset>,
}

#[derive(Debug)]
pub(super) struct Standstill {
    pub(super) running: Vec<i32>,
    pub(super) next_timer: Option<Duration>,
}

/// A thread that has yet to be resumed.
struct Held {
    stop: Stop,
    was_waiting: bool,
}

pub(super) struct Tracer {
    root: i32,
    offset: Offset,
    pauses: Receiver<Pause>,
    layout: Option<Layout>,
    processes: HashMap<i32, Process>,
    /// `None` for one that has been announced, and has not yet stopped.
    threads: HashMap<i32, Option<Thread>>,
    held: HashMap<i32, Held>,
    failure: Option<Error>,
    is_ending: bool,
}

impl Tracer {
    pub(super) fn new(root: i32, offset: Offset, pauses: Receiver<Pause>) -> Self {
        let (processes, threads, held) = (HashMap::new(), HashMap::from([(root, None)]), HashMap::new());
        Self { root, offset, pauses, layout: None, processes, threads, held, failure: None, is_ending: false }
    }

    /// Returns when all of the tree is gone.
    pub(super) fn run(mut self, report: impl Fn(Result<ExitStatus, Error>)) {
        let mut pause: Option<Pause> = None;
        loop {
            match sys::wait() {
                Ok((tid, Event::Stopped(stop))) => self.hold(tid, stop),
                Ok((tid, Event::Ended(status))) => {
                    self.forget(tid);
                    self.processes.remove(&tid);
                    if tid == self.root {
                        self.end();
                        report(self.failure.take().map_or(Ok(status), Err));
                    }
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(_no_thread_is_left) => return,
            }
            pause =
                pause.or_else(|| self.begin_pause()).filter(|pause| !self.is_ending && Instant::now() < pause.deadline);
            if let Some(pause) = pause.take_if(|_| self.threads.keys().all(|tid| self.held.contains_key(tid))) {
                self.stand_still(&pause);
            }
            if pause.is_none() {
                std::mem::take(&mut self.held).into_iter().for_each(|(tid, held)| self.resume(tid, held.stop));
            }
        }
    }

    fn begin_pause(&mut self) -> Option<Pause> {
        let pause = self.pauses.try_recv().ok()?;
        self.threads.retain(|tid, _| self.held.contains_key(tid) || sys::interrupt(*tid).is_ok());
        Some(pause)
    }

    fn stand_still(&mut self, pause: &Pause) {
        let mut standstill = Standstill { running: Vec::new(), next_timer: None };
        for (tid, held) in &self.held {
            let left = self.threads.get(tid).and_then(|thread| thread.as_ref()?.time_left(self.offset));
            if !held.was_waiting || left == Some(Duration::ZERO) {
                standstill.running.push(*tid);
            } else {
                standstill.next_timer = standstill.next_timer.into_iter().chain(left).min();
            }
        }
        let _no_longer_wanted = pause.stopped.send(standstill);
        if let Ok(by) = pause.resumed.recv() {
            self.offset = self.offset + by;
            // This worked when each was prepared, so it fails only for one that has ended.
            self.processes.values().for_each(|process| drop(process.set_offset(self.offset)));
        }
    }

    fn hold(&mut self, tid: i32, stop: Stop) {
        if stop == Stop::Exiting {
            // A first thread that ends before the others is not heard of again until they have.
            self.forget(tid);
            return self.resume(tid, stop);
        }
        let was_waiting = self.follow(tid, stop).unwrap_or_else(|failure| {
            self.failure.get_or_insert(failure);
            self.end();
            false
        });
        self.held.insert(tid, Held { stop, was_waiting });
        if self.is_ending {
            sys::kill(tid);
        }
    }

    /// Tells whether the thread was waiting. A request about a thread fails only once that has been killed.
    fn follow(&mut self, tid: i32, stop: Stop) -> Result<bool, Error> {
        match (stop, matches!(stop, Stop::Exec | Stop::Spawned).then(|| sys::other_thread(tid))) {
            (Stop::Exec, Some(Ok(former))) => {
                self.forget(former);
                self.forget(tid);
                self.processes.remove(&tid);
            }
            (Stop::Spawned, Some(Ok(new))) => drop(self.threads.entry(new).or_default()),
            _ => {}
        }
        if !matches!(self.threads.get(&tid), Some(Some(_))) {
            self.adopt(tid)?;
        }
        let Some((thread, process)) = with_process(&mut self.threads, &self.processes, tid) else { return Ok(false) };
        match stop {
            Stop::Entry => match sys::registers(tid).map(|registers| registers.call()) {
                Ok(call) if call.number == DEBUGS => return Err(Error::Debugger),
                Ok(call) if call.number == SETS_TIMERFD => return Err(Error::Timerfd(name_of(thread.pid))),
                Ok(call) => thread.enter(call, process, self.offset),
                Err(_) => {}
            },
            Stop::Exit | Stop::Trap => return Ok(thread.leave(process, || false).unwrap_or_default()),
            Stop::Signal(signal) => drop(thread.leave(process, || has_handler(tid, signal))),
            _ => {}
        }
        Ok(false)
    }

    /// Takes up a new thread, and its process if that is new too.
    fn adopt(&mut self, tid: i32) -> Result<(), Error> {
        let Ok(pid) = status_of(tid).map(|status| status.tgid) else { return Ok(()) };
        if !self.processes.contains_key(&pid) {
            match Process::prepare(pid, &mut self.layout, self.offset) {
                Ok(process) => self.processes.insert(pid, process),
                Err(_) if sys::registers(tid).is_err() => return Ok(()),
                Err(source) => return Err(Error::Unreachable { program: name_of(pid), source }),
            };
        }
        self.threads.insert(tid, Some(Thread::new(tid, pid)));
        Ok(())
    }

    fn resume(&mut self, tid: i32, stop: Stop) {
        let how = match (stop, with_process(&mut self.threads, &self.processes, tid)) {
            (Stop::Entry, Some((thread, process))) => thread.begin_wait(process, self.offset).unwrap_or(Resume::Run),
            (Stop::Signal(signal), _) => Resume::Deliver(signal),
            (Stop::Group, _) => Resume::Listen,
            _ => Resume::Run,
        };
        let _already_killed = sys::resume(tid, how);
    }

    fn forget(&mut self, tid: i32) {
        self.threads.remove(&tid);
        self.held.remove(&tid);
    }

    /// Without a tracer, their timed waits would fail.
    fn end(&mut self) {
        self.is_ending = true;
        self.processes.keys().copied().for_each(sys::kill);
    }
}

fn with_process<'a>(
    threads: &'a mut HashMap<i32, Option<Thread>>,
    processes: &'a HashMap<i32, Process>,
    tid: i32,
) -> Option<(&'a mut Thread, &'a Process)> {
    let thread = threads.get_mut(&tid)?.as_mut()?;
    processes.get(&thread.pid).map(|process| (thread, process))
}

fn status_of(tid: i32) -> procfs::ProcResult<procfs::process::Status> {
    procfs::process::Process::new(tid)?.status()
}

fn has_handler(tid: i32, signal: i32) -> bool {
    status_of(tid).is_ok_and(|status| status.sigcgt >> (signal - 1) & 1 == 1)
}

fn name_of(pid: i32) -> String {
    status_of(pid).map(|status| status.name).unwrap_or_default()
}
