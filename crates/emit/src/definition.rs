//! Definitions: what the pipeline has made of each global, ready to be written.

use dagr_machine::{Code, Symbol};

/// An object is held in memory whole.
pub(crate) const MAX_OBJECT_BYTES: u64 = 1 << 30;

/// `F` is a function's machine code, or its assembly.
#[derive(Default)]
pub enum Definition<F = Code> {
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

/// The contents of a variable.
#[derive(Clone, Debug, Default)]
pub struct Data {
    pub size: u64,
    /// Zeros follow, up to the size.
    pub bytes: Vec<u8>,
    /// In ascending order.
    pub relocations: Vec<DataRelocation>,
}

#[derive(Clone, Copy, Debug)]
pub struct DataRelocation {
    pub offset: u64,
    /// 1, 2, 4 or 8.
    pub size: u8,
    pub address: Address,
    /// Where it is in the input.
    pub at: u32,
}

/// A relocatable expression: `plus - minus + offset`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Address {
    pub plus: Option<Symbol>,
    pub minus: Option<Symbol>,
    pub offset: i64,
}

impl Address {
    pub(crate) fn number(offset: i64) -> Self {
        Self { plus: None, minus: None, offset }
    }

    pub(crate) fn of(symbol: Symbol) -> Self {
        Self { plus: Some(symbol), minus: None, offset: 0 }
    }

    pub(crate) fn is_number(self) -> bool {
        self.plus.is_none() && self.minus.is_none()
    }

    pub(crate) fn negated(self) -> Self {
        Self { plus: self.minus, minus: self.plus, offset: self.offset.wrapping_neg() }
    }

    /// `None` if the sum would add two symbols, or subtract two.
    pub(crate) fn checked_add(self, other: Self) -> Option<Self> {
        if self.plus.is_some() && other.plus.is_some() || self.minus.is_some() && other.minus.is_some() {
            return None;
        }
        let plus = self.plus.or(other.plus);
        let minus = self.minus.or(other.minus);
        let offset = self.offset.wrapping_add(other.offset);
        Some(if plus == minus { Self::number(offset) } else { Self { plus, minus, offset } })
    }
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
