//! Abstract interpretation with constants, which looks ahead without changing anything. The inliner's cost model uses
//! it to see what a callee would fold to, and jump threading to see where an edge leads.

use dagr_ir::{
    Binary, Block, Body, Cast, Edge, FactFlags, Flags, IntPredicate, Intrinsic, Linkage, Module, Op, Type, Value,
};
use rustc_hash::FxHashMap;

use super::range::{Range, low_mask};
use crate::rules::{NO_FORM, arity, fold_constants, form_of};

/// What is known of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Known {
    /// The bits of a number, or zero for the null pointer.
    Bits(u64),
    /// A pointer or an integer that is not zero.
    NonZero,
    /// A constant offset from a global.
    Global,
    /// A constant offset from an alloca.
    Local,
}

/// The bits of a number of up to 64 bits, or of the null pointer.
#[inline]
pub fn constant_bits(body: &Body, value: Value) -> Option<u64> {
    let ty = body[value].ty;
    match body[value].op {
        Op::Int(number) if ty.bits() <= 64 => Some(number as u64 & low_mask(ty.bits())),
        Op::Float(bits) => Some(bits),
        Op::Zero if ty.is_numeric() && !ty.is_vector() && (ty.is_pointer() || ty.bits() <= 64) => Some(0),
        _ => None,
    }
}

/// What a value's own definition says of it.
pub fn known_by_definition(module: &Module, body: &Body, value: Value) -> Option<Known> {
    /// An address is a constant offset from a scaled index, at most.
    const MAX_STEPS: usize = 3;
    if let Some(bits) = constant_bits(body, value) {
        return Some(Known::Bits(bits));
    }
    let mut pointer = value;
    let mut is_exact = true;
    for _ in 0..MAX_STEPS {
        let inst = &body[pointer];
        let non_null = |flags: FactFlags| if flags.contains(FactFlags::NON_NULL) { Some(Known::NonZero) } else { None };
        let object = match inst.op {
            _ if inst.ty != Type::PTR => return None,
            Op::Address(_) if inst.flags.intersects(Flags::INBOUNDS | Flags::NUW) => {
                is_exact &= inst.operands.len() == 1;
                pointer = body.operands_of(pointer)[0];
                continue;
            }
            Op::Global(id) if module.globals[id].linkage != Linkage::ExternWeak => Known::Global,
            Op::Alloca { .. } => Known::Local,
            Op::Load(_) => return non_null(module.hints(inst.hints).facts.flags),
            _ => return non_null(body.call_of(pointer)?.result.facts.flags),
        };
        return Some(if is_exact { object } else { Known::NonZero });
    }
    None
}

#[derive(Default)]
pub struct Evaluator {
    known: FxHashMap<Value, Known>,
}

impl Evaluator {
    pub fn clear(&mut self) {
        self.known.clear();
    }

    pub fn set(&mut self, value: Value, known: Option<Known>) {
        match known {
            Some(known) => self.known.insert(value, known),
            None => self.known.remove(&value),
        };
    }

    #[inline]
    pub fn get(&self, module: &Module, body: &Body, value: Value) -> Option<Known> {
        if body.is_constant(value) { known_by_definition(module, body, value) } else { self.known.get(&value).copied() }
    }

    /// Evaluates an instruction from what is known of its operands, and remembers the result.
    pub fn step(&mut self, module: &Module, body: &Body, inst: Value) -> Option<Known> {
        let known = self.evaluate(module, body, inst)?;
        self.known.insert(inst, known);
        Some(known)
    }

    fn evaluate(&self, module: &Module, body: &Body, inst: Value) -> Option<Known> {
        let operands = body.operands_of(inst);
        let operand = |index: usize| self.get(module, body, operands[index]);
        let ty = body[inst].ty;
        match body[inst].op {
            _ if ty.is_vector() || body[inst].flags.contains(Flags::STRICT) => None,
            Op::Address(_) => {
                let has_constant_offset =
                    (1..operands.len()).all(|index| matches!(operand(index), Some(Known::Bits(_))));
                match operand(0)? {
                    Known::Bits(_) => None,
                    base @ (Known::Global | Known::Local) if has_constant_offset => Some(base),
                    _ if body[inst].flags.contains(Flags::INBOUNDS) => Some(Known::NonZero),
                    _ => None,
                }
            }
            Op::Select => match operand(0)? {
                Known::Bits(0) => operand(2),
                _ => operand(1),
            },
            Op::Cast(Cast::PtrToInt) if ty == module.types.data_layout.index_type() => match operand(0)? {
                Known::Bits(bits) => Some(Known::Bits(bits)),
                _ => Some(Known::NonZero),
            },
            Op::Intrinsic(Intrinsic::IsConstant) => {
                Some(Known::Bits(matches!(operand(0), Some(Known::Bits(_))).into()))
            }
            Op::ICmp(predicate) => self.compare(module, body, predicate, operands),
            Op::Binary(Binary::And) if [operand(0), operand(1)].contains(&Some(Known::Bits(0))) => Some(Known::Bits(0)),
            Op::Binary(_) | Op::Cast(_) | Op::FCmp(_) | Op::Intrinsic(_) => self.fold(module, body, inst),
            _ => None,
        }
    }

    fn compare(&self, module: &Module, body: &Body, predicate: IntPredicate, operands: &[Value]) -> Option<Known> {
        let bits = module.types.total_bits(body[operands[0]].ty);
        let range = |value: Value| match self.get(module, body, value)? {
            _ if bits > 64 => None,
            Known::Bits(number) => Some(Range::exactly(bits, number)),
            _ => Some(Range::wrapping(bits, 1, u64::MAX)),
        };
        Some(Known::Bits(range(operands[0])?.compare(predicate, range(operands[1])?)?.into()))
    }

    fn fold(&self, module: &Module, body: &Body, inst: Value) -> Option<Known> {
        let operands = body.operands_of(inst);
        let form = form_of(body[inst].op, body[inst].ty, body[operands[0]].ty);
        if form == NO_FORM {
            return None;
        }
        let mut numbers = [0; 3];
        for (number, &operand) in numbers.iter_mut().zip(&operands[..arity(form)]) {
            let Known::Bits(bits) = self.get(module, body, operand)? else { return None };
            *number = bits;
        }
        fold_constants(form, numbers).map(Known::Bits)
    }

    /// The edge that a block is sure to leave by.
    pub fn taken_edge(&self, module: &Module, body: &Body, block: Block) -> Option<Edge> {
        let terminator = body.terminator(block);
        let operands = body.operands_of(terminator);
        let edges = body.edges_of(block);
        let condition = || match self.get(module, body, operands[0])? {
            Known::Bits(bits) => Some(bits),
            _ => None,
        };
        match body[terminator].op {
            Op::Jump => Some(edges[0]),
            Op::Branch => Some(if condition()? != 0 { edges[0] } else { edges[1] }),
            Op::Switch => {
                let bits = condition()?;
                let case = operands[1..].iter().position(|&case| constant_bits(body, case) == Some(bits));
                Some(edges[case.map_or(0, |case| case + 1)])
            }
            _ => None,
        }
    }
}
