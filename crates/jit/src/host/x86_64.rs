//! An x86-64 host.

use std::arch::naked_asm;
use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::{mem, ptr};

use object::elf;

use super::interface::{HandleWrapper, Reference, Strings, write_distance};
use super::personality::{_Unwind_Resume, personality};
use crate::error::Result;
use crate::slot;

pub const MACHINE: u16 = elf::EM_X86_64;
pub const STUB_SIZE: usize = 24;
pub const SLOT_SIZE: usize = 3 * MEMORY_INSTRUCTION_SIZE;

/// The numbers of the first four argument registers: `rdi`, `rsi`, `rdx` and `rcx`.
const ARGUMENT_REGISTERS: [u8; 4] = [7, 6, 2, 1];

const REX_W: u8 = 0x48;
const XOR: u8 = 0x31;
const LEA: u8 = 0x8d;
/// `jmp *DISTANCE(%rip)` and `push DISTANCE(%rip)`, up to their distances.
const JUMP_THROUGH_MEMORY: [u8; 2] = [0xff, 0x25];
const PUSH_FROM_MEMORY: [u8; 2] = [0xff, 0x35];
const DISTANCE_SIZE: usize = 4;
const MEMORY_INSTRUCTION_SIZE: usize = 2 + DISTANCE_SIZE;

/// Whether the JIT can run on this processor.
pub fn check_host() -> Result<()> {
    Ok(())
}

pub fn reference(r_type: u32) -> Option<Reference> {
    match r_type {
        elf::R_X86_64_64 | elf::R_X86_64_PC64 => Some(Reference::Far),
        elf::R_X86_64_PC32 => Some(Reference::Near),
        elf::R_X86_64_PLT32 => Some(Reference::Call),
        elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX | elf::R_X86_64_TLSGD => {
            Some(Reference::GotEntry)
        }
        _ => None,
    }
}

/// Returns false, and changes nothing, if the target is out of the field's reach.
pub fn patch(r_type: u32, field: &mut [u8], place: usize, target: usize) -> bool {
    match r_type {
        elf::R_X86_64_64 => write_distance::<8>(field, 0, target),
        elf::R_X86_64_PC64 => write_distance::<8>(field, place, target),
        _ => write_distance::<4>(field, place, target),
    }
}

fn write_memory_instruction(code: &mut [u8], opcode: [u8; 2], place: usize, word: usize) {
    code[..opcode.len()].copy_from_slice(&opcode);
    write_distance::<DISTANCE_SIZE>(&mut code[opcode.len()..], place + MEMORY_INSTRUCTION_SIZE, word);
}

/// Starts `code`, which will be at `place`, with a jump to the address in a word.
pub fn write_jump(code: &mut [u8], place: usize, word: usize) {
    write_memory_instruction(code, JUMP_THROUGH_MEMORY, place, word);
}

/// Returns where it is to jump while it is unbound. Some convention has an argument in each register, so the slot is
/// pushed for the trampoline.
pub fn write_slot(code: &mut [u8], place: usize, words: usize) -> usize {
    for (index, opcode) in [JUMP_THROUGH_MEMORY, PUSH_FROM_MEMORY, JUMP_THROUGH_MEMORY].into_iter().enumerate() {
        let offset = index * MEMORY_INSTRUCTION_SIZE;
        write_memory_instruction(&mut code[offset..], opcode, place + offset, words + index * size_of::<usize>());
    }
    place + MEMORY_INSTRUCTION_SIZE
}

/// The code at `place` that sets up a wrapper's extra arguments.
pub fn pass_handle(wrapper: HandleWrapper, place: usize, handle: usize) -> Vec<u8> {
    const MOD_REGISTER: u8 = 0b11 << 6;
    const RM_RIP_RELATIVE: u8 = 0b101;
    const REG_SHIFT: u8 = 3;

    let mut code = Vec::new();
    for &register in &ARGUMENT_REGISTERS[wrapper.argument_count..wrapper.handle_position] {
        code.extend([XOR, MOD_REGISTER | register << REG_SHIFT | register]);
    }
    code.extend([REX_W, LEA, ARGUMENT_REGISTERS[wrapper.handle_position] << REG_SHIFT | RM_RIP_RELATIVE]);
    let end = place + code.len() + DISTANCE_SIZE;
    code.extend((handle.wrapping_sub(end) as i32).to_le_bytes());
    code
}

/// The code that the JIT asks for has no descriptors.
pub fn tls_descriptor_function() -> usize {
    0
}

/// The processor keeps its caches coherent.
pub fn flush_instruction_cache(_: Range<usize>) {}

pub unsafe fn call_ifunc_resolver(resolver: usize) -> usize {
    // SAFETY: the caller vouches for it.
    unsafe { mem::transmute::<*const c_void, extern "C" fn() -> usize>(ptr::with_exposed_provenance(resolver))() }
}

pub fn binding_trampoline() -> usize {
    if is_x86_feature_detected!("xsave") {
        bind_with_xsave as *const () as usize
    } else {
        bind_with_fxsave as *const () as usize
    }
}

/// The parts of `xsave`'s state that have registers for arguments: SSE, AVX and AVX-512. The last ends at this size.
const VECTOR_STATE: u32 = 0xe6;
const VECTOR_STATE_SIZE: usize = 2688;

/// A function that finds the target of the slot on the stack, and jumps there with every register as it was.
macro_rules! trampoline {
    ($name:ident, $save:literal, $restore:literal) => {
        #[unsafe(naked)]
        unsafe extern "C-unwind" fn $name() {
            naked_asm!(
                ".cfi_startproc",
                ".cfi_def_cfa_offset 16",
                "push rbp",
                "mov rbp, rsp",
                ".cfi_def_cfa rbp, 24",
                ".cfi_offset rbp, -24",
                ".irp r, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11",
                "push \\r",
                ".endr",
                "sub rsp, {size}",
                "and rsp, -64",
                // The header of the state must start as zeros.
                ".irp offset, 512, 520, 528, 536, 544, 552, 560, 568",
                "mov qword ptr [rsp + \\offset], 0",
                ".endr",
                "mov eax, {state}",
                "xor edx, edx",
                $save,
                "mov rdi, [rbp + 8]",
                "call {find_target}",
                "mov [rbp + 8], rax",
                "mov eax, {state}",
                "xor edx, edx",
                $restore,
                "lea rsp, [rbp - 9 * 8]",
                ".irp r, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax, rbp",
                "pop \\r",
                ".endr",
                ".cfi_def_cfa rsp, 16",
                ".cfi_restore rbp",
                "add rsp, 8",
                ".cfi_def_cfa_offset 8",
                "jmp qword ptr [rsp - 8]",
                ".cfi_endproc",
                size = const VECTOR_STATE_SIZE,
                state = const VECTOR_STATE,
                find_target = sym slot::find_target,
            )
        }
    };
}

trampoline!(bind_with_xsave, "xsave [rsp]", "xrstor [rsp]");
trampoline!(bind_with_fxsave, "fxsave [rsp]", "fxrstor [rsp]");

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

/// Goes on with a forced unwinding, from a frame that claims to have no caller.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn resume_as_outermost(exception: *mut c_void) -> ! {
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
