//! The addresses that code can name.

/// A place whose address only the assembler or the linker knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Symbol {
    /// A global of the module, by its number.
    Global(u32),
    /// A function of the run-time library.
    Library(Library),
    /// An entry in the function's [`ConstantPool`].
    Constant(u32),
    /// One of the function's [`jump_tables`](crate::Function::jump_tables).
    JumpTable(u32),
    /// A block whose address is taken: its label, which is unique in the module.
    Label(u32),
}

/// How code reaches a symbol.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Via {
    /// The symbol's own address.
    #[default]
    Direct,
    /// The address of the symbol's entry in the global offset table.
    Got,
    /// An address that is good for calling the symbol, which another module may define.
    Plt,
    /// A thread-local's distance from the thread pointer.
    ThreadOffset,
    /// The address of the table entry that holds a thread-local's distance from the thread pointer.
    GotThreadOffset,
    /// The address of the table entries from which the run-time library finds a thread-local.
    GotThreadIndex,
}

impl Via {
    /// By discriminant.
    pub const ALL: [Self; 6] =
        [Self::Direct, Self::Got, Self::Plt, Self::ThreadOffset, Self::GotThreadOffset, Self::GotThreadIndex];
}

/// A symbol, a way to reach it, and a displacement that is added last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reference {
    pub symbol: Symbol,
    pub offset: i32,
    pub via: Via,
}

impl Reference {
    pub const fn new(symbol: Symbol, via: Via) -> Self {
        Self { symbol, offset: 0, via }
    }
}

/// A function of libc, libm, libatomic or libgcc that generated code may call, or a symbol of the linker's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Library(pub u16);

impl Library {
    #[rustfmt::skip]
    pub const NAMES: &[&str] = &[
        "memcpy", "memmove", "memset", "memcmp", "bcmp", "__tls_get_addr", ".TOC.",
        "__divti3", "__udivti3", "__modti3", "__umodti3",
        "__fixsfti", "__fixdfti", "__fixunssfti", "__fixunsdfti",
        "__floattisf", "__floattidf", "__floatuntisf", "__floatuntidf", "__powisf2", "__powidf2",
        "fmodf", "fmod", "fmaf", "fma", "fminf", "fmin", "fmaxf", "fmax", "ldexpf", "ldexp", "frexpf", "frexp",
        "floorf", "floor", "ceilf", "ceil", "truncf", "trunc", "roundf", "round", "roundevenf", "roundeven",
        "rintf", "rint", "nearbyintf", "nearbyint", "modff", "modf",
        "lrintf", "lrint", "llrintf", "llrint", "lroundf", "lround", "llroundf", "llround",
        "sinf", "sin", "cosf", "cos", "tanf", "tan", "asinf", "asin", "acosf", "acos", "atanf", "atan",
        "atan2f", "atan2", "sinhf", "sinh", "coshf", "cosh", "tanhf", "tanh", "powf", "pow",
        "expf", "exp", "exp2f", "exp2", "exp10f", "exp10", "logf", "log", "log2f", "log2", "log10f", "log10",
    ];

    /// Panics, at compile time where it can, unless `name` is listed.
    pub const fn named(name: &str) -> Self {
        let mut index = 0;
        while !Self::NAMES[index].eq_ignore_ascii_case(name) {
            index += 1;
        }
        Self(index as u16)
    }

    pub const fn name(self) -> &'static str {
        Self::NAMES[self.0 as usize]
    }
}

/// The constants that one function loads from memory. Each is aligned to its size, a power of two.
#[derive(Clone, Debug, Default)]
pub struct ConstantPool {
    /// In the target's byte order.
    bytes: Vec<u8>,
    ends: Vec<u32>,
}

impl ConstantPool {
    /// Sharing is an economy, and the object writer merges what this bounded search misses.
    const SEARCH: usize = 32;

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.ends.clear();
    }

    pub fn add(&mut self, bytes: &[u8]) -> Symbol {
        let count = self.ends.len() as u32;
        let known = (0..count).rev().take(Self::SEARCH).find(|&index| self.get(index) == bytes);
        Symbol::Constant(known.unwrap_or_else(|| {
            self.bytes.extend_from_slice(bytes);
            self.ends.push(self.bytes.len() as u32);
            count
        }))
    }

    pub fn get(&self, index: u32) -> &[u8] {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        &self.bytes[start as usize..self.ends[index as usize] as usize]
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        (0..self.ends.len() as u32).map(|index| self.get(index))
    }
}
