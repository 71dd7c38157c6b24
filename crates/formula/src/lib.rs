//! Formulas over bit vectors, which give the descriptions their semantics, their guards and their computed constants.
//!
//! The build script, the compiler and the tests all use this one evaluator, and the prover translates the same terms.

mod evaluate;
mod term;

pub use self::evaluate::{Inputs, evaluate, mask, signed};
pub use self::term::{Facet, Prim, Term, TermId};
