//! Machine code, from selected instructions on virtual registers to bytes.
//!
//! The crate sees a target's instructions and registers as numbers, explained by the tables of an [`Isa`].

mod allocate;
mod assemble;
mod code;
mod dump;
mod frame;
mod function;
mod handlers;
mod indexed;
mod isa;
mod layout;
mod library;
mod operand;
mod register;
mod repeats;
mod statement;
mod symbol;
mod tails;
mod track;
mod watch;
mod wrap;

pub use allocate::*;
pub use assemble::*;
pub use code::*;
pub use dagr_ir::Span;
pub use dump::*;
pub use frame::*;
pub use function::*;
pub use handlers::*;
pub use indexed::*;
pub use isa::*;
pub use layout::*;
pub use library::*;
pub use operand::*;
pub use register::*;
pub use statement::*;
pub use symbol::*;
pub use watch::*;
pub use wrap::*;
