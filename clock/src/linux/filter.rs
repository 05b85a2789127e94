//! The seccomp filter that stops a thread at the calls which the tracer has to see, and at no others.

use std::collections::BTreeMap;

use seccompiler::SeccompCmpArgLen::{Dword, Qword};
use seccompiler::SeccompCmpOp::{Ge, Le, MaskedEq, Ne};
use seccompiler::{BackendError, BpfProgram, SeccompAction, SeccompCondition, SeccompFilter, SeccompRule};

use super::arch;
use super::timeout::{FUTEX_COMMAND, FUTEX_WAITS, Unit, waits};

/// A program that makes one of these would escape the clock, or fail for a reason that it cannot explain.
pub(super) const DEBUGS: i64 = libc::SYS_ptrace;
pub(super) const SETS_TIMERFD: i64 = libc::SYS_timerfd_settime;

pub(super) fn compile() -> Result<BpfProgram, BackendError> {
    let mut rules = BTreeMap::from([(DEBUGS, Vec::new()), (SETS_TIMERFD, Vec::new())]);
    for &(number, argument, unit) in waits() {
        let has_timeout = match unit {
            Unit::Milliseconds => vec![
                SeccompCondition::new(argument, Dword, Ge, 1)?,
                SeccompCondition::new(argument, Dword, Le, i32::MAX as u64)?,
            ],
            Unit::Timespec | Unit::Timeval => vec![SeccompCondition::new(argument, Qword, Ne, 0)?],
        };
        let futex_wait = |command: i32| {
            let is_command = SeccompCondition::new(1, Dword, MaskedEq(FUTEX_COMMAND as u64), command as u64)?;
            SeccompRule::new([has_timeout.clone(), vec![is_command]].concat())
        };
        let cases = match number {
            libc::SYS_futex => FUTEX_WAITS.into_iter().map(futex_wait).collect::<Result<_, _>>()?,
            _ => vec![SeccompRule::new(has_timeout)?],
        };
        rules.insert(number, cases);
    }
    SeccompFilter::new(rules, SeccompAction::Allow, SeccompAction::Trace(0), arch::SECCOMP)?.try_into()
}
