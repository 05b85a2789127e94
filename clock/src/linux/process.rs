//! A traced process's memory, and the replacement of its vDSO's functions.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use elf::ElfBytes;
use elf::endian::NativeEndian;

use super::arch;
use crate::Offset;

const MOST_VDSO_BYTES: usize = 64 * 1024;
const PAGE: u64 = 4096;

/// Where things are in the vDSO, which is the same in all processes.
pub(super) struct Layout {
    /// The end of its last page, after all that is loaded.
    stub: u64,
    /// Each function, and its replacement.
    jumps: Vec<(u64, u64)>,
}

impl Layout {
    fn of(image: &[u8]) -> io::Result<Self> {
        let unfit = || io::Error::other("the vDSO is not as expected");
        let elf = ElfBytes::<NativeEndian>::minimal_parse(image).map_err(io::Error::other)?;
        let (symbols, names) = elf.dynamic_symbol_table().map_err(io::Error::other)?.ok_or_else(unfit)?;
        let loaded =
            elf.segments().into_iter().flatten().find(|one| one.p_type == elf::abi::PT_LOAD).ok_or_else(unfit)?;
        let end = elf.ehdr.e_shoff + u64::from(elf.ehdr.e_shnum) * u64::from(elf.ehdr.e_shentsize);
        let stub = end.next_multiple_of(PAGE).checked_sub(arch::STUB.len() as u64).filter(|at| *at >= loaded.p_memsz);
        let stub = stub.ok_or_else(unfit)?;
        let jump = |(name, at): (&str, u64)| {
            let symbol = symbols.iter().find(|symbol| names.get(symbol.st_name as usize).is_ok_and(|one| one == name));
            Ok((symbol.ok_or_else(unfit)?.st_value - loaded.p_vaddr, stub + at))
        };
        Ok(Self { stub, jumps: arch::FUNCTIONS.into_iter().map(jump).collect::<io::Result<_>>()? })
    }
}

pub(super) struct Process {
    memory: File,
    /// The address of its offsets.
    stub: u64,
}

impl Process {
    /// For a process that is stopped before its first instruction. The kernel gives it its own copy of a page that is
    /// written to.
    pub(super) fn prepare(pid: i32, layout: &mut Option<Layout>, offset: Offset) -> io::Result<Self> {
        let auxiliary =
            procfs::process::Process::new(pid).and_then(|process| process.auxv()).map_err(io::Error::other)?;
        let vdso = *auxiliary.get(&libc::AT_SYSINFO_EHDR).ok_or_else(|| io::Error::other("it has no 64-bit vDSO"))?;
        let memory = File::options().read(true).write(true).open(format!("/proc/{pid}/mem"))?;
        let layout = match layout {
            Some(layout) => layout,
            None => {
                let mut image = vec![0; MOST_VDSO_BYTES];
                let length = memory.read_at(&mut image, vdso)?;
                layout.insert(Layout::of(&image[..length])?)
            }
        };
        memory.write_all_at(&arch::STUB, vdso + layout.stub)?;
        for &(from, to) in &layout.jumps {
            memory.write_all_at(&arch::jump(from, to), vdso + from)?;
        }
        let process = Self { memory, stub: vdso + layout.stub };
        process.set_offset(offset).map(|()| process)
    }

    /// Its threads must be stopped, or one might read half of a number.
    pub(super) fn set_offset(&self, offset: Offset) -> io::Result<()> {
        self.write(self.stub, [offset.wall, offset.monotonic].map(|time| time.as_nanos() as i64))
    }

    pub(super) fn read(&self, address: u64) -> io::Result<[i64; 2]> {
        let mut bytes = [[0; 8]; 2];
        self.memory.read_exact_at(bytes.as_flattened_mut(), address).map(|()| bytes.map(i64::from_ne_bytes))
    }

    pub(super) fn write(&self, address: u64, fields: [i64; 2]) -> io::Result<()> {
        self.memory.write_all_at(fields.map(i64::to_ne_bytes).as_flattened(), address)
    }
}
