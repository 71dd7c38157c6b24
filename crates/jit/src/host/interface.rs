//! The terms in which the linker and a host speak to each other.

use std::ffi::c_char;

/// A list of C strings that ends in a null, like `argv`.
pub type Strings = *const *const c_char;

/// What a relocation puts in a field of 32 or 64 bits.
#[derive(Clone, Copy)]
pub enum RelocationKind {
    /// The symbol's address.
    Absolute64,
    /// The distance from the field to the symbol.
    Relative64,
    Relative32,
    /// The distance to the function, or to its PLT stub.
    Plt32,
    /// The distance to the symbol's GOT entry.
    Got32,
}

/// A function that the C library leaves to each program's own copy, which calls another with the program's
/// `__dso_handle` as the last argument.
#[derive(Clone, Copy)]
pub struct HandleWrapper {
    pub callee: &'static [u8],
    /// How many arguments the wrapper passes on. Any between those and the handle are null.
    pub argument_count: usize,
    pub handle_position: usize,
}

impl HandleWrapper {
    pub fn named(name: &[u8]) -> Option<Self> {
        match name {
            b"atexit" => Some(Self { callee: b"__cxa_atexit", argument_count: 1, handle_position: 2 }),
            b"at_quick_exit" => Some(Self { callee: b"__cxa_at_quick_exit", argument_count: 1, handle_position: 1 }),
            b"pthread_atfork" => Some(Self { callee: b"__register_atfork", argument_count: 3, handle_position: 3 }),
            _ => None,
        }
    }
}
