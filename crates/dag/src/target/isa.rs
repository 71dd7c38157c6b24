//! What the DAG needs to know of an instruction set, whatever the ABI is.

use dagr_ir::{Intrinsic, Ordering, Type};
use dagr_machine::{Features, Opcode, RegSet, Restrictions};
use smallvec::SmallVec;

use super::facts::IsaFacts;
use super::parts::Part;

use crate::{Combiner, Constrained, Op, Ty, Value};

/// An operation on a format of float that has more than 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WideFloatOp {
    /// A node's operation. A comparison gives an `i1`.
    Compute {
        op: Op,
        signals: bool,
    },
    /// A conversion from a float or a signed integer.
    From(Ty),
    /// A conversion to one.
    To(Ty),
    /// The same two, for an unsigned integer of 64 bits.
    FromUnsigned,
    ToUnsigned,
}

/// The custom lowering of an instruction set: what its selection rules cannot say.
pub trait IsaLowering: Sync {
    fn facts(&self) -> &'static IsaFacts;

    /// What a function's features forbid, and the registers that they reserve.
    fn restrictions(&self, _: Features) -> (Restrictions, RegSet) {
        (Restrictions::empty(), RegSet::EMPTY)
    }

    /// Reads a register by its name. `None` unless it is one that the allocator never gives out.
    fn read_register(&self, _: &mut Combiner, _name: &str) -> Option<Value> {
        None
    }

    /// Writes such a register, and tells whether it is one that may be written.
    fn write_register(&self, _: &mut Combiner, _name: &str, _: Value) -> bool {
        false
    }

    /// The instructions that load and store an integer in the segment that an address space stands for. The store
    /// takes its value first.
    fn segment_accesses(&self, _address_space: u32, _: Ty) -> Option<[Opcode; 2]> {
        None
    }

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
    /// target is [fenced](crate::MemoryOrder::Fenced).
    fn atomic_load_pair(&self, _: &mut Combiner, _address: Value, _: Ordering) -> [Value; 2] {
        unreachable!("no function has the features for it")
    }

    fn atomic_store_pair(&self, _: &mut Combiner, _address: Value, _words: [Value; 2], _: Ordering) {
        unreachable!("no function has the features for it")
    }

    /// A compare-and-swap of two aligned words, given the expected and the new ones. Gives what was there, or `None` if
    /// the function's features have no instruction for it.
    fn compare_exchange_pair(&self, _: &mut Combiner, _address: Value, _words: [[Value; 2]; 2]) -> Option<[Value; 2]> {
        None
    }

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

    /// The instruction that loads or stores `factor` vectors whose lanes are by turns in memory. It takes the vectors
    /// and then the address.
    fn interleaved_access(&self, _is_store: bool, _factor: u32, _lanes: u32, _lane_bits: u32) -> Option<Opcode> {
        None
    }

    /// Whether an instruction for a vendor's intrinsic can be given this number, which is below 256, as its operand at
    /// some position.
    fn holds_immediate(&self, _: Opcode, _position: usize, _: u64) -> bool {
        true
    }
}
