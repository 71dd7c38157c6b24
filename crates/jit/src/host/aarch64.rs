//! An AArch64 host.

use std::arch::naked_asm;
use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::{mem, ptr};

use object::elf;

use super::interface::{HandleWrapper, Reference, Strings, write_distance};
use super::personality::{_Unwind_Resume, personality};
use crate::error::Result;
use crate::{slot, thread_locals};

pub const MACHINE: u16 = elf::EM_AARCH64;
pub const STUB_SIZE: usize = 40;
pub const SLOT_SIZE: usize = 16;

/// A distance of 32 bits to a function or its stub, and to a GOT entry.
const R_AARCH64_PLT32: u32 = 314;
const R_AARCH64_GOTPCREL32: u32 = 315;

// Instructions, with zeros for their registers and immediates.
const ADRP: u32 = 0x9000_0000;
const ADD: u32 = 0x9100_0000;
const LDR: u32 = 0xf940_0000;
const BR: u32 = 0xd61f_0000;
const MOVZ: u32 = 0xd280_0000;
const RN_SHIFT: u32 = 5;
/// Any call may lose these two on its way.
const X16: u32 = 16;
const X17: u32 = 17;

/// Whether the JIT can run on this processor.
pub fn check_host() -> Result<()> {
    Ok(())
}

/// How a relocation's value goes into its field.
enum Field {
    Address,
    Distance64,
    Distance32,
    /// A distance in instructions, with the lowest bit and the width of its field.
    Instructions(u32, u32),
    /// The split immediate of `adr`, in bytes, or of `adrp`, in pages.
    Bytes,
    Pages,
    /// The offset in a page, in units of this power of two.
    PageOffset(u32),
    Nothing,
}

fn describe(r_type: u32) -> Option<(Reference, Field)> {
    use Reference::*;
    Some(match r_type {
        elf::R_AARCH64_ABS64 => (Far, Field::Address),
        elf::R_AARCH64_PREL64 => (Far, Field::Distance64),
        elf::R_AARCH64_PREL32 => (Near, Field::Distance32),
        R_AARCH64_PLT32 => (Call, Field::Distance32),
        R_AARCH64_GOTPCREL32 => (GotEntry, Field::Distance32),
        elf::R_AARCH64_CALL26 | elf::R_AARCH64_JUMP26 => (Call, Field::Instructions(0, 26)),
        elf::R_AARCH64_CONDBR19 => (Call, Field::Instructions(5, 19)),
        elf::R_AARCH64_TSTBR14 => (Call, Field::Instructions(5, 14)),
        elf::R_AARCH64_LD_PREL_LO19 => (Near, Field::Instructions(5, 19)),
        elf::R_AARCH64_ADR_PREL_LO21 => (Near, Field::Bytes),
        elf::R_AARCH64_ADR_PREL_PG_HI21 => (Near, Field::Pages),
        elf::R_AARCH64_ADD_ABS_LO12_NC | elf::R_AARCH64_LDST8_ABS_LO12_NC => (Near, Field::PageOffset(0)),
        elf::R_AARCH64_LDST16_ABS_LO12_NC => (Near, Field::PageOffset(1)),
        elf::R_AARCH64_LDST32_ABS_LO12_NC => (Near, Field::PageOffset(2)),
        elf::R_AARCH64_LDST64_ABS_LO12_NC => (Near, Field::PageOffset(3)),
        elf::R_AARCH64_LDST128_ABS_LO12_NC => (Near, Field::PageOffset(4)),
        elf::R_AARCH64_ADR_GOT_PAGE => (GotEntry, Field::Pages),
        elf::R_AARCH64_LD64_GOT_LO12_NC => (GotEntry, Field::PageOffset(3)),
        elf::R_AARCH64_TLSDESC_ADR_PAGE21 => (TlsDescriptor, Field::Pages),
        elf::R_AARCH64_TLSDESC_LD64_LO12 => (TlsDescriptor, Field::PageOffset(3)),
        elf::R_AARCH64_TLSDESC_ADD_LO12 => (TlsDescriptor, Field::PageOffset(0)),
        elf::R_AARCH64_TLSDESC_CALL => (TlsDescriptor, Field::Nothing),
        _ => return None,
    })
}

pub fn reference(r_type: u32) -> Option<Reference> {
    describe(r_type).map(|(reference, _)| reference)
}

/// Returns false, and changes nothing, if the target is out of the field's reach.
pub fn patch(r_type: u32, field: &mut [u8], place: usize, target: usize) -> bool {
    let distance = target.wrapping_sub(place) as i64;
    let immediate = match describe(r_type).expect("it has a reference").1 {
        Field::Address => return write_distance::<8>(field, 0, target),
        Field::Distance64 => return write_distance::<8>(field, place, target),
        Field::Distance32 => return write_distance::<4>(field, place, target),
        Field::Nothing => return true,
        Field::Instructions(shift, bits) => signed_field(distance / 4, bits).map(|field| field << shift),
        Field::Bytes => split_field(distance),
        Field::Pages => page_field(place, target),
        Field::PageOffset(unit) => Some(page_offset_field(target, unit)),
    };
    let Some(immediate) = immediate else { return false };
    let instruction = field.first_chunk_mut().expect("an instruction is whole");
    *instruction = (u32::from_le_bytes(*instruction) | immediate).to_le_bytes();
    true
}

fn signed_field(value: i64, bits: u32) -> Option<u32> {
    matches!(value >> (bits - 1), 0 | -1).then_some(value as u32 & ((1 << bits) - 1))
}

fn split_field(value: i64) -> Option<u32> {
    signed_field(value, 21).map(|field| (field & 3) << 29 | (field >> 2) << 5)
}

fn page_field(place: usize, target: usize) -> Option<u32> {
    split_field((target >> 12) as i64 - (place >> 12) as i64)
}

fn page_offset_field(target: usize, unit: u32) -> u32 {
    (target as u32 & 0xfff) >> unit << 10
}

/// Two instructions at `place` that put an address of the same image in a register.
fn load_address(register: u32, place: usize, target: usize) -> [u32; 2] {
    let page = page_field(place, target).expect("an image is smaller than that");
    [ADRP | page | register, ADD | page_offset_field(target, 0) | register << RN_SHIFT | register]
}

/// Starts `code`, which will be at `place`, with a jump to the address in a word. It leaves the word's address in x16.
pub fn write_jump(code: &mut [u8], place: usize, word: usize) {
    let instructions = [load_address(X16, place, word), [LDR | X16 << RN_SHIFT | X17, BR | X17 << RN_SHIFT]];
    for (bytes, instruction) in code.as_chunks_mut().0.iter_mut().zip(instructions.concat()) {
        *bytes = instruction.to_le_bytes();
    }
}

/// Returns where it is to jump while it is unbound.
pub fn write_slot(code: &mut [u8], place: usize, words: usize) -> usize {
    write_jump(code, place, words);
    binding_trampoline()
}

/// The code at `place` that sets up a wrapper's extra arguments.
pub fn pass_handle(wrapper: HandleWrapper, place: usize, handle: usize) -> Vec<u8> {
    let mut instructions = load_address(wrapper.handle_position as u32, place, handle).to_vec();
    instructions.extend((wrapper.argument_count..wrapper.handle_position).map(|register| MOVZ | register as u32));
    instructions.into_iter().flat_map(u32::to_le_bytes).collect()
}

pub fn flush_instruction_cache(code: Range<usize>) {
    unsafe extern "C" {
        fn __clear_cache(start: usize, end: usize);
    }
    // SAFETY: the range is mapped.
    unsafe { __clear_cache(code.start, code.end) }
}

/// As the ABI says, it gets the processor's capabilities, and a record that has more of them.
pub unsafe fn call_ifunc_resolver(resolver: usize) -> usize {
    const HAS_RECORD: u64 = 1 << 62;
    type Resolver = extern "C" fn(u64, &[u64; 3]) -> usize;
    // SAFETY: `getauxval` has no conditions, and the caller vouches for the resolver.
    unsafe {
        let record = [size_of::<[u64; 3]>() as u64, libc::getauxval(libc::AT_HWCAP), libc::getauxval(libc::AT_HWCAP2)];
        mem::transmute::<*const c_void, Resolver>(ptr::with_exposed_provenance(resolver))(
            record[1] | HAS_RECORD,
            &record,
        )
    }
}

/// A function that runs `$body` with every other register that a call may change put away, and ends with `$exit`.
macro_rules! keeping_registers {
    ($name:ident, [$($body:literal),*], $exit:literal, $callee:path) => {
        #[unsafe(naked)]
        unsafe extern "C-unwind" fn $name() {
            naked_asm!(
                ".cfi_startproc",
                // This is `bti c`, which older processors ignore.
                "hint #34",
                "stp x29, x30, [sp, #-16]!",
                "mov x29, sp",
                ".cfi_def_cfa x29, 16",
                ".cfi_offset x29, -16",
                ".cfi_offset x30, -8",
                ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18",
                "str x\\n, [sp, #-16]!",
                ".endr",
                ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31",
                "str q\\n, [sp, #-16]!",
                ".endr",
                $($body,)*
                ".irp n, 31,30,29,28,27,26,25,24,23,22,21,20,19,18,17,16,15,14,13,12,11,10,9,8,7,6,5,4,3,2,1,0",
                "ldr q\\n, [sp], #16",
                ".endr",
                ".irp n, 18,17,16,15,14,13,12,11,10,9,8,7,6,5,4,3,2,1,0",
                "ldr x\\n, [sp], #16",
                ".endr",
                "ldp x29, x30, [sp], #16",
                ".cfi_def_cfa sp, 0",
                ".cfi_restore x29",
                ".cfi_restore x30",
                $exit,
                ".cfi_endproc",
                callee = sym $callee,
            )
        }
    };
}

// x16 points to the words of a slot. The target goes where x17 is kept.
keeping_registers!(
    bind_and_jump,
    ["ldr x0, [x16, #8]", "bl {callee}", "isb", "sub x1, x29, #16 * 18", "str x0, [x1]"],
    "br x17",
    slot::find_target
);

// x0 points to a descriptor, and gets the variable's distance from the thread pointer.
keeping_registers!(
    find_thread_local,
    ["add x0, x0, #8", "bl {callee}", "mrs x1, tpidr_el0", "sub x0, x0, x1", "stur x0, [x29, #-16]"],
    "ret",
    thread_locals::tls_get_addr
);

pub fn binding_trampoline() -> usize {
    bind_and_jump as *const () as usize
}

pub fn tls_descriptor_function() -> usize {
    find_thread_local as *const () as usize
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
        "stp x29, x30, [sp, #-16]!",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset x29, -16",
        ".cfi_offset x30, -8",
        "mov x29, sp",
        "blr x3",
        "ldp x29, x30, [sp], #16",
        ".cfi_def_cfa_offset 0",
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
        ".cfi_undefined x30",
        "bl {resume}",
        "brk #1",
        ".cfi_endproc",
        resume = sym _Unwind_Resume,
    )
}
