//! Verifies dagr's rules with an SMT solver, in the manner of Alive, and interprets DAGs. Both use the semantics that
//! the descriptions declare. `docs/proofs.md` says what is proved.
//!
//! `refinement` turns a rule into a proof obligation, and `transfer` does the same for what a node says about known and
//! demanded bits. `decide` hands an obligation to z3, as bit vectors or by way of `integers`, and `sample` tests one
//! that is too hard for it.

mod decide;
mod findings;
mod integers;
mod interpreter;
mod memory;
mod obligation;
mod refinement;
mod sample;
mod smt;
mod solver;
mod transfer;
mod workspace;

pub use self::findings::{Finding, Verdict, prove};
pub use self::interpreter::{Interpreter, Stop};
pub use self::memory::{ByteOrder, MemoryModel};
pub use self::sample::interesting;
pub use self::solver::Solver;
pub use self::workspace::{load, load_optimizer, sources, targets};
