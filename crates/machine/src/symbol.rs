//! The addresses that code can name.

use crate::Library;

/// A place whose address only the assembler or the linker knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Symbol {
    /// A global of the module, by its number.
    Global(u32),
    /// A function of the run-time library.
    Library(Library),
    /// A function that the module names only in an attribute, by the number of that string.
    External(u32),
    /// An entry in the function's [`ConstantPool`].
    Constant(u32),
    /// One of the function's [`jump_tables`](crate::Function::jump_tables).
    JumpTable(u32),
    /// A block whose address is taken: its label, which is unique in the module.
    Label(u32),
    /// A word of data that holds the address of an ifunc, by the number of that global.
    Pointer(u32),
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
    /// The same, for all the thread-locals of its executable or shared library.
    GotThreadBlock,
    /// A thread-local's distance from the start of those.
    BlockOffset,
    /// The address of the table entries with a function that finds a thread-local, and its argument.
    GotThreadDescriptor,
}

impl Via {
    /// By discriminant.
    pub const ALL: [Self; 9] = {
        use Via::*;
        [
            Direct,
            Got,
            Plt,
            ThreadOffset,
            GotThreadOffset,
            GotThreadIndex,
            GotThreadBlock,
            BlockOffset,
            GotThreadDescriptor,
        ]
    };
}

/// Gives the name of a global, from its number.
pub type NameOf<'a> = &'a dyn Fn(u32) -> String;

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

    /// For people to read.
    pub fn describe(self, name_of: NameOf) -> String {
        let symbol = match self.symbol {
            Symbol::Global(number) => format!("@{}", name_of(number)),
            Symbol::Library(function) => format!("@{}", function.name()),
            Symbol::External(number) => format!("external{number}"),
            Symbol::Constant(number) => format!("constant{number}"),
            Symbol::JumpTable(number) => format!("table{number}"),
            Symbol::Pointer(number) => format!("pointer(@{})", name_of(number)),
            Symbol::Label(number) => format!("label{number}"),
        };
        let offset = if self.offset == 0 { String::new() } else { format!("{:+}", self.offset) };
        if self.via == Via::Direct { symbol + &offset } else { format!("{:?}({symbol}){offset}", self.via) }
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
