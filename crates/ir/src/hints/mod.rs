//! Optimization hints: what attributes and metadata promise to an optimizer. Dropping any of it keeps a program right.
//!
//! Whatever is too large for an instruction to hold is interned in the module, so an instruction keeps its hints when
//! it is copied to another body.

mod attributes;
mod instruction;
mod memory_effects;
mod metadata;
mod metadata_source;
mod queries;
mod tables;
mod tbaa;

pub use self::attributes::{FactFlags, Facts, FunctionHints, IntRange, RangeId};
pub use self::instruction::{Hints, HintsId, LoopHints, TbaaTag};
pub use self::memory_effects::{MemoryEffects, ModRef};
pub(crate) use self::metadata_source::{HintCache, HintKind, Member, MetadataSource};
pub(crate) use self::tables::HintTables;
