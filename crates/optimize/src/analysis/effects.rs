//! Side effects: what an instruction does besides giving its result, and so whether it may be removed or moved.

use dagr_ir::{
    Binary, Body, Flags, Function, FunctionFlags, FunctionHints, GlobalId, Intrinsic, Intrinsic::*, ModRef, Module, Op,
    ParamFlags, Value,
};

/// Whether an intrinsic's result depends on its arguments alone, and it does nothing else.
#[inline]
pub fn is_pure_intrinsic(intrinsic: Intrinsic) -> bool {
    let is_arithmetic = (Ctpop..=SinCos).contains(&intrinsic);
    let moves_lanes = (Reverse..=Match).contains(&intrinsic);
    let is_query = matches!(intrinsic, IsConstant | ObjectSize | TypeId | ThreadLocalAddress | PtrMask);
    is_arithmetic || moves_lanes || is_query || matches!(intrinsic, Expect | ExpectWithProbability)
}

/// Whether it is `memcpy`, `memmove` or `memset`: its operands are a destination, a source or a byte, a size, and
/// whether it is volatile.
#[inline]
pub fn is_mem_intrinsic(op: Op) -> bool {
    matches!(op, Op::Intrinsic(Memcpy | MemcpyInline | Memmove | Memset | MemsetInline))
}

pub fn is_memset(op: Op) -> bool {
    matches!(op, Op::Intrinsic(Memset | MemsetInline))
}

/// Whether a mem intrinsic is volatile.
pub fn is_volatile_transfer(body: &Body, inst: Value) -> bool {
    body.as_int(body.operands_of(inst)[3]) != Some(0)
}

/// Whether it is a `memcpy` or a `memmove` that is not volatile.
pub fn is_plain_copy(body: &Body, inst: Value) -> bool {
    matches!(body[inst].op, Op::Intrinsic(Memcpy | MemcpyInline | Memmove)) && !is_volatile_transfer(body, inst)
}

/// The address that `llvm.lifetime.start` or `llvm.lifetime.end` is about.
#[inline]
pub fn lifetime_marker_address(body: &Body, inst: Value) -> Option<Value> {
    match (body[inst].op, body.operands_of(inst)) {
        (Op::Intrinsic(LifetimeStart | LifetimeEnd), &[.., address, _declaration]) => Some(address),
        _ => None,
    }
}

/// The global that a `call` or an `invoke` names.
#[inline]
pub fn direct_callee(body: &Body, inst: Value) -> Option<GlobalId> {
    match (body[inst].op, body.operands_of(inst)) {
        (Op::Call(_) | Op::Invoke(_), &[.., callee]) => body.as_global(callee),
        _ => None,
    }
}

/// The declaration of a direct callee, or of an intrinsic.
pub fn declaration_of<'m>(module: &'m Module, body: &Body, inst: Value) -> Option<&'m Function> {
    let Op::Global(id) = body[*body.operands_of(inst).last()?].op else { return None };
    module.globals[id].function()
}

/// Whether an instruction may read or write any memory. Volatile and atomic accesses count as both.
#[inline]
pub fn memory_effects(module: &Module, body: &Body, inst: Value) -> ModRef {
    match body[inst].op {
        Op::Load(access) if access.is_plain() => ModRef::READ,
        Op::Store(access) if access.is_plain() => ModRef::WRITE,
        Op::Load(_) | Op::Store(_) | Op::AtomicRmw(..) | Op::CmpXchg(_) | Op::Fence(_) => ModRef::all(),
        Op::VaArg | Op::Unsupported(_) => ModRef::all(),
        Op::Call(index) | Op::Invoke(index) | Op::CallBranch(index) => {
            let call = &body.calls[index as usize];
            // The copy of a `byval` argument is made whatever the callee does.
            let copies = body.attributes[call.args.range()].iter().any(|arg| arg.flags.contains(ParamFlags::BY_VALUE));
            if copies { call.memory.overall() | ModRef::READ } else { call.memory.overall() }
        }
        Op::Intrinsic(intrinsic) => match intrinsic {
            Assume | Prefetch | FakeUse => ModRef::empty(),
            LifetimeStart | LifetimeEnd => ModRef::WRITE,
            Memset | MemsetInline if !is_volatile_transfer(body, inst) => ModRef::WRITE,
            MaskedLoad | Gather | ExpandLoad | LoadRelative => ModRef::READ,
            Unknown => declaration_of(module, body, inst).map_or(ModRef::all(), |it| it.attributes.memory.overall()),
            _ if is_pure_intrinsic(intrinsic) => ModRef::empty(),
            _ => ModRef::all(),
        },
        _ => ModRef::empty(),
    }
}

/// Whether an exception may come out of a call, an invoke or a `resume`.
pub fn may_unwind(body: &Body, inst: Value) -> bool {
    let Some(call) = body.call_of(inst) else { return body[inst].op == Op::Resume };
    let callee = *body.operands_of(inst).last().expect("a call has a callee");
    if let Op::Assembly(index) = body[callee].op {
        return body.assembly[index as usize].may_unwind;
    }
    !call.flags.contains(FunctionFlags::NO_UNWIND) && call.trap_function.is_none()
}

/// Whether the next instruction is sure to run after this one, unless the behaviour is undefined.
pub fn always_continues(module: &Module, body: &Body, inst: Value) -> bool {
    match body[inst].op {
        Op::Load(access) | Op::Store(access) | Op::AtomicRmw(_, access) | Op::CmpXchg(access) => !access.is_volatile,
        Op::Call(index) => {
            let callee = *body.operands_of(inst).last().expect("a call has a callee");
            let returns = match body[callee].op {
                Op::Assembly(index) => !body.assembly[index as usize].has_side_effects,
                _ => body.calls[index as usize].hints.contains(FunctionHints::WILL_RETURN),
            };
            returns && !may_unwind(body, inst)
        }
        Op::Intrinsic(Trap | DebugTrap | SanitizerTrap | LongJump | StackCheckFail) => false,
        Op::Intrinsic(Unknown) => {
            let declaration = declaration_of(module, body, inst);
            declaration.is_some_and(|it| it.attributes.hints.contains(FunctionHints::WILL_RETURN))
        }
        Op::Unsupported(_) => false,
        op if is_mem_intrinsic(op) => !is_volatile_transfer(body, inst),
        op => !op.is_terminator(),
    }
}

/// Whether an instruction must stay although nothing uses its result.
#[inline]
pub fn has_side_effects(module: &Module, body: &Body, inst: Value) -> bool {
    let writes_or_leaves =
        || memory_effects(module, body, inst).contains(ModRef::WRITE) || !always_continues(module, body, inst);
    match body[inst].op {
        _ if body[inst].flags.contains(Flags::STRICT) => true,
        Op::Address(_) | Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) => false,
        Op::Intrinsic(Assume | Prefetch | FakeUse) | Op::LandingPad { .. } => true,
        Op::Intrinsic(StackSave) => false,
        Op::Call(index) => body.calls[index as usize].bundle.is_some() || writes_or_leaves(),
        _ => writes_or_leaves(),
    }
}

/// Whether an instruction may run where it would not have: it has no effect, reads no memory and cannot trap.
pub fn is_speculatable(body: &Body, inst: Value) -> bool {
    let divisor = || body.uniform_int(body.operands_of(inst)[1]);
    match body[inst].op {
        _ if body[inst].flags.contains(Flags::STRICT) => false,
        Op::Binary(Binary::UDiv | Binary::URem) => divisor().is_some_and(|divisor| divisor != 0),
        Op::Binary(Binary::SDiv | Binary::SRem) => divisor().is_some_and(|divisor| divisor != 0 && divisor != -1),
        Op::Binary(_) | Op::FNeg | Op::ICmp(_) | Op::FCmp(_) | Op::Cast(_) | Op::Select | Op::Freeze => true,
        Op::Address(_) | Op::ExtractValue | Op::InsertValue => true,
        Op::ExtractElement | Op::InsertElement | Op::ShuffleVector => true,
        // A fixed-point division may divide by zero.
        Op::Intrinsic(SDivFix | UDivFix | SDivFixSat | UDivFixSat) => false,
        Op::Intrinsic(intrinsic) => is_pure_intrinsic(intrinsic),
        _ => false,
    }
}
