//! What each function attribute means to dagr, for both readers.
//!
//! Every attribute that LLVM 22 acts on is implemented, or is listed here as harmless, or is refused.

use crate::{FunctionAttributes, FunctionFlags, FunctionHints, Module, Result, ZeroedRegisters, fail, refuse};

pub(crate) enum Meaning {
    Flags(FunctionFlags),
    StackAlign,
    Unsupported,
}

/// `None` if the word is no function attribute.
pub(crate) fn decode_word(word: &[u8]) -> Option<Meaning> {
    Some(Meaning::Flags(match word {
        b"noreturn" => FunctionFlags::NO_RETURN,
        b"nounwind" => FunctionFlags::NO_UNWIND,
        b"uwtable" => FunctionFlags::UNWIND_TABLE,
        b"returns_twice" => FunctionFlags::RETURNS_TWICE,
        b"cold" => FunctionFlags::COLD,
        b"optsize" | b"minsize" => FunctionFlags::PREFERS_SIZE,
        b"noredzone" => FunctionFlags::NO_RED_ZONE,
        b"strictfp" => FunctionFlags::STRICT_FLOATS,
        b"nobuiltin" => FunctionFlags::NO_BUILTIN,
        b"naked" => FunctionFlags::NAKED,
        b"alignstack" => return Some(Meaning::StackAlign),
        b"ssp" => FunctionFlags::STACK_PROTECT,
        b"sspstrong" => FunctionFlags::STACK_PROTECT_STRONG,
        b"sspreq" => FunctionFlags::STACK_PROTECT_REQUIRED,
        b"nocf_check" => FunctionFlags::NO_BRANCH_TRACKING,
        b"nomerge" => FunctionFlags::NO_MERGE,
        b"nonlazybind" => FunctionFlags::NON_LAZY_BIND,
        b"shadowcallstack" => FunctionFlags::SHADOW_CALL_STACK,
        b"noimplicitfloat" => FunctionFlags::NO_IMPLICIT_FLOAT,
        b"fn_ret_thunk_extern" => FunctionFlags::RETURN_THUNK,
        b"safestack"
        | b"speculative_load_hardening"
        | b"hybrid_patchable"
        | b"presplitcoroutine"
        | b"sanitize_memtag" => return Some(Meaning::Unsupported),
        // These only inform an optimizer.
        b"allockind"
        | b"allocsize"
        | b"alwaysinline"
        | b"argmemonly"
        | b"builtin"
        | b"convergent"
        | b"coro_elide_safe"
        | b"coro_only_destroy_when_complete"
        | b"denormal_fpenv"
        | b"disable_sanitizer_instrumentation"
        | b"hot"
        | b"inaccessiblememonly"
        | b"inaccessiblemem_or_argmemonly"
        | b"inlinehint"
        | b"jumptable"
        | b"memory"
        | b"mustprogress"
        | b"nocallback"
        | b"nocreateundeforpoison"
        | b"nodivergencesource"
        | b"noduplicate"
        | b"nofree"
        | b"noinline"
        | b"nooutline"
        | b"noprofile"
        | b"norecurse"
        | b"nosanitize_bounds"
        | b"nosanitize_coverage"
        | b"nosync"
        | b"null_pointer_is_valid"
        | b"optdebug"
        | b"optforfuzzing"
        | b"optnone"
        | b"readnone"
        | b"readonly"
        | b"skipprofile"
        | b"speculatable"
        | b"vscale_range"
        | b"willreturn"
        | b"writeonly" => FunctionFlags::empty(),
        // The instrumentation that these ask for is already in the IR.
        _ if word.starts_with(b"sanitize_") => FunctionFlags::empty(),
        _ => return None,
    }))
}

/// String attributes that cannot change what a program does. They allow or tune an optimization, or are for a pass that
/// has already run, or are for another system or an attribute that is refused.
const HARMLESS: &str = "\
    alloc-family alloc-variant-zeroed approx-func-fp-math call-inline-cost cfi-canonical-jump-table \
    correctly-rounded-divide-sqrt-fp-math denormal-fp-math denormal-fp-math-f32 fmv-features \
    function-inline-cost function-inline-cost-multiplier function-inline-threshold gc-leaf-function guard_nocf \
    guarded-control-stack inline-max-stacksize inline-remark kernel less-precise-fpmad memprof \
    modular-format no-infs-fp-math no-inline-line-tables no-nans-fp-math no-realign-stack no-signed-zeros-fp-math \
    no-stack-arg-probe no-trapping-math no_sanitize_thread nooutline null-pointer-is-valid objc_arc_inert \
    profile-sample-accurate reciprocal-estimates \
    sample-profile-suffix-elision-policy sanitize_thread_no_checking_at_run_time statepoint-id \
    statepoint-num-patch-bytes thunk uniform-work-group-size unsafe-fp-math use-sample-profile \
    vector-function-abi-variant xray-ignore-loops xray-log-args xray-skip-entry xray-skip-exit aarch64_zt0_undef";

/// String attributes that change a definition's code in a way that dagr does not implement, unless they are off.
const UNSUPPORTED: &str = "\
    aarch64-jump-table-hardening aarch64_expanded_pstate_za aarch64_new_za aarch64_new_zt0 aarch64_pstate_sm_body \
    aarch64_pstate_sm_compatible aarch64_za_state_agnostic branch-protection-pauth-lr function-instrument \
    implicit-section-name instrument-function-entry instrument-function-exit interrupt loader-replaceable \
    patchable-function ptrauth-auth-traps ptrauth-calls ptrauth-indirect-gotos ptrauth-returns split-stack \
    use-soft-float";

/// Those that change calls of the function as well.
const SME_INTERFACES: &str = "\
    aarch64_pstate_sm_enabled aarch64_in_za aarch64_in_zt0 aarch64_inout_za aarch64_inout_zt0 aarch64_out_za \
    aarch64_out_zt0 aarch64_preserves_za aarch64_preserves_zt0";

/// The distance between dagr's probes of the stack.
const PROBE_INTERVAL: u32 = 4096;

fn is_listed(list: &str, key: &[u8]) -> bool {
    list.split(' ').any(|entry| entry.as_bytes() == key)
}

/// A name with a dot, such as `julia.fsig`, belongs to a front end. dagr makes up no calls, so it heeds every
/// `no-builtin-`.
fn is_harmless(key: &[u8]) -> bool {
    key.contains(&b'.') || key.starts_with(b"no-builtin-") || is_listed(HARMLESS, key)
}

/// Adds `"key"="value"` to `attributes`. A key that LLVM 22 does not have either is noted in the module.
pub(crate) fn decode_string(
    module: &Module,
    attributes: &mut FunctionAttributes,
    key: &[u8],
    value: &[u8],
    at: u32,
) -> Result<()> {
    let number = || match String::from_utf8_lossy(value).parse::<u32>() {
        Ok(number) => Ok(number),
        Err(_) => fail!(at, "the attribute `{}` takes a number", String::from_utf8_lossy(key)),
    };
    let nop_count = || match u16::try_from(number()?) {
        Ok(count) => Ok(count),
        Err(_) => refuse!(at, "a patchable entry of more than {} instructions", u16::MAX),
    };
    // A first byte of 1 only says that the name is not to be mangled.
    let name =
        || if value.is_empty() { None } else { Some(module.keep_string(value.strip_prefix(b"\x01").unwrap_or(value))) };
    let unsupported = || Some((module.keep_string(key), at));
    attributes.hints |= FunctionHints::of_string(key, value);
    if let Some(flags) = string_flags(key, value) {
        attributes.flags |= flags;
        return Ok(());
    }
    match key {
        b"target-cpu" => attributes.cpu = Some(module.keep_string(value)),
        b"target-features" => attributes.features = Some(module.keep_string(value)),
        b"tune-cpu" => attributes.tuned_cpu = Some(module.keep_string(value)),
        b"prefer-vector-width" if value == b"none" => {}
        b"prefer-vector-width" => attributes.preferred_vector_width = Some(number()?),
        b"min-legal-vector-width" => attributes.required_vector_width = Some(number()?),
        b"stack-protector-buffer-size" => attributes.protector_buffer_size = Some(number()?),
        b"warn-stack-size" => attributes.frame_limit = Some(number()?),
        b"dontcall-error" => attributes.error_if_called = Some(module.keep_string(value)),
        b"dontcall-warn" => attributes.warning_if_called = Some(module.keep_string(value)),
        b"trap-func-name" => attributes.trap_function = name(),
        b"instrument-function-entry-inlined" => attributes.instrumentation.entry_hook = name(),
        b"instrument-function-exit-inlined" => attributes.instrumentation.exit_hook = name(),
        b"patchable-function-prefix" => attributes.instrumentation.nops_before = nop_count()?,
        b"patchable-function-entry" => attributes.instrumentation.nops_after = nop_count()?,
        b"patchable-function-entry-section" => attributes.instrumentation.patch_section = name(),
        b"zero-call-used-regs" if value == b"skip" => {}
        b"zero-call-used-regs" if let Some(registers) = ZeroedRegisters::named(value) => {
            attributes.instrumentation.zeroed_registers = Some(registers);
        }
        b"bss-section" => attributes.sections.bss = name(),
        b"data-section" => attributes.sections.data = name(),
        b"rodata-section" => attributes.sections.rodata = name(),
        b"relro-section" => attributes.sections.relro = name(),
        b"stack-probe-size" if number()? >= PROBE_INTERVAL => {}
        b"sign-return-address-key" if value == b"a_key" => {}
        b"sign-return-address-key" if value == b"b_key" => attributes.instrumentation.uses_b_key = true,
        b"no_caller_saved_registers" => attributes.instrumentation.saves_all_registers = true,
        b"frame-pointer" | b"sign-return-address" | b"zero-call-used-regs" => {
            let [key, value] = [key, value].map(String::from_utf8_lossy);
            fail!(at, "the attribute `{key}` cannot be `{value}`");
        }
        b"stack-probe-size" | b"sign-return-address-key" | b"xray-instruction-threshold" => {
            attributes.unsupported = unsupported();
        }
        _ if is_harmless(key) => {}
        _ if is_listed(SME_INTERFACES, key) => {
            attributes.flags |= FunctionFlags::SME_INTERFACE;
            attributes.unsupported = unsupported();
        }
        _ if is_listed(UNSUPPORTED, key) => {
            if !matches!(value, b"false" | b"0" | b"xray-never") {
                attributes.unsupported = unsupported();
            }
        }
        _ => {
            module.unknown_attributes.push(String::from_utf8_lossy(key).into());
        }
    }
    Ok(())
}

/// The flags for a string attribute, if that is all it amounts to.
fn string_flags(key: &[u8], value: &[u8]) -> Option<FunctionFlags> {
    use FunctionFlags as Flags;
    Some(match (key, value) {
        // The second form of each is from before LLVM 10.
        (b"frame-pointer", b"all" | b"reserved") | (b"no-frame-pointer-elim", b"true") => {
            Flags::CHOOSES_FRAME_POINTER | Flags::FRAME_POINTER
        }
        (b"frame-pointer", b"non-leaf" | b"non-leaf-no-reserve") | (b"no-frame-pointer-elim-non-leaf", _) => {
            Flags::CHOOSES_FRAME_POINTER | Flags::FRAME_POINTER_FOR_CALLS
        }
        (b"frame-pointer", b"none") | (b"no-frame-pointer-elim", _) => Flags::CHOOSES_FRAME_POINTER,
        (b"no-jump-tables", b"true") => Flags::NO_JUMP_TABLES,
        (b"disable-tail-calls", b"true") => Flags::NO_TAIL_CALLS,
        (b"fentry-call", b"true") => Flags::CALLS_FENTRY,
        (b"no-jump-tables" | b"disable-tail-calls" | b"fentry-call", _) => Flags::empty(),
        (b"no-builtins" | b"no-builtin-memcmp" | b"no-builtin-bcmp", _) => Flags::NO_BUILTIN,
        (b"no-builtin-sqrt" | b"no-builtin-sqrtf", _) => Flags::NO_BUILTIN,
        (b"branch-target-enforcement", b"false") | (b"sign-return-address", b"none") => Flags::CHOOSES_PROTECTION,
        (b"branch-target-enforcement", _) => Flags::CHOOSES_PROTECTION | Flags::BRANCH_TARGET_ENFORCEMENT,
        (b"sign-return-address", b"non-leaf") => Flags::CHOOSES_PROTECTION | Flags::SIGN_RETURN_ADDRESS,
        // A return address is signed where it is stored, which it is in every function that has a frame pointer.
        (b"sign-return-address", b"all") => {
            Flags::CHOOSES_PROTECTION | Flags::SIGN_RETURN_ADDRESS | Flags::FRAME_POINTER
        }
        (b"stackrealign", _) => Flags::REALIGNS_STACK,
        // Whatever function is named to do it, the probes are in line.
        (b"probe-stack", _) => Flags::PROBES_STACK,
        // A definition may save more registers than it must, so this matters only to callers.
        (b"no_callee_saved_registers", _) => Flags::NO_CALLEE_SAVED_REGISTERS,
        _ => return None,
    })
}
