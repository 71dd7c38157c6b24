//! Debug values and value locations: the variables that a debugger is to find, and where they turn out to be.
//!
//! Debug values are kept beside the instructions and not among them, so they cannot change the code.

use cranelift_entity::packed_option::PackedOption;
use dagr_containers::Span;

use super::block::Block;
use super::frame::Slot;
use super::operand::Operand;
use super::register::{PReg, VReg};

/// Something that holds a value after allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Storage {
    Register(PReg),
    Slot(Slot),
}

impl Storage {
    /// What an operand of an allocated move, or an allocated definition, names.
    #[inline]
    pub(crate) fn of(operand: Operand) -> Self {
        match operand {
            Operand::Slot(slot) => Self::Slot(slot),
            _ => Self::Register(operand.as_physical().expect("it has been allocated")),
        }
    }
}

/// Where a debugger can get a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holder {
    Storage(Storage),
    /// It is what this register held on entry to the function, which the caller may still know.
    Entry(PReg),
}

/// What a call passes in a register.
#[derive(Clone, Copy, Debug)]
pub struct CallArgument {
    pub step: u32,
    pub register: PReg,
    pub value: ArgumentValue,
}

#[derive(Clone, Copy, Debug)]
pub enum ArgumentValue {
    Constant(i64),
    /// A register that the callee preserves has it too.
    InRegister(PReg),
    /// What this register held on entry to the caller.
    OnEntry(PReg),
}

/// What has become of a value of the IR after instruction selection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ValueSource {
    pub base: SourceBase,
    pub addend: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SourceBase {
    Value(VReg),
    /// An argument that nothing uses, in the register where it came.
    UnusedArgument(PReg),
    Zero,
    SlotAddress(Slot),
    SlotContents(Slot),
}

/// Where a value is as each of some instructions starts.
#[derive(Clone, Copy, Debug)]
pub struct ValueLocation {
    pub value: VReg,
    pub insts: Span,
    /// A register or a slot. It is `None` where the value would be rematerialized.
    pub place: Operand,
}

/// A way to work out a variable, or a fragment of it, from up to two values.
#[derive(Clone, Copy, Debug)]
pub struct DebugValue {
    pub variable: u32,
    pub bits: Span,
    pub operands: [Option<VReg>; 2],
    /// False for one that only says that the variable is no longer known.
    pub is_known: bool,
    /// No later block is in the variable's scope.
    pub last_block: Block,
}

/// A debug value holds from the first instruction of a block whose origin is not below `at`.
#[derive(Clone, Copy, Debug)]
pub struct Binding {
    pub block: Block,
    pub at: u32,
    /// In [`DebugValues::values`].
    pub debug_value: u32,
}

/// Where the operands of a debug value are for a while.
#[derive(Clone, Copy, Debug)]
pub struct LocationRange {
    /// In [`DebugValues::values`].
    pub debug_value: u32,
    /// In half steps: twice a step is the start of its instruction, and one more is just after the first byte.
    pub half_steps: Span,
    pub storage: [Option<Holder>; 2],
}

/// Where a block parameter is as its block starts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ParamLocation {
    pub block: Block,
    pub storage: Storage,
    pub value: VReg,
}

/// After allocation each instruction gets a number, its *step*, in place of its origin. Whatever is made of it inherits
/// that, so no later pass has to know of debug information.
#[derive(Clone, Debug, Default)]
pub struct DebugValues {
    /// The function has debug information.
    pub is_enabled: bool,
    /// It is optimized, and asks for its calls to be described and for values on entry.
    pub describes_calls: bool,
    pub values: Vec<DebugValue>,
    /// Sorted by block, and then by offset.
    pub bindings: Vec<Binding>,
    /// Names for the arguments in registers that no instruction uses. They are numbered after the function's values.
    pub unused_arguments: Vec<(PReg, VReg)>,
    /// From the allocator: the value that each operand defines, if a debug value refers to it.
    pub(crate) definitions: Vec<PackedOption<VReg>>,
    /// From the allocator: the parameters that debug values refer to, sorted by block.
    pub(crate) params: Vec<ParamLocation>,
    /// How many blocks there were before allocation.
    pub(crate) original_block_count: usize,
    /// The origin of each step.
    pub origins: Vec<u32>,
    pub ranges: Vec<LocationRange>,
    /// Sorted by step.
    pub call_arguments: Vec<CallArgument>,
    /// Once the frame is laid out: for each slot, a register and the distance from it.
    pub slot_addresses: Vec<(PReg, i64)>,
}

impl DebugValues {
    pub fn clear(&mut self) {
        self.is_enabled = false;
        self.describes_calls = false;
        self.call_arguments.clear();
        self.values.clear();
        self.bindings.clear();
        self.unused_arguments.clear();
        self.params.clear();
        self.origins.clear();
        self.ranges.clear();
        self.slot_addresses.clear();
    }

    /// The offset in the input, for what an instruction has as its origin.
    pub fn origin(&self, step: u32) -> u32 {
        self.origins.get(step as usize).copied().unwrap_or(step)
    }

    /// A new step with the same origin, at which no variable is known.
    pub(crate) fn step_without_variables(&mut self, step: u32) -> u32 {
        if !self.is_enabled {
            return step;
        }
        self.origins.push(self.origin(step));
        self.origins.len() as u32 - 1
    }
}
