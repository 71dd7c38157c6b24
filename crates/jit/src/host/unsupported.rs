//! A host that the JIT does not know. [`check_host`] refuses it, so nothing is ever linked.

use std::ffi::{c_int, c_void};
use std::ops::Range;

use super::interface::{HandleWrapper, Reference, Strings};
use crate::error::{Error, Result};

pub const MACHINE: u16 = 0;
pub const STUB_SIZE: usize = 8;
pub const SLOT_SIZE: usize = 0;

/// Whether the JIT can run on this processor.
pub fn check_host() -> Result<()> {
    Err(Error::Unsupported("the JIT on a host other than x86-64 and AArch64".into()))
}

macro_rules! never_called {
    ($($(@$unsafe:tt)? fn $name:ident($($parameter:ty),*) -> $result:ty;)*) => {$(
        pub $($unsafe)? fn $name($(_: $parameter),*) -> $result {
            unreachable!("no image is loaded on this host")
        }
    )*};
}

never_called! {
    fn reference(u32) -> Option<Reference>;
    fn patch(u32, &mut [u8], usize, usize) -> bool;
    fn write_jump(&mut [u8], usize, usize) -> ();
    fn write_slot(&mut [u8], usize, usize) -> usize;
    fn pass_handle(HandleWrapper, usize, usize) -> Vec<u8>;
    fn tls_descriptor_function() -> usize;
    fn binding_trampoline() -> usize;
    fn flush_instruction_cache(Range<usize>) -> ();
    @unsafe fn call_ifunc_resolver(usize) -> usize;
    @unsafe fn call_behind_barrier(c_int, Strings, Strings, *const c_void) -> c_int;
}
