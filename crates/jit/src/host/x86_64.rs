//! An x86-64 host.

use std::arch::naked_asm;
use std::ffi::{c_int, c_void};

use object::elf;

use super::interface::{HandleWrapper, RelocationKind, Strings};
use crate::error::Result;

pub const STUB_SIZE: usize = 24;

/// The numbers of the first four argument registers: `rdi`, `rsi`, `rdx` and `rcx`.
const ARGUMENT_REGISTERS: [u8; 4] = [7, 6, 2, 1];

const REX_W: u8 = 0x48;
const XOR: u8 = 0x31;
const LEA: u8 = 0x8d;
/// `jmp *DISTANCE(%rip)`, up to its distance.
const JUMP_THROUGH_MEMORY: [u8; 2] = [0xff, 0x25];
const DISTANCE_SIZE: usize = 4;

/// Whether the JIT can run on this processor.
pub fn check_host() -> Result<()> {
    Ok(())
}

pub fn relocation_kind(r_type: u32) -> Option<RelocationKind> {
    match r_type {
        elf::R_X86_64_64 => Some(RelocationKind::Absolute64),
        elf::R_X86_64_PC64 => Some(RelocationKind::Relative64),
        elf::R_X86_64_PC32 => Some(RelocationKind::Relative32),
        elf::R_X86_64_PLT32 => Some(RelocationKind::Plt32),
        elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX | elf::R_X86_64_TLSGD => {
            Some(RelocationKind::Got32)
        }
        _ => None,
    }
}

/// Starts `code` with a jump to the address in the word that follows all of it.
pub fn write_jump_to_next_word(code: &mut [u8]) {
    let (opcode, rest) = code.split_at_mut(JUMP_THROUGH_MEMORY.len());
    let (distance, padding) = rest.split_at_mut(DISTANCE_SIZE);
    opcode.copy_from_slice(&JUMP_THROUGH_MEMORY);
    distance.copy_from_slice(&(padding.len() as u32).to_le_bytes());
}

/// The code that sets up a wrapper's extra arguments, for a stub at this offset. The handle is the image's start.
pub fn pass_handle(wrapper: HandleWrapper, stub: usize) -> Vec<u8> {
    const MOD_REGISTER: u8 = 0b11 << 6;
    const RM_RIP_RELATIVE: u8 = 0b101;
    const REG_SHIFT: u8 = 3;

    let mut code = Vec::new();
    for &register in &ARGUMENT_REGISTERS[wrapper.argument_count..wrapper.handle_position] {
        code.extend([XOR, MOD_REGISTER | register << REG_SHIFT | register]);
    }
    code.extend([REX_W, LEA, ARGUMENT_REGISTERS[wrapper.handle_position] << REG_SHIFT | RM_RIP_RELATIVE]);
    let end = stub + code.len() + DISTANCE_SIZE;
    code.extend((-(end as i32)).to_le_bytes());
    code
}

// These are from the Itanium C++ ABI's interface to the unwinder.
const UA_FORCE_UNWIND: c_int = 8;
const URC_END_OF_STACK: c_int = 5;
const URC_CONTINUE_UNWIND: c_int = 8;

/// The class of an exception that is a panic. Rust has written it in both byte orders.
const PANIC_CLASSES: [u64; 2] = [u64::from_le_bytes(*b"MOZ\0RUST"), u64::from_be_bytes(*b"MOZ\0RUST")];

unsafe extern "C" {
    fn _Unwind_Resume(exception: *mut c_void) -> !;
}

/// Calls the function with the other three arguments, in a frame that has our own personality routine.
#[unsafe(naked)]
pub unsafe extern "C-unwind" fn call_behind_barrier(
    argc: c_int,
    argv: Strings,
    envp: Strings,
    function: *const c_void,
) -> c_int {
    naked_asm!(
        ".cfi_startproc",
        // The encoding is a 32-bit distance to a word that holds the address.
        ".cfi_personality 0x9b, .Ldagr_barrier_personality",
        "push rax",
        ".cfi_def_cfa_offset 16",
        "call rcx",
        "pop rcx",
        ".cfi_def_cfa_offset 8",
        "ret",
        ".cfi_endproc",
        ".pushsection .data.rel.ro, \"aw\"",
        ".balign 8",
        ".Ldagr_barrier_personality: .8byte {personality}",
        ".popsection",
        personality = sym personality,
    )
}

unsafe extern "C" fn personality(_version: c_int, actions: c_int, class: u64, exception: *mut c_void) -> c_int {
    if actions & UA_FORCE_UNWIND != 0 {
        // SAFETY: the unwinder has passed the exception, and has run the cleanups of all the program's frames.
        unsafe { resume_as_outermost(exception) }
    }
    if PANIC_CLASSES.contains(&class) { URC_CONTINUE_UNWIND } else { URC_END_OF_STACK }
}

/// Goes on with a forced unwinding, from a frame that claims to have no caller.
#[unsafe(naked)]
unsafe extern "C" fn resume_as_outermost(exception: *mut c_void) -> ! {
    naked_asm!(
        ".cfi_startproc",
        ".cfi_undefined rip",
        "push rax",
        ".cfi_def_cfa_offset 16",
        "call {resume}",
        "ud2",
        ".cfi_endproc",
        resume = sym _Unwind_Resume,
    )
}
