//! A clock for some threads of this process, which cannot trace itself.
//!
//! The program calls the C library through a table of addresses. Two entries are replaced by functions that look at
//! the calling thread first.

use std::cell::Cell;
use std::ffi::{c_int, c_long, c_void};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use super::timeout::{Call, Timeout, Unit};
use crate::{Error, Offset};

type GetTime = unsafe extern "C" fn(libc::clockid_t, *mut libc::timespec) -> c_int;
type Syscall = unsafe extern "C" fn(c_long, ...) -> c_long;

/// The C library's own functions. They are read before the table is changed.
static ORIGINALS: LazyLock<(GetTime, Syscall)> = LazyLock::new(|| (libc::clock_gettime, libc::syscall));

thread_local! {
    static CLOCK: Cell<Option<ThreadClock>> = const { Cell::new(None) };
}

/// What `Instant` and `SystemTime` read on the threads that have entered it.
///
/// A skip ends no wait. An event loop has to be woken, and a thread that sleeps does so in the system's time.
#[derive(Debug, Clone, Copy)]
pub struct ThreadClock(&'static Mutex<Offset>);

impl ThreadClock {
    /// A clock that is `offset` ahead. It is never freed, as a thread may read the time while it ends.
    pub fn new(offset: Offset) -> Result<Self, Error> {
        static WORKS: LazyLock<bool> = LazyLock::new(|| {
            let (get_time, system_call) = *ORIGINALS;
            replace(get_time as usize, clock_gettime as *const () as usize);
            replace(system_call as usize, syscall as *const () as usize);
            let (before, trial) = (SystemTime::now(), ThreadClock::leak(Offset::both(Offset::MAX)));
            let own = CLOCK.replace(Some(trial));
            let has_moved = before.elapsed().is_ok_and(|elapsed| elapsed > Offset::MAX / 2);
            CLOCK.set(own);
            has_moved
        });
        if *WORKS { Ok(Self::leak(Offset::default() + offset)) } else { Err(Error::Linking) }
    }

    fn leak(offset: Offset) -> Self {
        Self(Box::leak(Box::new(Mutex::new(offset))))
    }

    /// Puts the calling thread on this clock.
    pub fn enter(self) {
        CLOCK.set(Some(self));
    }

    /// Moves it.
    pub fn skip(self, by: Offset) {
        let mut offset = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *offset = *offset + by;
    }
}

/// How far the calling thread is ahead by this clock.
fn offset_of(clock: libc::clockid_t) -> Option<Duration> {
    CLOCK.get()?.0.lock().unwrap_or_else(PoisonError::into_inner).of(clock)
}

fn shifted(time: libc::timespec, shift: impl FnOnce(Duration) -> Duration) -> libc::timespec {
    let Some(valid) = Unit::Timespec.decode([time.tv_sec, time.tv_nsec]) else { return time };
    let [tv_sec, tv_nsec] = Unit::Timespec.encode(shift(valid));
    libc::timespec { tv_sec, tv_nsec }
}

unsafe extern "C" fn clock_gettime(clock: libc::clockid_t, time: *mut libc::timespec) -> c_int {
    // SAFETY: the caller keeps the contract of `clock_gettime`, so `time` is valid, and filled in on success.
    unsafe {
        let result = ORIGINALS.0(clock, time);
        if let Some(offset) = offset_of(clock).filter(|_| result == 0) {
            *time = shifted(*time, |time| time + offset);
        }
        result
    }
}

/// The standard library's locks wait until a time that they have worked out from the thread's clock.
///
/// On Linux, a variadic function's integers are passed just as these are.
unsafe extern "C" fn syscall(number: c_long, a: u64, b: u64, c: u64, d: u64, e: u64, f: u64) -> c_long {
    let (mut arguments, deadline) = ([a, b, c, d, e, f], &mut libc::timespec { tv_sec: 0, tv_nsec: 0 });
    if CLOCK.get().is_some()
        && let Some(Timeout { argument, until: Some(clock), .. }) = (Call { number, arguments }).timeout()
        && arguments[argument] != 0
        && let Some(offset) = offset_of(clock)
    {
        // SAFETY: the caller gives this pointer to the kernel as a `timespec`.
        let given = unsafe { *(arguments[argument] as *const libc::timespec) };
        *deadline = shifted(given, |time| time.saturating_sub(offset));
        arguments[argument] = std::ptr::from_ref(deadline) as u64;
    }
    let [a, b, c, d, e, f] = arguments;
    // SAFETY: it is the caller's own call, at most with a pointer to `deadline`, which outlives it.
    unsafe { ORIGINALS.1(number, a, b, c, d, e, f) }
}

/// Replaces an address wherever the dynamic linker has written it into the program's read-only data.
fn replace(old: usize, new: usize) {
    let Some((start, length)) = linked_data() else { return };
    // SAFETY: it touches no memory.
    let page_size = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    for address in (start.next_multiple_of(8)..(start + length) & !7).step_by(8) {
        let page = (address & !(page_size - 1)) as *mut c_void;
        // SAFETY: the address is aligned, and mapped for as long as the program runs. Nothing else writes there. A
        // thread that calls through the entry meanwhile gets one function or the other, and they have the same type.
        unsafe {
            if (address as *const usize).read_volatile() == old
                && libc::mprotect(page, page_size, libc::PROT_READ | libc::PROT_WRITE) == 0
            {
                AtomicUsize::from_ptr(address as *mut usize).store(new, Ordering::SeqCst);
                // A last page that the segment does not fill is shared with the program's variables.
                if page as usize + page_size <= start + length {
                    libc::mprotect(page, page_size, libc::PROT_READ);
                }
            }
        }
    }
}

/// The address and length of the program's RELRO segment.
fn linked_data() -> Option<(usize, usize)> {
    unsafe extern "C" fn first(info: *mut libc::dl_phdr_info, _: usize, found: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid description with that many headers, and `found` is the caller's variable.
        unsafe {
            let headers = std::slice::from_raw_parts((*info).dlpi_phdr, (*info).dlpi_phnum.into());
            let segment = headers.iter().find(|header| header.p_type == libc::PT_GNU_RELRO);
            *found.cast() = segment.map(|one| (((*info).dlpi_addr + one.p_vaddr) as usize, one.p_memsz as usize));
        }
        // The program itself comes first.
        1
    }
    let mut found: Option<(usize, usize)> = None;
    // SAFETY: `first` writes a value of this type through the pointer, and does not keep it.
    unsafe { libc::dl_iterate_phdr(Some(first), (&raw mut found).cast()) };
    found
}
