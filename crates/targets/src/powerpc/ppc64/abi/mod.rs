//! The ABIs of 64-bit PowerPC.

pub(super) mod elf_v2;
