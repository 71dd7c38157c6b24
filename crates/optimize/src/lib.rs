//! The optimizer: from a front end's raw IR to IR that is worth generating code for, at a cost that is linear in the
//! input.
//!
//! | Part | Job |
//! |---|---|
//! | `driver` | Reads what is reachable, orders the functions bottom-up, and shares them out among threads |
//! | `passes` | Lists the passes of each stage |
//! | `simplify` | Rebuilds a function through the `builder`, and inlines calls as `inline_cost` decides. It does most of the work |
//! | `builder` | Folds, numbers and forwards each instruction as it is made |
//! | `analysis` | Side effects, captures, aliasing and ranges |
//! | `edit`, `duplicate` | What the other passes change a function with |
//!
//! Each of the other files is one pass.

#![forbid(unsafe_code)]

mod analysis;
mod branch_hints;
mod builder;
mod constant_globals;
mod context;
mod copy_elision;
mod dead_code;
mod dead_stores;
mod driver;
mod duplicate;
mod edit;
mod function;
mod host;
mod if_conversion;
mod infer_attributes;
mod initializers;
mod inline_cost;
mod jump_threading;
mod library;
mod loops;
mod memcpy_forwarding;
mod merge_comparisons;
mod passes;
mod redundant_params;
mod rules;
mod simplify;
mod simplify_cfg;
mod sink;
mod slp;
mod sroa;
mod summary;
mod switch_tables;
mod tail_calls;
mod tail_recursion;
mod vector_code;

use dagr_prepare::sequence;

pub use self::driver::{Failure, Optimized, Settings, Timings, optimize};
pub use self::host::{Host, InliningDecision, Vectorization, VectorizationDecision};
pub use self::passes::Pass;
