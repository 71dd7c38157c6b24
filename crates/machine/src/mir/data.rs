//! Constant data with relocations: the contents of a variable, or what goes with a function's entry.

use super::symbol::Symbol;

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
    pub fn number(offset: i64) -> Self {
        Self { plus: None, minus: None, offset }
    }

    pub fn of(symbol: Symbol) -> Self {
        Self { plus: Some(symbol), minus: None, offset: 0 }
    }

    pub fn is_number(self) -> bool {
        self.plus.is_none() && self.minus.is_none()
    }

    pub fn negated(self) -> Self {
        Self { plus: self.minus, minus: self.plus, offset: self.offset.wrapping_neg() }
    }

    /// `None` if the sum would add two symbols, or subtract two.
    pub fn checked_add(self, other: Self) -> Option<Self> {
        if self.plus.is_some() && other.plus.is_some() || self.minus.is_some() && other.minus.is_some() {
            return None;
        }
        let plus = self.plus.or(other.plus);
        let minus = self.minus.or(other.minus);
        let offset = self.offset.wrapping_add(other.offset);
        Some(if plus == minus { Self::number(offset) } else { Self { plus, minus, offset } })
    }
}

/// The constants at a function's entry. Each has all its bytes.
#[derive(Clone, Debug, Default)]
pub struct EntryData {
    /// It ends where the function starts.
    pub prefix: Data,
    /// The function starts with it.
    pub prologue: Data,
    /// From the function's start to the instructions that a tracer may patch.
    pub patch_offset: Option<i64>,
    /// The prefix is a type's hash in an instruction, and has a symbol for a kernel's tools to find it by.
    pub names_prefix: bool,
}
