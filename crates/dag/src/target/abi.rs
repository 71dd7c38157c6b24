//! What the DAG needs to know of an ABI: its calling conventions, its variadic functions, its run-time library, and how
//! code reaches symbols.

use dagr_ir::{Convention, FunctionFlags, Global, Intrinsic, ZeroedRegisters};
use dagr_machine::{Features, Frame, PReg, Reference, RegSet, Slot, Symbol, Via};

use super::facts::AbiFacts;
use super::parts::{Callee, Part, Parts};
use crate::{Combiner, Options, Ty, Value};

/// What decides the places of arguments and results, beside their types.
#[derive(Clone, Copy, Debug, Default)]
pub struct Signature {
    pub convention: Convention,
    pub is_variadic: bool,
    pub features: Features,
}

/// The registers and the stack that a list of arguments takes up.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub signature: Signature,
    /// The callee frees the stack that they take.
    pub is_popped: bool,
    /// Some argument [is indirect](Part::is_indirect).
    pub has_indirect: bool,
    /// The ABI copies some argument into the caller's frame and passes its address, which rules out a tail call.
    pub has_temporary_copy: bool,
    pub integer_registers: u32,
    pub float_registers: u32,
    pub stack_bytes: u32,
    /// What the target cannot pass as its convention says.
    pub unsupported: Option<&'static str>,
}

/// What `va_start` needs to know in a variadic function.
#[derive(Clone, Copy, Debug)]
pub struct VarargsState {
    /// What the named arguments take up.
    pub usage: Usage,
    /// The register save area.
    pub saved_registers: Slot,
}

/// The global that a direct call names.
#[derive(Clone, Copy)]
pub struct CalledGlobal<'a> {
    pub global: &'a Global<'a>,
    /// It is a function of this module, for the same processor and features as its caller.
    pub shares_subtarget: bool,
}

/// An ABI's part in lowering calls, formal arguments, variadic functions and the addresses of symbols.
pub trait AbiLowering: Sync {
    fn facts(&self) -> &'static AbiFacts;

    /// The registers that a callee preserves, unless a result is there. `None` for a convention that the ABI lacks.
    fn callee_saved(&self, convention: Convention) -> Option<RegSet>;

    /// The registers that the frame will need for itself.
    fn reserved_registers(&self, frame: &Frame) -> RegSet;

    /// Sets the place of each part. Those that the callee does not name come last, and [say so](Part::is_variadic).
    fn place_arguments(&self, parts: &mut [Part], signature: Signature) -> Usage;

    /// False if they do not fit in registers.
    fn place_results(&self, parts: &mut [Part], signature: Signature) -> bool;

    /// Adds whatever else the callee expects in registers or on the stack, to the placed arguments of a call.
    fn add_outgoing_parts(&self, _: &mut Combiner, _: Usage, _: &mut Parts) {}

    /// Adds the registers whose contents belong in memory, to a function's placed arguments. Those are the start of
    /// `byval` arguments, and the unnamed ones if the function `uses_varargs`.
    fn add_incoming_parts(&self, usage: Usage, parts: &mut Parts, uses_varargs: bool);

    /// Stores the added parts, once they have their values. It may move a `byval` argument.
    fn save_incoming_parts(
        &self,
        graph: &mut Combiner,
        usage: Usage,
        named: &mut [Part],
        added: &[Part],
        uses_varargs: bool,
    ) -> Option<VarargsState>;

    fn va_list_bytes(&self, convention: Convention) -> u32;

    /// Whether `va_arg` can be lowered in a function of this convention.
    fn supports_va_arg(&self, _: Convention) -> bool {
        true
    }

    fn va_start(&self, graph: &mut Combiner, varargs: VarargsState, list: Value);

    /// Moves a list past an argument that is passed in `count` parts of one type, and gives its address.
    fn va_arg(&self, graph: &mut Combiner, list: Value, part: Ty, count: u32) -> Value;

    /// Loads the stack protector's guard value.
    fn stack_guard(&self, graph: &mut Combiner) -> Value;

    /// The registers that the guard may count from. `None` if it can only be in its usual place.
    fn guard_registers(&self) -> Option<&'static [&'static str]> {
        None
    }

    /// Those that it has of `CALLS_FENTRY`, `RETURN_THUNK` and `SHADOW_CALL_STACK`.
    fn optional_attributes(&self) -> FunctionFlags {
        FunctionFlags::empty()
    }

    fn has_patchable_entries(&self) -> bool {
        false
    }

    /// The register that a `kcfi` check may destroy, if there are such checks. The callee's address is in the first of
    /// the [`tail_call_registers`](AbiFacts::tail_call_registers).
    fn type_check_register(&self) -> Option<PReg> {
        None
    }

    /// The registers of a kind that C does not preserve across calls. `None` if they cannot be cleared.
    fn call_used_registers(&self, _: ZeroedRegisters) -> Option<RegSet> {
        None
    }

    /// Lowers `get.fpenv`, `set.fpmode` and their like, on the `fenv_t` or `femode_t` at `state`. A reset may use that
    /// memory as it likes. False leaves it to the library, and says that the default state is all zeros.
    fn float_environment(&self, _: &mut Combiner, _: Intrinsic, _state: Value) -> bool {
        false
    }

    /// The address of a global, which may be thread-local.
    fn global_address(&self, graph: &mut Combiner, symbol: Symbol, global: &Global) -> Value;

    /// The address of a symbol at any distance, in the large code model.
    fn far_address(&self, _: &mut Combiner, _: Symbol, _is_local: bool) -> Value {
        unreachable!("the ABI has no far addresses")
    }

    /// Whether calls in the large code model go to such an address. Otherwise the linker bridges long distances.
    fn has_far_calls(&self) -> bool {
        false
    }

    /// What a direct call refers to. `global` is `None` for a libcall, which the ABI may give another symbol.
    fn callee(&self, _: &Combiner, symbol: Symbol, _global: Option<CalledGlobal>) -> Reference {
        Reference::new(symbol, Via::Plt)
    }

    /// Whether a call may become a jump where nothing guarantees that it does.
    fn allows_sibling_calls(&self, _: Options) -> bool {
        true
    }

    /// Whether a callee can be reached once the caller has restored its registers, and need not come back to it.
    fn can_tail_call(&self, _: Features, _: Callee) -> bool {
        true
    }

    /// Reaches a function through its entry in the global offset table, for `-fno-plt`. `None` if the ABI has no such
    /// call.
    fn callee_through_got(&self, _: &mut Combiner, _: Symbol) -> Option<Callee> {
        None
    }
}
