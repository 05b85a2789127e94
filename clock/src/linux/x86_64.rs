//! All that is particular to x86-64: its registers, its older system calls, and the code that goes into the vDSO.

use super::timeout::{Call, MONOTONIC_CLOCKS, Unit, WALL_CLOCKS};

pub(super) const SECCOMP: seccompiler::TargetArch = seccompiler::TargetArch::x86_64;

pub(super) const OLDER_WAITS: &[(i64, u8, Unit)] = &[
    (libc::SYS_epoll_wait, 3, Unit::Milliseconds),
    (libc::SYS_poll, 2, Unit::Milliseconds),
    (libc::SYS_select, 4, Unit::Timeval),
];

/// The kernel's own results for a call that it has interrupted.
const ERESTARTSYS: i64 = 512;
const ERESTARTNOHAND: i64 = 514;
const ERESTART_RESTARTBLOCK: i64 = 516;
/// A function may keep data this far below the stack pointer.
const RED_ZONE: u64 = 128;

pub(super) struct Registers(pub(super) libc::user_regs_struct);

impl Registers {
    pub(super) fn call(&self) -> Call {
        let all = &self.0;
        Call { number: all.orig_rax.cast_signed(), arguments: [all.rdi, all.rsi, all.rdx, all.r10, all.r8, all.r9] }
    }

    pub(super) fn set_arguments(&mut self, arguments: [u64; 6]) {
        let all = &mut self.0;
        [all.rdi, all.rsi, all.rdx, all.r10, all.r8, all.r9] = arguments;
    }

    /// Whether the thread was waiting in a call when it was stopped.
    pub(super) fn was_waiting(&self) -> bool {
        let is_restart = (-ERESTART_RESTARTBLOCK..=-ERESTARTSYS).contains(&self.0.rax.cast_signed());
        self.call().number >= 0 && (is_restart || self.would_fail())
    }

    /// Whether the program would get `EINTR` for having been stopped.
    pub(super) fn would_fail(&self) -> bool {
        self.0.rax.cast_signed() == -i64::from(libc::EINTR)
    }

    /// Has the interrupted call made again, unless a signal handler runs.
    pub(super) fn repeat(&mut self, number: i64) {
        (self.0.orig_rax, self.0.rax) = (number.cast_unsigned(), (-ERESTARTNOHAND).cast_unsigned());
    }

    /// The address of 16 bytes that the thread does not use while it is in a call.
    pub(super) fn scratch(&self) -> u64 {
        self.0.rsp.wrapping_sub(RED_ZONE + 16) & !15
    }
}

/// Each function of the vDSO, and where in [`STUB`] its replacement starts.
pub(super) const FUNCTIONS: [(&str, u64); 3] =
    [("__vdso_clock_gettime", 16), ("__vdso_gettimeofday", 128), ("__vdso_time", 208)];

pub(super) fn jump(from: u64, to: u64) -> Vec<u8> {
    [&[0xe9][..], &(to.wrapping_sub(from + 5) as u32).to_le_bytes()].concat()
}

// SAFETY: the assembly below defines the symbol, read-only and of this size.
unsafe extern "C" {
    /// Code that runs at any address. It starts with the wall and the monotonic offset, in nanoseconds.
    #[link_name = "towtank_clock_stub"]
    pub(super) safe static STUB: [u8; 256];
}

// Each function makes the real system call and adds the offset. They change only registers that a C function may.
std::arch::global_asm!(
    ".pushsection .rodata.towtank_clock_stub, \"a\"",
    ".globl towtank_clock_stub",
    ".hidden towtank_clock_stub",
    "towtank_clock_stub:",
    ".Lwall: .quad 0",
    ".Lmonotonic: .quad 0",
    // clock_gettime(rdi: clock, rsi: *timespec)
    ".Lclock_gettime:",
    "    mov eax, {clock_gettime}",
    "    syscall",
    "    test rax, rax",
    "    jnz .Lreturn",
    "    cmp edi, 31",
    "    ja .Lreturn",
    "    mov r8, [rip + .Lwall]",
    "    mov ecx, {wall_clocks}",
    "    bt ecx, edi",
    "    jc .Ladd",
    "    mov r8, [rip + .Lmonotonic]",
    "    mov ecx, {monotonic_clocks}",
    "    bt ecx, edi",
    "    jnc .Lreturn",
    ".Ladd:",
    "    mov rax, [rsi + 8]",
    "    add rax, r8",
    "    xor edx, edx",
    "    mov ecx, 1000000000",
    "    div rcx",
    "    add [rsi], rax",
    "    mov [rsi + 8], rdx",
    "    xor eax, eax",
    ".Lreturn:",
    "    ret",
    // gettimeofday(rdi: *timeval or null, rsi: *timezone)
    ".org towtank_clock_stub + 128",
    "    mov eax, {gettimeofday}",
    "    syscall",
    "    test rax, rax",
    "    jnz .Lreturn",
    "    test rdi, rdi",
    "    jz .Lreturn",
    "    imul rax, [rdi + 8], 1000",
    "    add rax, [rip + .Lwall]",
    "    xor edx, edx",
    "    mov ecx, 1000000000",
    "    div rcx",
    "    add [rdi], rax",
    "    mov eax, edx",
    "    xor edx, edx",
    "    mov ecx, 1000",
    "    div ecx",
    "    mov [rdi + 8], rax",
    "    xor eax, eax",
    "    ret",
    // time(rdi: *time_t or null)
    ".org towtank_clock_stub + 208",
    "    push rdi",
    "    sub rsp, 16",
    "    xor edi, edi",
    "    mov rsi, rsp",
    "    call .Lclock_gettime",
    "    pop rax",
    "    pop rcx",
    "    pop rdi",
    "    test rdi, rdi",
    "    jz .Lreturn",
    "    mov [rdi], rax",
    "    ret",
    ".org towtank_clock_stub + 256",
    ".popsection",
    clock_gettime = const libc::SYS_clock_gettime,
    gettimeofday = const libc::SYS_gettimeofday,
    wall_clocks = const WALL_CLOCKS,
    monotonic_clocks = const MONOTONIC_CLOCKS,
);
