//! The facts of an instruction set and of an ABI that are plain data. A graph knows its target only by these.

use dagr_ir::Type;
use dagr_machine::{Features, Intrinsic, Isa, Opcode, PReg, RegSet};
use dagr_prepare::Addressing;

use crate::tables::Tables;
use crate::{Op, SpecialBank, Ty};

/// The facts of an instruction set that are plain data.
pub struct IsaFacts {
    /// The tables that are generated from the descriptions.
    pub isa: &'static Isa,
    pub tables: &'static Tables,
    /// Those that the descriptions name, sorted by name.
    pub intrinsics: &'static [Intrinsic],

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
    pub addressing: Addressing,
    /// It can count a loop's iterations down in a register of its own.
    pub has_hardware_loops: bool,
    pub memory_order: MemoryOrder,
    /// With these, there is a plain atomic load and store of two aligned words. Without, both are compare-and-swaps.
    pub atomic_pair_features: Features,

    /// Without any, every vector is scalarized.
    pub vector_registers: Option<VectorRegisters>,
    pub half_instructions: &'static [HalfInstructions],
    /// A comparison can depend on the flags of the one before it, so several need only one branch.
    pub chains_comparisons: bool,
    /// Choosing between two floats that are constants costs less than loading one from a table.
    pub selects_float_constants: bool,
    /// Extending a `float` in a register takes no instruction, and so leaves a signaling NaN as it is.
    pub holds_floats_as_doubles: bool,
    /// A result that rounds to the least normal number has not underflowed. IEEE 754 allows either choice.
    pub detects_tininess_after_rounding: bool,

    /// The size of the shortest instruction that does nothing.
    pub nop_bytes: u32,

    /// The letters that may modify an operand of inline assembly.
    pub asm_modifiers: &'static str,
    /// Which of the alternatives in a template of inline assembly is the usual one.
    pub asm_dialect: usize,
    /// The general registers, by their numbers, for inline assembly that names one which cannot be allocated.
    pub general_bank: &'static SpecialBank,
}

impl IsaFacts {
    /// The instructions that stand for an intrinsic, the preferred ones first. Its name lacks `llvm.`.
    pub fn intrinsics_named(&self, name: &str) -> &'static [Intrinsic] {
        let from_name = &self.intrinsics[self.intrinsics.partition_point(|intrinsic| intrinsic.name < name)..];
        &from_name[..from_name.iter().take_while(|intrinsic| intrinsic.name == name).count()]
    }

    /// Whether there are atomic updates of 8 and 16 bits.
    pub fn has_partword_atomics(&self, features: Features) -> bool {
        self.tables.has(Op::COMPARE_EXCHANGE, Ty::I8, Ty::I8, features)
    }

    /// Whether there are atomic extremes of 8 and 16 bits.
    pub fn has_partword_extremes(&self, features: Features) -> bool {
        self.tables.has(Op::ATOMIC_SMAX, Ty::I8, Ty::I8, features)
    }

    /// Whether there are atomic extremes of words, and atomic logic that gives the old value.
    pub fn has_atomic_fetches(&self, features: Features) -> bool {
        self.tables.has(Op::ATOMIC_SMAX, Ty::I32, Ty::I32, features)
    }

    pub fn has_sqrt(&self, features: Features) -> bool {
        self.tables.has(Op::FSQRT, Ty::F64, Ty::F64, features)
    }
}

/// The instructions on scalars of one format of 16 bits. Each applies if the function has its features.
pub struct HalfInstructions {
    pub format: Type,
    /// They see the format in the lowest bits of a float of this type.
    pub carrier: Ty,
    /// The format that they convert to and from.
    pub wide: Type,
    /// `None` for `bfloat`, which a shift widens.
    pub widen: Option<Opcode>,
    pub narrow: Opcode,
    /// Converts a `double` at once, where `wide` is `float`.
    pub narrow_double: Option<Opcode>,
    /// Converts a `double` to a `float` whose last bit is set unless it is exact.
    pub round_to_odd: Option<Opcode>,
    /// The nodes whose operations need no conversion.
    pub arithmetic: &'static [(Op, Opcode)],
    /// They raise just the right exceptions, and flush nothing, so strict operations may use them.
    pub is_strict: bool,
}

/// Vector registers, which have at least 128 bits.
#[derive(Clone, Copy)]
pub struct VectorRegisters {
    /// Each is twice as wide as the one before.
    pub wide: &'static [WideVectors],
    /// With these, a vector that is an operand in memory need not be aligned.
    pub reads_unaligned: Features,
    /// No vector instruction takes an operand from memory, so a constant costs instructions of its own.
    pub loads_constants_apart: bool,
    /// It is cheaper to join narrow integers into words than to move each to a vector register and shuffle them.
    pub joins_lanes_in_words: bool,
    /// What turns `half` into `float`, and then what turns it back, each for every size of register.
    pub half_conversions: Option<[&'static [Opcode]; 2]>,
}

impl VectorRegisters {
    /// The size of the widest that these features bring.
    pub fn bytes(&self, features: Features) -> u32 {
        16 << self.wide.iter().take_while(|wide| features.includes(wide.registers)).count()
    }

    /// Whether registers of this type can do too little, so that an operation which they lack is best split at once.
    pub fn are_limited(&self, ty: Ty, features: Features) -> bool {
        let Some(wide) = (ty.bytes() / 32).checked_sub(1).map(|index| self.wide[index as usize]) else { return false };
        !features.includes(if ty.lane() < Ty::I32 { wide.narrow_lanes } else { wide.other_lanes })
    }
}

/// The features that bring vector registers of more than 128 bits.
#[derive(Clone, Copy)]
pub struct WideVectors {
    /// With these, the registers exist.
    pub registers: Features,
    /// With these, they do all that those of 128 bits do with lanes of 8 and 16 bits, and with other lanes.
    pub narrow_lanes: Features,
    pub other_lanes: Features,
}

/// How atomic accesses get their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryOrder {
    /// Loads acquire and stores release, and an update is a full fence.
    Strong,
    /// From fences around them.
    Fenced,
    /// Loads, stores and updates have forms that acquire and that release, and those keep their order.
    InAccesses,
}

/// How `llvm.init.trampoline` makes the code that gives a function its `nest` argument.
#[derive(Clone, Copy)]
pub enum Trampoline {
    /// It stores instructions and the two addresses, each at its offset.
    Code {
        halfwords: &'static [(u64, u16)],
        function_offset: u64,
        chain_offset: u64,
        /// How many bytes the processor must be told of before it runs them.
        flushed_bytes: u64,
    },
    /// It calls `__trampoline_setup` with this size.
    Libcall(u64),
}

/// The facts of an ABI that are plain data.
pub struct AbiFacts {
    /// All the registers that can be allocated.
    pub allocatable: RegSet,
    /// The registers of which calls preserve only the low bytes, and how many of those.
    pub partly_saved: (RegSet, u8),
    /// Where a landing pad finds the exception and its selector.
    pub exception_registers: [PReg; 2],
    /// For the target of an indirect tail call: the first that carries no argument, and that the epilogue leaves alone.
    pub tail_call_registers: &'static [PReg],
    /// For the target of any other indirect call, if the convention names one.
    pub call_register: Option<PReg>,
    /// A `byval` argument that is passed by its address is sure to be a copy, which the callee may change.
    pub callers_copy_indirect: bool,

    /// The register of a `swifterror` argument, which is also that of the result. Without one, `swiftself` is refused
    /// too.
    pub swift_error_register: Option<PReg>,
    pub trampoline: Trampoline,
    /// How many bytes a patch point needs to call any address. Without that, all stack maps are refused.
    pub patch_point_call_bytes: Option<u32>,

    pub stack_align: u32,
    /// The return address is here, from the stack pointer as it is just before the call.
    pub return_address_offset: i32,
    /// From a frame's address up to its caller's stack pointer. `None` where that is the caller's frame's address.
    pub frame_to_caller: Option<i64>,

    /// What `zeroext` and `signext` extend to.
    pub extended_type: Ty,
    /// Whether the other side of a call can be relied on to have done so.
    pub trusts_extension: bool,
    /// An `i1` is passed as a byte, whatever its attributes say.
    pub extends_i1: bool,
    /// Floats of 16 bits are passed as floats are, and not as integers.
    pub passes_halves_as_floats: bool,
    /// A vector of up to 64 bits is passed in that many bits of a vector register, with wider lanes if need be.
    pub has_short_vectors: bool,
    /// In a vector, an integer of 128 bits is passed in a vector register.
    pub has_i128_lanes: bool,
    /// A `byval` argument that names no alignment has that of a word, or 16 bytes if it holds a vector.
    pub aligns_byval_by_vectors: bool,
    /// It honours `alignstack` on an argument.
    pub honours_alignstack: bool,

    /// The format of `long double`, which decides the names of libm's functions.
    pub long_double: Type,
    /// The letters for `fp128` in the names of libgcc's functions, as in `__addtf3`. Without them, computing with
    /// that type is refused.
    pub fp128_libcall_mode: Option<&'static str>,
    /// libgcc has functions that convert to and from `half`.
    pub has_half_libcalls: bool,
}
