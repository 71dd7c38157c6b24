//! The variables that a debugger is to find, and where they turn out to be.

use cranelift_entity::packed_option::PackedOption;

use crate::{Block, PReg, Slot, Span, VReg};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Holder {
    Register(PReg),
    Slot(Slot),
}

/// A way to work out a variable, or some of its bits, from up to two values.
#[derive(Clone, Copy, Debug)]
pub struct Meaning {
    pub variable: u32,
    pub bits: Span,
    pub values: [Option<VReg>; 2],
    /// False for one that only says that the variable is no longer known.
    pub is_known: bool,
    /// No later block is in the variable's scope.
    pub last_block: Block,
}

/// A meaning holds from the first instruction of a block whose origin is not below `at`.
#[derive(Clone, Copy, Debug)]
pub struct Binding {
    pub block: Block,
    pub at: u32,
    pub meaning: u32,
}

/// Where a meaning's values are for a while.
#[derive(Clone, Copy, Debug)]
pub struct Stretch {
    pub meaning: u32,
    /// Twice a step is the start of its instruction, and one more is just after the first byte.
    pub moments: Span,
    pub holders: [Option<Holder>; 2],
}

/// After allocation each instruction gets a number, its *step*, in place of its origin. Whatever is made of it inherits
/// that, so nothing later has to know of debug information.
#[derive(Clone, Debug, Default)]
pub struct Watch {
    pub is_on: bool,
    pub meanings: Vec<Meaning>,
    /// By block, and then by offset.
    pub bindings: Vec<Binding>,
    /// Names for the arguments in registers that no instruction uses. They are numbered after the function's values.
    pub arrivals: Vec<(PReg, VReg)>,
    /// From the allocator, for the values that meanings have: what each operand defines, and where parameters start.
    pub(crate) definitions: Vec<PackedOption<VReg>>,
    pub(crate) params: Vec<(Block, Holder, VReg)>,
    /// How many blocks there were before it.
    pub(crate) block_count: usize,
    /// By step.
    pub origins: Vec<u32>,
    pub stretches: Vec<Stretch>,
    /// Once the frame is laid out: for each slot, a register and the distance from it.
    pub addresses: Vec<(PReg, i64)>,
}

impl Watch {
    pub fn clear(&mut self) {
        self.is_on = false;
        self.meanings.clear();
        self.bindings.clear();
        self.arrivals.clear();
        self.params.clear();
        self.origins.clear();
        self.stretches.clear();
        self.addresses.clear();
    }

    /// For what an instruction has as its origin, the offset in the input.
    pub fn origin(&self, step: u32) -> u32 {
        self.origins.get(step as usize).copied().unwrap_or(step)
    }

    /// A step with the same origin, at which no variable is known.
    pub(crate) fn blind(&mut self, step: u32) -> u32 {
        if !self.is_on {
            return step;
        }
        self.origins.push(self.origin(step));
        self.origins.len() as u32 - 1
    }
}
