//! The terms in which the linker and a host speak to each other.

use std::ffi::c_char;

/// A list of C strings that ends in a null, like `argv`.
pub type Strings = *const *const c_char;

/// What a relocation refers to.
#[derive(Clone, Copy)]
pub enum Reference {
    /// The symbol, wherever it is.
    Far,
    /// The symbol, which must be in reach.
    Near,
    /// The function, or else its PLT stub.
    Call,
    GotEntry,
    /// Two words: a function that finds a thread-local, and the GOT entry that describes it.
    TlsDescriptor,
}

/// Starts a field with the signed distance from `place` to `target`, if that fits in so many bytes.
pub fn write_distance<const BYTES: usize>(field: &mut [u8], place: usize, target: usize) -> bool {
    let distance = target.wrapping_sub(place) as i64;
    let fits = matches!(distance >> (8 * BYTES - 1), 0 | -1);
    if fits {
        field[..BYTES].copy_from_slice(&distance.to_le_bytes()[..BYTES]);
    }
    fits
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
