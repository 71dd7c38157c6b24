//! A host that the JIT does not know. [`check_host`] refuses it, so nothing is ever linked.

use std::ffi::{c_int, c_void};

use super::interface::{HandleWrapper, RelocationKind, Strings};
use crate::error::{Error, Result};

pub const STUB_SIZE: usize = 0;

const REFUSED: &str = "no image is loaded on this host";

/// Whether the JIT can run on this processor.
pub fn check_host() -> Result<()> {
    Err(Error::Unsupported("the JIT on a host other than x86-64".into()))
}

pub fn relocation_kind(_: u32) -> Option<RelocationKind> {
    None
}

pub fn write_jump_to_next_word(_: &mut [u8]) {
    unreachable!("{REFUSED}")
}

pub fn pass_handle(_: HandleWrapper, _: usize) -> Vec<u8> {
    unreachable!("{REFUSED}")
}

pub unsafe fn call_behind_barrier(_: c_int, _: Strings, _: Strings, _: *const c_void) -> c_int {
    unreachable!("{REFUSED}")
}
