//! What the builder remembers of its function's arguments and of the calls in progress.

use dagr_ir::{Align, ParamFlags};
use dagr_machine::RegSet;
use smallvec::SmallVec;

use crate::{Callee, Part, Ty, Usage, Value, VarargsState};

/// How the function that is being built was called.
#[derive(Default)]
pub struct FunctionAbi {
    /// What the function's own arguments take up.
    pub usage: Usage,
    pub sret: Option<SretPointer>,
    pub varargs: Option<VarargsState>,
    /// The registers of unnamed arguments, for a `musttail` call to forward.
    pub forwarded_registers: Vec<Part>,
    /// The alignment of the incoming stack arguments, as far as they show it.
    pub incoming_align: Align,
    /// The `byval` parameters that were passed as addresses.
    pub indirect_params: Vec<Part>,
    /// What its `swifterror` parameter points at.
    pub swift_error: Option<Value>,
    /// The stack map that has been described for the next call.
    pub next_stack_map: Option<u16>,
    /// What a register variable has last seen of the stack pointer in this block, unless it has been written since.
    pub seen_stack_pointer: Option<Value>,
}

/// Where the caller wants a result that is returned in memory.
#[derive(Clone, Copy)]
pub struct SretPointer {
    pub address: Value,
    /// It is no parameter in the IR: the result was demoted to memory because it does not fit in registers.
    pub is_hidden: bool,
}

/// The hidden argument for a demoted result, which goes before the others.
pub fn hidden_sret_part(address: Value, pointer_type: Ty) -> Part {
    Part { flags: ParamFlags::STRUCT_RETURN, ..Part::new(address, pointer_type) }
}

/// Few results have more than two parts, and a short list is cheap to move.
pub type ResultParts = SmallVec<[Part; 2]>;

/// Where a call leaves its result.
pub enum CallResult {
    InRegisters(ResultParts),
    InMemory(Value),
}

impl CallResult {
    pub fn register_parts(&mut self) -> &mut [Part] {
        match self {
            Self::InRegisters(parts) => parts,
            Self::InMemory(_) => &mut [],
        }
    }
}

/// A call whose arguments have their places.
pub struct OutgoingCall<'p> {
    pub callee: Callee,
    pub args: &'p [Part],
    pub usage: Usage,
    /// The registers that the callee preserves.
    pub callee_saved: RegSet,
    /// What its `swifterror` argument points at.
    pub swift_error: Option<Value>,
    /// As in [`CallSite`](crate::calls::CallSite).
    pub type_hash: Option<u32>,
}
