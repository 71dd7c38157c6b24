//! Completes a call by what its callee's declaration says, for the readers and the builder.

use crate::*;

impl Body {
    pub fn accepts(&self, params: &[Type], variadic: bool, args: &[Value]) -> bool {
        (args.len() == params.len() || variadic && args.len() > params.len())
            && params.iter().zip(args).all(|(&param, &arg)| self[arg].ty == param)
    }

    /// `inst` has all its operands, and numbers `call` as the next.
    pub fn finish_call(&mut self, module: &Module, mut inst: Inst, mut call: Call) -> Result<Inst> {
        let callee = self.operands[inst.operands.end as usize - 1];
        let global = if let Op::Global(id) = self[callee].op { Some(&module.globals[id]) } else { None };
        if let Some((global, function)) = global.and_then(|global| Some((global, global.function()?))) {
            call.flags |= function.attributes.flags;
            match (function.intrinsic, inst.op) {
                (Some(Intrinsic::Unknown), Op::Call(_)) if let Some(name) = global.name.strip_prefix(CONSTRAINED) => {
                    return self.constrained(name, inst);
                }
                // It stays a call, of the function that the attribute names.
                (Some(Intrinsic::Trap | Intrinsic::DebugTrap | Intrinsic::SanitizerTrap), _)
                    if call.trap_function.is_some() => {}
                (Some(intrinsic), Op::Call(_)) => {
                    inst.op = Op::Intrinsic(intrinsic);
                    self.upgrade(intrinsic, &mut inst);
                    // These have no constrained form, and may raise exceptions.
                    if call.flags.contains(FunctionFlags::STRICT_FLOATS)
                        && matches!(intrinsic, Intrinsic::MinimumNum | Intrinsic::MaximumNum | Intrinsic::Canonicalize)
                    {
                        inst.flags = Flags::STRICT;
                    }
                }
                _ => {}
            }
            let args = &self.operands[inst.operands.start as usize..inst.operands.end as usize - 1];
            if function.intrinsic == Some(Intrinsic::SetJump) {
                call.flags |= FunctionFlags::RETURNS_TWICE;
            }
            // What the declaration says holds for a call that has its type.
            let (result, params, variadic) = module.types.signature(global.ty).expect("it is a function");
            if result == inst.ty && variadic == call.fixed.is_some() && self.accepts(params, variadic, args) {
                call.result.flags |= function.result.flags;
                let given = self.attributes[call.args.range()].iter_mut();
                for (arg, param) in given.zip(&module.params[function.params.range()]) {
                    arg.flags |= param.flags;
                    arg.stack_align = arg.stack_align.or(param.stack_align);
                    arg.unsupported = arg.unsupported.or(param.unsupported);
                    if arg.pointee == Type::VOID && param.pointee != Type::VOID {
                        (arg.pointee, arg.align) = (param.pointee, param.align);
                    }
                }
            }
        }
        self.calls.push(call);
        Ok(inst)
    }

    /// A constrained intrinsic becomes the plain operation, with a flag. dagr assumes nothing of the rounding mode and
    /// keeps every exception, so the metadata that would allow otherwise is dropped.
    fn constrained(&mut self, name: &[u8], inst: Inst) -> Result<Inst> {
        let word = name.split(|&byte| byte == b'.').next().unwrap_or_default();
        let given = self.operands[inst.operands.range()].to_vec();
        let mut operands: Vec<_> = given.iter().copied().filter(|&it| self[it].ty != Type::METADATA).collect();
        let predicate = given.iter().find_map(|&it| if let Op::Metadata(found) = self[it].op { found } else { None });
        let on_floats = |it: &Intrinsic| (Intrinsic::Sqrt..=Intrinsic::LLRound).contains(it);
        let (op, count) = match (word, predicate) {
            (b"fcmp" | b"fcmps", Some(predicate)) => (Op::FCmp(predicate), 2),
            _ if let Some(op) = Binary::from_word(word).filter(|op| op.is_float()) => (Op::Binary(op), 2),
            // `trunc` is also the name of a cast.
            _ if let Some(intrinsic) = Intrinsic::from_word(word).filter(on_floats) => {
                (Op::Intrinsic(intrinsic), operands.len())
            }
            _ if let Some(cast) = Cast::from_word(word) => (Op::Cast(cast), 1),
            _ => (Op::Intrinsic(Intrinsic::Unknown), operands.len()),
        };
        if !matches!(op, Op::Intrinsic(_)) {
            operands.pop();
        }
        let compares = |a: Type, b: Type| a == b && inst.ty == Type::I1.with_lanes(a.lanes());
        if operands.len() != count || matches!(op, Op::FCmp(_)) && !compares(self[operands[0]].ty, self[operands[1]].ty)
        {
            fail!(inst.at, "this constrained intrinsic takes other arguments");
        }
        let flags = if word == b"fcmps" { Flags::STRICT | Flags::SIGNALS } else { Flags::STRICT };
        Ok(Inst { op, flags, operands: Span::append(&mut self.operands, operands), ..inst })
    }
}

const CONSTRAINED: &[u8] = b"llvm.experimental.constrained.";
