//! What the DAG needs of a target beyond its descriptions: its calling convention, and how it reaches symbols.

use dagr_ir::{Align, Convention, Global, Intrinsic, Ordering, ParamFlags, Type};
use dagr_machine::{Features, Frame, Isa, Opcode, PReg, Reference, RegSet, Symbol};
use smallvec::SmallVec;

use crate::tables::Tables;
use crate::{Combiner, Constrained, Graph, Op, SpecialBank, Ty, Value};

/// One register's worth of an argument or a result, or a whole `byval` argument.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    /// Not yet set for one that is to arrive.
    pub value: Value,
    pub ty: Ty,
    pub flags: ParamFlags,
    /// The scalar or the vector that it carries, and which of that one's parts it is.
    pub source: Type,
    pub index: u32,
    /// The size and the alignment of a `byval` argument. For another, how much of the stack it takes if that is less
    /// than its type does, and the alignment that it asks for there.
    pub bytes: u32,
    pub align: Align,
    /// For a member of an aggregate, which it is.
    pub member: Option<u32>,
    /// That aggregate is an array, or the contents of a `byval` argument are.
    pub is_element: bool,
    pub place: PartPlace,
    /// It is `byval`, but its place holds only the address of the copy.
    pub is_indirect: bool,
    /// Where it would be on the stack, in a convention that gives every argument a place there.
    pub home: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PartPlace {
    Register(PReg),
    /// From the stack pointer, as it is just before the call.
    Stack(u32),
    /// Somewhere that only the target knows, by a number of its own.
    Aside(u8),
}

pub type Parts = SmallVec<[Part; 8]>;

impl Part {
    pub fn new(value: Value, ty: Ty) -> Self {
        Self {
            value,
            ty,
            flags: ParamFlags::empty(),
            source: Type::VOID,
            index: 0,
            bytes: 0,
            align: Align(0),
            member: None,
            is_element: false,
            home: 0,
            place: PartPlace::Stack(0),
            is_indirect: false,
        }
    }

    /// The size of what it is a part of.
    pub fn source_bits(&self) -> u32 {
        crate::legalize::types::lane_bits(self.source) * self.source.lanes().max(1)
    }

    /// Whether its place holds the contents of what its value points at.
    pub fn is_copied_to_stack(&self) -> bool {
        self.flags.contains(ParamFlags::BY_VALUE) && !self.is_indirect
    }

    pub fn in_register(value: Value, ty: Ty, register: PReg) -> Self {
        Self { place: PartPlace::Register(register), ..Self::new(value, ty) }
    }
}

/// What decides the places of arguments and results, beside their types.
#[derive(Clone, Copy, Debug, Default)]
pub struct Signature {
    pub convention: Convention,
    pub is_variadic: bool,
    pub features: Features,
}

/// What a list of arguments takes up.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub signature: Signature,
    /// The callee frees the stack that they take.
    pub is_popped: bool,
    /// Some argument [is indirect](Part::is_indirect).
    pub has_indirect: bool,
    pub integer_registers: u32,
    pub float_registers: u32,
    pub stack_bytes: u32,
    /// What the target cannot pass as its convention says.
    pub unsupported: Option<&'static str>,
}

/// What a variadic function knows of the arguments that it does not name.
#[derive(Clone, Copy, Debug)]
pub struct VarargsState {
    /// By the named arguments.
    pub usage: Usage,
    pub saved_registers: dagr_machine::Slot,
}

/// An operation on a format of float that the target has instructions for, but no registers that can be allocated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WideFloatOp {
    /// A node's operation. A comparison gives an `i1`.
    Compute {
        op: Op,
        signals: bool,
    },
    /// To or from a float or a signed integer.
    From(Ty),
    To(Ty),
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

/// The facts of a target that are plain data.
pub struct Facts {
    pub isa: &'static Isa,
    pub tables: &'static Tables,
    /// All that can be allocated.
    pub registers: RegSet,
    /// Each takes its callee first, as a symbol or in a register.
    pub call: Opcode,
    pub call_indirect: Opcode,
    pub tail_call: Opcode,
    pub tail_call_indirect: Opcode,
    pub ret: Opcode,
    /// For the target of an indirect tail call: the first that carries no argument, and that the epilogue leaves alone.
    pub tail_call_registers: &'static [PReg],
    /// Where a landing pad finds the exception and its selector.
    pub exception_registers: [PReg; 2],
    /// For the target of any other indirect call, if the convention names one.
    pub call_register: Option<PReg>,
    /// Without these, a tail call needs a callee that is reached [directly](dagr_machine::Via::Direct).
    pub jumps_to_any_callee: Features,
    /// With these there are registers of 256 bits, and with the second they do all that those of 128 do.
    pub wide_vectors: Option<[Features; 2]>,
    /// With these, a vector that is an operand in memory need not be aligned.
    pub reads_unaligned: Features,
    /// What turns `half` into `float`, and back, in a register of each size.
    pub half_conversions: Option<[[Opcode; 2]; 2]>,
    /// How many operands of an instruction an address takes.
    pub address_fields: usize,
    /// The largest power of two that an address can multiply its index by.
    pub max_scale: u8,
    pub memory_order: MemoryOrder,
    /// An `i1` is passed as a byte, whatever its attributes say.
    pub extends_truth: bool,
    /// A vector of up to 64 bits is passed in that many bits of a vector register, with wider lanes if need be.
    pub has_short_vectors: bool,
    /// In a vector, an integer of 128 bits is passed in a vector register.
    pub has_quad_lanes: bool,
    /// A `byval` argument that names no alignment has that of a word, or 16 bytes if it holds a vector.
    pub aligns_copies_by_vectors: bool,
    /// It honours `alignstack` on an argument.
    pub aligns_arguments: bool,
    /// It has `__builtin_setjmp` and `__builtin_longjmp`.
    pub has_builtin_jumps: bool,
    /// The registers of which calls preserve only the low bytes, and how many of those.
    pub partly_saved: (RegSet, u8),
    /// With these, there is a plain atomic load and store of two aligned words. Without, both are compare-and-swaps.
    pub wide_access: Features,
    pub stack_align: u32,
    /// What `zeroext` and `signext` extend to.
    pub extended: Ty,
    /// Whether the other side can be relied on to have done so.
    pub trusts_extension: bool,
    /// The format of `long double`.
    pub long_double: Type,
    /// Extending a `float` in a register takes no instruction, and so leaves a signaling NaN as it is.
    pub holds_floats_as_doubles: bool,
    /// A result that rounds to the least normal number has not underflowed. IEEE 754 allows either choice.
    pub detects_tininess_after_rounding: bool,
    /// What libgcc calls `fp128`.
    pub quad_mode: &'static str,
    /// Floats of 16 bits are passed as floats are, and not as integers.
    pub passes_halves_as_floats: bool,
    /// The letters that may modify an operand of inline assembly, and which of its dialects is the usual one.
    pub modifiers: &'static str,
    pub dialect: usize,
    /// The general registers, by their numbers, for inline assembly that names one which cannot be allocated.
    pub general_bank: &'static SpecialBank,
    /// The vendor's intrinsics, each with its instruction.
    pub intrinsics: &'static [(&'static str, Opcode)],
    /// From a frame's address up to its caller's stack pointer. `None` where that is the caller's frame's address.
    pub frame_to_caller: Option<i64>,
    pub va_list_bytes: u32,
    /// The return address is here, from the stack pointer as it is just before the call.
    pub return_address_offset: i32,
}

pub trait Target: Sync {
    fn facts(&self) -> &'static Facts;

    /// The registers that a callee preserves, unless a result is there. `None` for a convention that the target lacks.
    fn saved_by(&self, convention: Convention) -> Option<RegSet>;

    /// The registers that the frame will need for itself.
    fn reserved(&self, frame: &Frame) -> RegSet;

    fn place_arguments(&self, parts: &mut [Part], signature: Signature) -> Usage;

    /// False if they do not fit in registers.
    fn place_results(&self, parts: &mut [Part], signature: Signature) -> bool;

    /// Adds whatever else the callee expects in registers or on the stack.
    fn finish_call(&self, graph: &mut Combiner, usage: Usage, parts: &mut Parts);

    /// Moves the parts that have their places aside: last before control leaves, and first when it has come.
    fn put_aside(&self, _: &mut Combiner, _: &[Part]) {}

    fn take_aside(&self, _: &mut Combiner, _: &mut [Part]) {}

    /// Adds the registers whose contents belong in memory: unnamed arguments, and the start of `byval` ones.
    fn add_arrivals(&self, usage: Usage, parts: &mut Parts, takes_unnamed: bool);

    /// Stores those registers, once they have arrived. It may move a `byval` argument.
    fn save_arrivals(
        &self,
        graph: &mut Combiner,
        usage: Usage,
        named: &mut [Part],
        added: &[Part],
        takes_unnamed: bool,
    ) -> Option<VarargsState>;

    fn va_start(&self, graph: &mut Combiner, unnamed: VarargsState, list: Value);

    /// Moves a list past an argument that is passed in these parts, and gives its address.
    fn va_arg(&self, graph: &mut Combiner, list: Value, part: Ty, count: u32) -> Value;

    /// Those that read or set the state of the processor, with their one argument or none.
    fn intrinsic(&self, graph: &mut Combiner, intrinsic: Intrinsic, argument: Value) -> Option<Value>;

    /// `get.fpenv`, `set.fpmode` and their like, on the `fenv_t` or `femode_t` at `state`. A reset may use that memory as
    /// it likes. False leaves it to the library, and says that the default state is all zeros.
    fn float_environment(&self, _: &mut Combiner, _: Intrinsic, _state: Value) -> bool {
        false
    }

    /// These two need the features in [`Facts::wide_access`]. They add the barriers for their ordering, unless the target
    /// is [`MemoryOrder::Fenced`].
    fn wide_load(&self, graph: &mut Combiner, address: Value, ordering: Ordering) -> [Value; 2];

    fn wide_store(&self, graph: &mut Combiner, address: Value, words: [Value; 2], ordering: Ordering);

    /// A compare-and-swap of two aligned words, given the expected and the new ones. Gives what was there, or `None` if
    /// the function's features have no instruction for it.
    fn wide_exchange(&self, graph: &mut Combiner, address: Value, words: [[Value; 2]; 2]) -> Option<[Value; 2]>;

    /// For a format of more than 64 bits, on the words of the operands. `None` leaves it to the library.
    fn wide_float_op(
        &self,
        graph: &mut Combiner,
        format: Type,
        operation: WideFloatOp,
        words: &[Value],
    ) -> Option<SmallVec<[Value; 2]>>;

    /// A letter or two, or the name of a register in braces, for an operand of this type.
    fn constraint(&self, code: &str, ty: Ty) -> Option<Constrained>;

    /// For a vendor's intrinsic on vectors of two registers, the one that does the same to each. Both lack `llvm.`.
    fn intrinsic_on_half(&self, _: &str) -> Option<String> {
        None
    }

    /// Whether an instruction for a vendor's intrinsic can be given this number, which is below 256.
    fn holds_immediate(&self, _: Opcode, _: u64) -> bool {
        true
    }

    fn address(&self, graph: &mut Combiner, symbol: Symbol, global: &Global) -> Value;

    /// `global` is `None` for a function of the run-time library, and for one that is compiled for another processor.
    fn callee(&self, graph: &Graph, symbol: Symbol, global: Option<&Global>) -> Reference;

    /// Reaches a function through its entry in the global offset table, for `-fno-plt`. `None` if the ABI has no such
    /// call.
    fn callee_through_got(&self, _: &mut Combiner, _: Symbol) -> Option<crate::Callee> {
        None
    }
}
