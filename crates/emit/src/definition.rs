//! Definitions: what the pipeline has made of each global, ready to be written.

use dagr_machine::{Address, Code, Data};

/// An object is held in memory whole.
pub(crate) const MAX_OBJECT_BYTES: u64 = 1 << 30;

/// `F` is a function's machine code, or its assembly. It is small, since most globals are only declared.
#[derive(Default)]
pub enum Definition<F = Box<Code>> {
    /// It is defined elsewhere, or is only a note to the compiler.
    #[default]
    None,
    Function(F),
    /// A function with inline assembly, which only the assembler can turn into bytes.
    Assembly(String),
    Variable(Data),
    /// For an ifunc, the address is that of its resolver.
    Alias(Address),
    /// `llvm.global_ctors` or `llvm.global_dtors`, in order of priority.
    Structors(Vec<Structor>),
}

/// A static constructor or destructor.
#[derive(Clone, Copy, Debug)]
pub struct Structor {
    pub priority: u32,
    pub function: Address,
    /// That of the variable which it is for.
    pub comdat: Option<u32>,
}

impl Structor {
    /// A constructor with this priority runs after all the numbered ones.
    pub(crate) const DEFAULT_PRIORITY: u32 = 65535;
}
