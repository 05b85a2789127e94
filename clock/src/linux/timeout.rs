//! Which system calls wait with a timeout, and how each one spells it.

use std::time::Duration;

use libc::clockid_t;

use super::arch;
use crate::Offset;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Call {
    pub(super) number: i64,
    pub(super) arguments: [u64; 6],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Unit {
    /// The argument itself.
    Milliseconds,
    /// The argument points to seconds and nanoseconds.
    Timespec,
    /// The argument points to seconds and microseconds.
    Timeval,
}

/// Each call, and which of its arguments is the timeout.
pub(super) fn waits() -> impl Iterator<Item = &'static (i64, u8, Unit)> {
    const EVERYWHERE: &[(i64, u8, Unit)] = &[
        (libc::SYS_clock_nanosleep, 2, Unit::Timespec),
        (libc::SYS_epoll_pwait, 3, Unit::Milliseconds),
        (libc::SYS_epoll_pwait2, 3, Unit::Timespec),
        (libc::SYS_futex, 3, Unit::Timespec),
        (libc::SYS_nanosleep, 0, Unit::Timespec),
        (libc::SYS_ppoll, 2, Unit::Timespec),
        (libc::SYS_pselect6, 4, Unit::Timespec),
        (libc::SYS_rt_sigtimedwait, 2, Unit::Timespec),
        (libc::SYS_semtimedop, 3, Unit::Timespec),
    ];
    EVERYWHERE.iter().chain(arch::OLDER_WAITS)
}

pub(super) const FUTEX_COMMAND: i32 = 0x7f;
pub(super) const FUTEX_WAITS: [i32; 3] = [libc::FUTEX_WAIT, libc::FUTEX_WAIT_BITSET, libc::FUTEX_LOCK_PI];

/// One bit for each clock id. The clocks that count CPU time are in neither.
pub(super) const WALL_CLOCKS: u32 = 1 << libc::CLOCK_REALTIME | 1 << libc::CLOCK_REALTIME_COARSE | 1 << libc::CLOCK_TAI;
pub(super) const MONOTONIC_CLOCKS: u32 = 1 << libc::CLOCK_MONOTONIC
    | 1 << libc::CLOCK_MONOTONIC_RAW
    | 1 << libc::CLOCK_MONOTONIC_COARSE
    | 1 << libc::CLOCK_BOOTTIME;

impl Offset {
    pub(super) fn of(&self, clock: clockid_t) -> Option<Duration> {
        let bit = 1u32.checked_shl(clock.try_into().ok()?)?;
        (bit & WALL_CLOCKS != 0).then_some(self.wall).or((bit & MONOTONIC_CLOCKS != 0).then_some(self.monotonic))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Timeout {
    pub(super) argument: usize,
    pub(super) unit: Unit,
    /// Set if it is a time by this clock, and not a length of time.
    pub(super) until: Option<clockid_t>,
}

impl Call {
    pub(super) fn timeout(&self) -> Option<Timeout> {
        let &(_, argument, unit) = waits().find(|(number, ..)| *number == self.number)?;
        let (first, second) = (self.arguments[0] as i32, self.arguments[1] as i32);
        let until = match self.number {
            libc::SYS_clock_nanosleep => {
                // A sleep by a CPU-time clock is left alone.
                Offset::default().of(first)?;
                (second & libc::TIMER_ABSTIME != 0).then_some(first)
            }
            libc::SYS_futex => match second & FUTEX_COMMAND {
                libc::FUTEX_WAIT => None,
                libc::FUTEX_WAIT_BITSET if second & libc::FUTEX_CLOCK_REALTIME == 0 => Some(libc::CLOCK_MONOTONIC),
                libc::FUTEX_WAIT_BITSET | libc::FUTEX_LOCK_PI => Some(libc::CLOCK_REALTIME),
                _ => return None,
            },
            _ => None,
        };
        Some(Timeout { argument: argument.into(), unit, until })
    }

    /// Whether the kernel leaves the rest of the time where the timeout was.
    pub(super) fn updates_timeout(&self) -> bool {
        matches!(self.number, libc::SYS_ppoll | libc::SYS_pselect6)
            || self.timeout().is_some_and(|timeout| timeout.unit == Unit::Timeval)
    }
}

impl Unit {
    fn nanoseconds(self) -> u32 {
        match self {
            Self::Milliseconds => 1_000_000,
            Self::Timeval => 1000,
            Self::Timespec => 1,
        }
    }

    /// `None` for what the kernel will refuse.
    pub(super) fn decode(self, [seconds, fraction]: [i64; 2]) -> Option<Duration> {
        let nanoseconds = u32::try_from(fraction).ok()?.checked_mul(self.nanoseconds())?;
        Some(Duration::new(seconds.try_into().ok()?, Some(nanoseconds).filter(|rest| *rest < 1_000_000_000)?))
    }

    /// Rounds up, so that no wait ends early.
    pub(super) fn encode(self, time: Duration) -> [i64; 2] {
        let time = time.saturating_add(Duration::from_nanos((self.nanoseconds() - 1).into()));
        [time.as_secs().try_into().unwrap_or(i64::MAX), (time.subsec_nanos() / self.nanoseconds()).into()]
    }
}

#[cfg(test)]
mod tests {
    use libc::{CLOCK_MONOTONIC, CLOCK_REALTIME, SYS_clock_nanosleep, SYS_futex};

    use super::*;

    #[rstest::rstest]
    #[case::go(SYS_futex, [0, 128], Some(None))]
    #[case::java(SYS_futex, [0, 128 + 9], Some(Some(CLOCK_MONOTONIC)))]
    #[case::by_the_date(SYS_futex, [0, 256 + 128 + 9], Some(Some(CLOCK_REALTIME)))]
    #[case::a_wake_up(SYS_futex, [0, 128 + 1], None)]
    #[case::sleep(SYS_clock_nanosleep, [0, 0], Some(None))]
    #[case::python(SYS_clock_nanosleep, [1, 1], Some(Some(CLOCK_MONOTONIC)))]
    #[case::cpu_time(SYS_clock_nanosleep, [2, 0], None)]
    #[case::another_processes_cpu_time(SYS_clock_nanosleep, [-6i64 as u64, 0], None)]
    #[case::no_wait(libc::SYS_read, [0, 0], None)]
    fn what_a_timeout_means(#[case] number: i64, #[case] given: [u64; 2], #[case] until: Option<Option<clockid_t>>) {
        let call = Call { number, arguments: [given[0], given[1], 0, 0, 0, 0] };
        assert_eq!(call.timeout().map(|timeout| timeout.until), until);
    }

    #[rstest::rstest]
    #[case(Unit::Timespec, Duration::new(1, 5), [1, 5])]
    #[case(Unit::Timeval, Duration::new(1, 5), [1, 1])]
    #[case(Unit::Timeval, Duration::new(1, 999_999_001), [2, 0])]
    #[case(Unit::Milliseconds, Duration::ZERO, [0, 0])]
    #[case(Unit::Timespec, Duration::MAX, [i64::MAX, 999_999_999])]
    fn a_time_is_rounded_up(#[case] unit: Unit, #[case] time: Duration, #[case] fields: [i64; 2]) {
        assert_eq!(unit.encode(time), fields);
    }

    #[rstest::rstest]
    #[case(Unit::Timeval, [1, 2], Some(Duration::new(1, 2000)))]
    #[case(Unit::Timespec, [-1, 0], None)]
    #[case(Unit::Timespec, [0, 1_000_000_000], None)]
    fn only_a_valid_time_is_read(#[case] unit: Unit, #[case] fields: [i64; 2], #[case] time: Option<Duration>) {
        assert_eq!(unit.decode(fields), time);
    }
}
