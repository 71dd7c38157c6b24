//! The memory of a pool, which is loaded as a shared library. Thus every unwinder finds its frame table by itself.
//!
//! The other way, to register each image's frames, costs time in proportion to their number in libgcc before version
//! 13.
//!
//! The library has two segments. The writable one has the headers, the frame table and the data. The other has the
//! code.

use std::ffi::{CString, c_void};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::FileExt;
use std::{ptr, slice};

use object::elf::{self, FileHeader64, ProgramHeader64, Sym64};
use object::write::elf::{FileHeader, ProgramHeader, Writer};
use object::{Endianness, NativeEndian};

use super::frame_table::{self, EMPTY_FRAMES, FrameTable, TABLE_BYTES};
use crate::host;

/// The size of the code, and that of the data.
pub const AREA_BYTES: usize = 64 << 20;
/// No page is larger.
const SEGMENT_ALIGN: usize = 64 << 10;

const SEGMENT_COUNT: usize = 5;
const DYNAMIC_ENTRIES: usize = 5;
const DYNAMIC_ENTRY_BYTES: usize = 16;
const SYMBOL_BYTES: usize = size_of::<Sym64<NativeEndian>>();

// The offsets of its parts in memory. In the file, the code comes earlier.
const DYNAMIC: usize =
    size_of::<FileHeader64<NativeEndian>>() + SEGMENT_COUNT * size_of::<ProgramHeader64<NativeEndian>>();
/// Zeros, which serve as a table of no symbols and as one of no strings.
const SYMBOLS: usize = DYNAMIC + DYNAMIC_ENTRIES * DYNAMIC_ENTRY_BYTES;
const FRAME_TABLE: usize = SYMBOLS + SYMBOL_BYTES + EMPTY_FRAMES.len();
const DATA: usize = (FRAME_TABLE + TABLE_BYTES).next_multiple_of(SEGMENT_ALIGN);
const CODE: usize = DATA + AREA_BYTES;
const CODE_IN_FILE: usize = SEGMENT_ALIGN;

pub struct PoolLibrary {
    /// It stays open, so that no other library gets the same name.
    file: File,
    handle: usize,
    base: usize,
}

fn headers() -> Vec<u8> {
    let frame_table = frame_table::header();
    let segment = |p_type, p_flags, [offset, address, file_size, size, align]: [usize; 5]| ProgramHeader {
        p_type,
        p_flags,
        p_offset: offset as u64,
        p_vaddr: address as u64,
        p_paddr: address as u64,
        p_filesz: file_size as u64,
        p_memsz: size as u64,
        p_align: align as u64,
    };
    let writable = elf::PF_R | elf::PF_W;
    let dynamic_size = SYMBOLS - DYNAMIC;
    let segments: [_; SEGMENT_COUNT] = [
        segment(elf::PT_LOAD, writable, [0, 0, FRAME_TABLE + frame_table.len(), CODE, SEGMENT_ALIGN]),
        segment(elf::PT_LOAD, elf::PF_R | elf::PF_X, [CODE_IN_FILE, CODE, AREA_BYTES, AREA_BYTES, SEGMENT_ALIGN]),
        segment(elf::PT_DYNAMIC, writable, [DYNAMIC, DYNAMIC, dynamic_size, dynamic_size, 8]),
        segment(elf::PT_GNU_EH_FRAME, elf::PF_R, [FRAME_TABLE, FRAME_TABLE, frame_table.len(), TABLE_BYTES, 4]),
        segment(elf::PT_GNU_STACK, writable, [0; 5]),
    ];
    let dynamic: [_; DYNAMIC_ENTRIES] = [
        (elf::DT_SYMTAB, SYMBOLS),
        (elf::DT_SYMENT, SYMBOL_BYTES),
        (elf::DT_STRTAB, SYMBOLS),
        (elf::DT_STRSZ, 1),
        (elf::DT_NULL, 0),
    ];

    let mut bytes = Vec::new();
    let mut writer = Writer::new(Endianness::default(), true, &mut bytes);
    writer.reserve_file_header();
    writer.reserve_program_headers(SEGMENT_COUNT as u32);
    writer.reserve_dynamic(DYNAMIC_ENTRIES);
    let header =
        FileHeader { os_abi: 0, abi_version: 0, e_type: elf::ET_DYN, e_machine: host::MACHINE, e_entry: 0, e_flags: 0 };
    writer.write_file_header(&header).expect("a vector has room");
    segments.iter().for_each(|segment| writer.write_program_header(segment));
    dynamic.into_iter().for_each(|(tag, value)| writer.write_dynamic(tag, value as u64));
    [&bytes[..], &[0; SYMBOL_BYTES], &EMPTY_FRAMES, &frame_table].concat()
}

/// A larger file would end the process with a signal.
fn may_have_file_of(size: usize) -> bool {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: it writes only the limit.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    limit.rlim_cur >= size as u64
}

impl PoolLibrary {
    pub fn open() -> io::Result<Self> {
        if !may_have_file_of(CODE_IN_FILE + AREA_BYTES) {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        // SAFETY: the name ends in a zero.
        let descriptor = unsafe { libc::memfd_create(c"dagr".as_ptr(), libc::MFD_CLOEXEC) };
        if descriptor < 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: nothing else owns it.
        let mut file = unsafe { File::from_raw_fd(descriptor) };
        file.write_all(&headers())?;
        file.set_len((CODE_IN_FILE + AREA_BYTES) as u64)?;
        // A debugger opens this name too, and must not take `self` for itself.
        let path = CString::new(format!("/proc/{}/fd/{descriptor}", fs::read_link("/proc/self")?.display()))?;
        // SAFETY: the library has no code yet.
        let handle = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW) };
        if handle.is_null() {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        let mut link_map = ptr::null::<usize>();
        // SAFETY: the handle is open, and a link map starts with the library's base.
        let base = unsafe {
            libc::dlinfo(handle, libc::RTLD_DI_LINKMAP, ptr::from_mut(&mut link_map).cast());
            *link_map
        };
        Ok(Self { file, handle: handle.expose_provenance(), base })
    }

    pub fn code_address(&self, offset: usize) -> usize {
        self.base + CODE + offset
    }

    pub fn data_address(&self, offset: usize) -> usize {
        self.base + DATA + offset
    }

    pub fn frame_table(&self) -> FrameTable {
        FrameTable { address: self.base + FRAME_TABLE, to_code: CODE - FRAME_TABLE }
    }

    /// Returns false if the process does not see the code, as where a debugger has changed the page.
    pub fn write_code(&self, offset: usize, code: &[u8]) -> bool {
        let address = ptr::with_exposed_provenance::<u8>(self.code_address(offset));
        // SAFETY: the code is mapped, and only its block's owner writes to it.
        let is_seen = || unsafe { slice::from_raw_parts(address, code.len()) } == code;
        self.file.write_all_at(code, (CODE_IN_FILE + offset) as u64).is_ok() && is_seen()
    }

    /// Replaces the pages of the first so many bytes of code with the same pages, which running threads do not notice.
    pub fn map_again(&self, size: usize) -> bool {
        let address = ptr::with_exposed_provenance_mut::<c_void>(self.code_address(0));
        let (access, flags) = (libc::PROT_READ | libc::PROT_EXEC, libc::MAP_PRIVATE | libc::MAP_FIXED);
        // SAFETY: the pages are the library's, and keep their contents.
        unsafe {
            libc::mmap(address, size, access, flags, self.file.as_raw_fd(), CODE_IN_FILE as libc::off_t) == address
        }
    }
}

impl Drop for PoolLibrary {
    fn drop(&mut self) {
        // SAFETY: it is open, and no block of it is left.
        unsafe { libc::dlclose(ptr::with_exposed_provenance_mut(self.handle)) };
    }
}
