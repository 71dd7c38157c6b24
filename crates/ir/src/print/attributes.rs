//! Prints attributes and the metadata of instructions. Each attribute has a space before it.

use super::{Printer, joined, quoted, word_if};
use crate::{
    Block, Call, FactFlags, Facts, FunctionAttributes, FunctionFlags, FunctionHints, IntRange, MemoryEffects, ModRef,
    Op, ParamAttributes, ParamFlags, Type, Value, sign_extend,
};

const PARAM_FLAGS: [(ParamFlags, &str); 5] = [
    (ParamFlags::SWIFT_SELF, " swiftself"),
    (ParamFlags::ZERO_EXTEND, " zeroext"),
    (ParamFlags::SIGN_EXTEND, " signext"),
    (ParamFlags::NEST, " nest"),
    (ParamFlags::IN_REGISTER, " inreg"),
];

/// These mean something on a call too.
const CALL_FLAGS: [(FunctionFlags, &str); 8] = [
    (FunctionFlags::NO_RETURN, " noreturn"),
    (FunctionFlags::NO_UNWIND, " nounwind"),
    (FunctionFlags::RETURNS_TWICE, " returns_twice"),
    (FunctionFlags::COLD, " cold"),
    (FunctionFlags::STRICT_FLOATS, " strictfp"),
    (FunctionFlags::NO_BRANCH_TRACKING, " nocf_check"),
    (FunctionFlags::NO_MERGE, " nomerge"),
    (FunctionFlags::NO_CALLEE_SAVED_REGISTERS, r#" "no_callee_saved_registers""#),
];

const FUNCTION_FLAGS: [(FunctionFlags, &str); 17] = [
    (FunctionFlags::RETURN_THUNK, " fn_ret_thunk_extern"),
    (FunctionFlags::SHADOW_CALL_STACK, " shadowcallstack"),
    (FunctionFlags::NO_IMPLICIT_FLOAT, " noimplicitfloat"),
    (FunctionFlags::CALLS_FENTRY, r#" "fentry-call"="true""#),
    (FunctionFlags::UNWIND_TABLE, " uwtable"),
    (FunctionFlags::PREFERS_SIZE, " optsize"),
    (FunctionFlags::NO_RED_ZONE, " noredzone"),
    (FunctionFlags::NAKED, " naked"),
    (FunctionFlags::STACK_PROTECT, " ssp"),
    (FunctionFlags::STACK_PROTECT_STRONG, " sspstrong"),
    (FunctionFlags::STACK_PROTECT_REQUIRED, " sspreq"),
    (FunctionFlags::NON_LAZY_BIND, " nonlazybind"),
    (FunctionFlags::NO_JUMP_TABLES, r#" "no-jump-tables"="true""#),
    (FunctionFlags::NO_TAIL_CALLS, r#" "disable-tail-calls"="true""#),
    (FunctionFlags::REALIGNS_STACK, r#" "stackrealign""#),
    (FunctionFlags::PROBES_STACK, r#" "probe-stack"="inline-asm""#),
    (FunctionFlags::BRANCH_TARGET_ENFORCEMENT, r#" "branch-target-enforcement""#),
];

fn flag_words<F: bitflags::Flags + Copy>(table: &[(F, &str)], flags: F) -> String {
    table.iter().map(|&(flag, word)| word_if(flags.contains(flag), word)).collect()
}

fn hint_words(hints: FunctionHints) -> String {
    let present = FunctionHints::KEYWORDS.into_iter().filter(|&(hint, _)| hints.contains(hint));
    present.map(|(_, word)| format!(" {word}")).collect()
}

fn memory_effects(effects: MemoryEffects) -> String {
    if effects == MemoryEffects::ANY {
        return String::new();
    }
    let mut parts = Vec::new();
    if effects.other() != ModRef::empty() || effects == MemoryEffects::NONE {
        parts.push(effects.other().word().to_owned());
    }
    for (kind, access) in [("argmem", effects.arguments()), ("inaccessiblemem", effects.inaccessible())] {
        if access != effects.other() {
            parts.push(format!("{kind}: {}", access.word()));
        }
    }
    format!(" memory({})", joined(parts))
}

fn pointer_facts(Facts { flags, dereferenceable, .. }: Facts) -> String {
    let mut text = flag_words(&[(FactFlags::NON_NULL, " nonnull"), (FactFlags::NO_ALIAS, " noalias")], flags);
    if flags.contains(FactFlags::NO_CAPTURE) {
        text += " captures(none)";
    } else if flags.contains(FactFlags::NO_PROVENANCE_CAPTURE) {
        text += " captures(address)";
    }
    text += match (flags.contains(FactFlags::NO_READ), flags.contains(FactFlags::NO_WRITE)) {
        (true, true) => " readnone",
        (true, false) => " writeonly",
        (false, true) => " readonly",
        (false, false) => "",
    };
    text + word_if(dereferenceable != 0, &format!(" dereferenceable({dereferenceable})"))
}

fn protection_choices(flags: FunctionFlags) -> String {
    let mut text = String::new();
    if flags.contains(FunctionFlags::FRAME_POINTER) {
        text += r#" "frame-pointer"="all""#;
    } else if flags.contains(FunctionFlags::FRAME_POINTER_FOR_CALLS) {
        text += r#" "frame-pointer"="non-leaf""#;
    } else if flags.contains(FunctionFlags::CHOOSES_FRAME_POINTER) {
        text += r#" "frame-pointer"="none""#;
    }
    if flags.contains(FunctionFlags::SIGN_RETURN_ADDRESS) {
        text += r#" "sign-return-address"="non-leaf""#;
    } else if flags.contains(FunctionFlags::CHOOSES_PROTECTION) {
        text += r#" "sign-return-address"="none""#;
    }
    text
}

impl Printer<'_> {
    /// Those that change how a value is passed.
    pub(super) fn abi_attributes(&self, attributes: &ParamAttributes) -> String {
        // LLVM wants the alloca marked too, which here is like any other.
        if attributes.flags.contains(ParamFlags::SWIFT_ERROR) {
            self.cannot_print("the attribute `swifterror`");
        }
        if let Some(unsupported) = attributes.unsupported {
            self.cannot_print(format_args!("the attribute `{}`", unsupported.name()));
        }
        let mut text = flag_words(&PARAM_FLAGS, attributes.flags);
        let pointee = self.ty(attributes.pointee);
        if attributes.flags.contains(ParamFlags::BY_VALUE) {
            text += &format!(" byval({pointee})");
        } else if attributes.flags.contains(ParamFlags::STRUCT_RETURN) && attributes.pointee == Type::VOID {
            // The readers keep only the size.
            text += &format!(" sret([{} x i8])", attributes.facts.dereferenceable);
        } else if attributes.flags.contains(ParamFlags::STRUCT_RETURN) {
            text += &format!(" sret({pointee})");
        } else if attributes.pointee != Type::VOID {
            text += &format!(" elementtype({pointee})");
        }
        if let Some(align) = attributes.align {
            text += &format!(" align {}", align.bytes());
        }
        text
    }

    /// All those of a function's parameter or result.
    pub(super) fn param_attributes(&self, ty: Type, attributes: &ParamAttributes) -> String {
        let facts = attributes.facts;
        let mut text = self.abi_attributes(attributes);
        text += word_if(facts.flags.contains(FactFlags::NO_UNDEF) && ty != Type::VOID, " noundef");
        if ty.is_scalar_pointer() {
            text += &pointer_facts(facts);
        }
        if let Some((start, end)) = self.range_ends(ty, facts) {
            text += &format!(" range({} {start}, {end})", self.ty(ty.scalar()));
        }
        text
    }

    fn range_ends(&self, ty: Type, facts: Facts) -> Option<(i64, i64)> {
        let IntRange { start, end } = self.module.range(facts.range?);
        Some((sign_extend(start as i64, ty.bits()), sign_extend(end as i64, ty.bits())))
    }

    pub(super) fn function_attributes(&self, attributes: &FunctionAttributes) -> String {
        if let Some((name, _)) = attributes.unsupported {
            self.cannot_print(format_args!("the attribute `{}`", self.module.string(name)));
        }
        let FunctionAttributes { flags, hints, memory, instrumentation, .. } = *attributes;
        let mut text = flag_words(&CALL_FLAGS, flags) + &hint_words(hints) + &memory_effects(memory);
        text += &flag_words(&FUNCTION_FLAGS, flags);
        text += &protection_choices(flags);
        text += word_if(hints.contains(FunctionHints::NO_BUILTIN_CALLS), r#" "no-builtins""#);
        text += word_if(hints.contains(FunctionHints::FLUSHES_DENORMALS), r#" "denormal-fp-math"="dynamic,dynamic""#);
        text += word_if(instrumentation.saves_all_registers, r#" "no_caller_saved_registers""#);
        text += word_if(instrumentation.uses_b_key, r#" "sign-return-address-key"="b_key""#);
        if let Some(align) = attributes.stack_align {
            text += &format!(" alignstack({})", align.bytes());
        }
        if let Some(registers) = instrumentation.zeroed_registers {
            text += &format!(r#" "zero-call-used-regs"="{registers}""#);
        }
        let nop_count = |count: u16| if count == 0 { None } else { Some(u32::from(count)) };
        for (key, number) in [
            ("patchable-function-prefix", nop_count(instrumentation.nops_before)),
            ("patchable-function-entry", nop_count(instrumentation.nops_after)),
            ("stack-protector-buffer-size", attributes.protector_buffer_size),
            ("prefer-vector-width", attributes.preferred_vector_width),
            ("min-legal-vector-width", attributes.required_vector_width),
            ("warn-stack-size", attributes.frame_limit),
        ] {
            text.extend(number.map(|number| format!(r#" "{key}"="{number}""#)));
        }
        for (key, string) in [
            ("target-cpu", attributes.cpu),
            ("target-features", attributes.features),
            ("tune-cpu", attributes.tuned_cpu),
            ("dontcall-error", attributes.error_if_called),
            ("dontcall-warn", attributes.warning_if_called),
            ("instrument-function-entry-inlined", instrumentation.entry_hook),
            ("instrument-function-exit-inlined", instrumentation.exit_hook),
            ("patchable-function-entry-section", instrumentation.patch_section),
        ] {
            text += &self.string_attribute(key, string);
        }
        text
    }

    fn string_attribute(&self, key: &str, value: Option<u32>) -> String {
        let text = |value| format!(r#" "{key}"={}"#, quoted(self.module.string(value).as_bytes()));
        value.map(text).unwrap_or_default()
    }

    /// Those that a call does not have from its callee.
    pub(super) fn call_attributes(&self, call: &Call, callee: Value) -> String {
        let function = self.body.as_global(callee).and_then(|id| self.module.globals[id].function());
        let inherited = function.map(|function| function.attributes).unwrap_or_default();
        // LLVM wants `strictfp` on the call itself.
        let flags = call.flags - (inherited.flags - FunctionFlags::STRICT_FLOATS);
        let mut text = flag_words(&CALL_FLAGS, flags) + &hint_words(call.hints - inherited.hints);
        if call.memory & inherited.memory != inherited.memory {
            text += &memory_effects(call.memory);
        }
        text + &self.string_attribute("trap-func-name", call.trap_function)
    }

    /// What a load promises of its value, each part after a comma.
    pub(super) fn load_metadata(&self, load: Value) -> String {
        let ty = self.body[load].ty;
        let hints = self.module.hints(self.body[load].hints);
        let mut text = String::new();
        if let Some((start, end)) = self.range_ends(ty, hints.facts) {
            text += &format!(", !range !{{{0} {start}, {0} {end}}}", self.ty(ty));
        }
        text += word_if(hints.facts.flags.contains(FactFlags::NON_NULL) && ty.is_scalar_pointer(), ", !nonnull !{}");
        text + word_if(hints.is_invariant, ", !invariant.load !{}")
    }

    pub(super) fn branch_weights(&self, block: Block) -> String {
        let edges = self.body.edges_of(block);
        let may_have_weights = matches!(self.body[self.body.terminator(block)].op, Op::Branch | Op::Switch);
        if !may_have_weights || edges.iter().any(|edge| edge.weight == 0.0) {
            return String::new();
        }
        let weights = joined(edges.iter().map(|edge| format!("i32 {}", edge.weight as u32)));
        format!(r#", !prof !{{!"branch_weights", {weights}}}"#)
    }
}
