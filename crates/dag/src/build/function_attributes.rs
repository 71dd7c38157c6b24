//! Applies a function's attributes, and the module's flags, to its machine function and its frame.

use dagr_ir::{FunctionFlags, Instrumentation, Result, refuse};
use dagr_machine::{ClearedRegisters, Restrictions};

use super::builder::FunctionBuilder;

/// The frame keeps its alignment in 32 bits.
const MAX_STACK_ALIGN: u64 = 1 << 31;

const OPTIONAL_FLAGS: FunctionFlags = FunctionFlags::CALLS_FENTRY
    .union(FunctionFlags::RETURN_THUNK)
    .union(FunctionFlags::SHADOW_CALL_STACK)
    .union(FunctionFlags::NO_IMPLICIT_FLOAT);

impl FunctionBuilder<'_> {
    pub(super) fn apply_function_attributes(&mut self) -> Result<()> {
        let attributes = self.header().attributes;
        if let Some((name, at)) = attributes.unsupported {
            refuse!(at, "the attribute `{}`", self.module.string(name));
        }
        let mut flags = attributes.flags;
        if !flags.contains(FunctionFlags::CHOOSES_FRAME_POINTER) {
            flags |= self.graph.options.frame_pointer;
        }
        let partly_saved = self.graph.abi_facts.partly_saved;
        let stack_align = self.graph.abi_facts.stack_align;
        let options = self.graph.options;

        let function = &mut *self.graph.function;
        function.prefers_size = flags.contains(FunctionFlags::PREFERS_SIZE);
        function.calls_returns_twice = self.body.may_return_twice();
        function.forbids_merging = self.body.calls.iter().any(|call| call.flags.contains(FunctionFlags::NO_MERGE));
        function.libcalls_avoid_plt = options.libcalls_avoid_plt;
        function.has_absolute_addresses = options.is_kernel && options.is_static;

        let frame = &mut function.frame;
        frame.keeps_frame_pointer = flags.contains(FunctionFlags::FRAME_POINTER);
        frame.keeps_frame_pointer_for_calls = flags.contains(FunctionFlags::FRAME_POINTER_FOR_CALLS);
        frame.partly_saved = partly_saved;
        frame.avoids_red_zone = flags.contains(FunctionFlags::NO_RED_ZONE);
        frame.is_probed = flags.contains(FunctionFlags::PROBES_STACK) || self.module.is_set("probe-stack");
        frame.is_naked = flags.contains(FunctionFlags::NAKED);
        frame.forced_align = match attributes.stack_align {
            Some(align) => Some(align.bytes().min(MAX_STACK_ALIGN) as u32),
            None if flags.contains(FunctionFlags::REALIGNS_STACK) => Some(stack_align),
            None => None,
        };

        self.apply_branch_protection(flags, attributes.instrumentation);
        if flags.intersects(OPTIONAL_FLAGS) || attributes.instrumentation != Instrumentation::default() {
            self.apply_systems_attributes(flags, attributes.instrumentation)?;
        }
        Ok(())
    }

    /// Those that not every target has.
    #[cold]
    fn apply_systems_attributes(&mut self, flags: FunctionFlags, instrumentation: Instrumentation) -> Result<()> {
        let abi = self.graph.target.abi;
        let at = self.function.at;
        for (flag, name) in [
            (FunctionFlags::CALLS_FENTRY, "fentry-call"),
            (FunctionFlags::RETURN_THUNK, "fn_ret_thunk_extern"),
            (FunctionFlags::SHADOW_CALL_STACK, "shadowcallstack"),
        ] {
            if flags.contains(flag) && !abi.optional_attributes().contains(flag) {
                refuse!(at, "on this target, the attribute `{name}`");
            }
        }
        if instrumentation.nops_before.max(instrumentation.nops_after) > 0 && !abi.has_patchable_entries() {
            refuse!(at, "on this target, the attribute `patchable-function-entry`");
        }
        let function = &mut *self.graph.function;
        if flags.contains(FunctionFlags::NO_IMPLICIT_FLOAT)
            && !function.restrictions.contains(Restrictions::NO_VECTOR_REGISTERS)
        {
            refuse!(at, "the attribute `noimplicitfloat` on a function that has vector registers");
        }
        if let Some(kind) = instrumentation.zeroed_registers {
            let Some(candidates) = abi.call_used_registers(kind) else {
                refuse!(at, "on this target, the attribute `zero-call-used-regs`")
            };
            function.cleared_registers = ClearedRegisters { candidates, only_used: kind.only_used };
        }
        function.tracing.calls_fentry = flags.contains(FunctionFlags::CALLS_FENTRY);
        function.tracing.nops = instrumentation.nops_after;
        function.tracing.nops_before = instrumentation.nops_before;
        function.branch_protection.has_return_thunk = flags.contains(FunctionFlags::RETURN_THUNK);
        function.branch_protection.has_shadow_stack = flags.contains(FunctionFlags::SHADOW_CALL_STACK);
        Ok(())
    }

    fn apply_branch_protection(&mut self, flags: FunctionFlags, instrumentation: Instrumentation) {
        // In older IR, where the module's flag is 1, a function that says nothing has the protection that its module
        // does.
        let inherits = |name| {
            !flags.contains(FunctionFlags::CHOOSES_PROTECTION)
                && self.module.flag(name).is_some_and(|flag| flag.value == 1)
        };
        let function = &mut *self.graph.function;
        let protection = &mut function.branch_protection;
        protection.marks_targets = self.module.is_set("cf-protection-branch")
            || flags.contains(FunctionFlags::BRANCH_TARGET_ENFORCEMENT)
            || inherits("branch-target-enforcement");
        protection.signs_return = flags.contains(FunctionFlags::SIGN_RETURN_ADDRESS) || inherits("sign-return-address");
        protection.uses_b_key =
            protection.signs_return && (instrumentation.uses_b_key || inherits("sign-return-address-with-bkey"));
        protection.skips_entry = flags.contains(FunctionFlags::NO_BRANCH_TRACKING);
        // A return address is signed where it is stored, which it is in every function that has a frame pointer.
        if protection.signs_return && inherits("sign-return-address-all") {
            function.frame.keeps_frame_pointer = true;
        }
    }
}
