//! Decodes calls, invokes and `callbr`.

use super::Decoder;
use super::attributes::AttributeList;
use super::operators::fast_math_flags;
use super::stream::{Fields, damaged};
use crate::{Call, Convention, Flags, FloatPredicate, FunctionHints, Inst, Op, Result, Span, Tail, Type};

// The second field of a call or a `callbr`. That of an invoke has the convention in its lowest bits.
const TAIL: u64 = 1;
const CONVENTION_SHIFT: u32 = 1;
const CONVENTION_MASK: u64 = 0x3ff;
const MUST_TAIL: u64 = 1 << 14;
const NO_TAIL: u64 = 1 << 16;
const HAS_FAST_MATH_FLAGS: u64 = 1 << 17;

impl Decoder<'_, '_> {
    /// `make_op` is given the index of the call in the body.
    pub(super) fn call(&mut self, make_op: fn(u32) -> Op, fields: &mut Fields) -> Result<Inst> {
        let module = self.module;
        let op = make_op(self.body.calls.len() as u32);
        let [attributes, packed] = fields.array_or_zeros();
        let mut convention = packed >> CONVENTION_SHIFT;
        let mut flags = Flags::empty();
        let mut tail = Tail::No;
        let mut hints = FunctionHints::empty();
        match op {
            Op::Invoke(_) => {
                convention = packed;
                self.edges(fields, 2)?;
            }
            Op::CallBranch(_) => {
                self.edges(fields, 1)?;
                let indirect_count = fields.next()?;
                self.edges(fields, indirect_count)?;
            }
            _ => {
                if packed & MUST_TAIL != 0 {
                    tail = Tail::Must;
                } else if packed & TAIL != 0 {
                    tail = Tail::May;
                } else if packed & NO_TAIL != 0 {
                    hints = FunctionHints::NO_TAIL;
                }
                if packed & HAS_FAST_MATH_FLAGS != 0 {
                    flags = fast_math_flags(fields.next()?);
                }
            }
        }
        let signature = module.types.signature(fields.entry(&self.tables.types)?);
        let (Some((result, params, variadic)), Some(list)) =
            (signature, self.tables.attributes.get(attributes as usize))
        else {
            return Err(damaged(self.at, "a call has no signature"));
        };
        let callee = self.typed_value(fields)?;
        if let Op::Call(_) = op
            && let Some(kind) = self.body.as_debug_intrinsic(module, callee)
        {
            let args = params.iter().map(|_| self.operand_number(fields)).collect::<Result<Vec<_>>>()?;
            self.debug_call(kind, &args);
            return Ok(self.inst(Op::Intrinsic(kind), Type::VOID, &[callee]));
        }
        let args = self.arguments(fields, params, variadic, list)?;
        self.buffers.stack.push(callee);
        let call = Call {
            convention: Convention((convention & CONVENTION_MASK) as u16),
            tail,
            flags: list.function.flags,
            hints: hints | list.function.hints,
            memory: list.function.memory,
            trap_function: list.function.trap_function,
            fixed: if variadic { Some(params.len() as u32) } else { None },
            result: list.result(),
            args,
            ..Call::default()
        };
        let inst = Inst { flags, ..self.inst_from_stack(op, result) };
        self.body.finish_call_with(module, inst, call, &mut self.bundles)
    }

    /// Stacks the arguments, and tells where their attributes went.
    #[inline]
    fn arguments(
        &mut self,
        fields: &mut Fields,
        params: &[Type],
        variadic: bool,
        list: &AttributeList,
    ) -> Result<Span> {
        let first = self.body.attributes.len();
        loop {
            let index = self.buffers.stack.len();
            let arg = match params.get(index) {
                Some(&Type::METADATA) => {
                    let number = self.operand_number(fields)?;
                    let predicate = self.metadata_text(number).and_then(FloatPredicate::from_word);
                    self.body.constant(Op::Metadata(predicate, self.metadata_node(number)), Type::METADATA, self.at)
                }
                Some(&ty) => self.value(fields, ty)?,
                None if variadic && !fields.rest.is_empty() => self.typed_value(fields)?,
                None => return Ok(Span::new(first, self.body.attributes.len())),
            };
            self.buffers.stack.push(arg);
            let attributes = list.param(index);
            attributes.check(&self.module.types, self.body[arg].ty, self.at)?;
            self.body.attributes.push(attributes);
        }
    }
}
