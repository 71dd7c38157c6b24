//! LLVM IR as dagr holds it, with its readers, its verifier and its printer.
//!
//! A [`Module`] holds declarations only. Whoever compiles a function, or lays out a variable, reads it into a
//! [`Body`] of their own, so that bodies are read in parallel and never all in memory at once.

#![forbid(unsafe_code)]

mod align;
mod attributes;
mod bitcode;
mod body;
mod built;
mod bundles;
mod calls;
mod cfg;
mod data_layout;
mod debug;
mod error;
mod getelementptr;
mod global;
mod hints;
mod ids;
mod input;
mod inst;
mod intrinsic;
mod metadata;
mod module;
mod phis;
mod print;
mod text;
mod ty;
mod types;
mod upgrade;
mod verify;

pub use align::Align;
pub use attributes::{
    Convention, FunctionAttributes, FunctionFlags, Instrumentation, ParamAttributes, ParamFlags, SectionNames,
    UnsupportedParam, ZeroedRegisters,
};
pub use body::{BlockData, Body, Edge, sign_extend};
pub use bundles::is_stack_map_bundle;
pub use cfg::Cfg;
pub use dagr_containers::{Groups, Span, refill};
pub use data_layout::{ByteOrder, DataLayout};
pub use debug::{
    BodyDebug, DebugCopier, Field, Key, Location, ModuleDebug, Node, NodeFlags, NodeId, NodeKind, Record, operation,
};
pub use error::{Error, Result};
pub use global::{Associated, Bytes, ConstantSource, Function, Global, GlobalKind, Linkage, TlsModel, Visibility};
pub use hints::{
    FactFlags, Facts, FunctionHints, Hints, HintsId, IntRange, LoopHints, MemoryEffects, ModRef, RangeId, TbaaTag,
};
pub use ids::{Block, GlobalId, Value};
pub use input::{Input, Reader, is_bitcode};
pub use inst::{
    Access, Assembly, Binary, Call, Cast, Flags, FloatPredicate, Inst, IntPredicate, Op, Ordering, Rmw, Tail,
    UnsupportedOp,
};
pub use intrinsic::Intrinsic;
pub(crate) use metadata::Attachment;
pub use module::{Comdat, LinkerNotes, Module, ModuleFlag};
pub use print::{Line, ModulePrinter};
pub use ty::{Kind, Type};
pub use types::{Compound, Layout, MAX_NESTING, Types};
pub use verify::Verifier;
