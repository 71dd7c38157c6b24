//! Machine code, from selected instructions on virtual registers to bytes.
//!
//! - `isa` has the tables that explain a target's instructions and registers, which this crate sees as numbers.
//! - `mir` is the machine IR: a [`Function`] and all that belongs to it.
//! - `regalloc` is the register allocator, with its checker.
//! - `passes` has the other passes over machine functions, one to a file.
//! - `assemble` encodes a finished function, with branch relaxation.

mod assemble;
mod isa;
mod mir;
mod passes;
mod regalloc;

pub use dagr_containers::Span;

pub use self::assemble::code::{CallSite, Code, Relocation};
pub use self::assemble::{Assembler, encoder::Encoder};
pub use self::isa::{
    Argument, At, ClassInfo, ConditionalExit, Features, InstInfo, Intrinsic, Isa, LateInsts, Opcode, OperandInfo,
    PartialClobber, RegInfo, Traits, Upper, invert_condition,
};
use self::mir::block::hottest_first;
pub use self::mir::block::{Block, BlockData, Edge, Framing, JumpTable, Place};
pub use self::mir::cfi::Cfi;
pub use self::mir::constant_pool::ConstantPool;
pub use self::mir::data::{Address, Data, DataRelocation, EntryData};
use self::mir::debug_values::ParamLocation;
pub use self::mir::debug_values::{
    ArgumentValue, Binding, CallArgument, DebugValue, DebugValues, Holder, LocationRange, SourceBase, Storage,
    ValueLocation, ValueSource,
};
pub use self::mir::exception_table::ExceptionTable;
pub use self::mir::frame::{
    Exposure, Frame, MAX_ARGUMENT_BYTES, MAX_FRAME_BYTES, MAX_SLOT_OFFSET, Slot, SlotData, SlotKind,
};
pub use self::mir::function::{Function, Inst, VRegData};
pub use self::mir::hardening::{BranchProtection, ClearedRegisters, Restrictions, Tracing};
pub use self::mir::inline_asm::{AsmOperand, AsmPiece, InlineAsm};
pub use self::mir::layout::{Layout, PlacedBlock, Step};
pub use self::mir::libcall::Libcall;
pub use self::mir::operand::{CallInfo, Constraint, Operand, RegOperand, Role};
pub use self::mir::predicate::{Inactive, Predicate};
pub use self::mir::print::Dump;
pub use self::mir::register::{Class, PReg, Reg, RegSet, VReg};
pub use self::mir::stack_map::{
    FrameAddress, PatchTarget, StackMap, StackMapLocation, StackMapRecord, StackMapSite, StackMapTable,
};
pub use self::mir::symbol::{NameOf, Reference, Symbol, Via};
pub use self::passes::block_placement::BlockPlacer;
pub use self::passes::conditional_exits::form_conditional_exits;
pub use self::passes::empty_blocks::EmptyBlockRemover;
pub use self::passes::indexed_addressing::{IndexedForms, Indexing};
pub use self::passes::live_debug_values::track_debug_values;
pub use self::passes::redundant_moves::RedundantMoveEliminator;
pub use self::passes::shrink_wrap::shrink_wrap;
pub use self::passes::tail_duplication::duplicate_tails;
pub use self::passes::tail_merging::merge_tails;
pub use self::regalloc::{AllocationChecker, Allocator, AllocatorSettings};

/// An index that is absent. No vector is long enough to have it, so `get` gives `None` for it.
const NONE: u32 = u32::MAX;
