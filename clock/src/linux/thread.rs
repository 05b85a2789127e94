//! One traced thread's wait: when it ends, and how it is taken up again after an interruption.

use std::io;
use std::time::Duration;

use super::arch::Registers;
use super::process::Process;
use super::sys::{self, Resume};
use super::timeout::{Call, Timeout, Unit};
use crate::Offset;

pub(super) struct Thread {
    tid: i32,
    pub(super) pid: i32,
    /// Its latest timed wait, which may have ended since.
    wait: Option<Wait>,
}

struct Wait {
    /// As the program made it.
    call: Call,
    timeout: Timeout,
    /// By the program's monotonic clock. So a wait for a date ends too, when only that clock is moved.
    deadline: Duration,
    /// It was interrupted, and the same call is about to follow.
    is_repeated: bool,
    /// The kernel was given another timeout, and the program must get its own arguments back.
    is_rewritten: bool,
}

/// The program's time by this clock.
fn now(clock: libc::clockid_t, offset: Offset) -> Duration {
    sys::now(clock) + offset.of(clock).unwrap_or_default()
}

impl Thread {
    pub(super) fn new(tid: i32, pid: i32) -> Self {
        Self { tid, pid, wait: None }
    }

    pub(super) fn time_left(&self, offset: Offset) -> Option<Duration> {
        self.wait.as_ref().map(|wait| wait.deadline.saturating_sub(now(libc::CLOCK_MONOTONIC, offset)))
    }

    /// Notes the deadline of the call that it is about to make.
    pub(super) fn enter(&mut self, call: Call, process: &Process, offset: Offset) {
        if self.wait.as_ref().is_some_and(|wait| wait.is_repeated && wait.call == call) {
            return;
        }
        self.wait = call.timeout().and_then(|timeout| {
            let argument = call.arguments[timeout.argument];
            let given = match timeout.unit {
                Unit::Milliseconds => Duration::from_millis((argument as u32).into()),
                unit => unit.decode(process.read(argument).ok()?)?,
            };
            let length = timeout.until.map_or(given, |clock| given.saturating_sub(now(clock, offset)));
            let deadline = now(libc::CLOCK_MONOTONIC, offset).saturating_add(length);
            Some(Wait { call, timeout, deadline, is_repeated: false, is_rewritten: false })
        });
    }

    /// Gives the kernel the time that is left, where the program's own timeout would not say that.
    pub(super) fn begin_wait(&mut self, process: &Process, offset: Offset) -> io::Result<Resume> {
        let (Some(left), Some(wait)) = (self.time_left(offset), &mut self.wait) else { return Ok(Resume::Run) };
        let Timeout { argument, unit, until } = wait.timeout;
        if !std::mem::take(&mut wait.is_repeated) && (until.is_none() || offset == Offset::default()) {
            return Ok(Resume::Run);
        }
        let (mut registers, mut arguments) = (sys::registers(self.tid)?, wait.call.arguments);
        let fields = unit.encode(until.map_or(left, |clock| sys::now(clock).saturating_add(left)));
        arguments[argument] = if unit == Unit::Milliseconds {
            (fields[0] * 1000 + fields[1]).min(i32::MAX.into()).cast_unsigned()
        } else {
            process.write(registers.scratch(), fields).map(|()| registers.scratch())?
        };
        registers.set_arguments(arguments);
        wait.is_rewritten = true;
        sys::set_registers(self.tid, registers).map(|()| Resume::ToExit)
    }

    /// For any stop after a call. Tells whether the thread was waiting, and sees to it that it will go on doing so,
    /// unless a signal handler is to run.
    pub(super) fn leave(&mut self, process: &Process, runs_handler: impl FnOnce() -> bool) -> io::Result<bool> {
        let mut registers = sys::registers(self.tid)?;
        self.restore(&mut registers, process)?;
        let (call, was_waiting) = (registers.call(), registers.was_waiting());
        if was_waiting {
            // The kernel takes up some waits through a call of its own.
            let is_same = |wait: &Wait| {
                wait.call.arguments == call.arguments
                    && [wait.call.number, libc::SYS_restart_syscall].contains(&call.number)
            };
            self.wait = self.wait.take().filter(|wait| is_same(wait) && !runs_handler());
            if let Some(wait) = &mut self.wait {
                wait.is_repeated = true;
                registers.repeat(wait.call.number);
            } else if registers.would_fail() {
                registers.repeat(call.number);
            }
        }
        sys::set_registers(self.tid, registers).map(|()| was_waiting)
    }

    fn restore(&mut self, registers: &mut Registers, process: &Process) -> io::Result<()> {
        let Some(wait) = self.wait.as_mut().filter(|wait| wait.is_rewritten) else { return Ok(()) };
        wait.is_rewritten = false;
        registers.set_arguments(wait.call.arguments);
        if wait.call.updates_timeout() {
            process.write(wait.call.arguments[wait.timeout.argument], process.read(registers.scratch())?)?;
        }
        Ok(())
    }
}
