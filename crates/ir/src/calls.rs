//! Completes a call from its callee's declaration, for the readers and the builder.
//!
//! A call takes on the callee's attributes, and a call of an intrinsic becomes an operation of its own.

use crate::{
    Binary, Body, Call, Cast, Flags, FloatPredicate, Function, FunctionFlags, Inst, Intrinsic, Module, Op, Result,
    Span, Type, Value, fail, is_stack_map_bundle,
};

const CONSTRAINED_PREFIX: &[u8] = b"llvm.experimental.constrained.";

impl Body {
    /// Whether `args` fit a function with these parameters.
    pub fn accepts(&self, params: &[Type], variadic: bool, args: &[Value]) -> bool {
        let count_fits = if variadic { args.len() >= params.len() } else { args.len() == params.len() };
        count_fits && params.iter().zip(args).all(|(&param, &arg)| self[arg].ty == param)
    }

    /// The debug intrinsic that a callee is, if it is one.
    #[inline]
    pub(crate) fn as_debug_intrinsic(&self, module: &Module, callee: Value) -> Option<Intrinsic> {
        let Op::Global(id) = self[callee].op else { return None };
        module.globals[id].function()?.intrinsic.filter(|intrinsic| intrinsic.is_debug())
    }

    /// The description of a call, an invoke or a `callbr`.
    #[inline]
    pub fn call_of(&self, value: Value) -> Option<&Call> {
        match self[value].op {
            Op::Call(index) | Op::Invoke(index) | Op::CallBranch(index) => Some(&self.calls[index as usize]),
            _ => None,
        }
    }

    /// The intrinsic that a call or an invoke names.
    pub fn called_intrinsic(&self, module: &Module, inst: Value) -> Option<Intrinsic> {
        self.call_of(inst)?;
        let Op::Global(id) = self[*self.operands_of(inst).last()?].op else { return None };
        module.globals[id].function()?.intrinsic
    }

    /// Whether a call has a bundle that a stack map describes.
    pub fn has_stack_map_bundle(&self, call: &Call) -> bool {
        call.bundle.is_some_and(|tag| is_stack_map_bundle(&self.bytes[tag.range()]))
    }

    /// Adds `call` to the body. `inst` has all its operands, and already holds the index that `call` gets.
    pub fn finish_call(&mut self, module: &Module, mut inst: Inst, mut call: Call) -> Result<Inst> {
        let callee = self.operands[inst.operands.end as usize - 1];
        if let Op::Global(id) = self[callee].op
            && let global = &module.globals[id]
            && let Some(function) = global.function()
        {
            inherit_function_attributes(function, &mut call);
            if let (Some(intrinsic), Op::Call(_)) = (function.intrinsic, inst.op) {
                if intrinsic == Intrinsic::Unknown
                    && let Some(name) = global.name.strip_prefix(CONSTRAINED_PREFIX)
                {
                    return self.lower_constrained(name, inst);
                }
                self.make_intrinsic(intrinsic, &mut inst, &call);
            }
            if function.intrinsic == Some(Intrinsic::SetJump) {
                call.flags |= FunctionFlags::RETURNS_TWICE;
            }
            if self.has_type(module, global.ty, &inst, &call) {
                self.inherit_param_attributes(module, function, &mut call);
            }
        }
        self.calls.push(call);
        Ok(inst)
    }

    /// Completes a call that has turned out to be of this function, whose type it has.
    pub fn inherit_from_callee(&mut self, module: &Module, callee: &Function, call: &mut Call) {
        inherit_function_attributes(callee, call);
        self.inherit_param_attributes(module, callee, call);
    }

    #[inline]
    fn make_intrinsic(&mut self, intrinsic: Intrinsic, inst: &mut Inst, call: &Call) {
        // A trap with `trap-func-name` stays a call, of the function that the attribute names.
        let is_trap = matches!(intrinsic, Intrinsic::Trap | Intrinsic::DebugTrap | Intrinsic::SanitizerTrap);
        if is_trap && call.trap_function.is_some() || intrinsic.is_for_stack_map() {
            return;
        }
        inst.op = Op::Intrinsic(intrinsic);
        self.upgrade_arguments(intrinsic, inst);
        // These have no constrained form, and may raise exceptions.
        if call.flags.contains(FunctionFlags::STRICT_FLOATS)
            && matches!(intrinsic, Intrinsic::MinimumNum | Intrinsic::MaximumNum | Intrinsic::Canonicalize)
        {
            inst.flags = Flags::STRICT;
        }
    }

    /// Whether a call is made with the function type `ty`, which it need not be.
    #[inline]
    fn has_type(&self, module: &Module, ty: Type, inst: &Inst, call: &Call) -> bool {
        let args = &self.operands[inst.operands.start as usize..inst.operands.end as usize - 1];
        let (result, params, variadic) = module.types.signature(ty).expect("it is a function");
        result == inst.ty && variadic == call.fixed.is_some() && self.accepts(params, variadic, args)
    }

    #[inline]
    fn inherit_param_attributes(&mut self, module: &Module, callee: &Function, call: &mut Call) {
        call.result.flags |= callee.result.flags;
        call.result.facts.add(callee.result.facts);
        let args = &mut self.attributes[call.args.range()];
        for (arg, param) in args.iter_mut().zip(&module.params[callee.params.range()]) {
            arg.flags |= param.flags;
            arg.facts.add(param.facts);
            arg.stack_align = arg.stack_align.or(param.stack_align);
            arg.unsupported = arg.unsupported.or(param.unsupported);
            if arg.pointee == Type::VOID && param.pointee != Type::VOID {
                arg.pointee = param.pointee;
                arg.align = param.align;
            }
        }
    }

    /// A constrained intrinsic becomes the plain operation, with a flag. dagr assumes nothing of the rounding mode and
    /// keeps every exception, so the metadata that would allow otherwise is dropped.
    fn lower_constrained(&mut self, name: &[u8], inst: Inst) -> Result<Inst> {
        let operation = name.split(|&byte| byte == b'.').next().unwrap_or_default();
        let mut operands = Vec::new();
        let mut predicate = None;
        for &operand in &self.operands[inst.operands.range()] {
            if self[operand].ty != Type::METADATA {
                operands.push(operand);
            }
            if let Op::Metadata(named, _) = self[operand].op {
                predicate = predicate.or(named);
            }
        }
        let op = unconstrained(operation, predicate);
        // Only an intrinsic keeps its callee.
        if !matches!(op, Op::Intrinsic(_)) {
            operands.pop();
        }
        let fits = match (op, &operands[..]) {
            (Op::FCmp(_), &[left, right]) => {
                self[left].ty == self[right].ty && inst.ty == Type::I1.with_lanes(self[left].ty.lanes())
            }
            (Op::Binary(_), [_, _]) | (Op::Cast(_), [_]) | (Op::Intrinsic(_), _) => true,
            _ => false,
        };
        if !fits {
            fail!(inst.at, "this constrained intrinsic takes other arguments");
        }
        let flags = if operation == b"fcmps" { Flags::STRICT | Flags::SIGNALS } else { Flags::STRICT };
        Ok(Inst { op, flags, operands: Span::append(&mut self.operands, operands), ..inst })
    }
}

#[inline]
fn inherit_function_attributes(callee: &Function, call: &mut Call) {
    call.flags |= callee.attributes.flags;
    call.hints |= callee.attributes.hints;
    call.memory = call.memory & callee.attributes.memory;
}

/// The plain operation of a constrained intrinsic.
fn unconstrained(operation: &[u8], predicate: Option<FloatPredicate>) -> Op {
    if let (b"fcmp" | b"fcmps", Some(predicate)) = (operation, predicate) {
        return Op::FCmp(predicate);
    }
    if let Some(binary) = Binary::from_word(operation)
        && binary.is_float()
    {
        return Op::Binary(binary);
    }
    // Intrinsics come before casts, since `trunc` is the name of both.
    if let Some(intrinsic) = Intrinsic::from_word(operation)
        && (Intrinsic::Sqrt..=Intrinsic::LLRound).contains(&intrinsic)
    {
        return Op::Intrinsic(intrinsic);
    }
    Cast::from_word(operation).map_or(Op::Intrinsic(Intrinsic::Unknown), Op::Cast)
}
