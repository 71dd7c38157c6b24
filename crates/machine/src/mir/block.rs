//! Machine basic blocks, and the edges of the control-flow graph between them.

use cranelift_entity::entity_impl;
use dagr_containers::Span;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(u32);
entity_impl!(Block, "block");

impl Block {
    pub const ENTRY: Self = Self(0);
}

/// Where a block stands in the function's control flow.
#[derive(Clone, Copy, Debug, Default)]
pub struct Place {
    /// How often the block runs for each run of the function. Never zero.
    pub frequency: f32,
    /// The header of the innermost loop around the block, which for a header is itself.
    pub loop_header: Option<Block>,
    pub loop_depth: u16,
    /// Set if the program takes the block's address. See [`Symbol::Label`](crate::Symbol::Label).
    pub label: Option<u32>,
}

/// A key that sorts higher frequencies first. Floats that are not negative are in the same order as their bits.
#[inline]
pub(crate) fn hottest_first(frequency: f32) -> u32 {
    !frequency.to_bits()
}

#[derive(Clone, Copy, Debug, Default)]
pub struct BlockData {
    /// In [`Function::insts`](crate::Function::insts). The last one is a terminator, or else a call or inline assembly
    /// that goes on to the first edge.
    pub insts: Span,
    /// In [`Function::edge_values`](crate::Function::edge_values).
    pub params: Span,
    /// In [`Function::edges`](crate::Function::edges). Before allocation, no two of them have one target.
    pub edges: Span,
    pub place: Place,
    /// After block placement: where to jump after the instructions, unless that is the next block.
    pub jump: Option<Block>,
    /// The origin of that jump.
    pub origin: u32,
    /// For a block that ends in a call whose second edge is taken by unwinding: see [`CallSite`](crate::CallSite).
    pub action: Option<u32>,
    pub framing: Framing,
}

/// Whether the function's frame is set up while a block runs. Shrink-wrapping decides it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Framing {
    #[default]
    Inside,
    /// The block starts with the prologue.
    Enters,
    Outside,
}

#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub target: Block,
    /// In [`Function::edge_values`](crate::Function::edge_values), one for each parameter of the target.
    pub args: Span,
    /// The share of the source's runs that take this edge.
    pub probability: f32,
}

impl Edge {
    /// The edge of a plain jump that passes no arguments.
    #[inline]
    pub(crate) fn always(target: Block) -> Self {
        Self { target, args: Span::default(), probability: 1.0 }
    }
}

/// The destinations of a multi-way jump.
#[derive(Clone, Copy, Debug)]
pub struct JumpTable {
    /// The block that ends in the jump.
    pub block: Block,
    /// In [`Function::table_entries`](crate::Function::table_entries). Each is an index among that block's edges, so it
    /// survives their splitting.
    pub entries: Span,
}
