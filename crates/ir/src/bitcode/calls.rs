//! Reads calls, invokes and `callbr`.

use super::Decoder;
use super::instructions::fast_math;
use super::stream::{Fields, damaged};
use crate::*;

impl Decoder<'_, '_> {
    pub(super) fn call(&mut self, op: fn(u32) -> Op, mut fields: Fields) -> Result<Inst> {
        let (module, op, [list, kind]) = (self.module, op(self.body.calls.len() as u32), fields.several());
        let (mut flags, mut tail) = (Flags::empty(), Tail::No);
        match op {
            Op::Invoke(_) => self.edges(&mut fields, 2)?,
            Op::CallBranch(_) => {
                self.edges(&mut fields, 1)?;
                fields.next().and_then(|count| self.edges(&mut fields, count))?;
            }
            _ => {
                tail = if kind >> 14 & 1 != 0 { Tail::Must } else { [Tail::No, Tail::May][kind as usize & 1] };
                flags = if kind >> 17 & 1 != 0 { fast_math(fields.next()?) } else { flags };
            }
        }
        let convention = Convention((kind >> u32::from(!matches!(op, Op::Invoke(_))) & 0x3ff) as u16);
        let (Some((ty, params, variadic)), Some(list)) =
            (module.types.signature(fields.entry(&self.tables.types)?), self.tables.attributes.get(list as usize))
        else {
            return Err(damaged(self.at, "a call has no signature"));
        };
        let (callee, first) = (self.typed_value(&mut fields)?, self.body.attributes.len());
        if let (Op::Global(id), Op::Call(_)) = (self.body[callee].op, op)
            && let Some(kind) = module.globals[id].function().and_then(|it| it.intrinsic).filter(|it| it.is_debug())
        {
            let args = params.iter().map(|_| self.relative(&mut fields)).collect::<Result<Vec<_>>>()?;
            self.debug_call(kind, &args);
            return Ok(self.inst(Op::Intrinsic(kind), Type::VOID, &[callee]));
        }
        while self.buffers.stack.len() < params.len() || variadic && !fields.rest.is_empty() {
            let arg = match params.get(self.buffers.stack.len()) {
                Some(&Type::METADATA) => {
                    let predicate = self.metadata_text(self.relative(&mut fields)?).and_then(FloatPredicate::from_word);
                    self.body.constant(Op::Metadata(predicate), Type::METADATA, self.at)
                }
                Some(&ty) => self.value(&mut fields, ty)?,
                None => self.typed_value(&mut fields)?,
            };
            self.buffers.stack.push(arg);
            let attributes = list.at(self.buffers.stack.len());
            attributes.check(&module.types, self.body[arg].ty, self.at)?;
            self.body.attributes.push(attributes);
        }
        self.buffers.stack.push(callee);
        let call = Call {
            convention,
            tail,
            flags: list.function.flags,
            trap_function: list.function.trap_function,
            fixed: variadic.then_some(params.len() as u32),
            result: list.at(0),
            args: Span::new(first, self.body.attributes.len()),
            bundle: self.bundle.take(),
        };
        let inst = Inst { flags, ..self.stacked(op, ty) };
        self.body.finish_call(module, inst, call)
    }
}
