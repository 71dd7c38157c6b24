//! Makes the instruction of a call, an `invoke` or a `callbr`.

use dagr_ir::{self as ir, Compound, Op, Span, fail};

use super::c_calls::PendingResult;
use super::draft::Draft;
use super::types::Lowered;
use super::{Callee, Global, Signature, Tail, Type, Value, as_function};

impl Draft<'_> {
    /// Returns the callee's signature, and the operand that stands for it.
    fn lower_callee(&mut self, callee: Callee) -> ir::Result<(Lowered, ir::Value)> {
        let module = &mut *self.module;
        match callee {
            Callee::Function(function) => {
                let id = module.global(function)?;
                let ir::Function { params, result, convention, .. } = *as_function(&mut module.ir.globals[id])?;
                let params = module.ir.params[params.range()].to_vec();
                let signature = Lowered { ty: module.ir.globals[id].ty, params, result, convention };
                Ok((signature, self.body.constant(Op::Global(id), ir::Type::PTR, self.at)))
            }
            Callee::Pointer(address, signature) => Ok((module.lower(signature)?, self.own(address)?)),
            Callee::Assembly(template, constraints, signature) => {
                let template = Span::append(&mut self.body.bytes, template.bytes());
                let constraints = Span::append(&mut self.body.bytes, constraints.bytes());
                let op = Op::Assembly(self.body.assembly.len() as u32);
                self.body.assembly.push(ir::Assembly {
                    template,
                    constraints,
                    is_intel: false,
                    uses_stack: false,
                    has_side_effects: true,
                    may_unwind: false,
                });
                Ok((module.lower(signature)?, self.body.constant(op, ir::Type::PTR, self.at)))
            }
        }
    }

    /// Also returns how the result comes back, if it is a struct that C passes.
    pub fn call_like(
        &mut self,
        op: fn(u32) -> Op,
        mut tail: Tail,
        callee: Callee,
        args: &[Value],
    ) -> ir::Result<(ir::Inst, Option<PendingResult>)> {
        let mut operands = self.own_all(args)?;
        let mut pending = None;
        let user_signature = match callee {
            Callee::Function(function) => self.module.c_signatures.get(&self.module.global(function)?),
            Callee::Pointer(_, signature) => Some(signature),
            Callee::Assembly(..) => None,
        };
        let plan = user_signature.map(|signature| self.plan_call(signature, &operands)).transpose()?.flatten();
        let (mut signature, callee) = self.lower_callee(callee)?;
        if let Some(plan) = plan {
            if tail == Tail::Must {
                fail!(0, "a call that passes a struct as C does cannot be a tail call for sure");
            }
            tail = Tail::No;
            (operands, pending) = self.send_arguments(&plan, &operands)?;
            signature
                .params
                .extend(self.module.lower_plainly(&plan.signature)?.params.split_off(signature.params.len()));
        }
        let types = &self.module.ir.types;
        let Some(&Compound::Function { result, ref params, variadic }) = types.compound(signature.ty) else {
            unreachable!("a signature has a function type")
        };
        if !self.body.accepts(params, variadic, &operands) {
            fail!(0, "the arguments do not fit the type {}", types.display(signature.ty));
        }
        let attributes = signature.params.into_iter().chain(std::iter::repeat(Default::default())).take(operands.len());
        let call = ir::Call {
            convention: signature.convention,
            tail: tail.ir(),
            fixed: variadic.then_some(params.len() as u32),
            result: signature.result,
            args: Span::append(&mut self.body.attributes, attributes),
            ..ir::Call::default()
        };
        operands.push(callee);
        let inst = self.inst(op(self.body.calls.len() as u32), result, &operands);
        Ok((self.body.finish_call(&self.module.ir, inst, call)?, pending))
    }

    /// Instances of one intrinsic are kept apart by numbers. LLVM renames them after their types.
    pub fn declare_intrinsic(&mut self, name: &str, result: Option<Type>, args: &[Value]) -> ir::Result<Global> {
        let types = Vec::from_iter(self.own_all(args)?.into_iter().map(|arg| self.body[arg].ty));
        let mut full_name = format!("llvm.{name}");
        let module = &mut *self.module;
        let inferred = || ir::Intrinsic::from_name(full_name.as_bytes())?.result_type(&module.ir.types, &types);
        let Some(result) = result.or_else(|| inferred().map(|ty| module.public_type(ty))) else {
            fail!(0, "the type of its result is not known: use `intrinsic_giving`");
        };
        let signature = Signature::new(types.iter().map(|&ty| module.public_type(ty)), result);
        let ty = module.lower_plainly(&signature)?.ty;
        let is_taken =
            |name: &str| module.ir.global_named(name.as_bytes()).is_some_and(|id| module.ir.globals[id].ty != ty);
        for number in 1.. {
            if !is_taken(&full_name) {
                break;
            }
            full_name = format!("llvm.{name}.{number}");
        }
        Ok(module.function(&full_name, &signature))
    }
}
