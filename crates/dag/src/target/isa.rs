//! What the DAG needs to know of an instruction set, whatever the ABI is.

use dagr_ir::{Intrinsic, Ordering, Type};
use dagr_machine::{Features, Isa, Opcode};
use smallvec::SmallVec;

use super::parts::Part;
use crate::tables::Tables;
use crate::{Combiner, Constrained, Op, SpecialBank, Ty, Value};

/// The facts of an instruction set that are plain data.
pub struct IsaFacts {
    /// The tables that are generated from the descriptions.
    pub isa: &'static Isa,
    pub tables: &'static Tables,
    /// The vendor's intrinsics, each with its instruction.
    pub intrinsics: &'static [(&'static str, Opcode)],

    /// Each kind of call takes its callee first, as a symbol or in a register.
    pub call: Opcode,
    pub call_indirect: Opcode,
    pub tail_call: Opcode,
    pub tail_call_indirect: Opcode,
    pub ret: Opcode,
    /// It has `__builtin_setjmp` and `__builtin_longjmp`.
    pub has_builtin_setjmp: bool,

    /// How many operands of an instruction an address takes.
    pub address_fields: usize,
    /// The largest power of two that an address can multiply its index by.
    pub max_scale: u8,
    pub memory_order: MemoryOrder,
    /// With these, there is a plain atomic load and store of two aligned words. Without, both are compare-and-swaps.
    pub atomic_pair_features: Features,

    /// Without any, every vector is scalarized.
    pub vector_registers: Option<VectorRegisters>,
    /// Extending a `float` in a register takes no instruction, and so leaves a signaling NaN as it is.
    pub holds_floats_as_doubles: bool,
    /// A result that rounds to the least normal number has not underflowed. IEEE 754 allows either choice.
    pub detects_tininess_after_rounding: bool,

    /// The letters that may modify an operand of inline assembly.
    pub asm_modifiers: &'static str,
    /// Which of the alternatives in a template of inline assembly is the usual one.
    pub asm_dialect: usize,
    /// The general registers, by their numbers, for inline assembly that names one which cannot be allocated.
    pub general_bank: &'static SpecialBank,
}

impl IsaFacts {
    /// Whether there are atomic updates of 8 and 16 bits.
    pub fn has_partword_atomics(&self, features: Features) -> bool {
        self.tables.has(Op::COMPARE_EXCHANGE, Ty::I8, Ty::I8, features)
    }

    pub fn has_sqrt(&self, features: Features) -> bool {
        self.tables.has(Op::FSQRT, Ty::F64, Ty::F64, features)
    }
}

/// Vector registers, which have at least 128 bits.
#[derive(Clone, Copy)]
pub struct VectorRegisters {
    pub wide: Option<WideVectors>,
    /// With these, a vector that is an operand in memory need not be aligned.
    pub reads_unaligned: Features,
    /// What turns `half` into `float`, and then what turns it back, each for a register of 128 bits and one of 256.
    pub half_conversions: Option<[[Opcode; 2]; 2]>,
}

/// The features that bring vector registers of 256 bits.
#[derive(Clone, Copy)]
pub struct WideVectors {
    /// With these, the registers exist.
    pub registers: Features,
    /// With these, they do all that those of 128 bits do.
    pub integers: Features,
}

/// How atomic accesses get their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryOrder {
    /// Loads acquire and stores release, and an update is a full fence.
    Strong,
    /// From fences around them.
    Fenced,
    /// There are loads that acquire and stores that release, which keep their order, and an update does both.
    InAccesses,
}

/// An operation on a format of float that has more than 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WideFloatOp {
    /// A node's operation. A comparison gives an `i1`.
    Compute { op: Op, signals: bool },
    /// A conversion from a float or a signed integer.
    From(Ty),
    /// A conversion to one.
    To(Ty),
}

/// The custom lowering of an instruction set: what its selection rules cannot say.
pub trait IsaLowering: Sync {
    fn facts(&self) -> &'static IsaFacts;

    /// Moves the parts with [custom places](crate::PartPlace::Custom) that are registers which cannot be allocated. It
    /// comes last before control leaves.
    fn copy_to_custom_places(&self, _: &mut Combiner, _: &[Part]) {}

    /// The reverse, which comes first when control has arrived.
    fn copy_from_custom_places(&self, _: &mut Combiner, _: &mut [Part]) {}

    /// Lowers an intrinsic that reads or sets the state of the processor, with its one argument or none.
    fn intrinsic(&self, graph: &mut Combiner, intrinsic: Intrinsic, argument: Value) -> Option<Value>;

    /// Lowers `llvm.readcyclecounter`, and gives the words of its 64 bits, lowest first.
    fn cycle_counter(&self, graph: &mut Combiner) -> SmallVec<[Value; 2]> {
        self.intrinsic(graph, Intrinsic::CycleCounter, Value::ENTRY).into_iter().collect()
    }

    /// This and the store need [`IsaFacts::atomic_pair_features`]. They add the barriers for their ordering, unless the
    /// target is [`MemoryOrder::Fenced`].
    fn atomic_load_pair(&self, graph: &mut Combiner, address: Value, ordering: Ordering) -> [Value; 2];

    fn atomic_store_pair(&self, graph: &mut Combiner, address: Value, words: [Value; 2], ordering: Ordering);

    /// A compare-and-swap of two aligned words, given the expected and the new ones. Gives what was there, or `None` if
    /// the function's features have no instruction for it.
    fn compare_exchange_pair(&self, graph: &mut Combiner, address: Value, words: [[Value; 2]; 2])
    -> Option<[Value; 2]>;

    /// Lowers an operation on a format that has instructions, but no registers that can be allocated. It works on the
    /// words of the operands, lowest first. `None` leaves it to a libcall.
    fn wide_float_op(
        &self,
        _: &mut Combiner,
        _format: Type,
        _: WideFloatOp,
        _words: &[Value],
    ) -> Option<SmallVec<[Value; 2]>> {
        None
    }

    /// The meaning of a constraint of inline assembly, for an operand of this type. The code is a letter or two, or the
    /// name of a register in braces. A clobber has the type `VOID`.
    fn constraint(&self, code: &str, ty: Ty) -> Option<Constrained>;

    /// For a vendor's intrinsic on vectors of two registers, the one that does the same to each. Both lack `llvm.`.
    fn intrinsic_on_half(&self, _: &str) -> Option<String> {
        None
    }

    /// Whether an instruction for a vendor's intrinsic can be given this number, which is below 256.
    fn holds_immediate(&self, _: Opcode, _: u64) -> bool {
        true
    }
}
