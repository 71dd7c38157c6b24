//! Operations on state that no value is allocated to: the x87's stack and the floating-point environment. Each goes through
//! the function's scratch slot.

use dagr_dag::{Combiner, Op, Part, Ty, Value, WideFloatOp};
use dagr_ir::{Access, Align, Intrinsic};
use dagr_machine::Opcode;
use smallvec::{SmallVec, smallvec};

use super::arguments::ON_X87;
use super::isa::*;

/// Where the two bits of the rounding mode are, in the x87's control word and in MXCSR.
const X87_ROUNDING: u64 = 10;
const SSE_ROUNDING: u64 = 13;
/// C numbers the modes toward zero, nearest, up and down. Each has two bits here, for the processor's and C's numbers.
const MODES_FROM_C: u64 = 0b01_10_00_11;
const MODES_TO_C: u64 = 0b00_10_11_01;

/// Where MXCSR is in `fenv_t`, after the x87's environment, and in `femode_t`, after its control word.
const ENVIRONMENT_MXCSR: u64 = 28;
const MODES_MXCSR: u64 = 4;
const MXCSR_FLAGS: u64 = 0x3f;
/// Every exception is masked, and results are rounded to the nearest. On the x87 they have 64 bits.
const DEFAULT_CONTROL: u64 = 0x037f;
const DEFAULT_MXCSR: u64 = 0x1f80;
const EMPTY_TAGS: u64 = 0xffff;

const ALIGNED: Access = Access { align: Align(3), ordering: None, is_volatile: false, is_single_thread: false };

/// Has an instruction read these values.
fn give(graph: &mut Combiner, opcode: Opcode, values: &[Value]) {
    let scratch = graph.scratch();
    (0..).zip(values).for_each(|(index, &value)| graph.store_at(value, scratch, 8 * index, ALIGNED));
    graph.instruction(opcode, &[scratch], &[]);
}

/// What an instruction writes.
fn take(graph: &mut Combiner, opcode: Opcode, ty: Ty) -> Value {
    let scratch = graph.scratch();
    graph.instruction(opcode, &[scratch], &[]);
    graph.load(ty, scratch, ALIGNED)
}

fn push(graph: &mut Combiner, words: &[Value]) {
    let exponent = graph.resize(Op::ZEXT, words[1], Ty::I16);
    give(graph, STATE_FLDT, &[words[0], exponent]);
}

fn pop(graph: &mut Combiner) -> SmallVec<[Value; 2]> {
    let (fraction, scratch) = (take(graph, STATE_FSTPT, Ty::I64), graph.scratch());
    let exponent = graph.load_at(Ty::I16, scratch, 8, ALIGNED);
    smallvec![fraction, graph.resize(Op::ZEXT, exponent, Ty::I64)]
}

pub(super) fn coprocess(graph: &mut Combiner, operation: WideFloatOp, words: &[Value]) -> Option<SmallVec<[Value; 2]>> {
    let opcode = match operation {
        WideFloatOp::From(ty) => {
            give(
                graph,
                if ty == Ty::F32 {
                    STATE_FLDS
                } else if ty == Ty::F64 {
                    STATE_FLDL
                } else {
                    STATE_FILDLL
                },
                words,
            );
            return Some(pop(graph));
        }
        WideFloatOp::To(Ty::I32) => return None,
        WideFloatOp::To(ty) => {
            push(graph, words);
            return Some(smallvec![if ty == Ty::I64 {
                truncate(graph)
            } else {
                take(graph, if ty == Ty::F32 { STATE_FSTPS } else { STATE_FSTPL }, ty)
            }]);
        }
        WideFloatOp::Compute { op: Op::LRINT, .. } => {
            push(graph, words);
            return Some(smallvec![take(graph, STATE_FISTPLL, Ty::I64)]);
        }
        WideFloatOp::Compute { op: Op::FADD, .. } => STACK_FADDP,
        WideFloatOp::Compute { op: Op::FSUB, .. } => STACK_FSUBRP,
        WideFloatOp::Compute { op: Op::FMUL, .. } => STACK_FMULP,
        WideFloatOp::Compute { op: Op::FDIV, .. } => STACK_FDIVRP,
        WideFloatOp::Compute { op: Op::FSQRT, .. } => STACK_FSQRT,
        WideFloatOp::Compute { op, signals } => {
            return compare(graph, op, signals, words).map(|holds| smallvec![holds]);
        }
    };
    words.chunks(2).for_each(|operand| push(graph, operand));
    graph.instruction(opcode, &[], &[]);
    Some(pop(graph))
}

fn truncate(graph: &mut Combiner) -> Value {
    let control = take(graph, STATE_FNSTCW, Ty::I16);
    let toward_zero = graph.binary_with(Op::OR, control, 3 << X87_ROUNDING);
    give(graph, STATE_FLDCW, &[toward_zero]);
    let whole = take(graph, STATE_FISTPLL, Ty::I64);
    give(graph, STATE_FLDCW, &[control]);
    whole
}

/// The status has a bit for less and one for equal. For a NaN both are set, and a third.
fn compare(graph: &mut Combiner, op: Op, signals: bool, words: &[Value]) -> Option<Value> {
    let (less, unordered, equal) = (0x100, 0x400, 0x4000);
    let (test, mask, expected, swaps) = match op {
        Op::FEQ | Op::FNE => (if op == Op::FEQ { Op::EQ } else { Op::NE }, equal | unordered, equal, false),
        Op::FLT => (Op::EQ, less | equal, 0, true),
        Op::FLE => (Op::EQ, less, 0, true),
        Op::FULT => (Op::NE, less, 0, false),
        Op::FULE => (Op::NE, less | equal, 0, false),
        Op::FONE | Op::FUEQ => (if op == Op::FONE { Op::EQ } else { Op::NE }, equal, 0, false),
        Op::FORD | Op::FUNO => (if op == Op::FORD { Op::EQ } else { Op::NE }, unordered, 0, false),
        _ => return None,
    };
    // The top is compared with the one below it.
    [!swaps, swaps].into_iter().for_each(|second| push(graph, &words[2 * usize::from(second)..]));
    graph.instruction(if signals { STACK_FCOMPP } else { STACK_FUCOMPP }, &[], &[]);
    let status = take(graph, STATE_FNSTSW, Ty::I16);
    let bits = graph.binary_with(Op::AND, status, mask);
    Some(graph.compare_with(test, bits, expected))
}

/// Whether it is a result on the x87's stack, or the first word of one.
fn is_on_stack(part: &Part) -> bool {
    part.place == ON_X87 && (!part.ty.is_int() || part.index.is_multiple_of(2))
}

/// The first result ends up on the top of the stack.
pub(super) fn put_aside(graph: &mut Combiner, parts: &[Part]) {
    for (index, part) in parts.iter().enumerate().rev().filter(|it| is_on_stack(it.1)) {
        match part.ty {
            Ty::F32 => give(graph, STATE_FLDS, &[part.value]),
            Ty::F64 => give(graph, STATE_FLDL, &[part.value]),
            _ => push(graph, &[part.value, parts[index + 1].value]),
        }
    }
}

pub(super) fn take_aside(graph: &mut Combiner, parts: &mut [Part]) {
    for index in 0..parts.len() {
        if !is_on_stack(&parts[index]) {
            continue;
        }
        match parts[index].ty {
            Ty::F32 => parts[index].value = take(graph, STATE_FSTPS, Ty::F32),
            Ty::F64 => parts[index].value = take(graph, STATE_FSTPL, Ty::F64),
            _ => parts[index..].iter_mut().zip(pop(graph)).for_each(|(part, word)| part.value = word),
        }
    }
}

/// Looks up two bits in a table of four such entries.
fn translate(graph: &mut Combiner, table: u64, mode: Value) -> Value {
    let (table, mode) = (graph.constant(Ty::I32, table), graph.binary_with(Op::AND, mode, 3));
    let shift = graph.binary(Op::ADD, mode, mode);
    let entry = graph.binary(Op::LSHR, table, shift);
    graph.binary_with(Op::AND, entry, 3)
}

pub(super) fn intrinsic(graph: &mut Combiner, intrinsic: Intrinsic, argument: Value) -> Option<Value> {
    match intrinsic {
        Intrinsic::SetJump => graph.instruction(SET_JUMP, &[argument], &[Ty::I32]).pop(),
        Intrinsic::LongJump => graph.instruction(LONG_JUMP, &[argument], &[]).pop(),
        Intrinsic::StackGuard => graph.instruction(GET_STACK_GUARD, &[], &[Ty::POINTER]).pop(),
        Intrinsic::CycleCounter => graph.instruction(RDTSC, &[], &[Ty::I64]).pop(),
        Intrinsic::GetRounding => {
            let control = take(graph, ON_MEMORY_STMXCSR, Ty::I32);
            let mode = graph.binary_with(Op::LSHR, control, SSE_ROUNDING);
            Some(translate(graph, MODES_TO_C, mode))
        }
        _ => {
            let mode = translate(graph, MODES_FROM_C, argument);
            for (read, write, ty, shift) in [
                (STATE_FNSTCW, STATE_FLDCW, Ty::I16, X87_ROUNDING),
                (ON_MEMORY_STMXCSR, ON_MEMORY_LDMXCSR, Ty::I32, SSE_ROUNDING),
            ] {
                let (control, mode) = (take(graph, read, ty), graph.resize(Op::ZEXT, mode, ty));
                let (kept, field) =
                    (graph.binary_with(Op::AND, control, !(3 << shift)), graph.binary_with(Op::SHL, mode, shift));
                let control = graph.binary(Op::OR, kept, field);
                give(graph, write, &[control]);
            }
            None
        }
    }
}

pub(super) fn float_environment(graph: &mut Combiner, intrinsic: Intrinsic, state: Value) {
    match intrinsic {
        Intrinsic::GetEnvironment => {
            // Storing the environment masks every exception, so it is loaded again.
            graph.instruction(STATE_FNSTENV, &[state], &[]);
            graph.instruction(STATE_FLDENV, &[state], &[]);
            let mxcsr = graph.offset(state, ENVIRONMENT_MXCSR as i64);
            graph.instruction(ON_MEMORY_STMXCSR, &[mxcsr], &[]);
        }
        Intrinsic::SetEnvironment => {
            graph.instruction(STATE_FLDENV, &[state], &[]);
            let mxcsr = graph.offset(state, ENVIRONMENT_MXCSR as i64);
            graph.instruction(ON_MEMORY_LDMXCSR, &[mxcsr], &[]);
        }
        Intrinsic::ResetEnvironment => {
            store_words(graph, state, &[DEFAULT_CONTROL, EMPTY_TAGS, 0, DEFAULT_MXCSR << 32]);
            float_environment(graph, Intrinsic::SetEnvironment, state);
        }
        Intrinsic::GetModes => {
            store_words(graph, state, &[0]);
            graph.instruction(STATE_FNSTCW, &[state], &[]);
            let mxcsr = graph.offset(state, MODES_MXCSR as i64);
            graph.instruction(ON_MEMORY_STMXCSR, &[mxcsr], &[]);
        }
        Intrinsic::SetModes => {
            graph.instruction(STATE_FLDCW, &[state], &[]);
            let old = take(graph, ON_MEMORY_STMXCSR, Ty::I32);
            let flags = graph.binary_with(Op::AND, old, MXCSR_FLAGS);
            let given = graph.load_at(Ty::I32, state, MODES_MXCSR, ALIGNED);
            let modes = graph.binary_with(Op::AND, given, !MXCSR_FLAGS);
            let new = graph.binary(Op::OR, modes, flags);
            give(graph, ON_MEMORY_LDMXCSR, &[new]);
        }
        _ => {
            store_words(graph, state, &[DEFAULT_CONTROL | DEFAULT_MXCSR << 32]);
            float_environment(graph, Intrinsic::SetModes, state);
        }
    }
}

fn store_words(graph: &mut Combiner, address: Value, words: &[u64]) {
    for (index, &bits) in (0..).zip(words) {
        let word = graph.constant(Ty::I64, bits);
        graph.store_at(word, address, 8 * index, ALIGNED);
    }
}
