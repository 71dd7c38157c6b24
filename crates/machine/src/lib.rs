//! Machine code, from selected instructions on virtual registers to bytes.
//!
//! The crate sees a target's instructions and registers as numbers, explained by the tables of an [`Isa`].

mod allocate;
mod assemble;
mod code;
mod dump;
mod frame;
mod function;
mod isa;
mod layout;
mod operand;
mod register;
mod symbol;

pub use allocate::*;
pub use assemble::*;
pub use code::*;
pub use dagr_ir::Span;
pub use dump::*;
pub use frame::*;
pub use function::*;
pub use isa::*;
pub use layout::*;
pub use operand::*;
pub use register::*;
pub use symbol::*;
