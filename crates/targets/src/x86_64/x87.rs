//! Lowers `x86_fp80` to the x87.
//!
//! The x87's stack is not allocated. A value lives in two general registers, its significand and its sign with its
//! exponent, and each operation pushes its operands and pops its result through memory.

use dagr_dag::{Combiner, Op, Part, PartPlace, Ty, Value, WideFloatOp};
use smallvec::{SmallVec, smallvec};

use super::isa::*;
use super::scratch::{ALIGNED, read_with, write_with};

/// The place of a result, or of an operand of inline assembly, that is on the x87's stack.
pub(super) const ON_X87: PartPlace = PartPlace::Custom(0);

/// Where the two bits of the rounding mode are in the control word.
pub(super) const ROUNDING_SHIFT: u64 = 10;
const ROUND_TOWARD_ZERO: u64 = 3 << ROUNDING_SHIFT;

/// The bits that a comparison sets in the status word. For a NaN it sets all three.
const LESS: u64 = 0x100;
const UNORDERED: u64 = 0x400;
const EQUAL: u64 = 0x4000;

type Words = SmallVec<[Value; 2]>;

fn push(graph: &mut Combiner, words: &[Value]) {
    let exponent = graph.resize(Op::ZEXT, words[1], Ty::I16);
    write_with(graph, STATE_FLDT, &[words[0], exponent]);
}

fn pop(graph: &mut Combiner) -> Words {
    let significand = read_with(graph, STATE_FSTPT, Ty::I64);
    let scratch = graph.scratch();
    let exponent = graph.load_at(Ty::I16, scratch, 8, ALIGNED);
    smallvec![significand, graph.resize(Op::ZEXT, exponent, Ty::I64)]
}

/// `None` for an operation that the x87 has no instruction for.
pub(super) fn lower(graph: &mut Combiner, operation: WideFloatOp, words: &[Value]) -> Option<Words> {
    match operation {
        WideFloatOp::From(ty) => {
            let load = match ty {
                Ty::F32 => STATE_FLDS,
                Ty::F64 => STATE_FLDL,
                _ => STATE_FILDLL,
            };
            write_with(graph, load, words);
            Some(pop(graph))
        }
        WideFloatOp::To(Ty::I32) | WideFloatOp::FromUnsigned | WideFloatOp::ToUnsigned => None,
        WideFloatOp::To(ty) => {
            push(graph, words);
            let result = match ty {
                Ty::I64 => pop_truncated(graph),
                Ty::F32 => read_with(graph, STATE_FSTPS, ty),
                _ => read_with(graph, STATE_FSTPL, ty),
            };
            Some(smallvec![result])
        }
        WideFloatOp::Compute { op: Op::LRINT, .. } => {
            push(graph, words);
            Some(smallvec![read_with(graph, STATE_FISTPLL, Ty::I64)])
        }
        WideFloatOp::Compute { op, signals } => {
            let opcode = match op {
                Op::FADD => STACK_FADDP,
                Op::FSUB => STACK_FSUBRP,
                Op::FMUL => STACK_FMULP,
                Op::FDIV => STACK_FDIVRP,
                Op::FSQRT => STACK_FSQRT,
                _ => return Some(smallvec![compare(graph, op, signals, words)?]),
            };
            for operand in words.chunks(2) {
                push(graph, operand);
            }
            graph.instruction(opcode, &[], &[]);
            Some(pop(graph))
        }
    }
}

/// Pops an integer. The instruction rounds as the control word says, so that is changed for it.
fn pop_truncated(graph: &mut Combiner) -> Value {
    let control = read_with(graph, STATE_FNSTCW, Ty::I16);
    let toward_zero = graph.binary_with(Op::OR, control, ROUND_TOWARD_ZERO);
    write_with(graph, STATE_FLDCW, &[toward_zero]);
    let integer = read_with(graph, STATE_FISTPLL, Ty::I64);
    write_with(graph, STATE_FLDCW, &[control]);
    integer
}

/// `None` if `op` is no comparison.
fn compare(graph: &mut Combiner, op: Op, signals: bool, words: &[Value]) -> Option<Value> {
    // The comparison holds if `test(status & mask, expected)` does.
    let (test, mask, expected) = match op {
        Op::FEQ => (Op::EQ, EQUAL | UNORDERED, EQUAL),
        Op::FNE => (Op::NE, EQUAL | UNORDERED, EQUAL),
        Op::FLT => (Op::EQ, LESS | EQUAL, 0),
        Op::FLE => (Op::EQ, LESS, 0),
        Op::FULT => (Op::NE, LESS, 0),
        Op::FULE => (Op::NE, LESS | EQUAL, 0),
        Op::FONE => (Op::EQ, EQUAL, 0),
        Op::FUEQ => (Op::NE, EQUAL, 0),
        Op::FORD => (Op::EQ, UNORDERED, 0),
        Op::FUNO => (Op::NE, UNORDERED, 0),
        _ => return None,
    };
    // The top is compared with the one below it. An ordered "less" is tested as "greater", which a NaN fails.
    let (left, right) = words.split_at(2);
    let (top, below) = if matches!(op, Op::FLT | Op::FLE) { (right, left) } else { (left, right) };
    push(graph, below);
    push(graph, top);
    graph.instruction(if signals { STACK_FCOMPP } else { STACK_FUCOMPP }, &[], &[]);
    let status = read_with(graph, STATE_FNSTSW, Ty::I16);
    let bits = graph.binary_with(Op::AND, status, mask);
    Some(graph.compare_with(test, bits, expected))
}

/// Whether it is a float on the x87's stack, or the first word of an `x86_fp80` there.
fn starts_stack_entry(part: &Part) -> bool {
    part.place == ON_X87 && (!part.ty.is_int() || part.index.is_multiple_of(2))
}

/// Pushes the parts that belong on the stack. The first ends up on the top.
pub(super) fn push_parts(graph: &mut Combiner, parts: &[Part]) {
    for (index, part) in parts.iter().enumerate().rev() {
        if !starts_stack_entry(part) {
            continue;
        }
        match part.ty {
            Ty::F32 => write_with(graph, STATE_FLDS, &[part.value]),
            Ty::F64 => write_with(graph, STATE_FLDL, &[part.value]),
            _ => push(graph, &[part.value, parts[index + 1].value]),
        }
    }
}

/// Pops the values of the parts that are on the stack.
pub(super) fn pop_parts(graph: &mut Combiner, parts: &mut [Part]) {
    for index in 0..parts.len() {
        if !starts_stack_entry(&parts[index]) {
            continue;
        }
        match parts[index].ty {
            Ty::F32 => parts[index].value = read_with(graph, STATE_FSTPS, Ty::F32),
            Ty::F64 => parts[index].value = read_with(graph, STATE_FSTPL, Ty::F64),
            _ => {
                for (part, word) in parts[index..].iter_mut().zip(pop(graph)) {
                    part.value = word;
                }
            }
        }
    }
}
