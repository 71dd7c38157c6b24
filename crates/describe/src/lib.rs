//! The compiler for dagr's description language, which does the job of LLVM's TableGen or Cranelift's ISLE.
//! `docs/descriptions.md` explains the language.
//!
//! It has three stages. `syntax` parses the files. `model` resolves names, infers types and instantiates generics,
//! which gives a [`Model`]. [`generate`] turns the model into the tables that the code generator runs on. The prover
//! reads the same model.

mod error;
mod evaluate;
pub mod generate;
mod model;
mod source;
mod syntax;
mod terms;
mod types;

pub use self::error::{Error, Location, Result};
pub use self::model::insts::{Inst, MemoryForm, Operand, Output};
pub use self::model::intrinsics::{Argument, Intrinsic};
pub use self::model::nodes::{FLAGS, Form, FormKey, KnownBits, Node, PROPERTIES, flag_bit};
pub use self::model::operands::{Class, Compound, Field, FieldKind, IMMEDIATE_BITS, Role};
pub use self::model::patterns::{NodePattern, Pattern, Variable};
pub use self::model::rewrites::{NewNode, Rewrite, RewriteValue};
pub use self::model::rules::{Case, Replacement, Rule};
pub use self::model::selections::{Arg, SelectedInst, Selection};
pub use self::model::{Effect, Feature, Model};
pub use self::source::{Source, targets};
pub use self::syntax::ast::RuleKind;
pub use self::terms::TermPool;
pub use self::types::Ty;
