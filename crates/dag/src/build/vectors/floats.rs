//! The operations on vectors of floats that take more than one node: extremes, class tests and strict arithmetic.

use dagr_ir::{self as ir, Binary, Flags, FunctionFlags, Intrinsic, Result};

use crate::build::builder::FunctionBuilder;
use crate::build::opcodes::{FloatComparison, binary_op, float_comparison};
use crate::legalize::types::Vector;
use crate::shuffle::Pick;
use crate::{Combiner, Op, Ty, Value};

// The sets of classes that `llvm.is.fpclass` names by bits.
const NANS: u32 = 0x003;
const NEGATIVE_INFINITY: u32 = 0x004;
const ZEROS: u32 = 0x060;
const POSITIVE_INFINITY: u32 = 0x200;
const INFINITIES: u32 = NEGATIVE_INFINITY | POSITIVE_INFINITY;
const ALL_CLASSES: u32 = 0x3ff;

/// The bits of a number that is exact in a lane of this type.
pub(super) fn float_bits(lane: Ty, number: f64) -> u64 {
    if lane == Ty::F32 { (number as f32).to_bits().into() } else { number.to_bits() }
}

/// In each lane, the extreme that the node `op` stands for. The fast-math flags may allow a plain comparison.
pub(super) fn extreme_of_floats(graph: &mut Combiner, op: Op, left: Value, right: Value, flags: Flags) -> Value {
    let ty = graph.ty(left);
    let may_mix_zeros = matches!(op, Op::FMINNUM | Op::FMAXNUM);
    let is_plain = flags.contains(Flags::NNAN) && (may_mix_zeros || flags.contains(Flags::NSZ));
    if graph.has(op, ty, ty) || !is_plain && !may_mix_zeros {
        return graph.binary(op, left, right);
    }
    let is_max = matches!(op, Op::FMAXNUM | Op::FMAXIMUM | Op::FMAXIMUMNUM);
    if graph.has(Op::FMAXNUM, ty, ty) {
        return graph.binary(if is_max { Op::FMAXNUM } else { Op::FMINNUM }, left, right);
    }
    let mut choose = |first: Value, second: Value| {
        let first_wins = graph.make(Op::FLT, ty.ints(), &if is_max { [second, first] } else { [first, second] });
        graph.select(first_wins, first, second)
    };
    if is_plain {
        return choose(left, right);
    }
    let winner = choose(right, left);
    let left_is_nan = graph.make(Op::FUNO, ty.ints(), &[left, left]);
    graph.select(left_is_nan, right, winner)
}

/// The runs of bit patterns that are in some classes, each as its first and its last. Both signs are listed, or else
/// only the positive one.
fn class_runs(lane: Ty, classes: u32, has_both_signs: bool) -> Vec<(u64, u64)> {
    let sign = 1 << (lane.bits() - 1);
    let normal = 1 << if lane == Ty::F32 { f32::MANTISSA_DIGITS - 1 } else { f64::MANTISSA_DIGITS - 1 };
    let infinity = sign - normal;
    // Zero, the subnormals, the normals, infinity, the signaling NaNs and the quiet ones.
    let bounds = [0, 1, normal, infinity, infinity + 1, infinity + normal / 2, sign];
    let signs = [(0, [6, 7, 8, 9, 0, 1]), (sign, [5, 4, 3, 2, 0, 1])];
    let mut runs: Vec<(u64, u64)> = Vec::new();
    for &(sign, class_numbers) in &signs[..if has_both_signs { 2 } else { 1 }] {
        for (class, bounds) in class_numbers.into_iter().zip(bounds.windows(2)) {
            if classes >> class & 1 == 0 {
                continue;
            }
            let (first, last) = (sign + bounds[0], sign + (bounds[1] - 1));
            match runs.last_mut() {
                Some(run) if run.1 + 1 == first => run.1 = last,
                _ => runs.push((first, last)),
            }
        }
    }
    runs
}

/// Tests the bits of each lane as an integer, with the signed comparisons that every target has.
fn classify_by_bits(graph: &mut Combiner, floats: Value, classes: u32) -> Value {
    let lane = graph.ty(floats).lane();
    let ty = graph.ty(floats).ints();
    let sign = 1u64 << (lane.bits() - 1);
    let is_symmetric = (2..6).all(|class| classes >> class & 1 == classes >> (11 - class) & 1);
    let bits = graph.view(floats, ty);
    if classes == ZEROS {
        let unsigned = graph.binary(Op::ADD, bits, bits);
        return graph.binary_with(Op::EQ, unsigned, 0);
    }
    let tested = if is_symmetric { graph.binary_with(Op::AND, bits, !sign) } else { bits };
    let mut result = graph.constant(ty, 0);
    for (first, last) in class_runs(lane, classes, !is_symmetric) {
        let is_inside = if first == last {
            graph.binary_with(Op::EQ, tested, first)
        } else if last == sign - 1 {
            graph.binary_with(Op::SGT, tested, first.wrapping_sub(1))
        } else if last - first == ty.mask() {
            graph.constant(ty, u64::MAX)
        } else {
            // The run is moved to the greatest numbers.
            let distance = (sign - 1).wrapping_sub(last);
            let moved = graph.binary_with(Op::ADD, tested, distance);
            graph.binary_with(Op::SGT, moved, first.wrapping_add(distance).wrapping_sub(1))
        };
        result = if graph.as_constant(result) == Some(0) { is_inside } else { graph.binary(Op::OR, result, is_inside) };
    }
    result
}

/// One comparison tells the NaNs and the infinities from the rest, whether or not subnormals are flushed.
fn classify_by_comparison(graph: &mut Combiner, floats: Value, classes: u32) -> Option<Value> {
    let ty = graph.ty(floats);
    let is_inverse = classes & !(NANS | INFINITIES) != 0;
    let listed = if is_inverse { classes ^ ALL_CLASSES } else { classes };
    let infinity = graph.constant(ty, float_bits(ty.lane(), f64::INFINITY));
    let equality = if is_inverse { Op::FNE } else { Op::FEQ };
    let (op, operands) = match listed {
        NANS => (if is_inverse { Op::FEQ } else { Op::FNE }, [floats, floats]),
        POSITIVE_INFINITY => (equality, [floats, infinity]),
        NEGATIVE_INFINITY => (equality, [floats, graph.unary(Op::FNEG, infinity)]),
        INFINITIES => (equality, [graph.unary(Op::FABS, floats), infinity]),
        _ if listed != NANS | INFINITIES => return None,
        _ if is_inverse => (Op::FLT, [graph.unary(Op::FABS, floats), infinity]),
        _ => (Op::FULE, [infinity, graph.unary(Op::FABS, floats)]),
    };
    Some(graph.make(op, ty.ints(), &operands))
}

/// A strict comparison. On every target, only the vector comparisons of order signal on a quiet NaN.
fn compare_strictly(graph: &mut Combiner, op: Op, signals: bool, operands: [Value; 2]) -> Value {
    let ty = graph.ty(operands[0]);
    let tests_order = !matches!(op, Op::FEQ | Op::FNE | Op::FORD | Op::FUNO);
    if signals && !tests_order {
        let only_for_exception = graph.make(Op::FLE, ty.ints(), &operands);
        pin_register(graph, only_for_exception);
    }
    if signals || !tests_order {
        return graph.make(op, ty.ints(), &operands);
    }
    // Unordered lanes are compared as two zeros.
    let is_ordered = graph.make(Op::FORD, ty.ints(), &operands);
    let zero = graph.constant(ty, 0);
    let numbers = operands.map(|operand| graph.select(is_ordered, operand, zero));
    let holds = graph.make(op, ty.ints(), &numbers);
    match op {
        Op::FLE => graph.binary(Op::AND, holds, is_ordered),
        Op::FULT => {
            let is_unordered = graph.binary_with(Op::XOR, is_ordered, u64::MAX);
            graph.binary(Op::OR, holds, is_unordered)
        }
        _ => holds,
    }
}

fn pin_register(graph: &mut Combiner, register: Value) -> Value {
    let ty = graph.ty(register);
    let whole = graph.view(register, ty.whole());
    let pinned = graph.types().pin(whole);
    graph.view(pinned, ty)
}

impl FunctionBuilder<'_> {
    pub(super) fn classify_lanes(&mut self, source: ir::Value, classes: u32) -> Result<Vector> {
        let floats = self.vector(source)?;
        // A comparison raises an exception on a signaling NaN.
        let may_compare = !self.header().attributes.flags.contains(FunctionFlags::STRICT_FLOATS);
        Ok(self.graph.types().zip(&[&floats], |graph, args| {
            let compared = if may_compare { classify_by_comparison(graph, args[0], classes) } else { None };
            compared.unwrap_or_else(|| classify_by_bits(graph, args[0], classes & ALL_CLASSES))
        }))
    }

    /// Constrained arithmetic and comparisons, between pins of whole registers.
    pub(in crate::build) fn try_strict_vector(&mut self, inst: ir::Value, operands: &[ir::Value]) -> Result<bool> {
        let Some(lane @ (Ty::F32 | Ty::F64)) = self.arithmetic_lane_type(operands[0]) else { return Ok(false) };
        let mut operands = operands.to_vec();
        let op = match self.body[inst].op {
            ir::Op::Binary(op) if op != Binary::FRem => binary_op(op),
            ir::Op::Intrinsic(Intrinsic::Sqrt) => Op::FSQRT,
            ir::Op::Intrinsic(Intrinsic::Fma) if self.has_vector_op(Op::FMA, lane, lane) => Op::FMA,
            ir::Op::FCmp(predicate) => match float_comparison(predicate) {
                FloatComparison::Direct(op) => op,
                FloatComparison::Swapped(op) => {
                    operands.reverse();
                    op
                }
                FloatComparison::Constant(_) => return Ok(false),
            },
            _ => return Ok(false),
        };
        let is_comparison = matches!(self.body[inst].op, ir::Op::FCmp(_));
        let signals = self.body[inst].flags.contains(Flags::SIGNALS);
        let vectors = operands.iter().map(|&operand| self.strict_operand(operand)).collect::<Result<Vec<_>>>()?;
        let result = self.graph.types().zip(&vectors.iter().collect::<Vec<_>>(), |graph, args| {
            let result = if is_comparison {
                compare_strictly(graph, op, signals, [args[0], args[1]])
            } else {
                graph.make(op, graph.ty(args[0]), args)
            };
            pin_register(graph, result)
        });
        self.define_legal(inst, &result.parts);
        Ok(true)
    }

    /// Its padding repeats its lanes, and so raises no exception of its own.
    fn strict_operand(&mut self, operand: ir::Value) -> Result<Vector> {
        let mut vector = self.vector(operand)?;
        let last = vector.parts.len() - 1;
        let register = vector.parts[last];
        let ty = self.graph.ty(register);
        let used = (vector.lanes - 1) % ty.lanes() + 1;
        vector.parts[last] = self.graph.shuffle(ty, |lane| Pick::Of(register, lane % used));
        Ok(self.graph.types().zip(&[&vector], |graph, args| pin_register(graph, args[0])))
    }
}
