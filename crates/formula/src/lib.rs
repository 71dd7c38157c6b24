//! Formulas over bit vectors, which give the descriptions their semantics, their guards and their computed constants.
//!
//! The build scripts and the tests interpret them, and the prover translates the same terms. The compiler runs them as
//! Rust functions, which the build scripts write. Those and the interpreter share one definition of each operation.

mod evaluate;
mod operations;
mod term;

pub use self::evaluate::{Inputs, evaluate};
pub use self::operations::{binary, fused_multiply_add, mask, signed, unary};
pub use self::term::{Facet, Prim, Term, TermId};

/// A formula that has been compiled. It asks for a facet of a variable, and truncates the answer to its width.
pub type Formula = fn(&mut dyn FnMut(u32, Facet) -> u64) -> u64;
