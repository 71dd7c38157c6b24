//! The SelectionDAG builder: translates a function's IR to a graph, one block at a time in reverse postorder.
//!
//! It makes nodes through the combiner and the type legalizer, so the graph is combined, and has only legal types, from
//! the start. [`visit`] has the loop over the instructions, and each other file builds one kind of them.

mod aggregates;
mod allocas;
mod atomics;
mod builder;
mod calls;
mod constants;
mod exceptions;
mod function_attributes;
mod inline_asm;
mod intrinsics;
mod memory;
pub(crate) mod opcodes;
mod operations;
mod segments;
mod strict_floats;
mod terminators;
mod value_map;
mod values;
mod vectors;
mod visit;

pub use self::builder::Builder;
