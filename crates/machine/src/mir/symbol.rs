//! Symbols, and the ways in which code refers to them: directly, through the GOT or the PLT, or as thread-locals.

use super::libcall::Libcall;

/// A place whose address only the assembler or the linker knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Symbol {
    /// A global of the module, by its number.
    Global(u32),
    /// A function of the run-time library.
    Libcall(Libcall),
    /// A symbol that only one target refers to, by its index in the list that the target gives the object
    /// writer.
    OfTarget(u16),
    /// A function that the module names only in an attribute, by the number of that string.
    External(u32),
    /// An entry in the function's [`ConstantPool`](crate::ConstantPool).
    Constant(u32),
    /// One of the function's [`jump_tables`](crate::Function::jump_tables).
    JumpTable(u32),
    /// A block whose address is taken: its label, which is unique in the module.
    Label(u32),
    /// A word of data that holds the address of an ifunc, by the number of that global.
    Pointer(u32),
    /// The start of the object's own table of addresses, on a target that has one.
    AddressTable,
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
    /// The displacement of an entry in the object's own table of addresses. The entry holds the symbol and the offset.
    AddressTable,
}

impl Via {
    /// By discriminant.
    pub const ALL: [Self; 10] = {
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
            AddressTable,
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
            Symbol::Libcall(function) => format!("@{}", function.name()),
            Symbol::OfTarget(number) => format!("target{number}"),
            Symbol::External(number) => format!("external{number}"),
            Symbol::Constant(number) => format!("constant{number}"),
            Symbol::JumpTable(number) => format!("table{number}"),
            Symbol::Pointer(number) => format!("pointer(@{})", name_of(number)),
            Symbol::AddressTable => "address_table".to_owned(),
            Symbol::Label(number) => format!("label{number}"),
        };
        let offset = if self.offset == 0 { String::new() } else { format!("{:+}", self.offset) };
        if self.via == Via::Direct { symbol + &offset } else { format!("{:?}({symbol}){offset}", self.via) }
    }
}
